// SPDX-License-Identifier: GPL-2.0
/*
 * A workload whose profiles are known. It prints, in ms, how long the calls of
 * victim() had waited just before culprit() unlocked, just after, and in all.
 * innocent() and bystander() do the same, for much less. Then it stays until it
 * is killed.
 */
#include <pthread.h>
#include <stdio.h>

#include "util.h"

#define THREADS		4
#define FUNCTION	static __attribute__((__noipa__))

static struct gosync_mutex mutex;
static int64_t began, before, after, waited;

FUNCTION void *victim(void *unused)
{
	int64_t start = now_ns();

	ADD(began, start);
	CHECK(!gosync_mutex_lock(&mutex));
	ADD(waited, now_ns() - start);
	gosync_mutex_unlock(&mutex);
	return NULL;
}

FUNCTION void *bystander(void *unused)
{
	CHECK(!gosync_mutex_lock(&mutex));
	gosync_mutex_unlock(&mutex);
	return NULL;
}

/* Returns how long that took. */
static int64_t queue_up(pthread_t *threads, int n, void *(*fn)(void *))
{
	int64_t start = now_ns();

	CHECK(!gosync_mutex_lock(&mutex));
	for (int i = 0; i < n; i++)
		CHECK(!pthread_create(&threads[i], NULL, fn, NULL));
	CHECK(EVENTUALLY(WAITERS(&mutex) == n));
	return now_ns() - start;
}

FUNCTION void innocent(void)
{
	pthread_t thread;

	queue_up(&thread, 1, bystander);
	sleep_ns(100 * MS);
	gosync_mutex_unlock(&mutex);
	CHECK(!pthread_join(thread, NULL));
}

/* The slower the machine, the longer it holds, so that what it cannot time stays small. */
FUNCTION void culprit(int64_t at_least)
{
	pthread_t threads[THREADS];

	sleep_ns(at_least + 15 * queue_up(threads, THREADS, victim));
	before = THREADS * now_ns() - began;
	gosync_mutex_unlock(&mutex);
	after = THREADS * now_ns() - began;
	for (int i = 0; i < THREADS; i++)
		CHECK(!pthread_join(threads[i], NULL));
}

int main(void)
{
	int64_t start = now_ns();

	innocent();
	culprit(SEC + now_ns() - start);
	dprintf(STDOUT_FILENO, "%lld %lld %lld\n", before / MS, after / MS, waited / MS);
	pause();
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Kill the writers of a database, which is made in the working directory, and check it.
 *
 * usage: kill_writers lmdb|tdb process|cancel|exit|random
 *
 * In the first three ways a thread stops with the lock held, and another process
 * waits for the lock. Once the file "release" appears, the holder's process is
 * killed; or only its thread is cancelled, or exits. The waiter must then get in.
 * The last way kills busy writers wherever they happen to be.
 */
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "store.h"

#define KEYS		8
#define CHAINS		2
#define WRITERS		4
#define KILLS		100
#define KILLS_INSIDE	10

static const struct store *store;
static const char *way;

static struct {
	struct writer {
		pid_t pid;
		atomic_bool inside;	/* between begin and commit */
		atomic_ulong commits;
	} writers[WRITERS];
	/* Writes that were under way at a kill, and so may or may not have been made. */
	unsigned long doubtful;
} *shared;

static void await_release(void)
{
	while (access("release", F_OK))
		usleep(10000);
}

static void increment(struct writer *me, uint32_t key)
{
	store->begin(key);
	me->inside = true;
	store->put(key, store->get(key) + 1);
	me->inside = false;
	store->commit(key);
	me->commits++;
}

static void write_once(struct writer *me)
{
	increment(me, 0);
}

static void write_for_ever(struct writer *me)
{
	srandom(getpid());
	for (;;)
		increment(me, random() % KEYS);
}

static void *hold(void *arg)
{
	struct writer *me = arg;

	store->begin(0);
	/* LMDB has to forget this write. TDB would keep it. */
	if (store == &lmdb_counters)
		store->put(0, 1000);
	me->inside = true;
	await_release();
	while (strcmp(way, "exit"))
		pause();
	return NULL;
}

/* The process outlives its thread, so that only the thread's end can free the lock. */
static void hold_in_a_thread(struct writer *me)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, hold, me))
		errx(1, "cannot start a thread");
	await_release();
	if (!strcmp(way, "cancel"))
		pthread_cancel(thread);
	pthread_join(thread, NULL);
	pause();
}

static void start(struct writer *w, void (*job)(struct writer *me))
{
	pid_t pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		store->attach();
		job(w);
		_exit(0);
	}
	w->pid = pid;
}

static void reap(struct writer *w, int expected)
{
	int status = -1;

	if (waitpid(w->pid, &status, 0) < 0 || status != expected)
		errx(1, "a writer ended with the status %#x, not %#x", status, expected);
}

/* Returns whether it held the lock. */
static bool kill_writer(struct writer *w)
{
	kill(w->pid, SIGKILL);
	reap(w, SIGKILL);
	return atomic_exchange(&w->inside, false);
}

static void pause_while_alive(struct writer *w)
{
	if (waitpid(w->pid, NULL, WNOHANG))
		errx(1, "a writer has ended by itself");
	usleep(1000);
}

static void kill_the_holder(void)
{
	struct writer *holder = &shared->writers[0], *waiter = &shared->writers[1];
	bool whole_process = !strcmp(way, "process");

	start(holder, hold_in_a_thread);
	while (!holder->inside)
		pause_while_alive(holder);
	start(waiter, write_once);
	await_release();
	if (whole_process)
		kill_writer(holder);
	reap(waiter, 0);
	if (!whole_process)
		kill_writer(holder);
}

static void await_commit(struct writer *w)
{
	unsigned long before = w->commits;

	while (w->commits == before)
		pause_while_alive(w);
}

static void kill_at_random(void)
{
	unsigned int kills, inside = 0;
	struct writer *w;

	for (w = shared->writers; w < shared->writers + WRITERS; w++)
		start(w, write_for_ever);
	for (kills = 0; kills < KILLS || inside < KILLS_INSIDE; kills++) {
		w = &shared->writers[kills % WRITERS];
		await_commit(w);
		inside += kill_writer(w);
		start(w, write_for_ever);
	}
	for (w = shared->writers; w < shared->writers + WRITERS; w++) {
		await_commit(w);
		kill_writer(w);
	}
	shared->doubtful = kills + WRITERS;
	printf("%u kills, %u of them with the lock held\n", kills, inside);
}

static void check_counters(void)
{
	unsigned long commits = 0, sum = 0;
	unsigned int i;

	store->verify(KEYS);
	for (i = 0; i < WRITERS; i++)
		commits += shared->writers[i].commits;
	for (i = 0; i < KEYS; i++)
		sum += store->fetch(i);
	if (sum < commits || sum > commits + shared->doubtful)
		errx(1, "the counters add up to %lu, after %lu commits and %lu in doubt", sum, commits,
		     shared->doubtful);
	printf("the counters add up to %lu, after %lu commits\n", sum, commits);
}

static bool is_one_of(const char *word, const char *const *words)
{
	while (*words && strcmp(word, *words))
		words++;
	return *words;
}

int main(int argc, char **argv)
{
	static const char *const ways[] = { "process", "cancel", "exit", "random", NULL };
	static const char *const stores[] = { "lmdb", "tdb", NULL };

	if (argc != 3 || !is_one_of(argv[1], stores) || !is_one_of(argv[2], ways))
		errx(2, "usage: kill_writers lmdb|tdb process|cancel|exit|random");
	store = strcmp(argv[1], "lmdb") ? &tdb_counters : &lmdb_counters;
	way = argv[2];
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED)
		err(1, "mmap");

	store_fill(store, KEYS, CHAINS);
	if (strcmp(way, "random"))
		kill_the_holder();
	else
		kill_at_random();
	check_counters();
	store->remove();
	return 0;
}

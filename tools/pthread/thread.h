/* SPDX-License-Identifier: MIT */
/* gosync's locks belong to a process and POSIX's to a thread. This is what a thread knows of its own. */
#ifndef GOSYNC_PTHREAD_THREAD_H
#define GOSYNC_PTHREAD_THREAD_H

#include "common.h"

#define READ_COUNTERS	32

/**
 * struct thread - in thread-local storage
 * @id: the process's member id. If that has changed, the rest is from before a fork.
 * @tid: the thread's id
 * @slot: where the process starts to look in an rwlock
 * @nr_robust: how many of @robust are in use
 * @room: the size of @robust
 * @robust: the robust mutexes that the thread holds
 * @first_robust: where @robust starts out: malloc() may be what has taken the mutex
 * @reads: how many read locks it holds, by their addresses; only a hint
 */
struct thread {
	unsigned int id;
	unsigned int tid;
	unsigned int slot;
	unsigned int nr_robust;
	unsigned int room;
	pthread_mutex_t **robust;
	pthread_mutex_t *first_robust[8];
	unsigned int reads[READ_COUNTERS];
};

#pragma GCC visibility push(hidden)

extern __thread struct thread gosync_thread __attribute__((__tls_model__("initial-exec")));

void gosync_thread_renew(void);
void gosync_thread_grow(void);

#pragma GCC visibility pop

SPECIALISED bool thread_is_ready(void)
{
	return gosync_thread.id == __gosync_self();
}

/* The process has enrolled when this returns. */
SPECIALISED struct thread *this_thread(void)
{
	if (__gosync_rare(!thread_is_ready()))
		gosync_thread_renew();
	return &gosync_thread;
}

/* Whether the word with the value @v is locked by the process of @me. */
SPECIALISED bool is_locked_by(unsigned long long v, const struct thread *me)
{
	return (v & GOSYNC_LOCKED) && GOSYNC_GET(GOSYNC_OWNER, v) == me->id;
}

SPECIALISED bool lacks_room(const struct thread *me, unsigned int kind)
{
	return (kind & MUTEX_ROBUST) && me->nr_robust == me->room;
}

/* It is not found if it was locked through another mapping. The thread's exit allows for that. */
SPECIALISED void remove_robust(struct thread *me, pthread_mutex_t *m)
{
	unsigned int i = me->nr_robust;

	while (i--) {
		if (__gosync_usual(me->robust[i] == m)) {
			me->robust[i] = me->robust[--me->nr_robust];
			return;
		}
	}
}

#endif

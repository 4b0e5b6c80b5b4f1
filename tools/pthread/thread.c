// SPDX-License-Identifier: MIT
#include "thread.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* No member has this id. */
__thread struct thread gosync_thread = { .id = UINT_MAX };

/* Its destructor tells us that a thread exits or has been cancelled. */
static pthread_key_t exit_key;
static int exit_key_error;

/* At the thread's first call, and its first after a fork. A child holds none of its parent's locks. */
void gosync_thread_renew(void)
{
	struct thread *me = &gosync_thread;

	gosync_must_hold("libgosync-pthread", PERSIST(gosync_enrol()));
	me->tid = gettid();
	me->slot = __gosync_first_slot(RWLOCK_SHAPE, __gosync_self());
	me->nr_robust = 0;
	memset(me->reads, 0, sizeof(me->reads));
	me->id = __gosync_self();
}

/*
 * The program's own destructors may still unlock. glibc calls all destructors in up to
 * four rounds, so while the thread holds anything we ask for another round. It is not
 * the last that we wait for, since the first may have passed before we were registered.
 */
static void at_thread_exit(void *value)
{
	struct thread *me = &gosync_thread;
	uintptr_t round = (uintptr_t)value;

	if (thread_is_ready() && me->nr_robust && round < PTHREAD_DESTRUCTOR_ITERATIONS - 1) {
		pthread_setspecific(exit_key, (void *)(round + 1));
		return;
	}
	while (thread_is_ready() && me->nr_robust)
		gosync_pthread_abandon(me->robust[--me->nr_robust]);
	if (me->robust != me->first_robust)
		free(me->robust);
	me->robust = NULL;
	me->room = 0;
	me->nr_robust = 0;
}

static void make_exit_key(void)
{
	exit_key_error = pthread_key_create(&exit_key, at_thread_exit);
}

/* Before the program can have used up the keys, unless a lock comes sooner still. */
static void __attribute__((__constructor__(102))) need_exit_key(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, make_exit_key);
}

/* Make room for another robust mutex. */
void gosync_thread_grow(void)
{
	struct thread *me = &gosync_thread;
	pthread_mutex_t **robust;
	int saved = errno;

	if (!me->room) {
		need_exit_key();
		gosync_must_hold("libgosync-pthread",
				 exit_key_error ?: PERSIST(pthread_setspecific(exit_key, (void *)1)));
		me->robust = me->first_robust;
		me->room = sizeof(me->first_robust) / sizeof(*robust);
		return;
	}

	while (!(robust = calloc(2 * me->room, sizeof(*robust))))
		gosync_outwait(ENOMEM);
	memcpy(robust, me->robust, me->room * sizeof(*robust));
	if (me->robust != me->first_robust)
		free(me->robust);
	me->robust = robust;
	me->room *= 2;
	errno = saved;
}

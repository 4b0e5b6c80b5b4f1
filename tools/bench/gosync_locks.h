/* SPDX-License-Identifier: GPL-2.0 */
/* gosync's own entries in a table of locks. The calls have the same names on both sides. */
#ifndef GOSYNC_BENCH_GOSYNC_LOCKS_H
#define GOSYNC_BENCH_GOSYNC_LOCKS_H

#include "cond_loops.h"
#include "group_loop.h"
#include "lock_loops.h"
#include "sema_loops.h"

/* The includer defines SURELY(call), for a call that returns an error on its side only. */
BENCH_CALL(go_lock, SURELY(gosync_mutex_lock(l)))
BENCH_CALL(go_unlock, gosync_mutex_unlock(l))
BENCH_LOCK(go_mutex, go_lock, go_unlock)

BENCH_CALL(go_sema_init, gosync_sema_release(l, 1))
BENCH_CALL(go_acquire, gosync_sema_acquire(l))
BENCH_SEMA(go_sema, go_acquire, go_sema_init)

BENCH_CALL(go_wlock, SURELY(gosync_rwmutex_lock(l)))
BENCH_CALL(go_wunlock, gosync_rwmutex_unlock(l))
BENCH_CALL(go_rlock, SURELY(gosync_rwmutex_rlock(l)))
BENCH_CALL(go_runlock, gosync_rwmutex_runlock(l))
BENCH_LOCK(go_rwmutex, go_wlock, go_wunlock, go_rlock, go_runlock)

struct go_queue {
	struct gosync_mutex mutex;
	struct gosync_cond cond[BENCH_CONDS];
};

static void go_wait(void *l, int side)
{
	SURELY(gosync_cond_wait(&((struct go_queue *)l)->cond[side], l));
}

static void go_signal(void *l, int side)
{
	gosync_cond_signal(&((struct go_queue *)l)->cond[side]);
}

static void go_broadcast(void *l, int side)
{
	gosync_cond_broadcast(&((struct go_queue *)l)->cond[side]);
}

BENCH_QUEUE(go_queue, go_lock, go_unlock, go_wait, go_signal, go_broadcast)

static void go_add(void *l, int n)
{
	gosync_waitgroup_add(l, n);
}

BENCH_CALL(go_done, gosync_waitgroup_done(l))
BENCH_CALL(go_wait_group, SURELY(gosync_waitgroup_wait(l)))
BENCH_GROUP(go_group, go_add, go_done, go_wait_group)

/* No lock at all, which the harness has to catch. */
BENCH_CALL(nothing, asm volatile("" : : : "memory"))
BENCH_SEMA(no_lock, nothing, nothing)

#define BENCH_GOSYNC_LOCKS					\
	{ "none", no_lock },					\
	{ "gosync-mutex", go_mutex },				\
	{ "gosync-sema", go_sema, go_sema_init },		\
	{ "gosync-rwmutex", go_rwmutex },			\
	{ "gosync-cond", go_queue },				\
	{ "gosync-waitgroup", go_group, .begin = go_group_begin }

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Beyond object.h: the calls that have no deadline and so cannot report a failure, and Once. */
#ifndef GOSYNC_ROBUST_PLAIN_H
#define GOSYNC_ROBUST_PLAIN_H

#include "object.h"

#define ONCE	KINDS

static inline enum primitive rival_of(enum primitive kind)
{
	return kind == MUTEX ? MUTEX : WRITE;
}

static inline int succeed(void *unused)
{
	return 0;
}

/* Wait on @cond, over @lock, of which the caller holds that @side. */
static inline int cond_wait_over(union object *cond, union object *lock, enum primitive side)
{
	if (side == MUTEX)
		return gosync_cond_wait(&cond->cond, &lock->mutex);
	return side == WRITE ? gosync_cond_wait_write(&cond->cond, &lock->rw) :
			       gosync_cond_wait_read(&cond->cond, &lock->rw);
}

static inline int take_plain(union object *o, enum primitive kind)
{
	union object own = {};

	switch (kind) {
	case MUTEX:
		return gosync_mutex_lock(&o->mutex);
	case WRITE:
		return gosync_rwmutex_lock(&o->rw);
	case READ:
		return gosync_rwmutex_rlock(&o->rw);
	case SEMA:
		gosync_sema_acquire(&o->sema);
		return 0;
	case GROUP:
		return gosync_waitgroup_wait(&o->wg);
	case COND:
		return gosync_mutex_lock(&own.mutex) ?: cond_wait_over(o, &own, MUTEX);
	default:
		return gosync_once_do(&o->once, succeed, NULL);
	}
}

static inline void bar_any(union object *o, enum primitive kind)
{
	if (kind == ONCE)
		CHECK(!raw_wait(GOSYNC_IOC_ONCE_BEGIN, o, 0));
	else
		bar(o, kind);
}

/* Undo bar_any(), for whichever waiter can run. The next caller of a Once runs its function. */
static inline void unbar_any(union object *o, enum primitive kind)
{
	if (kind == ONCE)
		CHECK(!raw_op(GOSYNC_IOC_ONCE_FAIL, o, 0, 0));
	else if (kind == COND)
		gosync_cond_broadcast(&o->cond);
	else
		unbar(o, kind);
}

/* An actor's part: take, let go at once, and report. */
static inline void pass_through(union object *o, enum primitive kind)
{
	int err = take_plain(o, kind);

	unlock(o, kind);
	report(err);
}

/* An actor whose statements wait for @o. Returns once it is asleep in the queue. */
#define SLEEPER(o, ...) ({					\
	int ahead_ = WAITERS(o);				\
	struct actor *sleeper_ = ACTOR(__VA_ARGS__);		\
								\
	await_waiters(o, ahead_ + 1);				\
	CHECK(EVENTUALLY(is_asleep(sleeper_->pid)));		\
	sleeper_;						\
})

#endif

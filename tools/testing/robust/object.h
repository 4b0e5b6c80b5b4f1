/* SPDX-License-Identifier: GPL-2.0 */
/* One interface to the primitives, so that a test is written once for all of them. */
#ifndef GOSYNC_ROBUST_OBJECT_H
#define GOSYNC_ROBUST_OBJECT_H

#include "actor.h"

/* The first three are locks. */
enum primitive { MUTEX, WRITE, READ, SEMA, GROUP, COND, KINDS };

union object {
	struct gosync_word word;
	struct gosync_mutex mutex;
	struct gosync_rwmutex rw;
	struct gosync_sema sema;
	struct gosync_waitgroup wg;
	struct gosync_cond cond;
	struct gosync_once once;
};

static inline union object *new_objects(int count)
{
	return anon_shared(count * sizeof(union object));
}

/* For a test of the Cond alone: each waiter has a mutex to itself. */
static inline int cond_wait_alone(struct gosync_cond *cond, const struct timespec *deadline)
{
	struct gosync_mutex m = {};
	int err;

	CHECK(!gosync_mutex_lock(&m));
	err = gosync_cond_wait_until(cond, &m, deadline);
	gosync_mutex_unlock(&m);
	return err;
}

static inline int take_until(union object *o, enum primitive kind, struct timespec deadline)
{
	switch (kind) {
	case MUTEX:
		return gosync_mutex_lock_until(&o->mutex, &deadline);
	case WRITE:
		return gosync_rwmutex_lock_until(&o->rw, &deadline);
	case READ:
		return gosync_rwmutex_rlock_until(&o->rw, &deadline);
	case SEMA:
		return gosync_sema_acquire_until(&o->sema, &deadline);
	case GROUP:
		return gosync_waitgroup_wait_until(&o->wg, &deadline);
	default:
		return cond_wait_alone(&o->cond, &deadline);
	}
}

/* No test lasts until this deadline, so the look that a waiter takes then can rescue none. */
static inline int take(union object *o, enum primitive kind)
{
	return take_until(o, kind, after_ns(3600 * SEC));
}

static inline int try_lock(union object *o, enum primitive kind)
{
	if (kind == MUTEX)
		return gosync_mutex_trylock(&o->mutex);
	return kind == WRITE ? gosync_rwmutex_trylock(&o->rw) : gosync_rwmutex_tryrlock(&o->rw);
}

static inline void unlock(union object *o, enum primitive kind)
{
	if (kind == MUTEX)
		gosync_mutex_unlock(&o->mutex);
	else if (kind == WRITE)
		gosync_rwmutex_unlock(&o->rw);
	else if (kind == READ)
		gosync_rwmutex_runlock(&o->rw);
}

static inline void mark_consistent(union object *o, enum primitive kind)
{
	if (kind == MUTEX)
		gosync_mutex_consistent(&o->mutex);
	else
		gosync_rwmutex_consistent(&o->rw);
}

/* Make a fresh object one that take() has to wait for. */
static inline void bar(union object *o, enum primitive kind)
{
	if (kind <= READ)
		CHECK(!take(o, kind == MUTEX ? MUTEX : WRITE));
	else if (kind == GROUP)
		gosync_waitgroup_add(&o->wg, 1);
}

/* Undo bar(), for at least one waiter. */
static inline void unbar(union object *o, enum primitive kind)
{
	if (kind <= READ)
		unlock(o, kind == MUTEX ? MUTEX : WRITE);
	else if (kind == SEMA)
		gosync_sema_release(&o->sema, 1);
	else if (kind == GROUP)
		gosync_waitgroup_done(&o->wg);
	else
		gosync_cond_signal(&o->cond);
}

/* An actor's usual part: take, report, and let go on cue. */
static inline void hold(union object *o, enum primitive kind)
{
	report(take(o, kind));
	await_cue();
	unlock(o, kind);
}

static inline struct actor *start_holder(union object *o, enum primitive kind)
{
	struct actor *actor = ACTOR(hold(o, kind));

	CHECK(outcome(actor) == 0);
	return actor;
}

static inline void await_waiters(union object *o, int count)
{
	CHECK(EVENTUALLY(WAITERS(o) == count));
}

/* Returns once it has joined the queue. */
static inline struct actor *start_waiter(union object *o, enum primitive kind)
{
	int ahead = WAITERS(o);
	struct actor *actor = ACTOR(hold(o, kind));

	await_waiters(o, ahead + 1);
	return actor;
}

struct thread_part {
	struct actor *actor;
	union object *object;
	enum primitive kind;
};

static inline void *run_thread_part(void *arg)
{
	struct thread_part part = *(struct thread_part *)arg;
	int err = take(part.object, part.kind);

	free(arg);
	if (!err)
		unlock(part.object, part.kind);
	me = part.actor;
	report(err);
	return NULL;
}

/* A waiter that shares the test's mappings. It lets go at once, and needs no cue. */
static inline struct actor *start_waiting_thread(union object *o, enum primitive kind)
{
	struct thread_part *part = malloc(sizeof(*part));
	struct actor *actor = new_actor();
	int ahead = WAITERS(o);
	pthread_t thread;

	CHECK(part);
	*part = (struct thread_part){ actor, o, kind };
	CHECK(!pthread_create(&thread, NULL, run_thread_part, part));
	await_waiters(o, ahead + 1);
	return actor;
}

#endif

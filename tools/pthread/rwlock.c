// SPDX-License-Identifier: MIT
/*
 * A pthread rwlock is a small RWMutex, and beside it the id of the thread that writes.
 * As in a mutex, a death while that id is not set has interrupted no change.
 *
 * By default glibc lets a reader in whenever no writer is inside, and programs depend
 * on that without knowing. But it starves writers. So here a reader waits behind a
 * writer, unless that could be a deadlock: it passes at once if it holds the lock
 * already, and otherwise once the readers inside have stayed for 100 ms.
 */
#include "thread.h"

#include <contend.h>
#include <string.h>

SPECIALISED unsigned int *reads_of(struct thread *me, pthread_rwlock_t *rw)
{
	/* The top bits of a product, since an array of locks may have any stride. */
	return &me->reads[(uint32_t)((uintptr_t)rw * 0x9e3779b1) / (UINT32_MAX / READ_COUNTERS + 1)];
}

SPECIALISED unsigned int writer_of(pthread_rwlock_t *rw)
{
	return GOSYNC_GET(RWLOCK_WRITER, GET(rwlock_writer(rw)));
}

SPECIALISED void set_writer(pthread_rwlock_t *rw, unsigned int tid)
{
	SET(rwlock_writer(rw), RWLOCK_NO_WRITER | tid * GOSYNC_ONE(RWLOCK_WRITER));
}

SPECIALISED bool is_writer(pthread_rwlock_t *rw, const struct thread *me)
{
	return writer_of(rw) == me->tid && is_locked_by(__gosync_peek(rwlock_word(rw)), me);
}

/* Returns EPERM if the process has no such hold. */
static __attribute__((__noinline__)) int release(pthread_rwlock_t *rw, enum gosync_want want, const struct thread *me)
{
	int err = 0;

	if (want == GOSYNC_WANT_WRITE)
		gosync_unlock_word("pthread_rwlock_unlock", rwlock_word(rw), RWLOCK_SHAPE,
				   GOSYNC_IOC_RWMUTEX_UNLOCK);
	else
		err = gosync_runlock_at(rwlock_word(rw), RWLOCK_SHAPE, me->id, me->slot);
	return err == EPERM ? err : gosync_must_hold("pthread_rwlock_unlock", err);
}

/* The caller has got in with EOWNERDEAD. Returns 0 if it may stay. */
static int after_death(pthread_rwlock_t *rw, enum gosync_want want, const struct thread *me)
{
	if (writer_of(rw)) {
		release(rw, want, me);
		return LEFT_LOCKED;
	}
	/* Even a reader may do this, since no writer can get in and die meanwhile. */
	MUST(gosync_op_surely(GOSYNC_IOC_RWMUTEX_CONSISTENT, rwlock_word(rw), 0,
			      SHAPE_FLAGS(RWLOCK_SHAPE) | GOSYNC_OP_FORCE));
	return 0;
}

static int take(pthread_rwlock_t *rw, enum gosync_want want, struct gosync_wait *args)
{
	struct gosync_word *word = rwlock_word(rw);
	bool is_try = args->flags & GOSYNC_WAIT_TRY;

	if (want == GOSYNC_WANT_WRITE)
		return gosync_contend(word, RWLOCK_SHAPE, GOSYNC_WANT_WRITE, GOSYNC_IOC_RWMUTEX_LOCK, args);
	if (!(GET(rwlock_kind(rw)) & RWLOCK_PREFERS_WRITERS))
		args->flags |= GOSYNC_WAIT_PASS_LATE |
			       (is_try || *reads_of(&gosync_thread, rw) ? GOSYNC_WAIT_PASS : 0);
	return gosync_contend(word, RWLOCK_SHAPE, GOSYNC_WANT_READ, GOSYNC_IOC_RWMUTEX_RLOCK, args);
}

static int wait_for_lock(pthread_rwlock_t *rw, enum gosync_want want, const struct limit *limit)
{
	struct thread *me = this_thread();
	struct gosync_wait args;
	int err;

	for (;;) {
		if (gosync_limit_args(&args, limit))
			return EINVAL;
		if (is_writer(rw, me))
			return args.flags & GOSYNC_WAIT_TRY ? EBUSY : EDEADLK;
		err = gosync_expect("pthread_rwlock", PERSIST(take(rw, want, &args)));
		if (err == EOWNERDEAD)
			err = after_death(rw, want, me);
		if (err != LEFT_LOCKED)
			return err;
		err = gosync_await_repair(rwlock_word(rw), RWLOCK_SHAPE, limit);
		if (err)
			return err;
	}
}

SPECIALISED int own(pthread_rwlock_t *rw, enum gosync_want want)
{
	if (want == GOSYNC_WANT_WRITE)
		set_writer(rw, gosync_thread.tid);
	else
		++*reads_of(&gosync_thread, rw);
	return 0;
}

/* It is also the way of every call with a deadline, which glibc checks even if the lock is free. */
static __attribute__((__noinline__)) int lock_slowly(pthread_rwlock_t *rw, enum gosync_want want,
						     const struct limit *limit)
{
	return wait_for_lock(rw, want, limit) ?: own(rw, want);
}

static __attribute__((__noinline__, __cold__)) int back_off(pthread_rwlock_t *rw, enum gosync_want want,
							    unsigned int slot)
{
	gosync_undo(rwlock_word(rw), RWLOCK_SHAPE, want, slot);
	return lock_slowly(rw, want, NULL);
}

/* Every call in here is the last, so that the usual way saves no registers. */
SPECIALISED int lock(pthread_rwlock_t *rw, enum gosync_want want)
{
	struct thread *me = &gosync_thread;
	unsigned int slot = me->slot;
	int got;

	if (__gosync_rare(!thread_is_ready()))
		return lock_slowly(rw, want, NULL);
	if (want == GOSYNC_WANT_WRITE)
		got = __gosync_wlock_word(rwlock_word(rw), RWLOCK_SHAPE, me->id);
	else
		got = __gosync_rlock_or_defer(rwlock_word(rw), RWLOCK_SHAPE, me->id, &slot);
	if (__gosync_usual(got > 0))
		return own(rw, want);
	return got ? back_off(rw, want, slot) : lock_slowly(rw, want, NULL);
}

#define DEFINE_SIDE(side, want)									\
	static __attribute__((__noinline__)) int side(pthread_rwlock_t *rw)			\
	{											\
		return lock(rw, want);								\
	}											\
												\
	static int side##_within(pthread_rwlock_t *rw, const struct limit *limit)		\
	{											\
		return lock_slowly(rw, want, limit);						\
	}											\
												\
	int pthread_rwlock_##side(pthread_rwlock_t *rw)						\
	{											\
		return rwlock_is_ours(rw) ? side(rw) : GLIBC(pthread_rwlock_##side)(rw);	\
	}											\
												\
	int pthread_rwlock_try##side(pthread_rwlock_t *rw)					\
	{											\
		return rwlock_is_ours(rw) ? side##_within(rw, &gosync_limit_try) :		\
					    GLIBC(pthread_rwlock_try##side)(rw);		\
	}											\
												\
	FOR_EACH_TIME(DEFINE_TIMED_AS, rwlock_timed##side, rwlock_clock##side, pthread_rwlock_t, \
		      rwlock_is_ours, side##_within)						\
	OLD_NAME(__pthread_rwlock_##side, pthread_rwlock_##side);				\
	OLD_NAME(__pthread_rwlock_try##side, pthread_rwlock_try##side)

DEFINE_SIDE(rdlock, GOSYNC_WANT_READ);
DEFINE_SIDE(wrlock, GOSYNC_WANT_WRITE);

SPECIALISED int unlock(pthread_rwlock_t *rw)
{
	struct thread *me = &gosync_thread;
	struct gosync_word *word = rwlock_word(rw);
	unsigned int *reads;

	if (is_writer(rw, me)) {
		set_writer(rw, 0);
		return __gosync_usual(__gosync_fast_unlock(word, me->id)) ? 0 :
		       release(rw, GOSYNC_WANT_WRITE, me);
	}
	reads = reads_of(me, rw);
	*reads -= !!*reads;
	return __gosync_usual(__gosync_runlock_slot(word, RWLOCK_SHAPE, me->id, me->slot)) ? 0 :
	       release(rw, GOSYNC_WANT_READ, me);
}

static __attribute__((__noinline__, __cold__)) int renew_and_unlock(pthread_rwlock_t *rw)
{
	gosync_thread_renew();
	return unlock(rw);
}

int pthread_rwlock_unlock(pthread_rwlock_t *rw)
{
	if (!rwlock_is_ours(rw))
		return GLIBC(pthread_rwlock_unlock)(rw);
	return __gosync_usual(thread_is_ready()) ? unlock(rw) : renew_and_unlock(rw);
}

/* There is no pthread_rwlock_destroy() here, since glibc's does nothing. */
int pthread_rwlock_init(pthread_rwlock_t *rw, const pthread_rwlockattr_t *attr)
{
	int pshared = PTHREAD_PROCESS_PRIVATE, kind = PTHREAD_RWLOCK_DEFAULT_NP;
	int err = GLIBC(pthread_rwlock_init)(rw, attr);

	if (attr) {
		pthread_rwlockattr_getpshared(attr, &pshared);
		pthread_rwlockattr_getkind_np(attr, &kind);
	}
	if (err || !gosync_takes_over(rwlock_word(rw), RWLOCK_SHAPE, pshared))
		return err;

	memset(rw, 0, sizeof(*rw));
	rw->__data.__readers = GLIBC_WRITE_LOCKED;
	rw->__data.__wrphase_futex = 1;
	rw->__data.__writers_futex = IS_64_BIT;
	set_writer(rw, 0);
	/* Of the two kinds that have "writer" in their names, glibc honours only this one. */
	SET(rwlock_kind(rw), RWLOCK_MARK | (kind == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP ?
					    RWLOCK_PREFERS_WRITERS : 0));
	return 0;
}

OLD_NAME(__pthread_rwlock_init, pthread_rwlock_init);
OLD_NAME(__pthread_rwlock_unlock, pthread_rwlock_unlock);

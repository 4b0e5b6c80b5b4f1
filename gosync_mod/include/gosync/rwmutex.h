/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GOSYNC_RWMUTEX_H
#define GOSYNC_RWMUTEX_H

#include <gosync/base.h>
#include <linux/smp.h>

#define DEFINE_GOSYNC_RWMUTEX(name)	struct gosync_rwmutex name = {}

int __gosync_rwmutex_lock(struct gosync_rwmutex *rw, unsigned int state, long timeout);
void __gosync_rwmutex_unlock(struct gosync_rwmutex *rw);
int __gosync_rwmutex_rlock(struct gosync_rwmutex *rw, unsigned int state, long timeout);
void __gosync_rwmutex_runlock(struct gosync_rwmutex *rw, unsigned int slot);

static __always_inline void __gosync_rwmutex_runlock_at(struct gosync_rwmutex *rw, unsigned int slot)
{
	if (unlikely(!__gosync_fast_runlock(rw, 0, slot)))
		__gosync_rwmutex_runlock(rw, slot);
}

static __always_inline bool __gosync_rwmutex_fast_rlock(struct gosync_rwmutex *rw, bool can_wait)
{
	unsigned int slot = __gosync_home_slot(raw_smp_processor_id());
	int got = can_wait ? __gosync_fast_rlock_or_defer(rw, 0, &slot) :
			     __gosync_fast_rlock(rw, 0, &slot);

	if (unlikely(got == GOSYNC_FAST_UNDO))
		__gosync_rwmutex_runlock_at(rw, slot);
	return got > 0;
}

static inline int __gosync_rlock(struct gosync_rwmutex *rw, unsigned int state, long timeout)
{
	gosync_might_sleep();
	if (likely(__gosync_rwmutex_fast_rlock(rw, true)))
		return 0;
	return __gosync_rwmutex_rlock(rw, state, timeout);
}

static inline int __gosync_wlock(struct gosync_rwmutex *rw, unsigned int state, long timeout)
{
	gosync_might_sleep();
	return __gosync_rwmutex_lock(rw, state, timeout);
}

/**
 * gosync_rwmutex_lock() - take a lock for writing
 * @rw: the lock
 *
 * While it waits for readers to leave, new ones wait behind it.
 *
 * Context: May sleep.
 */
static inline void gosync_rwmutex_lock(struct gosync_rwmutex *rw)
{
	__gosync_wlock(rw, TASK_UNINTERRUPTIBLE, MAX_SCHEDULE_TIMEOUT);
}

/**
 * gosync_rwmutex_lock_interruptible() - lock for writing, unless a signal comes
 * @rw: the lock
 *
 * Return: 0, or -EINTR.
 */
static inline int __must_check gosync_rwmutex_lock_interruptible(struct gosync_rwmutex *rw)
{
	return __gosync_wlock(rw, TASK_INTERRUPTIBLE, MAX_SCHEDULE_TIMEOUT);
}

/**
 * gosync_rwmutex_lock_killable() - lock for writing, unless the task is killed
 * @rw: the lock
 *
 * Return: 0, or -EINTR.
 */
static inline int __must_check gosync_rwmutex_lock_killable(struct gosync_rwmutex *rw)
{
	return __gosync_wlock(rw, TASK_KILLABLE, MAX_SCHEDULE_TIMEOUT);
}

/**
 * gosync_rwmutex_lock_timeout() - lock for writing, unless time runs out
 * @rw: the lock
 * @timeout: in jiffies, or MAX_SCHEDULE_TIMEOUT
 *
 * Return: 0, or -ETIMEDOUT.
 */
static inline int __must_check gosync_rwmutex_lock_timeout(struct gosync_rwmutex *rw, long timeout)
{
	return __gosync_wlock(rw, TASK_UNINTERRUPTIBLE, timeout) ? -ETIMEDOUT : 0;
}

/**
 * gosync_rwmutex_trylock() - lock for writing if that needs no wait
 * @rw: the lock
 *
 * Context: Any but NMI.
 * Return: true if it was taken.
 */
static inline bool __must_check gosync_rwmutex_trylock(struct gosync_rwmutex *rw)
{
	return !(__gosync_peek(&rw->word) & GOSYNC_LOCKED) &&
	       !__gosync_rwmutex_lock(rw, TASK_UNINTERRUPTIBLE, 0);
}

/**
 * gosync_rwmutex_unlock() - release a write lock
 * @rw: the lock
 *
 * The next holder may free @rw at once. If no writer holds it, this only warns.
 *
 * Context: Any but NMI.
 */
static inline void gosync_rwmutex_unlock(struct gosync_rwmutex *rw)
{
	if (unlikely(!__gosync_fast_unlock(&rw->word, 0)))
		__gosync_rwmutex_unlock(rw);
}

/**
 * gosync_rwmutex_rlock() - take a lock for reading
 * @rw: the lock
 *
 * A task that has a read lock must not take another: a writer may wait in between.
 *
 * Context: May sleep.
 */
static inline void gosync_rwmutex_rlock(struct gosync_rwmutex *rw)
{
	__gosync_rlock(rw, TASK_UNINTERRUPTIBLE, MAX_SCHEDULE_TIMEOUT);
}

/**
 * gosync_rwmutex_rlock_interruptible() - lock for reading, unless a signal comes
 * @rw: the lock
 *
 * Return: 0, or -EINTR.
 */
static inline int __must_check gosync_rwmutex_rlock_interruptible(struct gosync_rwmutex *rw)
{
	return __gosync_rlock(rw, TASK_INTERRUPTIBLE, MAX_SCHEDULE_TIMEOUT);
}

/**
 * gosync_rwmutex_rlock_killable() - lock for reading, unless the task is killed
 * @rw: the lock
 *
 * Return: 0, or -EINTR.
 */
static inline int __must_check gosync_rwmutex_rlock_killable(struct gosync_rwmutex *rw)
{
	return __gosync_rlock(rw, TASK_KILLABLE, MAX_SCHEDULE_TIMEOUT);
}

/**
 * gosync_rwmutex_rlock_timeout() - lock for reading, unless time runs out
 * @rw: the lock
 * @timeout: in jiffies, or MAX_SCHEDULE_TIMEOUT
 *
 * Return: 0, or -ETIMEDOUT.
 */
static inline int __must_check gosync_rwmutex_rlock_timeout(struct gosync_rwmutex *rw, long timeout)
{
	return __gosync_rlock(rw, TASK_UNINTERRUPTIBLE, timeout) ? -ETIMEDOUT : 0;
}

/**
 * gosync_rwmutex_tryrlock() - lock for reading if that needs no wait
 * @rw: the lock
 *
 * Context: Any but NMI.
 * Return: true if it was taken.
 */
static inline bool __must_check gosync_rwmutex_tryrlock(struct gosync_rwmutex *rw)
{
	return __gosync_rwmutex_fast_rlock(rw, false) ||
	       (!(__gosync_peek(&rw->word) & GOSYNC_LOCKED) &&
		!__gosync_rwmutex_rlock(rw, TASK_UNINTERRUPTIBLE, 0));
}

/**
 * gosync_rwmutex_runlock() - release a read lock
 * @rw: the lock
 *
 * Any task may call it, on any CPU. If no reader holds @rw, this only warns.
 *
 * Context: Any but NMI.
 */
static inline void gosync_rwmutex_runlock(struct gosync_rwmutex *rw)
{
	__gosync_rwmutex_runlock_at(rw, __gosync_home_slot(raw_smp_processor_id()));
}

__GOSYNC_GUARDS(gosync_rwmutex_write, struct gosync_rwmutex,
		gosync_rwmutex_lock, gosync_rwmutex_trylock, gosync_rwmutex_unlock)
__GOSYNC_GUARDS(gosync_rwmutex_read, struct gosync_rwmutex,
		gosync_rwmutex_rlock, gosync_rwmutex_tryrlock, gosync_rwmutex_runlock)

#endif

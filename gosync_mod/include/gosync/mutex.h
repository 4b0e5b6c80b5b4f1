/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GOSYNC_MUTEX_H
#define GOSYNC_MUTEX_H

#include <gosync/base.h>

#define DEFINE_GOSYNC_MUTEX(name)	struct gosync_mutex name = {}

int __gosync_mutex_lock(struct gosync_mutex *m, unsigned int state, long timeout);
void __gosync_mutex_unlock(struct gosync_mutex *m);

static __always_inline int __gosync_lock(struct gosync_mutex *m, unsigned int state, long timeout)
{
	gosync_might_sleep();
	return likely(__gosync_fast_lock(&m->word, 0)) ? 0 : __gosync_mutex_lock(m, state, timeout);
}

/**
 * gosync_mutex_lock() - take a mutex
 * @m: the mutex
 *
 * The mutex is not recursive, and belongs to no task: another may unlock it.
 *
 * Context: May sleep.
 */
static inline void gosync_mutex_lock(struct gosync_mutex *m)
{
	__gosync_lock(m, TASK_UNINTERRUPTIBLE, MAX_SCHEDULE_TIMEOUT);
}

/**
 * gosync_mutex_lock_interruptible() - take a mutex, unless a signal comes
 * @m: the mutex
 *
 * Return: 0, or -EINTR.
 */
static inline int __must_check gosync_mutex_lock_interruptible(struct gosync_mutex *m)
{
	return __gosync_lock(m, TASK_INTERRUPTIBLE, MAX_SCHEDULE_TIMEOUT);
}

/**
 * gosync_mutex_lock_killable() - take a mutex, unless the task is killed
 * @m: the mutex
 *
 * Return: 0, or -EINTR.
 */
static inline int __must_check gosync_mutex_lock_killable(struct gosync_mutex *m)
{
	return __gosync_lock(m, TASK_KILLABLE, MAX_SCHEDULE_TIMEOUT);
}

/**
 * gosync_mutex_lock_timeout() - take a mutex, unless time runs out
 * @m: the mutex
 * @timeout: in jiffies, or MAX_SCHEDULE_TIMEOUT
 *
 * Return: 0, or -ETIMEDOUT.
 */
static inline int __must_check gosync_mutex_lock_timeout(struct gosync_mutex *m, long timeout)
{
	return __gosync_lock(m, TASK_UNINTERRUPTIBLE, timeout) ? -ETIMEDOUT : 0;
}

/**
 * gosync_mutex_trylock() - take a mutex if that needs no wait
 * @m: the mutex
 *
 * It fails in starvation mode, but otherwise may overtake waiters.
 *
 * Context: Any but NMI.
 * Return: true if it was taken.
 */
static inline bool __must_check gosync_mutex_trylock(struct gosync_mutex *m)
{
	/* A step would stall the holder too, so there is none for a word that merely changed. */
	while (!__gosync_fast_lock(&m->word, 0)) {
		u64 v = __gosync_peek(&m->word);

		if (v & __GOSYNC_NO_LOCK)
			return !(v & GOSYNC_LOCKED) && !__gosync_mutex_lock(m, TASK_UNINTERRUPTIBLE, 0);
	}
	return true;
}

/**
 * gosync_mutex_unlock() - release a mutex
 * @m: the mutex
 *
 * The next holder may free @m at once. If it is not locked, this only warns.
 *
 * Context: Any but NMI.
 */
static __always_inline void gosync_mutex_unlock(struct gosync_mutex *m)
{
	if (unlikely(!__gosync_fast_unlock(&m->word, 0)))
		__gosync_mutex_unlock(m);
}

__GOSYNC_GUARDS(gosync_mutex, struct gosync_mutex,
		gosync_mutex_lock, gosync_mutex_trylock, gosync_mutex_unlock)

#endif

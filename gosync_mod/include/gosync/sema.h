/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GOSYNC_SEMA_H
#define GOSYNC_SEMA_H

#include <gosync/base.h>

#define DEFINE_GOSYNC_SEMA(name, tokens) \
	struct gosync_sema name = { { (tokens) * GOSYNC_ONE(GOSYNC_SEMA_TOKENS) } }

int __gosync_sema_acquire(struct gosync_sema *sema, unsigned int state, long timeout);
void __gosync_sema_release(struct gosync_sema *sema, unsigned int n, bool handoff);

static inline int __gosync_acquire(struct gosync_sema *sema, unsigned int state, long timeout)
{
	gosync_might_sleep();
	return __gosync_fast_acquire(&sema->word) ? 0 : __gosync_sema_acquire(sema, state, timeout);
}

/**
 * gosync_sema_acquire() - take a token
 * @sema: the semaphore
 *
 * Waiters queue in order of arrival.
 *
 * Context: May sleep.
 */
static inline void gosync_sema_acquire(struct gosync_sema *sema)
{
	__gosync_acquire(sema, TASK_IDLE, MAX_SCHEDULE_TIMEOUT);
}

/**
 * gosync_sema_acquire_interruptible() - take a token, unless a signal comes
 * @sema: the semaphore
 *
 * Return: 0, or -EINTR.
 */
static inline int __must_check gosync_sema_acquire_interruptible(struct gosync_sema *sema)
{
	return __gosync_acquire(sema, TASK_INTERRUPTIBLE, MAX_SCHEDULE_TIMEOUT);
}

/**
 * gosync_sema_acquire_killable() - take a token, unless the task is killed
 * @sema: the semaphore
 *
 * Return: 0, or -EINTR.
 */
static inline int __must_check gosync_sema_acquire_killable(struct gosync_sema *sema)
{
	return __gosync_acquire(sema, TASK_KILLABLE, MAX_SCHEDULE_TIMEOUT);
}

/**
 * gosync_sema_acquire_timeout() - take a token, unless time runs out
 * @sema: the semaphore
 * @timeout: in jiffies, or MAX_SCHEDULE_TIMEOUT
 *
 * Return: 0, or -ETIMEDOUT.
 */
static inline int __must_check gosync_sema_acquire_timeout(struct gosync_sema *sema, long timeout)
{
	return __gosync_acquire(sema, TASK_IDLE, timeout) ? -ETIMEDOUT : 0;
}

/**
 * gosync_sema_acquire_lifo() - take a token, waiting at the head of the queue
 * @sema: the semaphore
 *
 * Context: May sleep.
 */
void gosync_sema_acquire_lifo(struct gosync_sema *sema);

/**
 * gosync_sema_tryacquire() - take a token if that needs no wait
 * @sema: the semaphore
 *
 * Context: Any but NMI.
 * Return: true if one was taken.
 */
static inline bool __must_check gosync_sema_tryacquire(struct gosync_sema *sema)
{
	while (!__gosync_fast_acquire(&sema->word)) {
		u64 v = __gosync_peek(&sema->word);

		if (!__gosync_may_acquire(v))
			return (v & GOSYNC_SEMA_TOKENS) &&
			       !__gosync_sema_acquire(sema, TASK_UNINTERRUPTIBLE, 0);
	}
	return true;
}

/**
 * gosync_sema_release() - add tokens
 * @sema: the semaphore
 * @n: how many
 *
 * A woken waiter competes with newcomers. Past 2^32 - 1 tokens this only warns.
 *
 * Context: Any but NMI.
 */
static inline void gosync_sema_release(struct gosync_sema *sema, unsigned int n)
{
	if (!__gosync_fast_release(&sema->word, n))
		__gosync_sema_release(sema, n, false);
}

/**
 * gosync_sema_handoff() - add one token, which the first waiter gets if there is one
 * @sema: the semaphore
 *
 * Context: Any but NMI.
 */
static inline void gosync_sema_handoff(struct gosync_sema *sema)
{
	__gosync_sema_release(sema, 1, true);
}

#endif

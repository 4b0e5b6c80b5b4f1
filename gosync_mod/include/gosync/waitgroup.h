/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GOSYNC_WAITGROUP_H
#define GOSYNC_WAITGROUP_H

#include <gosync/base.h>

#define DEFINE_GOSYNC_WAITGROUP(name)	struct gosync_waitgroup name = {}

void __gosync_waitgroup_add(struct gosync_waitgroup *wg, int delta);
int __gosync_waitgroup_wait(struct gosync_waitgroup *wg, unsigned int state, long timeout);

static inline int __gosync_wait(struct gosync_waitgroup *wg, unsigned int state, long timeout)
{
	gosync_might_sleep();
	return __gosync_fast_wait(&wg->word) ? 0 : __gosync_waitgroup_wait(wg, state, timeout);
}

/**
 * gosync_waitgroup_add() - change the counter, and at zero end every wait
 * @wg: the group
 * @delta: what to add
 *
 * If the counter would leave 0 to 2^31 - 1, this only warns.
 *
 * Context: Any but NMI.
 */
static inline void gosync_waitgroup_add(struct gosync_waitgroup *wg, int delta)
{
	if (!__gosync_fast_add(&wg->word, delta))
		__gosync_waitgroup_add(wg, delta);
}

/**
 * gosync_waitgroup_done() - take one off the counter
 * @wg: the group
 *
 * Context: Any but NMI.
 */
static inline void gosync_waitgroup_done(struct gosync_waitgroup *wg)
{
	gosync_waitgroup_add(wg, -1);
}

/**
 * gosync_waitgroup_go() - count one, and run a function in a new kthread
 * @wg: the group
 * @fn: the function; its return is the done
 * @arg: @fn's argument
 *
 * @fn's module may unload as soon as a wait for @wg has returned.
 *
 * Context: May sleep.
 * Return: 0, or the error from starting the kthread, with nothing counted.
 */
int __must_check gosync_waitgroup_go(struct gosync_waitgroup *wg, void (*fn)(void *arg), void *arg);

/**
 * gosync_waitgroup_wait() - wait until the counter is zero
 * @wg: the group
 *
 * @wg may be used again or freed at once, even if others slept until the same zero.
 * A waiter that has yet to fall asleep still needs it.
 *
 * Context: May sleep.
 */
static inline void gosync_waitgroup_wait(struct gosync_waitgroup *wg)
{
	__gosync_wait(wg, TASK_IDLE, MAX_SCHEDULE_TIMEOUT);
}

/**
 * gosync_waitgroup_wait_interruptible() - wait for zero, unless a signal comes
 * @wg: the group
 *
 * Return: 0, or -EINTR.
 */
static inline int __must_check gosync_waitgroup_wait_interruptible(struct gosync_waitgroup *wg)
{
	return __gosync_wait(wg, TASK_INTERRUPTIBLE, MAX_SCHEDULE_TIMEOUT);
}

/**
 * gosync_waitgroup_wait_killable() - wait for zero, unless the task is killed
 * @wg: the group
 *
 * Return: 0, or -EINTR.
 */
static inline int __must_check gosync_waitgroup_wait_killable(struct gosync_waitgroup *wg)
{
	return __gosync_wait(wg, TASK_KILLABLE, MAX_SCHEDULE_TIMEOUT);
}

/**
 * gosync_waitgroup_wait_timeout() - wait for zero, unless time runs out
 * @wg: the group
 * @timeout: in jiffies, or MAX_SCHEDULE_TIMEOUT
 *
 * Return: 0, or -ETIMEDOUT.
 */
static inline int __must_check
gosync_waitgroup_wait_timeout(struct gosync_waitgroup *wg, long timeout)
{
	return __gosync_wait(wg, TASK_IDLE, timeout) ? -ETIMEDOUT : 0;
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GOSYNC_SELECT_H
#define GOSYNC_SELECT_H

#include <gosync/base.h>
#include <linux/gosync_case.h>

/**
 * struct gosync_case - one of the things that a select waits for
 * @op: GOSYNC_CASE_LOCK, _RLOCK, _WLOCK, _ACQUIRE, _WAIT or _NONE
 * @object: the mutex, RWMutex, semaphore or WaitGroup, which is the kernel's own
 * @flags: 0
 */
struct gosync_case {
	unsigned int op;
	void *object;
	unsigned int flags;
};

int __gosync_select(const struct gosync_case *cases, int n, int *chosen, unsigned int state,
		    long timeout);

/**
 * gosync_select() - do exactly one of several waits
 * @cases: what to wait for
 * @n: how many, up to GOSYNC_MAX_CASES
 * @chosen: receives the index of the case that was done, or -1
 *
 * Among cases that are ready it picks at random. Lockdep is not told of a lock
 * that is taken this way.
 *
 * Context: May sleep, and allocates with GFP_KERNEL if no case is ready.
 * Return: 0. With nothing done: -EINVAL for a bad case, or -ENOMEM.
 */
static inline int __must_check gosync_select(const struct gosync_case *cases, int n, int *chosen)
{
	return __gosync_select(cases, n, chosen, TASK_IDLE, MAX_SCHEDULE_TIMEOUT);
}

/**
 * gosync_select_timeout() - do one of several waits, unless time runs out
 * @cases: what to wait for
 * @n: how many
 * @chosen: receives the index of the case that was done, or -1
 * @timeout: in jiffies, or MAX_SCHEDULE_TIMEOUT
 *
 * Return: as gosync_select(), or -ETIMEDOUT.
 */
static inline int __must_check gosync_select_timeout(const struct gosync_case *cases, int n,
						     int *chosen, long timeout)
{
	int err = __gosync_select(cases, n, chosen, TASK_IDLE, timeout);

	return err == -EBUSY ? -ETIMEDOUT : err;
}

/**
 * gosync_select_interruptible() - do one of several waits, unless a signal comes
 * @cases: what to wait for
 * @n: how many
 * @chosen: receives the index of the case that was done, or -1
 *
 * Return: as gosync_select(), or -EINTR.
 */
static inline int __must_check gosync_select_interruptible(const struct gosync_case *cases, int n,
							   int *chosen)
{
	return __gosync_select(cases, n, chosen, TASK_INTERRUPTIBLE, MAX_SCHEDULE_TIMEOUT);
}

/**
 * gosync_tryselect() - do one of several cases, if that needs no wait
 * @cases: what to try
 * @n: how many
 * @chosen: receives the index of the case that was done, or -1
 *
 * Context: That of the tries of its cases. It does not sleep or allocate.
 * Return: 0. With nothing done: -EBUSY, or -EINVAL for a bad case.
 */
static inline int __must_check gosync_tryselect(const struct gosync_case *cases, int n, int *chosen)
{
	return __gosync_select(cases, n, chosen, TASK_UNINTERRUPTIBLE, 0);
}

#endif

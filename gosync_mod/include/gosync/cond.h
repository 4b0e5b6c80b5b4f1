/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GOSYNC_COND_H
#define GOSYNC_COND_H

#include <gosync/base.h>

#define DEFINE_GOSYNC_COND(name)	struct gosync_cond name = {}

enum gosync_cond_lock {
	GOSYNC_COND_MUTEX,
	GOSYNC_COND_READER,
	GOSYNC_COND_WRITER,
};

int __gosync_cond_wait(struct gosync_cond *cond, struct gosync_word *lock,
		       enum gosync_cond_lock kind, unsigned int state, long timeout);
void __gosync_cond_notify(struct gosync_cond *cond, bool all);

/**
 * gosync_cond_wait() - release a mutex, wait for a signal, and lock again
 * @cond: the Cond
 * @m: held on entry and on every return
 *
 * All who wait on @cond at one time must name the same lock.
 * Test the condition in a loop: it may change again before the lock is retaken.
 *
 * Context: May sleep.
 */
static inline void gosync_cond_wait(struct gosync_cond *cond, struct gosync_mutex *m)
{
	__gosync_cond_wait(cond, &m->word, GOSYNC_COND_MUTEX, TASK_IDLE, MAX_SCHEDULE_TIMEOUT);
}

/**
 * gosync_cond_wait_interruptible() - wait, at most until a signal to the task
 * @cond: the Cond
 * @m: held on entry and on every return
 *
 * Return: 0, or -EINTR.
 */
static inline int __must_check
gosync_cond_wait_interruptible(struct gosync_cond *cond, struct gosync_mutex *m)
{
	return __gosync_cond_wait(cond, &m->word, GOSYNC_COND_MUTEX, TASK_INTERRUPTIBLE,
				  MAX_SCHEDULE_TIMEOUT);
}

/**
 * gosync_cond_wait_killable() - wait, at most until the task is killed
 * @cond: the Cond
 * @m: held on entry and on every return
 *
 * Return: 0, or -EINTR.
 */
static inline int __must_check
gosync_cond_wait_killable(struct gosync_cond *cond, struct gosync_mutex *m)
{
	return __gosync_cond_wait(cond, &m->word, GOSYNC_COND_MUTEX, TASK_KILLABLE,
				  MAX_SCHEDULE_TIMEOUT);
}

/**
 * gosync_cond_wait_timeout() - wait, for a limited time
 * @cond: the Cond
 * @m: held on entry and on every return
 * @timeout: in jiffies, or MAX_SCHEDULE_TIMEOUT
 *
 * Return: 0, or -ETIMEDOUT.
 */
static inline int __must_check
gosync_cond_wait_timeout(struct gosync_cond *cond, struct gosync_mutex *m, long timeout)
{
	return __gosync_cond_wait(cond, &m->word, GOSYNC_COND_MUTEX, TASK_IDLE, timeout);
}

/**
 * gosync_cond_wait_read() - release a read lock, wait for a signal, and lock again
 * @cond: the Cond
 * @rw: held on entry and on every return
 *
 * Context: May sleep.
 */
static inline void gosync_cond_wait_read(struct gosync_cond *cond, struct gosync_rwmutex *rw)
{
	__gosync_cond_wait(cond, &rw->word, GOSYNC_COND_READER, TASK_IDLE, MAX_SCHEDULE_TIMEOUT);
}

/**
 * gosync_cond_wait_read_interruptible() - wait, at most until a signal to the task
 * @cond: the Cond
 * @rw: held on entry and on every return
 *
 * Return: 0, or -EINTR.
 */
static inline int __must_check
gosync_cond_wait_read_interruptible(struct gosync_cond *cond, struct gosync_rwmutex *rw)
{
	return __gosync_cond_wait(cond, &rw->word, GOSYNC_COND_READER, TASK_INTERRUPTIBLE,
				  MAX_SCHEDULE_TIMEOUT);
}

/**
 * gosync_cond_wait_read_killable() - wait, at most until the task is killed
 * @cond: the Cond
 * @rw: held on entry and on every return
 *
 * Return: 0, or -EINTR.
 */
static inline int __must_check
gosync_cond_wait_read_killable(struct gosync_cond *cond, struct gosync_rwmutex *rw)
{
	return __gosync_cond_wait(cond, &rw->word, GOSYNC_COND_READER, TASK_KILLABLE,
				  MAX_SCHEDULE_TIMEOUT);
}

/**
 * gosync_cond_wait_read_timeout() - wait, for a limited time
 * @cond: the Cond
 * @rw: held on entry and on every return
 * @timeout: in jiffies, or MAX_SCHEDULE_TIMEOUT
 *
 * Return: 0, or -ETIMEDOUT.
 */
static inline int __must_check
gosync_cond_wait_read_timeout(struct gosync_cond *cond, struct gosync_rwmutex *rw, long timeout)
{
	return __gosync_cond_wait(cond, &rw->word, GOSYNC_COND_READER, TASK_IDLE, timeout);
}

/**
 * gosync_cond_wait_write() - release a write lock, wait for a signal, and lock again
 * @cond: the Cond
 * @rw: held on entry and on every return
 *
 * Context: May sleep.
 */
static inline void gosync_cond_wait_write(struct gosync_cond *cond, struct gosync_rwmutex *rw)
{
	__gosync_cond_wait(cond, &rw->word, GOSYNC_COND_WRITER, TASK_IDLE, MAX_SCHEDULE_TIMEOUT);
}

/**
 * gosync_cond_wait_write_interruptible() - wait, at most until a signal to the task
 * @cond: the Cond
 * @rw: held on entry and on every return
 *
 * Return: 0, or -EINTR.
 */
static inline int __must_check
gosync_cond_wait_write_interruptible(struct gosync_cond *cond, struct gosync_rwmutex *rw)
{
	return __gosync_cond_wait(cond, &rw->word, GOSYNC_COND_WRITER, TASK_INTERRUPTIBLE,
				  MAX_SCHEDULE_TIMEOUT);
}

/**
 * gosync_cond_wait_write_killable() - wait, at most until the task is killed
 * @cond: the Cond
 * @rw: held on entry and on every return
 *
 * Return: 0, or -EINTR.
 */
static inline int __must_check
gosync_cond_wait_write_killable(struct gosync_cond *cond, struct gosync_rwmutex *rw)
{
	return __gosync_cond_wait(cond, &rw->word, GOSYNC_COND_WRITER, TASK_KILLABLE,
				  MAX_SCHEDULE_TIMEOUT);
}

/**
 * gosync_cond_wait_write_timeout() - wait, for a limited time
 * @cond: the Cond
 * @rw: held on entry and on every return
 * @timeout: in jiffies, or MAX_SCHEDULE_TIMEOUT
 *
 * Return: 0, or -ETIMEDOUT.
 */
static inline int __must_check
gosync_cond_wait_write_timeout(struct gosync_cond *cond, struct gosync_rwmutex *rw, long timeout)
{
	return __gosync_cond_wait(cond, &rw->word, GOSYNC_COND_WRITER, TASK_IDLE, timeout);
}

/**
 * gosync_cond_signal() - end the oldest wait, if there is one
 * @cond: the Cond
 *
 * Context: Any but NMI.
 */
static inline void gosync_cond_signal(struct gosync_cond *cond)
{
	if (!__gosync_fast_notify(&cond->word))
		__gosync_cond_notify(cond, false);
}

/**
 * gosync_cond_broadcast() - end every wait so far
 * @cond: the Cond
 *
 * Context: Any but NMI.
 */
static inline void gosync_cond_broadcast(struct gosync_cond *cond)
{
	if (!__gosync_fast_notify(&cond->word))
		__gosync_cond_notify(cond, true);
}

#endif

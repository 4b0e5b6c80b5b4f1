/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GOSYNC_SHARED_H
#define GOSYNC_SHARED_H

#include <linux/compiler.h>
#include <linux/gosync_word.h>

/*
 * For objects that processes can write. Each must lie in RAM that the caller
 * keeps: pages of its own, vmalloc memory, or pages of a shared mapping that it
 * has pinned for the long term. Every call may sleep. It returns -EINVAL for a
 * misaligned object, -EFAULT for one outside the linear map and the vmalloc area,
 * and -EOPNOTSUPP for one in a process's private memory (through vmap(), only once
 * it has to wait or to wake). A signal ends a wait with -EINTR, and so does
 * kthread_stop().
 */

/**
 * gosync_shared_mutex_lock() - take a mutex that processes share
 * @m: the mutex
 * @timeout: in jiffies; 0 is a try
 *
 * All of the kernel counts as one holder, which does not die.
 *
 * Return: 0 or -EOWNERDEAD with the lock; -ETIMEDOUT, -EBUSY (a try) or -EINTR without.
 */
int __must_check gosync_shared_mutex_lock(struct gosync_shared_mutex *m, long timeout);

/**
 * gosync_shared_mutex_unlock() - release a shared mutex
 * @m: the mutex
 *
 * Return: 0, or -EPERM if the word does not name the kernel: a process may have overwritten it.
 */
int __must_check gosync_shared_mutex_unlock(struct gosync_shared_mutex *m);

/**
 * gosync_shared_mutex_consistent() - declare the data repaired after -EOWNERDEAD
 * @m: the mutex, held
 *
 * Return: as gosync_shared_mutex_unlock().
 */
int __must_check gosync_shared_mutex_consistent(struct gosync_shared_mutex *m);

/**
 * gosync_shared_sema_acquire() - take a token from a semaphore that processes share
 * @sema: the semaphore
 * @timeout: in jiffies; 0 is a try
 *
 * Return: 0 with a token; -ETIMEDOUT, -EBUSY (a try) or -EINTR without.
 */
int __must_check gosync_shared_sema_acquire(struct gosync_shared_sema *sema, long timeout);

/**
 * gosync_shared_sema_release() - add tokens to a shared semaphore
 * @sema: the semaphore
 * @n: how many
 *
 * Return: 0, or -EOVERFLOW if it would have more than 2^32 - 1.
 */
int __must_check gosync_shared_sema_release(struct gosync_shared_sema *sema, unsigned int n);

/**
 * gosync_shared_rwmutex_lock() - take an RWMutex that processes share, for writing
 * @rw: the lock
 * @timeout: in jiffies; 0 is a try
 *
 * Return: as gosync_shared_mutex_lock().
 */
int __must_check gosync_shared_rwmutex_lock(struct gosync_shared_rwmutex *rw, long timeout);

/**
 * gosync_shared_rwmutex_unlock() - release the write lock of a shared RWMutex
 * @rw: the lock
 *
 * Return: as gosync_shared_mutex_unlock().
 */
int __must_check gosync_shared_rwmutex_unlock(struct gosync_shared_rwmutex *rw);

/**
 * gosync_shared_rwmutex_consistent() - declare the data repaired after -EOWNERDEAD
 * @rw: the lock, held for writing
 *
 * Return: as gosync_shared_mutex_unlock().
 */
int __must_check gosync_shared_rwmutex_consistent(struct gosync_shared_rwmutex *rw);

/**
 * gosync_shared_rwmutex_rlock() - take a shared RWMutex for reading
 * @rw: the lock
 * @timeout: in jiffies; 0 is a try
 *
 * All of the kernel counts as one reader, and takes one slot.
 *
 * Return: as gosync_shared_mutex_lock(); or -EOVERFLOW, without the lock, if
 * processes fill every slot.
 */
int __must_check gosync_shared_rwmutex_rlock(struct gosync_shared_rwmutex *rw, long timeout);

/**
 * gosync_shared_rwmutex_runlock() - release a read lock of a shared RWMutex
 * @rw: the lock
 *
 * Return: 0; or -EPERM or -EAGAIN if a process has overwritten the hold.
 */
int __must_check gosync_shared_rwmutex_runlock(struct gosync_shared_rwmutex *rw);

/**
 * gosync_shared_cond_wait() - release a shared mutex, wait for a signal, and lock again
 * @cond: the Cond
 * @m: held on entry
 * @timeout: in jiffies, for the wait and for taking the lock again
 *
 * Test the condition in a loop. The wait also ends when a holder of @m dies.
 * A client may keep @m for ever, so a wait that fails does not take it again.
 *
 * Return: 0 or -EOWNERDEAD with the lock; -ETIMEDOUT or -EINTR without; -EPERM
 * if the word of @m does not name the kernel.
 */
int __must_check gosync_shared_cond_wait(struct gosync_shared_cond *cond,
					 struct gosync_shared_mutex *m, long timeout);

/**
 * gosync_shared_cond_wait_read() - the same over the read lock of a shared RWMutex
 * @cond: the Cond
 * @rw: held for reading on entry
 * @timeout: in jiffies, for the wait and for taking the lock again
 *
 * Return: as gosync_shared_cond_wait().
 */
int __must_check gosync_shared_cond_wait_read(struct gosync_shared_cond *cond,
					      struct gosync_shared_rwmutex *rw, long timeout);

/**
 * gosync_shared_cond_wait_write() - the same over the write lock of a shared RWMutex
 * @cond: the Cond
 * @rw: held for writing on entry
 * @timeout: in jiffies, for the wait and for taking the lock again
 *
 * Return: as gosync_shared_cond_wait().
 */
int __must_check gosync_shared_cond_wait_write(struct gosync_shared_cond *cond,
					       struct gosync_shared_rwmutex *rw, long timeout);

/**
 * gosync_shared_cond_signal() - end the oldest wait on a shared Cond, if there is one
 * @cond: the Cond
 *
 * Return: 0.
 */
int __must_check gosync_shared_cond_signal(struct gosync_shared_cond *cond);

/**
 * gosync_shared_cond_broadcast() - end every wait so far on a shared Cond
 * @cond: the Cond
 *
 * Return: 0.
 */
int __must_check gosync_shared_cond_broadcast(struct gosync_shared_cond *cond);

/**
 * gosync_shared_waitgroup_add() - change the counter of a shared WaitGroup
 * @wg: the group
 * @delta: what to add; -1 is a done
 *
 * Return: 0; or -ERANGE or -EOVERFLOW if the counter would leave 0 to 2^31 - 1.
 */
int __must_check gosync_shared_waitgroup_add(struct gosync_shared_waitgroup *wg, int delta);

/**
 * gosync_shared_waitgroup_wait() - wait until the counter of a shared WaitGroup is zero
 * @wg: the group
 * @timeout: in jiffies; 0 is a try
 *
 * Return: 0 or -EOWNERDEAD at zero; otherwise -ETIMEDOUT, -EBUSY (a try) or -EINTR.
 */
int __must_check gosync_shared_waitgroup_wait(struct gosync_shared_waitgroup *wg, long timeout);

/**
 * gosync_shared_waitgroup_consistent() - forget the deaths that a wait has reported
 * @wg: the group
 *
 * Return: 0.
 */
int __must_check gosync_shared_waitgroup_consistent(struct gosync_shared_waitgroup *wg);

/**
 * gosync_shared_once_do() - call a function, unless a call through a shared Once has succeeded
 * @once: the Once
 * @fn: returns 0 or a negative errno
 * @arg: @fn's argument
 * @timeout: in jiffies, for waiting while another's function runs; 0 is a try
 *
 * Return: 0 once some caller's function has succeeded; the error of @fn;
 * -ETIMEDOUT, -EBUSY or -EINTR if @fn was not called; -EPERM if a process has
 * overwritten the word while it ran.
 */
int __must_check gosync_shared_once_do(struct gosync_shared_once *once, int (*fn)(void *arg),
				       void *arg, long timeout);

#endif

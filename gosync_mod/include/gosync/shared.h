/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GOSYNC_SHARED_H
#define GOSYNC_SHARED_H

#include <linux/compiler.h>
#include <linux/gosync_word.h>

/*
 * For objects that processes can write. Each must lie in RAM that the caller
 * keeps: pages of its own, vmalloc memory, or pages that it has pinned for the
 * long term. Every call may sleep, and returns -EINVAL for a misaligned object
 * and -EFAULT for one outside the linear map and the vmalloc area. A signal ends
 * a wait with -EINTR, and so does kthread_stop().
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

#endif

/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/* What a case of a select can wait for, in the kernel, in the ioctls and in libgosync. */
#ifndef _UAPI_LINUX_GOSYNC_CASE_H
#define _UAPI_LINUX_GOSYNC_CASE_H

#define GOSYNC_MAX_CASES	128

#define GOSYNC_CASE_NONE	0	/* never ready, like a nil channel in Go */
#define GOSYNC_CASE_LOCK	1	/* take a mutex */
#define GOSYNC_CASE_RLOCK	2	/* lock an RWMutex for reading */
#define GOSYNC_CASE_WLOCK	3	/* lock an RWMutex for writing */
#define GOSYNC_CASE_ACQUIRE	4	/* take a semaphore's token */
#define GOSYNC_CASE_WAIT	5	/* see a WaitGroup at zero */
#define GOSYNC_CASE_READABLE	6	/* a read from a descriptor would not block */
#define GOSYNC_CASE_WRITABLE	7	/* a write to one would not block */

/* Only for processes. */
#define GOSYNC_CASE_BORROW	8	/* borrow a semaphore's token */
#define GOSYNC_CASE_SMALL_RLOCK	9	/* lock a small RWMutex for reading */
#define GOSYNC_CASE_SMALL_WLOCK	10	/* lock one for writing */
#define GOSYNC_CASE_SEND	11	/* send a message to a channel */
#define GOSYNC_CASE_RECV	12	/* receive one */
#define GOSYNC_CASE_TAKE	13	/* take one */

#endif /* _UAPI_LINUX_GOSYNC_CASE_H */

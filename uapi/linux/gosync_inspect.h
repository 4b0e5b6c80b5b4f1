/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/* The ioctls that tell who holds and who waits: see Documentation/gosyncctl.rst. */
#ifndef _UAPI_LINUX_GOSYNC_INSPECT_H
#define _UAPI_LINUX_GOSYNC_INSPECT_H

#include <linux/gosync.h>

/* These are also the values of the tracepoints' type field. */
#define GOSYNC_TYPE_MUTEX	0
#define GOSYNC_TYPE_SEMA	1
#define GOSYNC_TYPE_RWMUTEX	2	/* of a holder or a waiter: the write side */
#define GOSYNC_TYPE_READER	3	/* only of a holder or a waiter */
#define GOSYNC_TYPE_COND	4
#define GOSYNC_TYPE_WAITGROUP	5
#define GOSYNC_TYPE_ONCE	6
#define GOSYNC_TYPE_REPAIR	7	/* only of a waiter: see GOSYNC_IOC_REPAIR_WAIT */
#define GOSYNC_TYPE_RECEIVER	8	/* a channel's readable event, and its waiters */
#define GOSYNC_TYPE_SENDER	9	/* a channel's writable event, and its waiters */
#define GOSYNC_TYPE_CHAN	10	/* a whole channel, whose parties have those two types */

/* As the tracepoints print them. */
#define __GOSYNC_TYPE_NAMES								\
	{ GOSYNC_TYPE_MUTEX, "mutex" }, { GOSYNC_TYPE_SEMA, "sema" },			\
	{ GOSYNC_TYPE_RWMUTEX, "writer" }, { GOSYNC_TYPE_READER, "reader" },		\
	{ GOSYNC_TYPE_COND, "cond" }, { GOSYNC_TYPE_WAITGROUP, "waitgroup" },		\
	{ GOSYNC_TYPE_ONCE, "once" }, { GOSYNC_TYPE_REPAIR, "repair" },			\
	{ GOSYNC_TYPE_RECEIVER, "receiver" }, { GOSYNC_TYPE_SENDER, "sender" }

#define GOSYNC_INFO_LOCK	1
#define GOSYNC_INFO_HOLDER	2
#define GOSYNC_INFO_WAITER	3

#define GOSYNC_INFO_KERNEL	0x1	/* the kernel's own lock, or the kernel as a holder */
#define GOSYNC_INFO_DEAD	0x2	/* a holder that has died, and is not yet reaped */
#define GOSYNC_INFO_UNREAD	0x4	/* a lock whose page is not in memory: no word */
#define GOSYNC_INFO_SELECT	0x8	/* a waiter that is one case of a select */
#define GOSYNC_INFO_POLL	0x10	/* a waiter of a pollable descriptor; it blocks no thread */
#define GOSYNC_INFO_CLOSED	0x20	/* a channel that is closed */

/**
 * struct gosync_info - a lock, or a holder or waiter of the lock before it
 * @size: in bytes, with @name and its padding: a multiple of 8
 * @kind: GOSYNC_INFO_LOCK, _HOLDER or _WAITER. Skip what you do not know.
 * @type: GOSYNC_TYPE_*
 * @flags: GOSYNC_INFO_KERNEL, _DEAD, _UNREAD, _SELECT, _POLL and _CLOSED
 * @id: a lock's name in the tracepoints; a waiter's number in order of arrival
 * @word: a lock's first word
 * @offset: a lock's, in its file; in no file, its address (or for the
 *	unprivileged, its offset in its page)
 * @waited_ns: a waiter's time so far
 * @pid: in the caller's namespace; 0 if it has none there, or may not be told
 * @tid: a waiter's, likewise
 * @count: a holder's holds, claims or slots; the threads of a waiter's process; the
 *	messages that wait in a channel
 * @reserved: 0
 * @name: a lock's file or kernel symbol, or a task's command; ends with a NUL
 */
struct gosync_info {
	__u16 size;
	__u8 kind;
	__u8 type;
	__u32 flags;
	__aligned_u64 id;
	__aligned_u64 word;
	__aligned_u64 offset;
	__aligned_u64 waited_ns;
	__s32 pid;
	__s32 tid;
	__u32 count;
	__u32 reserved;
	char name[];
};

/**
 * struct gosync_inspect - argument of GOSYNC_IOC_LIST and GOSYNC_IOC_SHOW
 * @buffer: receives one struct gosync_info after another
 * @size: of @buffer. Out: the size of the answer, also with ENOSPC.
 * @addr: SHOW: the object, in memory that the caller can write. LIST: 0.
 * @type: SHOW: its GOSYNC_TYPE_*. LIST: 0.
 * @flags: SHOW: the shape of a small RWMutex, in GOSYNC_FLAGS_SHAPE. Otherwise 0.
 */
struct gosync_inspect {
	__aligned_u64 buffer;
	__aligned_u64 size;
	__aligned_u64 addr;
	__u32 type;
	__u32 flags;
};

#define GOSYNC_IOC_LIST		_IOWR(GOSYNC_IOC_TYPE, 0x30, struct gosync_inspect)
#define GOSYNC_IOC_SHOW		_IOWR(GOSYNC_IOC_TYPE, 0x31, struct gosync_inspect)

#endif /* _UAPI_LINUX_GOSYNC_INSPECT_H */

/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The ioctls of /dev/gosync. Documentation/ioctl.rst gives each one's meaning
 * and errors; gosync_word.h has the objects that they work on.
 */
#ifndef _UAPI_LINUX_GOSYNC_H
#define _UAPI_LINUX_GOSYNC_H

#include <linux/gosync_case.h>
#include <linux/gosync_word.h>
#include <linux/ioctl.h>
#include <linux/types.h>

#define GOSYNC_DEVICE		"/dev/gosync"
#define GOSYNC_ABI_VERSION	1

/* The size of the memory that mmap() finds behind each open of the device. */
#define GOSYNC_MMAP_SIZE	(1ULL << 40)

/* The offset of a read-only page that starts with a __u32, the epoch: see GOSYNC_IOC_ALIVE. */
#define GOSYNC_MMAP_EPOCH	GOSYNC_MMAP_SIZE

/* Where that page has a __u32 that counts the deaths of members, from a random number on. */
#define GOSYNC_EPOCH_DEATHS	128

/**
 * struct gosync_enrol - argument of GOSYNC_IOC_ENROL
 * @closed: 0, or the address of a __u32 that the module is to set to 1 whenever
 *	this process closes a descriptor of the device. A process has one such
 *	address, the first that it gives; on return this is that address.
 * @id: out: the caller's member id
 * @pause_ns: out: how long the processor's pause instruction takes
 * @cpus: out: how many CPUs are online
 * @flags: 0
 */
struct gosync_enrol {
	__aligned_u64 closed;
	__u32 id;
	__u32 pause_ns;
	__u32 cpus;
	__u32 flags;
};

#define GOSYNC_WAIT_TRY		0x1	/* fail with EBUSY rather than wait */
#define GOSYNC_WAIT_DEADLINE	0x2	/* deadline_ns applies */
#define GOSYNC_WAIT_HOT		0x4	/* the caller has spun and kept losing */
#define GOSYNC_WAIT_LIFO	0x8	/* semaphore, event: join the queue at its head */
#define GOSYNC_WAIT_READER	0x10	/* Cond: lock is the read side of an RWMutex */
#define GOSYNC_WAIT_WRITER	0x20	/* Cond: lock is the write side of an RWMutex */
#define GOSYNC_WAIT_REALTIME	0x40	/* deadline_ns is on CLOCK_REALTIME */
#define GOSYNC_WAIT_PASS	0x80	/* reader: pass the writers that wait */
#define GOSYNC_WAIT_PASS_LATE	0x100	/* reader: the same, once it has waited for 100 ms */
#define GOSYNC_WAIT_LEAVE	0x200	/* Cond: do not touch the lock again once it is released */
#define GOSYNC_WAIT_OUTCOME	0x400	/* Cond: store the result in outcome as well */
#define GOSYNC_WAIT_BORROW	0x800	/* semaphore: the token comes back if the caller dies */

/* In the flags of either argument: the shape of a small RWMutex. */
#define GOSYNC_FLAGS_SHAPE	0xff000000U

/**
 * struct gosync_wait - argument of the ioctls that may sleep
 * @addr: the object, aligned to 8 bytes
 * @lock: for a Cond, the lock that the caller holds; 0 if none of these three applies
 * @round: for a WaitGroup: 0, or 1 more than the ROUND to wait out; updated with @waited_ns
 * @ticket: for a channel's event: GOSYNC_EVENT_TICKET() from before the last look at the channel
 * @deadline_ns: absolute, on the caller's CLOCK_MONOTONIC; 0 without its flag
 * @waited_ns: 0 at first. After EINTR or EAGAIN it is the time waited so far:
 *	repeat the call with it, and the wait keeps its age.
 * @flags: GOSYNC_WAIT_*
 * @reserved: 0
 * @outcome: out: with GOSYNC_WAIT_OUTCOME, GOSYNC_COND_ENDED and what the call returns
 */
struct gosync_wait {
	__aligned_u64 addr;

	__extension__ union {
		__aligned_u64 lock;
		__aligned_u64 round;
		__aligned_u64 ticket;
	};
	__aligned_u64 deadline_ns;
	__aligned_u64 waited_ns;
	__u32 flags;

	__extension__ union {
		__u32 reserved;
		__u32 outcome;
	};
};

/* What GOSYNC_IOC_COND_WAIT returns once it has released the lock. */
#define GOSYNC_COND_TIMEDOUT	0x1
#define GOSYNC_COND_OWNERDEAD	0x2	/* of the lock, which is held again */
#define GOSYNC_COND_UNLOCKED	0x4	/* the caller has to take the lock itself */
#define GOSYNC_COND_ENDED	0x8	/* only in outcome */

#define GOSYNC_OP_HANDOFF	0x1	/* semaphore: the token goes to the first waiter */
#define GOSYNC_OP_BIRTH		0x2	/* claim: for a new child, and once in its life */
#define GOSYNC_OP_ABANDON	0x4	/* done, unlock: give it up as a death would */
#define GOSYNC_OP_FORCE		0x8	/* unlock, consistent: the caller need not be the holder */
#define GOSYNC_OP_FORWARD	0x10	/* signal: pass one on, to a Cond that may be gone */

/**
 * struct gosync_op - argument of the ioctls that wait for nobody
 * @addr: the object, aligned to 8 bytes
 * @value: a count, a slot or a PID where the ioctl takes one; otherwise 0
 * @flags: GOSYNC_OP_*
 */
struct gosync_op {
	__aligned_u64 addr;
	__s32 value;
	__u32 flags;
};

/**
 * struct gosync_select_case - one of the things that a select or a poll waits for
 * @addr: the object, aligned to 8 bytes; 0 if @op has none
 * @op: GOSYNC_CASE_*
 * @flags: 0
 * @value: the descriptor, if @op has one. For a WaitGroup it is as the round of
 *	struct gosync_wait, and for a channel as the ticket. Otherwise 0.
 * @reserved: 0
 */
struct gosync_select_case {
	__aligned_u64 addr;
	__u32 op;
	__u32 flags;
	__u32 value;
	__u32 reserved;
};

#define GOSYNC_SELECT_SIGMASK	0x1000	/* sigmask applies */

/**
 * struct gosync_select - argument of GOSYNC_IOC_SELECT
 * @cases: the address of an array of struct gosync_select_case
 * @deadline_ns: as in struct gosync_wait
 * @waited_ns: likewise
 * @sigmask: the signals to block during the call, from bit 0 for signal 1; 0 without its flag
 * @count: of @cases, up to GOSYNC_MAX_CASES
 * @first: the index of the case to look at first
 * @flags: GOSYNC_WAIT_TRY or GOSYNC_WAIT_DEADLINE, and GOSYNC_SELECT_SIGMASK
 * @reserved: 0
 */
struct gosync_select {
	__aligned_u64 cases;
	__aligned_u64 deadline_ns;
	__aligned_u64 waited_ns;
	__aligned_u64 sigmask;
	__u32 count;
	__u32 first;
	__u32 flags;
	__u32 reserved;
};

/**
 * struct gosync_poll_open - argument of GOSYNC_IOC_POLL_OPEN
 * @cases: the address of an array of struct gosync_select_case, none with a descriptor
 * @count: of @cases, up to GOSYNC_MAX_CASES
 * @flags: 0
 */
struct gosync_poll_open {
	__aligned_u64 cases;
	__u32 count;
	__u32 flags;
};

/* What GOSYNC_IOC_SELECT and GOSYNC_IOC_POLL_TRY return: a case's index, and its own errno or 0. */
#define GOSYNC_CHOSEN_BITS		16
#define GOSYNC_CHOSEN_INDEX(ret)	((ret) & ((1 << GOSYNC_CHOSEN_BITS) - 1))
#define GOSYNC_CHOSEN_ERRNO(ret)	((ret) >> GOSYNC_CHOSEN_BITS)

#define GOSYNC_IOC_TYPE			0xb9
#define GOSYNC_IOC_WAIT(nr)		_IOWR(GOSYNC_IOC_TYPE, nr, struct gosync_wait)
#define GOSYNC_IOC_OP(nr)		_IOW(GOSYNC_IOC_TYPE, nr, struct gosync_op)

#define GOSYNC_IOC_VERSION		_IOR(GOSYNC_IOC_TYPE, 0x00, __u32)
#define GOSYNC_IOC_ENROL		_IOWR(GOSYNC_IOC_TYPE, 0x01, struct gosync_enrol)
#define GOSYNC_IOC_CHECK		GOSYNC_IOC_OP(0x02)
#define GOSYNC_IOC_ALIVE		_IO(GOSYNC_IOC_TYPE, 0x03)

#define GOSYNC_IOC_MUTEX_LOCK		GOSYNC_IOC_WAIT(0x10)
#define GOSYNC_IOC_MUTEX_UNLOCK		GOSYNC_IOC_OP(0x11)
#define GOSYNC_IOC_MUTEX_CONSISTENT	GOSYNC_IOC_OP(0x12)

#define GOSYNC_IOC_SEMA_ACQUIRE		GOSYNC_IOC_WAIT(0x13)
#define GOSYNC_IOC_SEMA_RELEASE		GOSYNC_IOC_OP(0x14)

#define GOSYNC_IOC_RWMUTEX_LOCK		GOSYNC_IOC_WAIT(0x15)
#define GOSYNC_IOC_RWMUTEX_UNLOCK	GOSYNC_IOC_OP(0x16)
#define GOSYNC_IOC_RWMUTEX_RLOCK	GOSYNC_IOC_WAIT(0x17)
#define GOSYNC_IOC_RWMUTEX_RUNLOCK	GOSYNC_IOC_OP(0x18)
#define GOSYNC_IOC_RWMUTEX_CONSISTENT	GOSYNC_IOC_OP(0x19)

#define GOSYNC_IOC_COND_WAIT		GOSYNC_IOC_WAIT(0x1a)
#define GOSYNC_IOC_COND_SIGNAL		GOSYNC_IOC_OP(0x1b)
#define GOSYNC_IOC_COND_BROADCAST	GOSYNC_IOC_OP(0x1c)

#define GOSYNC_IOC_WAITGROUP_WAIT	GOSYNC_IOC_WAIT(0x1d)
#define GOSYNC_IOC_WAITGROUP_ADD	GOSYNC_IOC_OP(0x1e)
#define GOSYNC_IOC_WAITGROUP_DONE	GOSYNC_IOC_OP(0x1f)
#define GOSYNC_IOC_WAITGROUP_CLAIM	GOSYNC_IOC_OP(0x20)
#define GOSYNC_IOC_WAITGROUP_CONSISTENT	GOSYNC_IOC_OP(0x21)

#define GOSYNC_IOC_ONCE_BEGIN		GOSYNC_IOC_WAIT(0x22)
#define GOSYNC_IOC_ONCE_DONE		GOSYNC_IOC_OP(0x23)
#define GOSYNC_IOC_ONCE_FAIL		GOSYNC_IOC_OP(0x24)

#define GOSYNC_IOC_MUTEX_GIVE		GOSYNC_IOC_OP(0x25)
#define GOSYNC_IOC_RWMUTEX_GIVE		GOSYNC_IOC_OP(0x26)

#define GOSYNC_IOC_REPAIR_WAIT		GOSYNC_IOC_WAIT(0x27)
#define GOSYNC_IOC_SEMA_RETURN		GOSYNC_IOC_OP(0x28)

#define GOSYNC_IOC_RECEIVER_WAIT	GOSYNC_IOC_WAIT(0x29)
#define GOSYNC_IOC_RECEIVER_WAKE	GOSYNC_IOC_OP(0x2a)
#define GOSYNC_IOC_SENDER_WAIT		GOSYNC_IOC_WAIT(0x2b)
#define GOSYNC_IOC_SENDER_WAKE		GOSYNC_IOC_OP(0x2c)

/* 0x30 and 0x31 are in gosync_inspect.h. The last two are for what POLL_OPEN returns. */
#define GOSYNC_IOC_SELECT		_IOWR(GOSYNC_IOC_TYPE, 0x32, struct gosync_select)
#define GOSYNC_IOC_POLL_OPEN		_IOW(GOSYNC_IOC_TYPE, 0x33, struct gosync_poll_open)
#define GOSYNC_IOC_POLL_TRY		_IO(GOSYNC_IOC_TYPE, 0x34)
#define GOSYNC_IOC_POLL_END		_IO(GOSYNC_IOC_TYPE, 0x35)

#endif /* _UAPI_LINUX_GOSYNC_H */

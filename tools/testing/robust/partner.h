/* SPDX-License-Identifier: GPL-2.0 */
/* The ioctls of /dev/gosync_partner. Each makes one gosync_shared_*() call, and returns its result. */
#ifndef GOSYNC_ROBUST_PARTNER_H
#define GOSYNC_ROBUST_PARTNER_H

#include <linux/ioctl.h>
#include <linux/types.h>

enum partner_op {
	PARTNER_LOCK,
	PARTNER_LOCK_BRIEFLY,		/* gives up after 20 ms */
	PARTNER_UNLOCK,
	PARTNER_WLOCK,
	PARTNER_WUNLOCK,
	PARTNER_RLOCK,
	PARTNER_RUNLOCK,
	PARTNER_ACQUIRE,
	PARTNER_RELEASE,
	PARTNER_ADD,
	PARTNER_DONE,
	PARTNER_WAIT,
	PARTNER_COND_WAIT,		/* these three over the second object */
	PARTNER_COND_WAIT_WRITE,
	PARTNER_COND_WAIT_READ,
	PARTNER_SIGNAL,
	PARTNER_BROADCAST,
	PARTNER_ONCE,			/* the function takes a token from the second object */
};

/* Offsets in the page. */
#define PARTNER_FIRST	0
#define PARTNER_SECOND	1024

/*
 * The argument is the address of one of those two objects, in a page for the driver
 * to pin; or its bare offset, for the page that mmap() gives.
 */
#define PARTNER_IOC(op)	_IO('p', op)

/* The driver's own page can be a channel of ints instead. */
#define PARTNER_CAPACITY	2

enum partner_chan_op {
	PARTNER_SEND,
	PARTNER_RECV,
	PARTNER_RESERVE,
	PARTNER_COMMIT,
	PARTNER_TAKE,
	PARTNER_ACK,
	PARTNER_NACK,
	PARTNER_CLOSE,
};

/* All but the first two fields are passed both ways. @len is also the size of a receive's buffer. */
struct partner_message {
	__u32 op;
	__s32 timeout_ms;	/* negative for none */
	__s32 number;
	__u32 len;
	__u32 slot;
	__u32 deliveries;
};

#define PARTNER_IOC_CHAN	_IOWR('p', 0x80, struct partner_message)

#endif

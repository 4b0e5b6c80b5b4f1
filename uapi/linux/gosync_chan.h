/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * What a channel looks like in memory: a header, and a ring of slots with one message
 * each. It is a stored format, and the same in the kernel and in every process.
 */
#ifndef _UAPI_LINUX_GOSYNC_CHAN_H
#define _UAPI_LINUX_GOSYNC_CHAN_H

#include <linux/gosync_word.h>

#define GOSYNC_CHAN_MAX_CAPACITY	(1U << 20)
#define GOSYNC_CHAN_MAX_LEN		(1U << 30)

/* The layout number of a region that is a channel. */
#define GOSYNC_CHAN_LAYOUT		0x6e616863U

/* The config is 0 until one compare-and-swap sets all of it. Its mark ends in the version, 1. */
#define GOSYNC_CONFIG_MAX_LEN		0x000000007fffffffULL
#define GOSYNC_CONFIG_CAPACITY		0x000fffff80000000ULL
#define GOSYNC_CONFIG_MARK		0xfff0000000000000ULL
#define GOSYNC_CHAN_MARK		0xc510000000000000ULL

/* A position is a slot, and the number of the lap round the ring. */
#define GOSYNC_POS_INDEX		0x00000000000fffffULL
#define GOSYNC_POS_LAP			0x0000fffffff00000ULL

/* All late messages are in the LENGTH slots from START on. STAMP counts changes, and wraps. */
#define GOSYNC_LATE_START		0x00000000000fffffULL
#define GOSYNC_LATE_LENGTH		0x000001fffff00000ULL
#define GOSYNC_LATE_STAMP		0xfffffe0000000000ULL

/*
 * An event is the word that one side of a channel sleeps on. It has WAITERS and BUSY.
 *
 * ARMED	a task has read COUNT, and may sleep unless that changes
 * PENDING	a waiter has been woken, and has yet to look at the channel
 * DEATHS	the low bits of the count of deaths that a waiter has been woken for
 * COUNT	of the wake-ups that somebody had asked for; it wraps
 */
#define GOSYNC_EVENT_ARMED		0x0000000000000001ULL
#define GOSYNC_EVENT_PENDING		0x0000000000000002ULL
#define GOSYNC_EVENT_DEATHS		0x00000000ffff0000ULL
#define GOSYNC_EVENT_COUNT		0xffffffff00000000ULL

/* What a waiter has seen of an event, and of the module's count of deaths. It is never 0. */
#define GOSYNC_EVENT_TICKET(word, deaths)	(((unsigned int)((word) >> 32) + (deaths)) | 1U << 31)

/**
 * struct gosync_chan - the header of a channel, which its slots follow
 * @config: its sizes
 * @closed: 1 once it is
 * @recovered: the count of deaths when the slots were last searched for the dead
 * @late: where the late messages are
 * @readable: the event of receivers
 * @writable: the event of senders
 * @unused: keeps what is seldom written apart from the rest
 * @tail: its first word is a position; senders have used all that come before it
 * @head: the same for receivers
 */
struct gosync_chan {
	struct gosync_word config;
	struct gosync_word closed;
	struct gosync_word recovered;
	struct gosync_word late;
	struct gosync_word readable;
	struct gosync_word writable;
	struct gosync_word unused[10];
	struct gosync_word tail[16];
	struct gosync_word head[16];
};

/*
 * A slot's state has a PHASE, and the LAP in which the slot was last used or, while it
 * is free, will be used next. OWNER is the process that has it, if one does.
 *
 * FREE		no message
 * RESERVED	its owner is writing a message
 * FULL		a message that waits for its turn
 *
 * In the other phases the slot is out of line: receivers have gone past it, and senders
 * may go past it too, which advances its LAP.
 *
 * PASSED	as RESERVED
 * READING	its owner is copying the message, which is lost if that dies
 * TAKEN	its owner has the message, which becomes late if that dies
 * LATE		a message that goes ahead of those in line; OWNER has the STAMP of its arrival
 */
#define GOSYNC_STATE_PHASE		0x0000000000000007ULL
#define GOSYNC_STATE_LAP		0x00000000fffffff0ULL

#define GOSYNC_PHASE_FREE		0
#define GOSYNC_PHASE_RESERVED		1
#define GOSYNC_PHASE_FULL		2
#define GOSYNC_PHASE_PASSED		3
#define GOSYNC_PHASE_READING		4
#define GOSYNC_PHASE_TAKEN		5
#define GOSYNC_PHASE_LATE		6

/**
 * struct gosync_chan_slot - the start of a slot, which the message follows
 * @state: see above
 * @len: of the message
 * @deliveries: how often it has been taken
 */
struct gosync_chan_slot {
	struct gosync_word state;
	unsigned int len;
	unsigned int deliveries;
};

/* The size of a slot, and of a channel. */
#define GOSYNC_CHAN_STRIDE(max_len) \
	(((max_len) + sizeof(struct gosync_chan_slot) + 63) & ~63ULL)
#define GOSYNC_CHAN_SIZE(capacity, max_len) \
	(sizeof(struct gosync_chan) + (capacity) * GOSYNC_CHAN_STRIDE(max_len))

/**
 * struct gosync_msg - a message that is still in its channel's memory
 * @data: its bytes; aligned to 16, if the channel is
 * @len: how many
 * @deliveries: how often it has been taken, this time included
 * @slot: for the call that ends its use
 */
struct gosync_msg {
	void *data;
	__SIZE_TYPE__ len;
	unsigned int deliveries;
	unsigned int slot;
};

#endif /* _UAPI_LINUX_GOSYNC_CHAN_H */

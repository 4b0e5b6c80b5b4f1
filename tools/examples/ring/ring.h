/* SPDX-License-Identifier: MIT */
/* The page that the sample driver shares with its clients. Both sides include this header. */
#ifndef GOSYNC_RING_H
#define GOSYNC_RING_H

#include <linux/gosync_word.h>
#include <linux/types.h>

#define RING_DEVICE	"/dev/gosync_ring"
#define RING_SLOTS	64

/**
 * struct ring - numbers on their way to the driver, which adds them up
 * @lock: guards @sum, @head, @tail and @slots
 * @doorbell: a client adds a token when it has filled a slot
 * @sum: of the numbers taken so far
 * @head: how many slots clients have filled. They advance it last, so that a
 *	death leaves nothing to repair.
 * @tail: how many slots the driver has emptied
 * @deaths: how often the driver has taken @lock from a dead client
 * @timeouts: how often it has given up waiting for @lock
 * @slots: indexed by @head and @tail, modulo RING_SLOTS
 */
struct ring {
	struct gosync_shared_mutex lock;
	struct gosync_shared_sema doorbell;
	__u64 sum;
	__u32 head;
	__u32 tail;
	__u32 deaths;
	__u32 timeouts;
	__u32 slots[RING_SLOTS];
};

#endif

/* SPDX-License-Identifier: MIT */
/* The sample driver's device maps one page, which is a channel. Each message is a __u32. */
#ifndef GOSYNC_RING_H
#define GOSYNC_RING_H

#include <linux/gosync_chan.h>
#include <linux/types.h>

#define RING_DEVICE	"/dev/gosync_ring"
#define RING_SLOTS	32
#define RING_SIZE	GOSYNC_CHAN_SIZE(RING_SLOTS, sizeof(__u32))

#endif

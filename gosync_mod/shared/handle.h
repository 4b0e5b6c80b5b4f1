/* SPDX-License-Identifier: GPL-2.0 */
/* The core's ref, for an object that processes can write. */
#ifndef GOSYNC_SHARED_HANDLE_H
#define GOSYNC_SHARED_HANDLE_H

#include <linux/timer.h>

#include "core/waiter.h"
#include "member.h"
#include "memory.h"

/**
 * struct gosync_handle - lives on the caller's stack, and serves one wait at a time
 * @ref: what the core sees
 * @member: on whose behalf; NULL for the kernel
 * @memory: unused for the kernel
 * @watch: its waiter is set while the core has asked us to attend it
 * @attended: the member that this waiter waits for, or 0
 * @tick: wakes this waiter
 * @ticked: it has done so
 */
struct gosync_handle {
	struct gosync_ref ref;
	struct gosync_member *member;
	struct gosync_memory memory;
	struct gosync_watch watch;
	u32 attended;
	struct timer_list tick;
	bool ticked;
};

int __must_check gosync_handle_open(struct gosync_handle *h, struct gosync_member *member, u64 addr,
				    size_t size);
void gosync_handle_open_kernel(struct gosync_handle *h, struct gosync_word *word,
			       const struct gosync_place *place);
void gosync_handle_close(struct gosync_handle *h);

#endif

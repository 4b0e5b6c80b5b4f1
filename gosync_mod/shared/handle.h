/* SPDX-License-Identifier: GPL-2.0 */
/* The ref for an object that processes can write. */
#ifndef GOSYNC_SHARED_HANDLE_H
#define GOSYNC_SHARED_HANDLE_H

#include <linux/gosync.h>

#include "member.h"
#include "memory.h"
#include "wait/waiter.h"

/**
 * struct gosync_handle - lives on the caller's stack or in a set, and serves one wait at a time
 * @ref: what sync/ and wait/ see
 * @member: on whose behalf; NULL for a driver
 * @memory: unused for a driver
 * @watch: on the member that the wait is for
 * @watched: that member's id, or 0
 * @name: a reference to the page, if that is the memory's name
 */
struct gosync_handle {
	struct gosync_ref ref;
	struct gosync_member *member;
	struct gosync_memory memory;
	struct gosync_watch watch;
	u32 watched;
	struct page *name;
};

int __must_check gosync_handle_open_after(struct gosync_handle *h, struct gosync_member *member,
					  u64 addr, size_t size, struct gosync_handle *last);
int __must_check gosync_handle_open_shaped(struct gosync_handle *h, struct gosync_member *member,
					   u64 addr, const struct gosync_class *class, u32 flags);
int __must_check gosync_handle_open_kernel(struct gosync_handle *h, struct gosync_word *word);
void gosync_handle_close(struct gosync_handle *h);

/* The shape in an ioctl's @flags, or -EINVAL. */
static inline int gosync_shape_of(u32 flags)
{
	unsigned int shape = GOSYNC_GET(GOSYNC_FLAGS_SHAPE, flags);

	if (shape && (!GOSYNC_SHAPE_FIRST(shape) || !GOSYNC_SHAPE_SLOTS(shape) ||
		      GOSYNC_SHAPE_SIZE(shape) > GOSYNC_LINE_SLOTS * sizeof(struct gosync_word)))
		return -EINVAL;
	return shape;
}

static inline int __must_check gosync_handle_open(struct gosync_handle *h,
						  struct gosync_member *member, u64 addr, size_t size)
{
	return gosync_handle_open_after(h, member, addr, size, NULL);
}

/* The handle of @w, or NULL if that is a placeholder or waits for one of the kernel's own objects. */
static inline struct gosync_handle *gosync_handle_of(const struct gosync_waiter *w)
{
	return w->ref && w->ref->ops ? container_of(w->ref, struct gosync_handle, ref) : NULL;
}

#endif

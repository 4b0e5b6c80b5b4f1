// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/vmalloc.h>

#include "epoch.h"
#include "handle.h"
#include "placeholder.h"
#include "record.h"
#include "tick.h"

static struct gosync_handle *to_handle(struct gosync_ref *ref)
{
	return container_of(ref, struct gosync_handle, ref);
}

static int handle_enter(struct gosync_ref *ref)
{
	struct gosync_handle *h = to_handle(ref);

	return h->member ? gosync_memory_enter(&h->memory, ref) : 0;
}

static void handle_exit(struct gosync_ref *ref)
{
	struct gosync_handle *h = to_handle(ref);

	if (h->member)
		gosync_memory_exit(&h->memory, ref);
}

static bool handle_unchanged(struct gosync_ref *ref)
{
	struct gosync_handle *h = to_handle(ref);
	u32 id = READ_ONCE(h->watched);

	return h->member && gosync_memory_has(&h->memory, &ref->place, ref->last) &&
	       (!id || gosync_member_alive(id));
}

static bool handle_watch(struct gosync_waiter *w, u32 id)
{
	struct gosync_handle *h = to_handle(w->ref);

	/* In private memory the holder is the waiter's own process, whatever the word says. */
	if (h->ref.private)
		id = 0;
	gosync_tick_start();
	WRITE_ONCE(h->watched, id);
	return !id || gosync_watch(&h->watch, id, w->class, &h->ref.place);
}

/* All of the kernel counts as one reader, and has no records beyond the slots. */
static int handle_make_spare(struct gosync_ref *ref)
{
	struct gosync_handle *h = to_handle(ref);

	return h->member ? gosync_record_make(h, true) : -EOVERFLOW;
}

static bool handle_give_spare(struct gosync_ref *ref, u32 id)
{
	struct gosync_member *to;
	bool given;

	rcu_read_lock();
	to = gosync_member_rcu(id);
	given = to && gosync_record_give(to_handle(ref), to);
	rcu_read_unlock();
	return given;
}

static void handle_make_placeholder(struct gosync_ref *ref)
{
	gosync_placeholder_make(to_handle(ref));
}

static const struct gosync_ref_ops handle_ops = {
	.enter = handle_enter,
	.exit = handle_exit,
	.unchanged = handle_unchanged,
	.alive = gosync_member_alive,
	.deaths = gosync_epoch_deaths,
	.watch = handle_watch,
	.make_spare = handle_make_spare,
	.give_spare = handle_give_spare,
	.make_placeholder = handle_make_placeholder,
};

/*
 * @addr is the caller's, even if @member is its child. @last is NULL, or a handle that
 * has kept its page pinned: it hands that over if it is the right one, or else lets go.
 */
int gosync_handle_open_after(struct gosync_handle *h, struct gosync_member *member, u64 addr,
			     size_t size, struct gosync_handle *last)
{
	int err = 0;

	*h = (struct gosync_handle){ .ref = { .ops = &handle_ops, .id = member->id }, .member = member };
	if (!last ||
	    !gosync_memory_find_beside(&h->memory, addr, size, &h->ref, &last->memory, &last->ref)) {
		if (last)
			gosync_memory_let_go(&last->memory);
		err = gosync_memory_find(&h->memory, addr, size, &h->ref);
	}
	if (!err && h->ref.place.object == h->memory.pages[0]) {
		h->name = h->memory.pages[0];
		get_page(h->name);
	}
	return err;
}

/* The same for an object of @class, which has the shape in an ioctl's @flags, if there is one. */
int gosync_handle_open_shaped(struct gosync_handle *h, struct gosync_member *member, u64 addr,
			      const struct gosync_class *class, u32 flags)
{
	int err, shape = gosync_shape_of(flags);

	if (shape < 0)
		return shape;
	err = gosync_handle_open(h, member, addr, shape ? GOSYNC_SHAPE_SIZE(shape) : class->size);
	h->ref.shape = shape;
	return err;
}

/* @word is in the linear map or the vmalloc area, in RAM that the driver keeps in place. */
int gosync_handle_open_kernel(struct gosync_handle *h, struct gosync_word *word)
{
	struct page *page = is_vmalloc_addr(word) ? vmalloc_to_page(word) : virt_to_page(word);

	*h = (struct gosync_handle){
		.ref = { .ops = &handle_ops, .id = gosync_kernel_id, .word = word, .page = page,
			 .view = word },
	};
	return page ? gosync_name_page(page, NULL, (unsigned long)word, &h->ref) : -EFAULT;
}

void gosync_handle_close(struct gosync_handle *h)
{
	gosync_unwatch(&h->watch);
	gosync_memory_let_go(&h->memory);
	gosync_memory_unpin(&h->memory);
	if (h->ref.spare)
		gosync_record_free(h->member, h->ref.spare);
	if (h->name)
		put_page(h->name);
}

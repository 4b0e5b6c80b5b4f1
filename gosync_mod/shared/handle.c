// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>

#include "handle.h"
#include "quota.h"
#include "record.h"

/*
 * How often the first waiter of a queue looks for what nothing tells it: a death
 * that the notifier is late with, memory that has gone, a word overwritten.
 */
#define TICK	(HZ / 10)

/* For each so many of a user's waiters that tick, all of them tick that much more slowly. */
#define TICKERS	256

static struct gosync_handle *handle_of(struct gosync_ref *ref)
{
	return container_of(ref, struct gosync_handle, ref);
}

static void point_at_pages(struct gosync_handle *h)
{
	const struct gosync_memory *m = &h->memory;

	h->ref.word = page_address(m->pages[0]) + offset_in_page(m->addr);
	h->ref.rest = m->nr > 1 ? page_address(m->pages[1]) : NULL;
	h->ref.split = PAGE_SIZE - offset_in_page(m->addr);
}

static int handle_enter(struct gosync_ref *ref, bool verify)
{
	struct gosync_handle *h = handle_of(ref);
	int err;

	if (!h->memory.file)
		return verify && h->member ? gosync_memory_verify(&h->memory) : 0;
	err = gosync_memory_lock_file(&h->memory);
	if (!err)
		point_at_pages(h);
	return err;
}

static void handle_exit(struct gosync_ref *ref)
{
	struct gosync_handle *h = handle_of(ref);

	if (h->memory.file) {
		ref->word = NULL;
		gosync_memory_unlock_file(&h->memory);
	}
}

/* A step dirties a disk file's page, which a task that only sleeps must not keep doing. */
static bool handle_unchanged(struct gosync_ref *ref)
{
	struct gosync_handle *h = handle_of(ref);
	u32 id = READ_ONCE(h->attended);
	u64 word;

	return h->memory.file && gosync_memory_read_file(&h->memory, &word) && word == ref->last &&
	       (!id || gosync_member_alive(id));
}

/* A tick that finds the waiter awake is lost, and the next makes up for it. */
static void on_tick(struct timer_list *tick)
{
	struct gosync_handle *h = container_of(tick, struct gosync_handle, tick);
	int tickers = h->member ? gosync_quota_tickers(h->member->quota, !h->ticked) : 0;

	h->ticked = true;
	wake_up_process(h->watch.waiter->task);
	mod_timer(tick, jiffies + TICK * (1 + tickers / TICKERS));
}

static void handle_attend(struct gosync_waiter *w, u32 id)
{
	struct gosync_handle *h = handle_of(w->ref);

	if (!h->watch.waiter) {
		h->watch.waiter = w;
		h->ticked = false;
		mod_timer(&h->tick, jiffies + TICK);
	}
	WRITE_ONCE(h->attended, id);
	if (id && !gosync_watch(&h->watch, id))
		gosync_kick(w);
}

static void handle_detach(struct gosync_waiter *w)
{
	struct gosync_handle *h = handle_of(w->ref);

	if (!h->watch.waiter)
		return;
	timer_delete_sync(&h->tick);
	if (h->ticked && h->member)
		gosync_quota_tickers(h->member->quota, -1);
	gosync_unwatch(&h->watch);
	h->watch.waiter = NULL;
}

static int handle_make_spare(struct gosync_ref *ref)
{
	struct gosync_handle *h = handle_of(ref);
	struct gosync_entry *record = gosync_record_alloc(h->member, &h->memory);

	if (IS_ERR(record))
		return PTR_ERR(record);
	ref->spare = record;
	return 0;
}

static const struct gosync_ref_ops handle_ops = {
	.enter = handle_enter,
	.exit = handle_exit,
	.unchanged = handle_unchanged,
	.alive = gosync_member_alive,
	.attend = handle_attend,
	.detach = handle_detach,
	.make_spare = handle_make_spare,
};

static void init_handle(struct gosync_handle *h, struct gosync_member *member)
{
	h->ref = (struct gosync_ref){
		.place = h->memory.place,
		.id = member ? member->id : gosync_kernel_id,
		.ops = &handle_ops,
	};
	h->member = member;
	h->attended = 0;
	h->watch = (struct gosync_watch){};
	timer_setup_on_stack(&h->tick, on_tick, 0);
}

/* @addr is the caller's, even if @member is its child. */
int gosync_handle_open(struct gosync_handle *h, struct gosync_member *member, u64 addr, size_t size)
{
	int err = gosync_memory_get(&h->memory, addr, size);

	if (err)
		return err;
	init_handle(h, member);
	if (!h->memory.file)
		point_at_pages(h);
	return 0;
}

void gosync_handle_open_kernel(struct gosync_handle *h, struct gosync_word *word,
			       const struct gosync_place *place)
{
	h->memory.place = *place;
	h->memory.file = NULL;
	init_handle(h, NULL);
	h->ref.word = word;
}

void gosync_handle_close(struct gosync_handle *h)
{
	timer_destroy_on_stack(&h->tick);
	if (h->ref.spare)
		gosync_record_free(h->member, h->ref.spare);
	if (h->member)
		gosync_memory_put(&h->memory);
}

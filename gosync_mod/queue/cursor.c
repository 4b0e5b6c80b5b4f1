// SPDX-License-Identifier: GPL-2.0
/*
 * Reading a queue from outside, for listings. A queue may be too long to read
 * with interrupts off, so the walk drops the bucket's lock after each batch. It
 * leaves its position in the bucket's cursor, and whoever removes the entry that
 * the cursor points to moves it to the next. So the walk sees each entry that
 * stays in the queue exactly once.
 */
#include <linux/mutex.h>
#include <linux/sched.h>

#include "cursor.h"

/* A bucket has one cursor. Nothing that can block is done under this. */
static DEFINE_MUTEX(walk_lock);

/* The length of the first queue whose tag is at least *@tag, which becomes that queue's; or 0. */
unsigned int gosync_queue_length(const struct gosync_place *place, unsigned int type, u64 *tag)
{
	struct gosync_bucket *b = gosync_bucket_of(place);
	struct gosync_entry *first;
	unsigned int count = 0;

	raw_spin_lock_irq(&b->lock);
	first = gosync_queue_find(b, place, type, *tag);
	if (first) {
		*tag = first->node.key.tag;
		count = first->count;
	}
	raw_spin_unlock_irq(&b->lock);
	return count;
}

/*
 * Call @visit, under the bucket's lock, for up to @limit entries of the open queue,
 * in order, until it returns true. Returns 1 if it did, 0 if not, or -EINTR.
 */
int gosync_queue_walk(const struct gosync_place *place, unsigned int type, unsigned int limit,
		      bool (*visit)(struct gosync_entry *e, void *arg), void *arg)
{
	struct gosync_bucket *b = gosync_bucket_of(place);
	struct gosync_entry *first, *e;
	bool stop = false;
	unsigned int n;

	if (mutex_lock_killable(&walk_lock))
		return -EINTR;
	raw_spin_lock_irq(&b->lock);
	b->cursor = gosync_queue_find(b, place, type, GOSYNC_OPEN);
	for (n = 1; b->cursor && n <= limit && !stop; n++) {
		e = b->cursor;
		first = gosync_queue_of(b, e);
		if (!gosync_queue_is_open(first))
			break;
		b->cursor = gosync_queue_next(first, e);
		stop = visit(e, arg);
		if (n % GOSYNC_BATCH == 0) {
			raw_spin_unlock_irq(&b->lock);
			cond_resched();
			raw_spin_lock_irq(&b->lock);
		}
	}
	b->cursor = NULL;
	raw_spin_unlock_irq(&b->lock);
	mutex_unlock(&walk_lock);
	return stop;
}

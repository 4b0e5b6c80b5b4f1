// SPDX-License-Identifier: GPL-2.0
/*
 * A walk drops the bucket lock in the middle of a queue, and has to find its way
 * back in O(1) although waiters leave without telling it. It relies on a waiter
 * living on its task's stack: as long as that task has not run, the waiter is
 * still there to be asked whether it is queued. Each waiter of the last batch is
 * such a bookmark. If all have run or left, which mostly means that they have
 * been served, the walk goes on from the head, and may see a waiter twice. It ends
 * after twice the queue's length, so it may miss the tail of one in such flux.
 */
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/uaccess.h>

#include "walk.h"

/* Move @place, which starts as zero, to the next one of @b that has any entry. */
bool gosync_walk_places(struct gosync_bucket *b, struct gosync_place *place)
{
	struct gosync_key after = { .place = *place, .type = UINT_MAX };
	struct gosync_treap_node *node;

	raw_spin_lock_irq(&b->lock);
	node = gosync_treap_ceiling(&b->treap, &after);
	if (node)
		*place = node->key.place;
	raw_spin_unlock_irq(&b->lock);
	return node;
}

/* Move *@id, which starts as 0, to the next member with records. Returns how many it has. */
unsigned int gosync_walk_records(const struct gosync_place *place, enum gosync_queue_type type,
				 u32 *id)
{
	struct gosync_bucket *b = gosync_bucket_of(place);
	struct gosync_entry *record;
	unsigned int count = 0;

	raw_spin_lock_irq(&b->lock);
	record = gosync_queue_find(b, place, type, *id + 1ULL);
	if (record) {
		*id = record->seq;
		count = record->queue.count;
	}
	raw_spin_unlock_irq(&b->lock);
	return count;
}

static unsigned long switches(const struct task_struct *task)
{
	return READ_ONCE(task->nvcsw) + READ_ONCE(task->nivcsw);
}

static bool has_run(const struct gosync_sighting *seen)
{
#ifdef CONFIG_SMP
	/* Pairs with finish_task(), which comes after the scheduler has counted the switch. */
	if (smp_load_acquire(&seen->task->on_cpu))
		return true;
#endif
	return switches(seen->task) != seen->switches;
}

/* Under the bucket lock, which keeps a true answer true. */
static bool still_queued(const struct gosync_sighting *seen)
{
	u8 queued;

	if (has_run(seen) || copy_from_kernel_nofault(&queued, &seen->entry->queued, sizeof(queued)))
		return false;
	/* What we read counts only if the task has still not run. Pairs with __schedule(). */
	smp_rmb();
	return !has_run(seen) && queued;
}

/* The entry to go on with, or NULL at the end of the queue. */
static struct gosync_entry *resume(const struct gosync_bucket *b, struct gosync_entry *first,
				   const struct gosync_batch *last)
{
	unsigned int i = last->nr;

	while (first && i--) {
		struct gosync_entry *e = last->seen[i].entry;

		if (!still_queued(&last->seen[i]))
			continue;
		if (gosync_queue_of(b, e) != first)
			break;
		e = list_next_entry(e, ring);
		return e == first ? NULL : e;
	}
	return first;
}

static void sight(struct gosync_batch *batch, struct gosync_waiter *w)
{
	batch->seen[batch->nr++] = (struct gosync_sighting){
		.task = get_task_struct(w->task),
		.type = w->class->type,
		.seq = w->entry.seq,
		.since = w->since,
		.entry = &w->entry,
		.switches = switches(w->task),
	};
}

static void forget(struct gosync_batch *batch)
{
	while (batch->nr)
		put_task_struct(batch->seen[--batch->nr].task);
}

/*
 * Fill @next, and return whether a waiter was picked. *@left is how many more
 * batches to take: it is 0 at the end, and gives a queue in flux an end too.
 */
static bool take_batch(struct gosync_walk *walk, const struct gosync_key *key,
		       const struct gosync_batch *last, struct gosync_batch *next,
		       unsigned int *left)
{
	struct gosync_bucket *b = gosync_bucket_of(&key->place);
	struct gosync_entry *first, *e;
	bool picked = false;

	raw_spin_lock_irq(&b->lock);
	first = gosync_queue_find(b, &key->place, key->type, GOSYNC_OPEN);
	if (first && !last->nr)
		*left = 2 * DIV_ROUND_UP(first->queue.count, GOSYNC_WALK_BATCH);
	e = resume(b, first, last);
	while (e && !picked && next->nr < GOSYNC_WALK_BATCH) {
		sight(next, gosync_waiter_of(e));
		picked = walk->pick && walk->pick(walk, gosync_waiter_of(e));
		e = list_is_last(&e->ring, &first->ring) ? NULL : list_next_entry(e, ring);
	}
	raw_spin_unlock_irq(&b->lock);
	*left = e ? *left - 1 : 0;
	return picked;
}

static int walk_queue(struct gosync_walk *walk, const struct gosync_key *key)
{
	struct gosync_batch *last = &walk->batches[0], *next = &walk->batches[1];
	unsigned int i, left = 0;
	int ret;

	do {
		ret = take_batch(walk, key, last, next, &left);
		for (i = 0; !ret && walk->report && i < next->nr; i++)
			ret = walk->report(walk, &next->seen[i]);
		forget(last);
		swap(last, next);
		if (!ret && fatal_signal_pending(current))
			ret = -EINTR;
		cond_resched();
	} while (!ret && left);
	forget(last);
	return ret;
}

/* Those in closed queues have their results already, and are left out. */
int gosync_walk_waiters(struct gosync_walk *walk, const struct gosync_place *place)
{
	struct gosync_key key = { .place = *place };
	int ret = 0;

	for (; !ret && key.type < GOSYNC_Q_ALARM; key.type++)
		ret = walk_queue(walk, &key);
	return ret;
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The semtable: queues of entries, found by key. A queue is a ring whose first
 * entry is a node of its bucket's treap. Entries belong to their callers, so the
 * table allocates nothing.
 *
 * The bucket depends on the place alone: one lock covers all of an object's
 * queues, which the key's type and tag tell apart. Every function below that
 * takes a bucket needs its lock.
 */
#ifndef GOSYNC_QUEUE_SEMTABLE_H
#define GOSYNC_QUEUE_SEMTABLE_H

#include <linux/cache.h>
#include <linux/limits.h>
#include <linux/list.h>
#include <linux/prandom.h>
#include <linux/spinlock.h>

#include "treap.h"

#define GOSYNC_BUCKETS	251

/* The most entries that any one loop deals with under a bucket's lock, where interrupts are off. */
#define GOSYNC_BATCH	16

/*
 * The tag of the queue that new entries join. Closing a queue lowers its tag to
 * a sequence number above all of its entries' and below any later one's. So an
 * entry's queue is always the first whose tag is not below its own number.
 */
#define GOSYNC_OPEN	U64_MAX

/**
 * struct gosync_entry - a member of a queue
 * @node: has the key; is in the treap only in the first entry
 * @ring: of the queue's entries, in order
 * @seq: its number in order of arrival in an open queue, and otherwise its tag
 * @count: the length of the queue in its first entry, and 0 in the others
 * @queued: it is in the table
 */
struct gosync_entry {
	struct gosync_treap_node node;
	struct list_head ring;
	u64 seq;
	unsigned int count;
	bool queued;
};

/**
 * struct gosync_bucket - the queues of all places that hash alike
 * @lock: guards the rest and the entries; taken with interrupts off
 * @treap: of the queues' first entries
 * @seq: the next sequence number
 * @cursor: the entry that gosync_queue_walk() visits next, or NULL
 * @tickets: the source of the treap's random numbers
 */
struct gosync_bucket {
	raw_spinlock_t lock;
	struct gosync_treap treap;
	u64 seq;
	struct gosync_entry *cursor;
	struct rnd_state tickets;
} ____cacheline_aligned_in_smp;

extern struct gosync_bucket gosync_semtable[GOSYNC_BUCKETS];

void gosync_semtable_init(void);
struct gosync_bucket *gosync_bucket_of(const struct gosync_place *place);
u64 gosync_place_id(const struct gosync_place *place);

struct gosync_entry *gosync_queue_find(struct gosync_bucket *b, const struct gosync_place *place,
				       unsigned int type, u64 tag);
struct gosync_entry *gosync_queue_after(struct gosync_bucket *b, struct gosync_key *key);
void gosync_queue_add(struct gosync_bucket *b, struct gosync_entry *first, struct gosync_entry *e,
		      struct gosync_entry *before);
struct gosync_entry *gosync_queue_remove(struct gosync_bucket *b, struct gosync_entry *first,
					 struct gosync_entry *e);
void gosync_queue_replace(struct gosync_bucket *b, struct gosync_entry *first,
			  struct gosync_entry *old, struct gosync_entry *new);

/* The first entry of the queue that @e is in. */
static inline struct gosync_entry *gosync_queue_of(struct gosync_bucket *b, struct gosync_entry *e)
{
	return e->count ? e : gosync_queue_find(b, &e->node.key.place, e->node.key.type, e->seq);
}

/* The entry behind @e in the queue that starts with @first, or NULL. */
static inline struct gosync_entry *gosync_queue_next(const struct gosync_entry *first,
						     const struct gosync_entry *e)
{
	struct gosync_entry *next = list_entry(e->ring.next, struct gosync_entry, ring);

	return next == first ? NULL : next;
}

static inline bool gosync_queue_is_open(const struct gosync_entry *first)
{
	return first->node.key.tag == GOSYNC_OPEN;
}

/* O(1): the open queue is the last of its place and type, and so keeps its position in the tree. */
static inline void gosync_queue_close(struct gosync_bucket *b, struct gosync_entry *first)
{
	first->node.key.tag = b->seq++;
}

#endif

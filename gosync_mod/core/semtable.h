/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The semtable: queues of entries, found by key. A queue is a ring whose first
 * entry is a node of its bucket's treap and carries the queue's state. Entries
 * belong to their callers, so the table allocates nothing.
 *
 * The bucket depends on the place alone: one lock covers all of an object's
 * queues. Every function below that takes a bucket needs its lock.
 */
#ifndef GOSYNC_CORE_SEMTABLE_H
#define GOSYNC_CORE_SEMTABLE_H

#include <linux/cache.h>
#include <linux/limits.h>
#include <linux/list.h>
#include <linux/prandom.h>
#include <linux/spinlock.h>

#include "treap.h"

#define GOSYNC_BUCKETS	251

/*
 * The tag of the queue that new waiters join. Closing a queue lowers its tag to
 * a sequence number above all of its waiters' and below any later one's. So a
 * waiter's queue is always the first whose tag is not below its own number.
 */
#define GOSYNC_OPEN	U64_MAX

enum gosync_queue_type {
	GOSYNC_Q_MUTEX,
	GOSYNC_Q_SEMA,
	GOSYNC_Q_WRITER,
	GOSYNC_Q_READER,
	GOSYNC_Q_COND,
	GOSYNC_Q_WAITGROUP,
	GOSYNC_Q_ONCE,
	GOSYNC_Q_ALARM,		/* Cond waiters, at the place of their lock */
	GOSYNC_Q_BATON,		/* Cond waiters that are on their way to their lock */
	GOSYNC_Q_READ_HOLD,	/* records, tagged with a member's id */
	GOSYNC_Q_CLAIM,		/* likewise */
};

/**
 * struct gosync_queue - the state of a queue, which each first entry passes on
 * @count: entries
 * @starving: the next release goes to the first waiter
 * @handoffs: in this episode of starvation
 * @result: of a closed queue: what its waits return
 * @sleepy: holders seem to sleep, so spinning is of no use
 * @turn: the word's, at the last release that was a step
 * @sleeps: how often @releaser had slept by then
 * @releaser: who took that step
 * @moved: when a first waiter last got what it waited for
 * @admitted: readers with a lower sequence number go before any writer
 * @delay: waiting, summed over the waiters, not yet charged to a release
 * @stamp: up to when @delay is counted
 */
struct gosync_queue {
	unsigned int count;
	bool starving;
	u8 handoffs;
	s16 result;
	bool sleepy;
	u16 turn;
	u16 sleeps;
	pid_t releaser;
	s64 moved;
	u64 admitted;
	s64 delay;
	s64 stamp;
};

struct gosync_entry {
	struct gosync_treap_node node;
	struct list_head ring;
	u64 seq;			/* a record's is its tag */
	bool queued;
	struct gosync_queue queue;	/* valid in the first entry */
};

struct gosync_bucket {
	raw_spinlock_t lock;
	struct gosync_treap treap;
	u64 seq;
	u64 broadcast;		/* what seq was after the last one, on any Cond here */
	struct rnd_state tickets;
} ____cacheline_aligned_in_smp;

extern struct gosync_bucket gosync_semtable[GOSYNC_BUCKETS];

void gosync_semtable_init(void);
struct gosync_bucket *gosync_bucket_of(const struct gosync_place *place);
u64 gosync_place_id(const struct gosync_place *place);

struct gosync_entry *gosync_queue_find(const struct gosync_bucket *b,
				       const struct gosync_place *place, unsigned int type, u64 tag);
struct gosync_entry *gosync_queue_of(const struct gosync_bucket *b, const struct gosync_entry *e);
void gosync_queue_add(struct gosync_bucket *b, struct gosync_entry *first, struct gosync_entry *e,
		      bool at_head);
struct gosync_entry *gosync_queue_remove(struct gosync_bucket *b, struct gosync_entry *first,
					 struct gosync_entry *e);

void gosync_queue_close_first(struct gosync_bucket *b, struct gosync_entry *first, int result);

/* O(1): the open queue is the last of its place and type, and stays so. */
static inline void gosync_queue_close(struct gosync_bucket *b, struct gosync_entry *first,
				      int result)
{
	first->node.key.tag = b->seq++;
	first->queue.result = result;
}

#endif

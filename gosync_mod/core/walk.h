/* SPDX-License-Identifier: GPL-2.0 */
/* Reading the semtable from outside, with its locks held for one small batch at a time. */
#ifndef GOSYNC_CORE_WALK_H
#define GOSYNC_CORE_WALK_H

#include "waiter.h"

#define GOSYNC_WALK_BATCH	16

/**
 * struct gosync_sighting - a waiter as it was under the bucket lock
 * @task: with a reference
 * @type: of its queue
 * @seq: its number in order of arrival
 * @since: when its wait began
 * @entry: may be gone; only for the walk to find its way back
 * @switches: how often @task had left a CPU
 */
struct gosync_sighting {
	struct task_struct *task;
	enum gosync_queue_type type;
	u64 seq;
	ktime_t since;
	struct gosync_entry *entry;
	unsigned long switches;
};

struct gosync_batch {
	unsigned int nr;
	struct gosync_sighting seen[GOSYNC_WALK_BATCH];
};

/**
 * struct gosync_walk - too large for a stack; embed it to give the callbacks a context
 * @pick: optional: called under the bucket lock; true ends the walk, which returns 1
 * @report: optional: called with no lock held; an error ends the walk
 * @batches: private
 */
struct gosync_walk {
	bool (*pick)(struct gosync_walk *walk, const struct gosync_waiter *w);
	int (*report)(struct gosync_walk *walk, const struct gosync_sighting *seen);
	struct gosync_batch batches[2];
};

bool gosync_walk_places(struct gosync_bucket *b, struct gosync_place *place);
int __must_check gosync_walk_waiters(struct gosync_walk *walk, const struct gosync_place *place);
unsigned int gosync_walk_records(const struct gosync_place *place, enum gosync_queue_type type,
				 u32 *id);

#endif

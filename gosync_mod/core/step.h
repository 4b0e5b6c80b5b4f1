/* SPDX-License-Identifier: GPL-2.0 */
/* A step: one change to an object and its queues, made under their bucket's lock. */
#ifndef GOSYNC_CORE_STEP_H
#define GOSYNC_CORE_STEP_H

#include "waiter.h"

/* The most waiters or records that a step deals with in any one loop. */
#define GOSYNC_BATCH	16

/**
 * struct gosync_step - lives on the stack of the task that takes the step
 * @class: of the object
 * @ref: the object
 * @bucket: locked
 * @state: the object's first word, which is written back when the step ends
 * @now: when the step began
 * @self: the task's own waiter, if it has one in the queue
 * @joining: this is its first step
 * @handoffs: waiters to be served whether or not they starve
 * @released: the step gives something up that others may wait for
 * @frozen: @state is valid
 * @irq_flags: as they were before the step
 * @finished: waiters that are to learn their results when the step ends
 * @nr_wake: in @wake
 * @wake: tasks to wake, once the bucket is unlocked
 */
struct gosync_step {
	const struct gosync_class *class;
	struct gosync_ref *ref;
	struct gosync_bucket *bucket;
	u64 state;
	ktime_t now;
	struct gosync_waiter *self;
	unsigned int handoffs;
	bool joining;
	bool released;
	bool frozen;
	unsigned long irq_flags;
	struct list_head finished;
	unsigned int nr_wake;
	struct task_struct *wake[2 * GOSYNC_BATCH];
};

void gosync_step_begin(struct gosync_step *s, const struct gosync_class *class,
		       struct gosync_ref *ref) __acquires(&s->bucket->lock);
void gosync_step_freeze(struct gosync_step *s);
void gosync_step_end(struct gosync_step *s) __releases(&s->bucket->lock);
u64 gosync_seize(struct gosync_word *word, u64 bit);

int __must_check gosync_change(const struct gosync_class *class, struct gosync_ref *ref,
			       int (*change)(struct gosync_step *s, long arg), long arg);

struct gosync_waiter *gosync_head(struct gosync_step *s, enum gosync_queue_type type);
void gosync_enqueue(struct gosync_step *s, struct gosync_waiter *w);
struct gosync_waiter *gosync_finish(struct gosync_step *s, struct gosync_waiter *w, int result);
void gosync_finish_all(struct gosync_step *s, enum gosync_queue_type type, int result);
void gosync_finish_batch(struct gosync_step *s, struct gosync_waiter *head);
void gosync_step_kick(struct gosync_step *s, struct gosync_waiter *w);
void gosync_attend(struct gosync_waiter *head, u32 id);
void gosync_set_waiters(struct gosync_step *s, unsigned int waiters);

static inline unsigned int gosync_count(const struct gosync_waiter *head)
{
	return head ? head->entry.queue.count : 0;
}

#endif

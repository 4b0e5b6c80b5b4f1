/* SPDX-License-Identifier: GPL-2.0 */
/* A step: one change to an object and its queues, made under their bucket's lock. */
#ifndef GOSYNC_WAIT_STEP_H
#define GOSYNC_WAIT_STEP_H

#include <linux/gosync_fast.h>
#include <linux/poll.h>

#include "waiter.h"

struct gosync_terms;

#define GOSYNC_READABLE	(EPOLLIN | EPOLLRDNORM)

/**
 * enum gosync_claim - what the task that takes a step may do with an object that is free
 * @GOSYNC_NO_CLAIM: nothing: it is not waiting for it, or has a signal to handle
 * @GOSYNC_BACKS_OFF: it has kept losing to a holder that comes straight back, and
 *	leaves the object to that holder for now
 * @GOSYNC_IN_TURN: take it if it is the first waiter; it has woken by chance
 * @GOSYNC_COMPETES: take it ahead of the queue; it is a newcomer, or has been woken
 * @GOSYNC_ACCEPTS: take it even in starvation mode; it has been offered the object
 */
enum gosync_claim {
	GOSYNC_NO_CLAIM,
	GOSYNC_BACKS_OFF,
	GOSYNC_IN_TURN,
	GOSYNC_COMPETES,
	GOSYNC_ACCEPTS,
};

/**
 * struct gosync_step - lives on the stack of the task that takes the step
 * @class: of the object
 * @place: the object's name
 * @bucket: locked
 * @ref: the object, once its word is frozen; NULL in a step that leaves the word alone
 * @page: of the word, if the step has it
 * @state: the object's first word, which is written back when the step ends
 * @now: when the step began
 * @self: the task's own waiter, if it has one
 * @terms: with @self: how the task waits
 * @claim: of @self
 * @released: the step gives something up that others may wait for
 * @leaving: with @released: the task goes to sleep next, and will not be straight back
 * @again: the step has left work undone; @self, if there is one, takes another
 * @relays: how many of @finished are to wake more of a closed queue
 * @irq_flags: as they were before the step
 * @finished: waiters that are to learn their results when the step ends
 * @readers: NULL, or who polls a descriptor that has become readable; freed by RCU
 * @nr_wake: in @wake
 * @wake: tasks to wake, once the bucket is unlocked
 */
struct gosync_step {
	const struct gosync_class *class;
	const struct gosync_place *place;
	struct gosync_bucket *bucket;
	struct gosync_ref *ref;
	struct page *page;
	u64 state;
	ktime_t now;
	struct gosync_waiter *self;
	struct gosync_terms *terms;
	enum gosync_claim claim;
	bool released;
	bool leaving;
	bool again;
	u8 relays;
	unsigned long irq_flags;
	struct list_head finished;
	wait_queue_head_t *readers;
	unsigned int nr_wake;
	struct task_struct *wake[GOSYNC_BATCH + 2];
};

void gosync_step_lock(struct gosync_step *s, struct gosync_bucket *bucket)
	__acquires(&s->bucket->lock);
void gosync_step_begin_at(struct gosync_step *s, const struct gosync_class *class,
			  const struct gosync_place *place, ktime_t now) __acquires(&s->bucket->lock);
void gosync_step_freeze(struct gosync_step *s, struct gosync_ref *ref);
void gosync_step_wake(struct gosync_step *s, struct task_struct *task);
void gosync_step_end(struct gosync_step *s) __releases(&s->bucket->lock);
u64 gosync_seize(struct gosync_word *word, u64 bit);
void gosync_set_waiters(struct gosync_step *s, unsigned int waiters);
bool gosync_requeue(struct gosync_step *s, struct gosync_waiter *from, int result,
		    struct gosync_waiter *to, struct gosync_ref *ref);

int __must_check gosync_change(const struct gosync_class *class, struct gosync_ref *ref,
			       int (*change)(struct gosync_step *s, long arg), long arg);

#define gosync_step_begin(s, class, place)	gosync_step_begin_at(s, class, place, ktime_get())

/* The first waiter of the object's open queue of that type, or NULL. */
static inline struct gosync_waiter *gosync_head(struct gosync_step *s, unsigned int type)
{
	return gosync_waiter_of(gosync_queue_find(s->bucket, s->place, type, GOSYNC_OPEN));
}

/* The first waiter of the queue that @w is in. */
static inline struct gosync_waiter *gosync_head_of(struct gosync_step *s, struct gosync_waiter *w)
{
	return gosync_waiter_of(gosync_queue_of(s->bucket, &w->entry));
}

/* The step's own waiter, if that is still queued. */
static inline struct gosync_waiter *gosync_self(const struct gosync_step *s)
{
	return s->self && s->self->entry.queued ? s->self : NULL;
}

/* Release what the caller holds of an object, in a step. */
static inline int __must_check gosync_release(const struct gosync_class *class,
					      struct gosync_ref *ref)
{
	return gosync_change(class, ref, class->release, 0);
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* A task that waits, and what kind of thing it waits for. */
#ifndef GOSYNC_CORE_WAITER_H
#define GOSYNC_CORE_WAITER_H

#include <linux/gosync_spin.h>
#include <linux/hrtimer.h>
#include <linux/sched.h>

#include "ref.h"

struct gosync_step;

/**
 * struct gosync_class - one kind of wait
 * @type: the queue that its waiters join
 * @size: of the object
 * @settle: bring the word and the queues into line, after any change to either
 * @release: give back what the wait acquires; NULL if it acquires nothing
 * @prepare: optional: runs before each step but the first, and may sleep or fail
 * @stop_watching: if its waiters watch the word: clears their @watched, before they sleep
 * @peer: optional: the other class that waits on the same object
 * @spins: a woken waiter spins for what @want names
 * @want: see @spins
 */
struct gosync_class {
	enum gosync_queue_type type;
	unsigned int size;
	void (*settle)(struct gosync_step *s);
	int (*release)(struct gosync_ref *ref);
	int (*prepare)(struct gosync_waiter *w);
	void (*stop_watching)(struct gosync_waiter *w);
	const struct gosync_class *peer;
	bool spins;
	enum gosync_want want;
};

/* Deadlines that mean "do not wait" and "wait for ever". */
#define GOSYNC_TRY	((ktime_t)-1)
#define GOSYNC_FOREVER	KTIME_MAX

/**
 * struct gosync_terms - how a caller is willing to wait
 * @state: the task state to sleep in, which says what signals end the wait
 * @deadline: on the kernel's monotonic clock
 * @waited: ns spent in earlier attempts at this wait; updated if it fails
 * @round: of a WaitGroup: 0, or one more than the round that earlier attempts waited in
 * @hot: the caller has spun and kept losing
 * @wary: the holder has just woken the caller, and may not have finished with the lock
 * @lifo: join the queue at its head
 */
struct gosync_terms {
	unsigned int state;
	ktime_t deadline;
	s64 waited;
	u8 round;
	bool hot;
	bool wary;
	bool lifo;
};

/**
 * struct gosync_waiter - lives on the waiting task's stack
 * @entry: in the semtable
 * @class: what it waits for
 * @ref: on which object
 * @terms: and how
 * @task: who waits
 * @alarm: optional: another of the task's waiters, whose end ends this wait too
 * @deputy: calls starvation for it, if it is woken and gets no CPU; at a Cond, ends its doze
 * @since: when the wait began
 * @due: while @awake: when it may call starvation
 * @relay: if not 0, the tag of a closed queue from which it is to wake more
 * @watched: if not 0, it lingers only while the word has this value
 * @result: valid once @done
 * @losses: how often it has competed in vain since its last nap
 * @awake: it competes for the lock, and will take a step without being woken
 * @polite: in this step, and the nap after it, it leaves the lock to the task that keeps
 *	retaking it
 * @in_vain: it should not spin
 * @first: it was at the head of its queue after its last step
 * @again: it needs the class's prepare, and then another step
 * @kicked: it is to take a step
 * @done: it is off the queue, and no other task will touch it again but to kick it
 *
 * Other tasks write to a waiter only under its bucket's lock, but for @kicked.
 */
struct gosync_waiter {
	struct gosync_entry entry;
	const struct gosync_class *class;
	struct gosync_ref *ref;
	struct gosync_terms *terms;
	struct task_struct *task;
	const struct gosync_waiter *alarm;
	struct hrtimer deputy;
	ktime_t since;
	ktime_t due;
	u64 relay;
	u64 watched;
	int result;
	u8 losses;
	bool awake;
	bool polite;
	bool in_vain;
	bool first;
	bool again;
	bool kicked;
	bool done;
};

static inline struct gosync_waiter *gosync_waiter_of(struct gosync_entry *e)
{
	return e ? container_of(e, struct gosync_waiter, entry) : NULL;
}

static inline bool gosync_is_done(const struct gosync_waiter *w)
{
	/* Pairs with gosync_step_end(): the result, and all that the releaser did before. */
	return smp_load_acquire(&w->done);
}

/* From any context, by a caller that keeps @w from returning meanwhile. */
static inline void gosync_kick(struct gosync_waiter *w)
{
	WRITE_ONCE(w->kicked, true);
	wake_up_process(w->task);
}

#endif

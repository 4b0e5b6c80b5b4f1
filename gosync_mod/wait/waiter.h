/* SPDX-License-Identifier: GPL-2.0 */
/* A waiter is a place in a queue. A sleeper is a task that blocks on one or more of them. */
#ifndef GOSYNC_WAIT_WAITER_H
#define GOSYNC_WAIT_WAITER_H

#include <linux/ktime.h>
#include <linux/sched.h>
#include <linux/timerqueue.h>

#include "ref.h"

struct gosync_step;

/*
 * The types of an object's queues. Those below GOSYNC_Q_PARKED are the classes'.
 *
 * PARKED	waiters that want nothing of the object yet, but may be requeued at it
 * LAPSED	added to a class's type: waiters that were woken, and did not come
 * RECORDS	from here on the entries are no waiters
 */
#define GOSYNC_Q_PARKED		0x0f
#define GOSYNC_Q_LAPSED		0x10
#define GOSYNC_Q_RECORDS	0x20

/**
 * struct gosync_class - one kind of wait, which is all that wait/ knows of a primitive
 * @type: of the queue that its waiters join; a GOSYNC_TYPE_*
 * @size: of the object
 * @max_arg: the largest argument that a caller may give a wait
 * @settle: bring the word and the queues into line, after any change to either
 * @release: optional: give back, within a step, what the wait acquires
 * @prepare: optional: runs before each step but the first, and may sleep or fail
 * @blocks: optional: whether @state, a word with no queue, shows by itself that a waiter
 *	has to sleep. If that is until a member acts, it sets *@id. See lone.c.
 * @peer: optional: another class whose waiters compete for the same object
 * @held: for the spin: the bits of the word that mean "taken"
 * @spins: a woken waiter spins until the object is free
 * @together: all who are queued are served at once
 * @watches_all: the first waiter is woken whenever any member dies
 * @passive: a waiter has nothing to do for itself or for those behind it. So
 *	it is never woken before its wait is over, and has no placeholder.
 */
struct gosync_class {
	unsigned int type;
	unsigned int size;
	u32 max_arg;
	void (*settle)(struct gosync_step *s);
	int (*release)(struct gosync_step *s, long arg);
	int (*prepare)(struct gosync_waiter *w);
	bool (*blocks)(const struct gosync_ref *ref, u64 state, u32 *id);
	const struct gosync_class *peer;
	u64 held;
	bool spins;
	bool together;
	bool watches_all;
	bool passive;
};

/**
 * enum gosync_waiter_state - Documentation/design.rst draws the transitions
 * @WAITER_NEW: in no queue
 * @WAITER_ASLEEP: queued, and takes no step until it is woken
 * @WAITER_WOKEN: queued, and will take a step to compete with newcomers
 * @WAITER_OFFERED: queued, and will take a step; the object is reserved for it
 * @WAITER_LAPSED: it was woken and has not come in time. It waits in a queue of
 *	its own, which nobody waits behind, until it runs.
 * @WAITER_DONE: in no queue, and has its result. No other task touches it again.
 * @WAITER_RELAY: the same, and it is to wake more of those who got that result
 */
enum gosync_waiter_state {
	WAITER_NEW,
	WAITER_ASLEEP,
	WAITER_WOKEN,
	WAITER_OFFERED,
	WAITER_LAPSED,
	WAITER_DONE,
	WAITER_RELAY,
};

/* Deadlines that mean "do not wait" and "wait for ever". */
#define GOSYNC_TRY	((ktime_t)-1)
#define GOSYNC_FOREVER	KTIME_MAX

/**
 * struct gosync_sleeper - lives on its task's stack, or behind a pollable descriptor
 * @task: who sleeps; NULL for a descriptor
 * @state: the task state to sleep in, which says what signals end the wait
 * @realtime: @deadline is on the wall clock, and follows its steps
 * @deadline: otherwise on the kernel's monotonic clock
 * @waiters: the first of those that it blocks on
 * @notify: a set has this in place of @waiters. It is called under the bucket lock for
 *	each waiter that another task wakes, finishes or kicks; for a kick, with no step.
 * @triggered: if not NULL, a flag that ends the sleep too, and that files set
 * @restarts: the task is a process, which can leave a set's wait and begin it again
 * @kicked: it is to look at its objects, though none of its waiters has changed state
 */
struct gosync_sleeper {
	struct task_struct *task;
	unsigned int state;
	bool realtime;
	ktime_t deadline;
	struct gosync_waiter *waiters;
	void (*notify)(struct gosync_step *s, struct gosync_waiter *w);
	const int *triggered;
	bool restarts;
	bool kicked;
};

/**
 * struct gosync_queue - the state of a queue, which each first waiter passes on
 * @placeholders: how many of its waiters have no sleeper
 * @offers: for so many more waiters the object is reserved, and newcomers have to queue
 * @starving: @offers is due to a long wait, and not to a releaser's request
 * @in_doubt: a waiter has left with a wake-up that it may never act on. The next tick
 *	wakes the first, even if that is a descriptor's.
 * @lapses: how many of its waiters have lapsed since one was served
 * @result: of a closed queue: what its waits return
 * @moved: when a first waiter last had its turn
 * @admitted: in a class that is served together: those who have waited since then go next
 * @delay: for the profile: waiting, summed over the waiters, not yet charged to a release
 * @stamp: up to when @delay is counted
 */
struct gosync_queue {
	unsigned int placeholders;
	unsigned int offers;
	bool starving;
	bool in_doubt;
	u8 lapses;
	int result;
	ktime_t moved;
	ktime_t admitted;
	s64 delay;
	ktime_t stamp;
};

/**
 * struct gosync_waiter - a place in one queue
 * @entry: in the semtable
 * @queue: valid in the first waiter of a queue
 * @class: what it waits for
 * @ref: on which object; NULL in a placeholder
 * @sleeper: who waits; NULL in a placeholder
 * @next: the sleeper's next waiter
 * @timer: in its bucket's queue of timeouts: see lapse.c
 * @since: when the wait began
 * @due: while it is first: from when on it may start starvation mode
 * @expires: while it is woken: by when it should have taken a step
 * @state: changes under the bucket lock; the sleeper reads it without
 * @result: valid once it is done
 * @turn: while it is woken: the word's count of releases at the last look
 * @lapses: how often it has lapsed in this wait
 */
struct gosync_waiter {
	struct gosync_entry entry;
	struct gosync_queue queue;
	const struct gosync_class *class;
	struct gosync_ref *ref;
	struct gosync_sleeper *sleeper;
	struct gosync_waiter *next;
	struct timerqueue_node timer;
	ktime_t since;
	ktime_t due;
	ktime_t expires;
	enum gosync_waiter_state state;
	int result;
	u16 turn;
	u8 lapses;
};

void gosync_waiter_init(struct gosync_waiter *w, const struct gosync_class *class,
			struct gosync_ref *ref, struct gosync_sleeper *sleeper);

/* These are parts of a step. */
void gosync_enqueue(struct gosync_step *s, struct gosync_waiter *w, unsigned int type, bool by_age);
struct gosync_waiter *gosync_dequeue(struct gosync_step *s, struct gosync_waiter *w);
void gosync_replace(struct gosync_step *s, struct gosync_waiter *old, struct gosync_waiter *new);
void gosync_wake(struct gosync_step *s, struct gosync_waiter *w, enum gosync_waiter_state state);
void gosync_complete(struct gosync_step *s, struct gosync_waiter *w, int result);
struct gosync_waiter *gosync_finish(struct gosync_step *s, struct gosync_waiter *w, int result);
void gosync_relay_later(struct gosync_step *s, struct gosync_waiter *head);
void gosync_finish_batch(struct gosync_step *s, struct gosync_waiter *head);
void gosync_finish_all(struct gosync_step *s, unsigned int type, int result);
s64 gosync_collect_delay(struct gosync_step *s, struct gosync_waiter *head);

/* The deadline of @sleeper on the monotonic clock, as far as can be told at @now. */
static inline ktime_t gosync_deadline_at(const struct gosync_sleeper *sleeper, ktime_t now)
{
	if (!sleeper->realtime || sleeper->deadline == GOSYNC_FOREVER)
		return sleeper->deadline;
	return ktime_add_safe(now, max_t(s64, sleeper->deadline - ktime_get_real(), 0));
}

static inline bool gosync_is_late(const struct gosync_sleeper *sleeper, ktime_t now)
{
	return now >= gosync_deadline_at(sleeper, now);
}

static inline struct gosync_waiter *gosync_waiter_of(struct gosync_entry *e)
{
	return e ? container_of(e, struct gosync_waiter, entry) : NULL;
}

/* Make @w the only waiter of a new open queue. Under the lock of @b. */
static inline void gosync_start_queue(struct gosync_bucket *b, struct gosync_waiter *w,
				      const struct gosync_place *place, unsigned int type, ktime_t now)
{
	w->entry.node.key = (struct gosync_key){ *place, type, GOSYNC_OPEN };
	gosync_queue_add(b, NULL, &w->entry, NULL);
	w->queue = (struct gosync_queue){ .placeholders = !w->sleeper, .stamp = now };
}

/* The waiter behind @w in the queue that starts with @head, or NULL. */
static inline struct gosync_waiter *gosync_behind(const struct gosync_waiter *head,
						  const struct gosync_waiter *w)
{
	return gosync_waiter_of(gosync_queue_next(&head->entry, &w->entry));
}

/* The task that blocks on @w. A placeholder has none, and nor has a descriptor's waiter. */
static inline struct task_struct *gosync_task_of(const struct gosync_waiter *w)
{
	return w->sleeper ? w->sleeper->task : NULL;
}

/* Tell the set of @w, if it is in one, that @w is why its sleeper is woken. */
static inline void gosync_notify(struct gosync_step *s, struct gosync_waiter *w)
{
	if (unlikely(w->sleeper->notify))
		w->sleeper->notify(s, w);
}

/* How many tasks wait in the queue that starts with @head. */
static inline unsigned int gosync_count(const struct gosync_waiter *head)
{
	return head ? head->entry.count - head->queue.placeholders : 0;
}

static inline enum gosync_waiter_state gosync_state(const struct gosync_waiter *w)
{
	/* Pairs with gosync_set_state(): the result or the view, and all that the waker did before. */
	return smp_load_acquire(&w->state);
}

static inline void gosync_set_state(struct gosync_waiter *w, enum gosync_waiter_state state)
{
	smp_store_release(&w->state, state); /* pairs with gosync_state() */
}

static inline bool gosync_is_done(const struct gosync_waiter *w)
{
	return gosync_state(w) >= WAITER_DONE;
}

/* Whether @w, which is in its class's queue, will take a step without being woken again. */
static inline bool gosync_is_awake(const struct gosync_waiter *w)
{
	return w && w->state != WAITER_ASLEEP;
}

#endif

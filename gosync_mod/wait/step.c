// SPDX-License-Identifier: GPL-2.0
/*
 * A step freezes the object's word by setting BUSY, which turns every fast path
 * away, works on a copy, and thaws the word with one store. So it never retries,
 * whatever a process does to the word (where an atomic OR is one instruction:
 * not on arm64 before v8.1). And a waiter changes the word and joins the queue
 * as one event:
 *
 *	waiter				releaser
 *	lock(bucket)
 *	word |= BUSY	(A)		cas(word), from a value with
 *	still held? enqueue		neither BUSY nor WAITERS	(C)
 *	word = WAITERS	(B)		or else:
 *	unlock(bucket)			lock(bucket), and a step of its own
 *
 * A and C are atomic operations on one word. If C is first, the waiter sees the
 * release. Otherwise C fails, and the releaser's step finds the waiter.
 *
 * B is the step's last access to the object and comes before any waiter learns
 * its result, so whoever gets the object next may free it.
 */
#include <linux/sched/task.h>

#include "step.h"
#include "trace.h"

static __always_inline void lock(struct gosync_step *s, struct gosync_bucket *bucket, ktime_t now)
	__acquires(&s->bucket->lock)
{
	memset(s, 0, offsetof(struct gosync_step, wake));
	s->bucket = bucket;
	s->now = now;
	INIT_LIST_HEAD(&s->finished);
	raw_spin_lock_irqsave(&s->bucket->lock, s->irq_flags);
}

/* Begin a step that has yet to choose its class and place, among those of @bucket. */
void gosync_step_lock(struct gosync_step *s, struct gosync_bucket *bucket)
	__acquires(&s->bucket->lock)
{
	lock(s, bucket, ktime_get());
}

void gosync_step_begin_at(struct gosync_step *s, const struct gosync_class *class,
			  const struct gosync_place *place, ktime_t now)
	__acquires(&s->bucket->lock)
{
	lock(s, gosync_bucket_of(place), now);
	s->class = class;
	s->place = place;
}

/* Set a bit that stops the fast paths, and return the rest of the word. */
u64 gosync_seize(struct gosync_word *word, u64 bit)
{
	/* Not a fetch_or: on x86 that is a loop, which a process could keep going. */
	atomic64_or(bit, (atomic64_t *)&word->bits);
	/* A. It is also B of the handshake with readers in gosync_fast.h. */
	smp_mb__after_atomic();
	return __gosync_load(word) & ~bit;
}

/* @ref has been entered. */
void gosync_step_freeze(struct gosync_step *s, struct gosync_ref *ref)
{
	lockdep_assert_held(&s->bucket->lock);
	s->ref = ref;
	s->page = ref->page;
	s->state = gosync_seize(ref->word, GOSYNC_BUSY);
}

static void thaw(struct gosync_step *s)
{
	if (!s->ref)
		return;
	s->ref->last = s->state;
	smp_store_release(&s->ref->word->bits, s->state); /* B: pairs with cas and load */
}

/* Takes over a reference to @task. */
static void wake_later(struct gosync_step *s, struct task_struct *task)
{
	if (s->nr_wake < ARRAY_SIZE(s->wake)) {
		s->wake[s->nr_wake++] = task;
		return;
	}
	wake_up_process(task);
	put_task_struct(task);
}

/* Wake @task when the step ends, so that it does not find the bucket locked. */
void gosync_step_wake(struct gosync_step *s, struct task_struct *task)
{
	wake_later(s, get_task_struct(task));
}

static __always_inline void unlock_and_wake(struct gosync_step *s)
	__releases(&s->bucket->lock)
{
	unsigned int i;

	preempt_disable();
	raw_spin_unlock(&s->bucket->lock);

	/* No task that we wake preempts us before the others are woken too. */
	for (i = 0; i < s->nr_wake; i++)
		wake_up_process(s->wake[i]);
	local_irq_restore(s->irq_flags);
	preempt_enable();
	for (i = 0; i < s->nr_wake; i++)
		put_task_struct(s->wake[i]);
}

void gosync_step_end(struct gosync_step *s)
	__releases(&s->bucket->lock)
{
	struct gosync_waiter *w, *next;

	thaw(s);
	list_for_each_entry_safe(w, next, &s->finished, entry.ring) {
		struct task_struct *task = NULL;
		bool relays = false;

		if (w->sleeper && w != s->self) {
			gosync_notify(s, w);
			task = w->sleeper->task;
		}
		if (task) {
			get_task_struct(task);
			relays = s->relays;
			s->relays -= relays;
		}
		/* From here on @w may be gone. */
		gosync_set_state(w, relays ? WAITER_RELAY : WAITER_DONE);
		if (task)
			wake_later(s, task);
	}
	if (likely(!s->readers)) {
		unlock_and_wake(s);
		return;
	}
	rcu_read_lock();
	unlock_and_wake(s);
	wake_up_poll(s->readers, GOSYNC_READABLE);
	rcu_read_unlock();
}

void gosync_set_waiters(struct gosync_step *s, unsigned int waiters)
{
	s->state &= ~GOSYNC_WAITERS;
	s->state |= min_t(u64, waiters * GOSYNC_ONE(GOSYNC_WAITERS), GOSYNC_WAITERS);
}

/* With the lock of @bucket held as well as the step's: end the wait of @from if @to is parked. */
static bool end_if_parked(struct gosync_step *s, struct gosync_waiter *from, int result,
			  struct gosync_waiter *to, struct gosync_bucket *bucket)
{
	if (!to->entry.queued || !gosync_queue_is_open(gosync_queue_of(bucket, &to->entry)))
		return false;
	thaw(s);
	from->result = result;
	to->since = s->now;
	/* @to stays valid: its task needs the lock of @bucket to take it out of its queue. */
	gosync_set_state(from, s->relays ? WAITER_RELAY : WAITER_DONE);
	return true;
}

/*
 * End the wait of @from, which has left its queue, with @result, and let its task
 * sleep on: as @to, which is parked at another object and now begins to wait for
 * that. The step goes on at that object, which it reaches through @ref. It must
 * have finished no other waiter. After gosync_relay_later(), it is the task of
 * @from that wakes the rest of the closed queue.
 *
 * Two buckets have no order, so the second lock is only tried. If that fails, or
 * @to is not parked, this returns false and has done nothing.
 */
bool gosync_requeue(struct gosync_step *s, struct gosync_waiter *from, int result,
		    struct gosync_waiter *to, struct gosync_ref *ref)
{
	struct gosync_bucket *old = s->bucket, *new = gosync_bucket_of(&ref->place);
	bool parked;

	if (new == old) {
		parked = end_if_parked(s, from, result, to, new);
	} else {
		if (!raw_spin_trylock(&new->lock))
			return false;
		parked = end_if_parked(s, from, result, to, new);
		raw_spin_unlock(parked ? &old->lock : &new->lock);
	}
	if (!parked)
		return false;

	s->bucket = new;
	s->class = to->class;
	s->place = &ref->place;
	gosync_step_freeze(s, ref);
	gosync_dequeue(s, to);
	gosync_enqueue(s, to, to->class->type, false);
	return true;
}

/* For the profile: charge the task that releases with the time that @class's waiters have lost. */
static void charge_delay(struct gosync_step *s, const struct gosync_class *class)
{
	struct gosync_waiter *head = class ? gosync_head(s, class->type) : NULL;
	s64 delay;

	if (!gosync_count(head))
		return;
	delay = gosync_collect_delay(s, head);
	trace_gosync_wake(s->place, class->type, gosync_count(head), delay, head->queue.offers);
}

/*
 * Everything that is not a wait: in one step, call @change, if there is one, and
 * settle the object. If @change fails it must have changed nothing.
 */
int gosync_change(const struct gosync_class *class, struct gosync_ref *ref,
		  int (*change)(struct gosync_step *s, long arg), long arg)
{
	struct gosync_step s __uninitialized;
	int err = gosync_enter(ref);

	if (err)
		return err;
	gosync_step_begin(&s, class, &ref->place);
	gosync_step_freeze(&s, ref);
	err = change ? change(&s, arg) : 0;
	if (!err) {
		if (s.released) {
			charge_delay(&s, class);
			charge_delay(&s, class->peer);
		}
		s.class->settle(&s);
	}
	gosync_step_end(&s);
	gosync_exit(ref);
	return err;
}

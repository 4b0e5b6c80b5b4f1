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

void gosync_step_begin(struct gosync_step *s, const struct gosync_class *class,
		       struct gosync_ref *ref)
	__acquires(&s->bucket->lock)
{
	s->class = class;
	s->ref = ref;
	s->bucket = gosync_bucket_of(&ref->place);
	s->now = ktime_get();
	s->self = NULL;
	s->handoffs = 0;
	s->joining = false;
	s->released = false;
	s->frozen = false;
	s->nr_wake = 0;
	INIT_LIST_HEAD(&s->finished);
	raw_spin_lock_irqsave(&s->bucket->lock, s->irq_flags);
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

void gosync_step_freeze(struct gosync_step *s)
{
	s->state = gosync_seize(s->ref->word, GOSYNC_BUSY);
	s->frozen = true;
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

void gosync_step_end(struct gosync_step *s)
	__releases(&s->bucket->lock)
{
	struct gosync_waiter *w, *next;
	unsigned int i;

	if (s->frozen) {
		s->ref->last = s->state;
		smp_store_release(&s->ref->word->bits, s->state); /* B: pairs with cas and load */
	}

	list_for_each_entry_safe(w, next, &s->finished, entry.ring) {
		struct task_struct *task = w == s->self ? NULL : get_task_struct(w->task);

		/* Pairs with gosync_is_done(). From here on @w may be gone. */
		smp_store_release(&w->done, true);
		if (task)
			wake_later(s, task);
	}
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

/* Have @w take a step of its own. */
void gosync_step_kick(struct gosync_step *s, struct gosync_waiter *w)
{
	WRITE_ONCE(w->kicked, true);
	wake_later(s, get_task_struct(w->task));
}

/* The first waiter of the object's open queue of that type, or NULL. */
struct gosync_waiter *gosync_head(struct gosync_step *s, enum gosync_queue_type type)
{
	return gosync_waiter_of(gosync_queue_find(s->bucket, &s->ref->place, type, GOSYNC_OPEN));
}

static void count_delay(struct gosync_queue *q, ktime_t now)
{
	if (now > q->stamp) {
		q->delay += q->count * (now - q->stamp);
		q->stamp = now;
	}
}

/* A wait that was interrupted goes back to the head if it is older than all who are there. */
void gosync_enqueue(struct gosync_step *s, struct gosync_waiter *w)
{
	struct gosync_waiter *head = gosync_head(s, w->class->type);

	w->entry.node.key = (struct gosync_key){ s->ref->place, w->class->type, GOSYNC_OPEN };
	if (!head) {
		gosync_queue_add(s->bucket, NULL, &w->entry, false);
		w->entry.queue.stamp = s->now;
		return;
	}
	count_delay(&head->entry.queue, s->now);
	gosync_queue_add(s->bucket, &head->entry, &w->entry,
			 w->terms->lifo || (w->terms->waited && w->since < head->since));
}

/* End @w's wait with @result. Returns the first waiter that is left in its queue. */
struct gosync_waiter *gosync_finish(struct gosync_step *s, struct gosync_waiter *w, int result)
{
	struct gosync_entry *first = gosync_queue_of(s->bucket, &w->entry);

	count_delay(&first->queue, s->now);
	first = gosync_queue_remove(s->bucket, first, &w->entry);
	w->result = result;
	list_add_tail(&w->entry.ring, &s->finished);
	return gosync_waiter_of(first);
}

/*
 * Wake some of the closed queue that starts with @head. Two of those relay to
 * as many again, so no context, not even an interrupt, wakes more than a batch.
 */
void gosync_finish_batch(struct gosync_step *s, struct gosync_waiter *head)
{
	bool more = gosync_count(head) > GOSYNC_BATCH;
	unsigned int n;

	for (n = 0; head && n < GOSYNC_BATCH; n++) {
		head->relay = more && n < 2 ? head->entry.node.key.tag : 0;
		head = gosync_finish(s, head, head->entry.queue.result);
	}
}

/*
 * End every wait in the open queue. That takes effect at once: a waiter in a
 * closed queue has its result, and never looks at the object again.
 */
void gosync_finish_all(struct gosync_step *s, enum gosync_queue_type type, int result)
{
	struct gosync_waiter *head = gosync_head(s, type);

	if (!head)
		return;
	gosync_queue_close(s->bucket, &head->entry, result);
	gosync_finish_batch(s, head);
}

/* @head is about to sleep, or to sleep on, until member @id (or just anyone, if 0) acts. */
void gosync_attend(struct gosync_waiter *head, u32 id)
{
	if (head && head->ref->ops && head->terms->deadline != GOSYNC_TRY)
		head->ref->ops->attend(head, id);
}

void gosync_set_waiters(struct gosync_step *s, unsigned int waiters)
{
	s->state &= ~GOSYNC_WAITERS;
	s->state |= min_t(u64, waiters * GOSYNC_ONE(GOSYNC_WAITERS), GOSYNC_WAITERS);
}

/* Charge the task that releases with the time that the waiters of @class have lost. */
static void charge_delay(struct gosync_step *s, const struct gosync_class *class)
{
	struct gosync_waiter *head = gosync_head(s, class->type);
	struct gosync_queue *q;

	if (!head)
		return;
	q = &head->entry.queue;
	count_delay(q, s->now);
	trace_gosync_wake(s->ref, class->type, q->count, q->delay, q->starving || s->handoffs);
	q->delay = 0;
}

/*
 * Everything that is not a wait: in one step, call @change, if there is one, and
 * settle the object. If @change fails it must have changed nothing.
 */
int gosync_change(const struct gosync_class *class, struct gosync_ref *ref,
		  int (*change)(struct gosync_step *s, long arg), long arg)
{
	struct gosync_step s;
	int err = gosync_enter(ref, false);

	if (err)
		return err;
	gosync_step_begin(&s, class, ref);
	gosync_step_freeze(&s);
	err = change ? change(&s, arg) : 0;
	if (!err) {
		if (s.released)
			charge_delay(&s, class);
		if (s.released && class->peer)
			charge_delay(&s, class->peer);
		class->settle(&s);
	}
	gosync_step_end(&s);
	gosync_exit(ref);
	return err;
}

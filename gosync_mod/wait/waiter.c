// SPDX-License-Identifier: GPL-2.0
/*
 * What a step can do to a waiter: queue it, wake it, and end its wait. A waiter
 * stays in a queue from its first step to its last, awake or not. So it cannot
 * lose its place, and the queues alone say what the word's flags should be.
 */
#include <linux/mm.h>

#include "lapse.h"
#include "step.h"

void gosync_waiter_init(struct gosync_waiter *w, const struct gosync_class *class,
			struct gosync_ref *ref, struct gosync_sleeper *sleeper)
{
	*w = (struct gosync_waiter){ .class = class, .ref = ref, .sleeper = sleeper };
	timerqueue_init(&w->timer);
	if (sleeper) {
		w->next = sleeper->waiters;
		sleeper->waiters = w;
	}
}

static void count_delay(struct gosync_step *s, struct gosync_waiter *head)
{
	if (s->now > head->queue.stamp) {
		head->queue.delay += gosync_count(head) * (s->now - head->queue.stamp);
		head->queue.stamp = s->now;
	}
}

/* The time that a queue's waiters have lost, in sum, since this was last called. */
s64 gosync_collect_delay(struct gosync_step *s, struct gosync_waiter *head)
{
	s64 delay;

	count_delay(s, head);
	delay = head->queue.delay;
	head->queue.delay = 0;
	return delay;
}

/*
 * Put @w at the tail of the open queue of @type, or with @by_age in front of those
 * who are younger. That is for waiters that come back to where they were first or
 * nearly so, and the search ends after a batch.
 */
void gosync_enqueue(struct gosync_step *s, struct gosync_waiter *w, unsigned int type, bool by_age)
{
	struct gosync_waiter *head = gosync_head(s, type), *before = by_age ? head : NULL;
	unsigned int n;

	if (!head) {
		gosync_start_queue(s->bucket, w, s->place, type, s->now);
		return;
	}

	w->entry.node.key = (struct gosync_key){ *s->place, type, GOSYNC_OPEN };
	for (n = 0; before && before->since <= w->since && n < GOSYNC_BATCH; n++)
		before = gosync_behind(head, before);
	count_delay(s, head);
	head->queue.placeholders += !w->sleeper;
	gosync_queue_add(s->bucket, &head->entry, &w->entry, before ? &before->entry : NULL);
	if (before == head)
		w->queue = head->queue;
}

/* Take @w out of its queue. Returns the first waiter that is left there. */
struct gosync_waiter *gosync_dequeue(struct gosync_step *s, struct gosync_waiter *w)
{
	struct gosync_waiter *next, *head = gosync_head_of(s, w);

	gosync_lapse_cancel(s, w);
	count_delay(s, head);
	head->queue.placeholders -= !w->sleeper;
	next = gosync_waiter_of(gosync_queue_remove(s->bucket, &head->entry, &w->entry));
	if (next && next != head)
		next->queue = head->queue;
	return next;
}

/* Give @new the place and the age of @old. One of the two is a placeholder. */
void gosync_replace(struct gosync_step *s, struct gosync_waiter *old, struct gosync_waiter *new)
{
	struct gosync_waiter *head = gosync_head_of(s, old);

	gosync_lapse_cancel(s, old);
	count_delay(s, head);
	head->queue.placeholders += new->sleeper ? -1 : 1;
	gosync_queue_replace(s->bucket, &head->entry, &old->entry, &new->entry);
	new->queue = old->queue;
	new->since = old->since;
	new->lapses = old->lapses;
	gosync_set_state(new, old->state);
}

/*
 * Have @w take a step, as WAITER_WOKEN or WAITER_OFFERED. The caller starts its
 * lapse timer if anybody depends on that.
 *
 * Until that step @w spins on the word, and the timer looks at it. So a process,
 * which holds no page while it sleeps, is given a reference to the page here. A
 * descriptor is not: it may never take that step.
 */
void gosync_wake(struct gosync_step *s, struct gosync_waiter *w, enum gosync_waiter_state state)
{
	if (w->state >= state)
		return;
	if (gosync_task_of(w)) {
		if (!w->ref->view && s->page) {
			get_page(s->page);
			w->ref->view_page = s->page;
			WRITE_ONCE(w->ref->view, page_address(s->page) + offset_in_page(s->place->offset));
		}
		if (w->ref->view)
			w->turn = GOSYNC_GET(GOSYNC_TURN, s->ref ? s->state : __gosync_peek(w->ref->view));
	}
	if (w->sleeper)
		gosync_lapse_extend(w, s->now);
	gosync_set_state(w, state);
	if (!w->sleeper || w == s->self)
		return;
	gosync_notify(s, w);
	if (w->sleeper->task)
		gosync_step_wake(s, w->sleeper->task);
}

/* End the wait of @w, which is in no queue, with @result. It learns that when the step ends. */
void gosync_complete(struct gosync_step *s, struct gosync_waiter *w, int result)
{
	w->result = result;
	list_add_tail(&w->entry.ring, &s->finished);
}

/* The same for a waiter that is queued. Returns the first that is left in its queue. */
struct gosync_waiter *gosync_finish(struct gosync_step *s, struct gosync_waiter *w, int result)
{
	struct gosync_waiter *head = gosync_dequeue(s, w);

	gosync_complete(s, w, result);
	return head;
}

/*
 * Leave the rest of the closed queue that starts with @head to be woken by two of
 * the waiters that this step finishes: gosync_step_end() makes them WAITER_RELAY.
 * Should neither get a CPU, the timer goes on.
 */
void gosync_relay_later(struct gosync_step *s, struct gosync_waiter *head)
{
	s->relays = 2;
	gosync_lapse_start(s, head, s->now + gosync_lapse_ns(0));
}

/*
 * Wake a batch of the closed queue that starts with @head. A crowd wakes as a tree
 * of such batches, so that no context, not even an interrupt, has much to do.
 */
void gosync_finish_batch(struct gosync_step *s, struct gosync_waiter *head)
{
	unsigned int n;

	for (n = 0; head && n < GOSYNC_BATCH; n++)
		head = gosync_finish(s, head, head->queue.result);
	if (head)
		gosync_relay_later(s, head);
}

static void close_queue(struct gosync_step *s, unsigned int type, int result)
{
	struct gosync_waiter *head = gosync_head(s, type);

	if (!head)
		return;
	gosync_queue_close(s->bucket, &head->entry);
	head->queue.result = result;
	gosync_finish_batch(s, head);
}

/*
 * End every wait of @type so far. That takes effect at once: a waiter in a closed
 * queue has its result, and never looks at the object again.
 */
void gosync_finish_all(struct gosync_step *s, unsigned int type, int result)
{
	close_queue(s, type, result);
	close_queue(s, type | GOSYNC_Q_LAPSED, result);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Nobody waits for a waiter that does not run.
 *
 * Once the first waiter has been woken, the others depend on it: releases wake
 * nobody else, and in starvation mode nobody else may take the lock. But it may be
 * niced, throttled by its cgroup, held up in a page fault, or in a signal handler.
 * So it has lapse_us to take its step. After that it lapses: it is moved aside to
 * another queue, and the next waiter is woken; or twice as many each time, if that
 * keeps happening. When it does run it goes back in by its age. It then gets twice
 * as long as before, up to 64 times, so that a task which is always slow to wake
 * still has its turn.
 *
 * Nearly every woken waiter comes in time, and programming the hardware for each
 * would cost more than the wake-up. So waiters are kept in one timerqueue for each
 * bucket, under the bucket's lock, and the bucket's hrtimer is never cancelled: it
 * may fire and find nothing to do.
 */
#include <linux/hrtimer.h>
#include <linux/moduleparam.h>

#include "lapse.h"
#include "policy.h"

#define MAX_DOUBLINGS	6

/* Lets the timers of several buckets share an interrupt. */
#define SLACK_NS	(50 * NSEC_PER_USEC)

static unsigned int lapse_us = 500;
module_param(lapse_us, uint, 0644);
MODULE_PARM_DESC(lapse_us, "Time that a woken waiter has to run, before the next is woken");

static struct lapse_timer {
	struct timerqueue_head waiters;
	ktime_t next;	/* when the hrtimer fires, or KTIME_MAX */
	struct hrtimer hrtimer;
} ____cacheline_aligned_in_smp timers[GOSYNC_BUCKETS];

static struct lapse_timer *timer_of(const struct gosync_step *s)
{
	lockdep_assert_held(&s->bucket->lock);
	return &timers[s->bucket - gosync_semtable];
}

/* The time that a waiter gets which has lapsed so often before. */
s64 gosync_lapse_ns(unsigned int lapses)
{
	return max_t(s64, (s64)READ_ONCE(lapse_us) * NSEC_PER_USEC, SLACK_NS) << lapses;
}

static void program(struct lapse_timer *t, ktime_t at)
{
	if (at >= t->next)
		return;
	t->next = at;
	hrtimer_start_range_ns(&t->hrtimer, at, SLACK_NS, HRTIMER_MODE_ABS_HARD);
}

void gosync_lapse_cancel(struct gosync_step *s, struct gosync_waiter *w)
{
	if (timerqueue_node_queued(&w->timer))
		timerqueue_del(&timer_of(s)->waiters, &w->timer);
}

/* Have the timer look at @w, which is queued, no later than @at. */
void gosync_lapse_start(struct gosync_step *s, struct gosync_waiter *w, ktime_t at)
{
	struct lapse_timer *t = timer_of(s);

	if (timerqueue_node_queued(&w->timer) && w->timer.expires <= at)
		return;
	gosync_lapse_cancel(s, w);
	w->timer.expires = at;
	timerqueue_add(&t->waiters, &w->timer);
	program(t, at);
}

static void lapse(struct gosync_step *s, struct gosync_waiter *w, struct gosync_waiter *head)
{
	/* An offer counts as a turn, so a row of absent waiters cannot keep the lock idle. */
	if (w == head && w->queue.offers) {
		w->queue.offers = 0;
		w->queue.starving = false;
		w->queue.moved = s->now;
	}
	head->queue.lapses = min(head->queue.lapses + 1, ilog2(GOSYNC_BATCH) + 1);
	gosync_dequeue(s, w);
	gosync_enqueue(s, w, w->class->type | GOSYNC_Q_LAPSED, false);
	w->lapses = min(w->lapses + 1, MAX_DOUBLINGS);
	gosync_set_state(w, WAITER_LAPSED);
	gosync_wake_heads(s);
}

static void expire(struct gosync_step *s, struct gosync_waiter *w)
{
	struct gosync_waiter *head = gosync_head_of(s, w);
	struct gosync_place place = w->entry.node.key.place;
	ktime_t expires = READ_ONCE(w->expires);

	s->class = w->class;
	s->place = &place;
	if (!gosync_queue_is_open(&head->entry)) {
		gosync_finish_batch(s, head);
	} else if (expires > s->now) {
		gosync_lapse_start(s, w, expires);
	} else {
		/* The object is there for as long as it has a waiter in an open queue. */
		s->state = w->ref && w->ref->view ? __gosync_peek(w->ref->view) : 0;
		s->page = w->ref ? w->ref->view_page : NULL;
		if (w != head || !gosync_head_is_preempted(s, w))
			lapse(s, w, head);
	}
	s->place = NULL;
}

static enum hrtimer_restart on_timer(struct hrtimer *hrtimer)
{
	struct lapse_timer *t = container_of(hrtimer, struct lapse_timer, hrtimer);
	struct timerqueue_node *node;
	struct gosync_step s;
	unsigned int n;

	gosync_step_lock(&s, &gosync_semtable[t - timers]);
	/* As if it were due already, which keeps the loop from programming it. */
	t->next = 0;
	for (n = 0; n < GOSYNC_BATCH && list_empty(&s.finished); n++) {
		node = timerqueue_getnext(&t->waiters);
		if (!node || node->expires > s.now)
			break;
		timerqueue_del(&t->waiters, node);
		expire(&s, container_of(node, struct gosync_waiter, timer));
	}

	/* What is left of a backlog waits a little, so that tasks get to run in between. */
	t->next = KTIME_MAX;
	node = timerqueue_getnext(&t->waiters);
	if (node)
		program(t, max_t(ktime_t, node->expires, s.now + SLACK_NS));
	gosync_step_end(&s);
	return HRTIMER_NORESTART;
}

void __init gosync_lapse_init(void)
{
	struct lapse_timer *t;

	for (t = timers; t < timers + GOSYNC_BUCKETS; t++) {
		timerqueue_init_head(&t->waiters);
		t->next = KTIME_MAX;
		hrtimer_setup(&t->hrtimer, on_timer, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_HARD);
	}
}

/* No waiter is left. */
void gosync_lapse_exit(void)
{
	struct lapse_timer *t;

	for (t = timers; t < timers + GOSYNC_BUCKETS; t++)
		hrtimer_cancel(&t->hrtimer);
}

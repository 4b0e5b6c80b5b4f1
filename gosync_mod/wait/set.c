// SPDX-License-Identifier: GPL-2.0
/*
 * A select has three passes. Its caller looks for a case that is ready. Failing
 * that it enqueues a waiter on all the objects, and sleeps until one has had its
 * turn. Then it dequeues from the rest.
 *
 * Each waiter is woken, offered its object and timed like any other. It takes the
 * object only in a step of the set's own, and the set stops at the first that does.
 * So exactly one case is done, and there is never anything to give back. Another
 * task's step may end a wait too, but only one that takes nothing.
 *
 * A set's sleeper has no list of waiters, which each step would have to search.
 * Instead the waker says which waiter it means:
 *
 *	set					waker, under the bucket lock
 *	kicked = false			(A)	change the waiter
 *	clear its bit in pending	(B)	set its bit in pending		(C)
 *	take its step				kicked = true
 *	sleep, unless kicked			wake the task
 *
 * A, B and C are full barriers. A bit that the set misses comes with a kick.
 */
#include <linux/sched/debug.h>

#include "lone.h"
#include "set.h"
#include "sleep.h"
#include "trace.h"

/* The caller has set the terms' sleeper. */
void gosync_set_init(struct gosync_set *set, struct gosync_choice *choices, size_t stride,
		     unsigned int count)
{
	set->terms.sleeper.notify = gosync_set_notify;
	set->terms.stays = true;
	set->choices = choices;
	set->stride = stride;
	set->count = count;
	bitmap_zero(set->joined, GOSYNC_MAX_CASES);
	bitmap_zero(set->pending, GOSYNC_MAX_CASES);
	set->look_elsewhere = NULL;
}

/* Make choice @i, whose arg is set, a new wait. Its first step puts it in the queue. */
void gosync_set_add(struct gosync_set *set, unsigned int i, const struct gosync_class *class,
		    struct gosync_ref *ref)
{
	struct gosync_choice *c = gosync_choice(set, i);

	gosync_waiter_init(&c->waiter, class, ref, NULL);
	c->waiter.sleeper = &set->terms.sleeper;
	c->index = i;
	__set_bit(i, set->joined);
}

void gosync_set_notify(struct gosync_step *s, struct gosync_waiter *w)
{
	struct gosync_set *set = gosync_set_of(w);

	smp_mb__before_atomic(); /* C: pairs with B */
	set_bit(container_of(w, struct gosync_choice, waiter)->index, set->pending);
	smp_mb__after_atomic(); /* C: pairs with A */
	WRITE_ONCE(set->terms.sleeper.kicked, true);
}

/* Take a step for choice @i, or as many as that needs. Returns whether its wait has ended. */
bool gosync_set_step(struct gosync_set *set, unsigned int i)
{
	struct gosync_choice *c = gosync_choice(set, i);
	struct gosync_terms *terms = &set->terms;
	struct gosync_waiter *w = &c->waiter;
	int err;

	if (READ_ONCE(w->state) == WAITER_NEW && !terms->waited &&
	    gosync_join_alone(w, terms->now ?: ktime_get()))
		return false;
	terms->arg = c->arg;
	while (!gosync_is_done(w)) {
		terms->next = GOSYNC_SLEEP;
		gosync_take_step(w, terms);
		if (terms->next != GOSYNC_STEP)
			break;
		cond_resched();
		terms->now = 0;
		err = w->class->prepare ? w->class->prepare(w) : 0;
		if (err)
			gosync_withdraw(w, err);
	}
	c->arg = terms->arg;
	if (gosync_is_done(w))
		return true;
	/* A step tells nobody of what it does to its own waiter. */
	if (gosync_state(w) != WAITER_ASLEEP)
		gosync_set_notify(NULL, w);
	return false;
}

/* Give each pending choice a step, until one ends its wait. Returns as gosync_set_wait(). */
static int __sched serve(struct gosync_set *set, unsigned int first, unsigned int *losses,
			 int *chosen)
{
	struct gosync_waiter *w;
	unsigned int i;

	for_each_set_bit_wrap(i, set->pending, set->count, first) {
		w = &gosync_choice(set, i)->waiter;
		if (!test_and_clear_bit(i, set->pending)) /* B */
			continue;
		if (READ_ONCE(w->entry.queued) && gosync_is_idle(w))
			continue;
		/* Spinning for one object would keep the others waiting for us. */
		if (gosync_state(w) == WAITER_WOKEN && bitmap_empty(set->pending, GOSYNC_MAX_CASES))
			gosync_compete(w, false, losses);
		/* A signal may be a stop, and a task that stops should take nothing with it. */
		if (signal_pending_state(set->terms.sleeper.state, current))
			break;
		if (gosync_set_step(set, i)) {
			*chosen = i;
			return w->result;
		}
	}
	return -EBUSY;
}

/*
 * Sleep until one of the choices, which are all queued, has had its turn: set
 * *@chosen and return its result. Among several, the search starts at @first.
 * Otherwise returns -EBUSY, -ETIMEDOUT or -EINTR.
 */
int __sched gosync_set_wait(struct gosync_set *set, unsigned int first, int *chosen)
{
	struct gosync_sleeper *sleeper = &set->terms.sleeper;
	unsigned int losses = 0;
	int ret;

	set->terms.now = 0;
	for (;;) {
		smp_store_mb(sleeper->kicked, false); /* A */
		ret = serve(set, first, &losses, chosen);
		if (ret == -EBUSY && set->look_elsewhere)
			ret = set->look_elsewhere(set, chosen);
		if (ret != -EBUSY || sleeper->deadline == GOSYNC_TRY)
			return ret;
		if (signal_pending_state(sleeper->state, current))
			return -EINTR;
		if (sleeper->deadline != GOSYNC_FOREVER && ktime_get() >= sleeper->deadline)
			return -ETIMEDOUT;
		if (READ_ONCE(sleeper->kicked))
			cond_resched();
		else
			gosync_sleep_on_set(sleeper);
		/* A process should be throttled before it has an object: see gosync_take_step(). */
		if (sleeper->restarts && gosync_throttle_pending())
			return -EINTR;
	}
}

/*
 * Dequeue from the rest. Returns @result, unless nothing was *@chosen and one of
 * the waits turns out to have ended meanwhile: that is then not lost.
 */
int gosync_set_leave(struct gosync_set *set, int result, int *chosen)
{
	ktime_t now = ktime_get(), since = now - set->terms.waited;
	struct gosync_waiter *w;
	unsigned int i;

	for_each_set_bit(i, set->joined, set->count) {
		w = &gosync_choice(set, i)->waiter;
		if (gosync_is_done(w) || !gosync_leave_alone(w)) {
			gosync_cancel(w, now);
			gosync_wind_up(w);
		}
		if (w->since)
			since = min(since, w->since);
		if (*chosen < 0 && w->result != -ECANCELED) {
			*chosen = i;
			result = w->result;
		}
	}
	set->terms.waited = now - since;
	if (trace_gosync_wait_end_enabled() && *chosen >= 0 && test_bit(*chosen, set->joined)) {
		w = &gosync_choice(set, *chosen)->waiter;
		trace_gosync_wait_end(&w->ref->place, w->class->type, result, now - since);
	}
	return result;
}

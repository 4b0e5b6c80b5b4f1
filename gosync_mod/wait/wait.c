// SPDX-License-Identifier: GPL-2.0
/*
 * A wait is a series of steps, with a sleep or a spin between each two. The first
 * puts the waiter in its queue. Each ends in the class's settle, which decides
 * whether the waiter gets the object; if not, and it has a reason to give up, the
 * same step takes it out of the queue again.
 *
 * A process has to return to user space to handle a signal, and then makes the
 * call again. It leaves a placeholder in the queue, which is a waiter with no
 * task, and swaps places with that when it is back. So it keeps its position and
 * its age, and learns of whatever ended its wait meanwhile. A placeholder that is
 * first is treated as a waiter that has been woken: if its task stays away, it
 * lapses.
 */
#include <linux/mm.h>
#include <linux/sched/debug.h>

#include "lapse.h"
#include "policy.h"
#include "sleep.h"
#include "wait.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

ktime_t gosync_deadline(long timeout)
{
	if (timeout <= 0)
		return GOSYNC_TRY;
	if (timeout >= (long)(KTIME_SEC_MAX / 2) * HZ)
		return GOSYNC_FOREVER;
	return ktime_add_ns(ktime_get(), jiffies64_to_nsecs(timeout));
}

/* Whether a signal, or the end of another of its task's waiters, ends the wait of @w. */
static bool is_interrupted(const struct gosync_waiter *w)
{
	const struct gosync_waiter *other;

	for (other = w->sleeper->waiters; other; other = other->next) {
		if (other != w && gosync_is_done(other))
			return true;
	}
	return signal_pending_state(w->sleeper->state, current);
}

/* Whether @w gives up in its next step, unless it can have the object then. */
bool gosync_is_leaving(const struct gosync_waiter *w)
{
	return is_interrupted(w) || gosync_is_late(w->sleeper, ktime_get());
}

static int reason_to_leave(const struct gosync_waiter *w, ktime_t now, bool interrupted)
{
	if (w->sleeper->deadline == GOSYNC_TRY)
		return -EBUSY;
	if (gosync_is_late(w->sleeper, now))
		return -ETIMEDOUT;
	return interrupted ? -EINTR : 0;
}

/* If the queue of @w has been closed, finish @w. Returns whether it has a result. */
static bool take_result(struct gosync_step *s, struct gosync_waiter *w)
{
	struct gosync_waiter *head;

	if (!w->entry.queued)
		return true;
	head = gosync_head_of(s, w);
	if (gosync_queue_is_open(&head->entry))
		return false;
	/* The timer that sees to the rest may have been ours. */
	head = gosync_finish(s, w, head->queue.result);
	if (head)
		gosync_relay_later(s, head);
	return true;
}

/*
 * Take @w out of its queue, without touching the object; whoever is first
 * afterwards settles that. Returns @result, unless the wait had one already.
 */
int gosync_withdraw(struct gosync_waiter *w, int result)
{
	struct gosync_place place = w->entry.node.key.place;
	struct gosync_step s;

	if (gosync_is_done(w))
		return w->result;
	gosync_step_begin(&s, w->class, w->ref ? &w->ref->place : &place);
	s.self = w;
	if (w->state == WAITER_NEW) {
		gosync_complete(&s, w, result);
	} else if (!take_result(&s, w)) {
		gosync_finish(&s, w, result);
		if (w->entry.node.key.type == w->class->type)
			gosync_wake_heads(&s);
	}
	gosync_step_end(&s);
	return w->result;
}

/* Whether nothing but the count in the word would change if @w, which is queued, were gone. */
static bool is_dispensable(struct gosync_step *s, struct gosync_waiter *w)
{
	return w->state == WAITER_ASLEEP &&
	       (gosync_head_of(s, w) != w || !(gosync_is_reserved(w) || gosync_has_followers(s, w)));
}

/*
 * End the wait of @w with -ECANCELED, unless it has a result. If others depend on
 * @w this settles the object, which passes on a wake-up, an offer or a watch, and
 * lifts a bar. Otherwise it saves reaching the word. That then counts one waiter too
 * many, which at worst sends the next release through a step.
 */
void gosync_cancel(struct gosync_waiter *w, ktime_t now)
{
	struct gosync_step s __uninitialized;

	if (gosync_is_done(w))
		return;
	gosync_step_begin_at(&s, w->class, &w->ref->place, now);
	s.self = w;
	if (!take_result(&s, w) && is_dispensable(&s, w))
		gosync_finish(&s, w, -ECANCELED);
	gosync_step_end(&s);
	if (gosync_is_done(w))
		return;

	if (gosync_enter(w->ref)) {
		gosync_withdraw(w, -ECANCELED);
		return;
	}
	gosync_step_begin(&s, w->class, &w->ref->place);
	s.self = w;
	if (!take_result(&s, w)) {
		gosync_step_freeze(&s, w->ref);
		gosync_finish(&s, w, -ECANCELED);
		w->class->settle(&s);
	}
	gosync_step_end(&s);
	gosync_exit(w->ref);
}

/* Have the first waiters of an object look at it: the member that they wait for has died. */
void gosync_wake_queue(const struct gosync_class *class, const struct gosync_place *place)
{
	struct gosync_step s;

	gosync_step_begin(&s, class, place);
	gosync_wake_heads(&s);
	gosync_step_end(&s);
}

/* Put @w, which is new, in a queue; or give it the result that its placeholder got. */
static void join(struct gosync_step *s, struct gosync_waiter *w, struct gosync_terms *terms)
{
	struct gosync_waiter *placeholder = w->ref->placeholder;

	w->since = s->now - terms->waited;
	if (placeholder && placeholder->entry.queued) {
		gosync_replace(s, placeholder, w);
	} else if (placeholder && placeholder->state != WAITER_NEW) {
		gosync_complete(s, w, placeholder->result);
	} else if (terms->lifo) {
		/* As if it were the oldest. */
		w->since = KTIME_MIN;
		gosync_enqueue(s, w, w->class->type, true);
		w->since = s->now - terms->waited;
	} else {
		gosync_enqueue(s, w, w->class->type, terms->waited);
	}
	if (placeholder)
		placeholder->state = WAITER_NEW;
}

static enum gosync_claim claim_of(const struct gosync_waiter *w, bool joining, bool hot, int reason)
{
	/* A signal may be a stop, and a waiter that stops should take nothing with it. */
	if (reason == -EINTR && (!joining || fatal_signal_pending(current)))
		return GOSYNC_NO_CLAIM;
	if (w->state == WAITER_ASLEEP)
		return GOSYNC_IN_TURN;
	if (w->state == WAITER_OFFERED)
		return GOSYNC_ACCEPTS;
	return w->state == WAITER_NEW && hot && !reason ? GOSYNC_BACKS_OFF : GOSYNC_COMPETES;
}

static void leave(struct gosync_step *s, struct gosync_waiter *w, int reason)
{
	struct gosync_waiter *placeholder = w->ref->placeholder;

	if (reason == -EINTR && placeholder && !fatal_signal_pending(current)) {
		gosync_waiter_init(placeholder, w->class, NULL, NULL);
		gosync_replace(s, w, placeholder);
		gosync_lapse_extend(placeholder, s->now);
		gosync_complete(s, w, reason);
	} else {
		gosync_finish(s, w, reason);
	}
	w->class->settle(s);
}

static void settle_or_leave(struct gosync_step *s, struct gosync_waiter *w, bool joining,
			    bool interrupted)
{
	struct gosync_terms *terms = s->terms;
	int reason = terms->stays ? 0 : reason_to_leave(w, s->now, interrupted);

	s->claim = terms->abstains ? GOSYNC_NO_CLAIM : claim_of(w, joining, terms->hot, reason);
	if (w->state == WAITER_LAPSED) {
		gosync_dequeue(s, w);
		gosync_enqueue(s, w, w->class->type, true);
	}
	gosync_lapse_cancel(s, w);
	gosync_set_state(w, WAITER_ASLEEP);

	gosync_step_freeze(s, w->ref);
	if (s->claim != GOSYNC_NO_CLAIM || !reason)
		w->class->settle(s);
	if (take_result(s, w))
		return;
	/* Not even a try gives up while the step has work left over. */
	if (reason && (!s->again || reason == -EINTR || fatal_signal_pending(current)))
		leave(s, w, reason);
	else if (s->again)
		terms->next = GOSYNC_STEP;
	else if (s->claim == GOSYNC_BACKS_OFF)
		terms->next = GOSYNC_NAP;
	else
		terms->next = gosync_head_of(s, w) == w ? GOSYNC_POLL : GOSYNC_SLEEP;
}

/* A process that sleeps must not keep its page from being moved. */
static struct page *take_view_page(struct gosync_ref *ref)
{
	struct page *page = ref->view_page;

	if (page) {
		ref->view = NULL;
		ref->view_page = NULL;
	}
	return page;
}

/* One step of a wait. If the object cannot be reached, the wait ends with that error. */
void gosync_take_step(struct gosync_waiter *w, struct gosync_terms *terms)
{
	bool interrupted = is_interrupted(w);
	bool joining = READ_ONCE(w->state) == WAITER_NEW;
	struct gosync_ref *ref = w->ref;
	struct gosync_step s __uninitialized;
	struct page *page = NULL;
	int err;

	/*
	 * A process that is to be throttled on its way back to user space should get
	 * that over with before it has the object, as it does with a signal.
	 */
	if (terms->repeats && READ_ONCE(w->state) > WAITER_ASLEEP && gosync_throttle_pending())
		interrupted = true;
	if (terms->repeats && interrupted && !ref->placeholder && !fatal_signal_pending(current))
		ref->ops->make_placeholder(ref);
	err = gosync_enter(ref);
	if (err) {
		gosync_withdraw(w, err);
		return;
	}

	gosync_step_begin_at(&s, w->class, &ref->place, terms->now ?: ktime_get());
	s.self = w;
	s.terms = terms;
	if (joining)
		join(&s, w, terms);
	if (!take_result(&s, w))
		settle_or_leave(&s, w, joining, interrupted);
	if (w->state == WAITER_ASLEEP)
		page = take_view_page(ref);
	gosync_step_end(&s);
	gosync_exit(ref);
	if (page)
		put_page(page);
}

/*
 * Whether @w has only been kicked to look at its object, and sees nothing new. It
 * matters in a disk file, whose page each step would have written back again.
 */
bool gosync_is_idle(struct gosync_waiter *w)
{
	return w->ref->on_disk && gosync_state(w) == WAITER_ASLEEP &&
	       !gosync_is_leaving(w) && w->ref->ops->unchanged(w->ref);
}

/* Wake more of the closed queue that @w was in. */
static void relay(struct gosync_waiter *w)
{
	struct gosync_entry *first;
	struct gosync_step s;

	gosync_step_begin(&s, w->class, &w->ref->place);
	first = gosync_queue_find(s.bucket, s.place, w->entry.node.key.type, 0);
	if (first && !gosync_queue_is_open(first))
		gosync_finish_batch(&s, gosync_waiter_of(first));
	gosync_step_end(&s);
}

/* What is left for a task to do once its waiter is done. */
void gosync_wind_up(struct gosync_waiter *w)
{
	struct page *page = take_view_page(w->ref);

	if (w->state == WAITER_RELAY)
		relay(w);
	if (page)
		put_page(page);
}

static void __sched wait_for_step(struct gosync_waiter *w, struct gosync_terms *terms,
				  unsigned int *losses)
{
	if (terms->next == GOSYNC_STEP) {
		cond_resched();
		return;
	}
	if (gosync_state(w) == WAITER_ASLEEP)
		gosync_sleep(w, terms->next == GOSYNC_POLL);
	else
		cond_resched();
	if (gosync_state(w) == WAITER_WOKEN)
		gosync_compete(w, terms->next == GOSYNC_NAP, losses);
	terms->next = GOSYNC_SLEEP;
	if (READ_ONCE(w->sleeper->kicked))
		smp_store_mb(w->sleeper->kicked, false); /* before we look at what it was for */
}

/* Wait until @w, which has taken its first step, is done. Returns its result. */
int __sched gosync_await(struct gosync_waiter *w, struct gosync_terms *terms)
{
	bool waits = !gosync_is_done(w);
	unsigned int losses = 0;
	ktime_t start = 0;
	int err;

	if (waits) {
		trace_gosync_wait_begin(&w->ref->place, w->class->type);
		start = terms->waited ? ktime_get() : w->since;
	}
	while (!gosync_is_done(w)) {
		wait_for_step(w, terms, &losses);
		if (gosync_is_done(w))
			break;
		err = w->class->prepare ? w->class->prepare(w) : 0;
		if (err)
			gosync_withdraw(w, err);
		else if (terms->next == GOSYNC_STEP || terms->ages || !gosync_is_idle(w))
			gosync_take_step(w, terms);
	}

	gosync_wind_up(w);
	if (waits && trace_gosync_wait_end_enabled())
		trace_gosync_wait_end(&w->ref->place, w->class->type, w->result, ktime_get() - start);
	if (w->result && w->since)
		terms->waited = max_t(s64, ktime_get() - w->since, 1);
	return w->result;
}

/*
 * Returns 0 or -EOWNERDEAD with what was waited for, and any other error without.
 * What is free is taken even after the deadline.
 */
int __sched gosync_wait(const struct gosync_class *class, struct gosync_ref *ref,
			struct gosync_terms *terms)
{
	struct gosync_waiter w;

	if (terms->sleeper.deadline != GOSYNC_TRY)
		might_sleep();

	terms->sleeper.waiters = NULL;
	gosync_waiter_init(&w, class, ref, &terms->sleeper);
	gosync_take_step(&w, terms);
	return gosync_await(&w, terms);
}

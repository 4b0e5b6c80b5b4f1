// SPDX-License-Identifier: GPL-2.0
/*
 * A waiter stays in its queue from its first step to its last, awake or not, so
 * the queue alone says what the word's flags should be. Between steps it sleeps,
 * or competes if it is the first and has been woken. It decides nothing itself:
 * each step ends in its class's settle, which may finish the wait.
 *
 *	sleeper				waker
 *	set_current_state()	(A)	kicked or done = true
 *	test kicked and done		wake_up_process()	(B)
 *	schedule()
 *
 * A and B are full barriers: the sleeper sees the flag, or the waker its state.
 */
#include <linux/hrtimer.h>
#include <linux/sched/debug.h>
#include <linux/sched/signal.h>
#include <linux/sched/stat.h>

#include "policy.h"
#include "step.h"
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

void gosync_waiter_init(struct gosync_waiter *w, const struct gosync_class *class,
			struct gosync_ref *ref, struct gosync_terms *terms)
{
	*w = (struct gosync_waiter){ .class = class, .ref = ref, .terms = terms, .task = current };
}

static bool called(const struct gosync_waiter *w)
{
	return READ_ONCE(w->kicked) || READ_ONCE(w->done) ||
	       (w->alarm && READ_ONCE(w->alarm->done));
}

static int reason_to_leave(const struct gosync_waiter *w, ktime_t now)
{
	if (w->terms->deadline == GOSYNC_TRY)
		return -EBUSY;
	if (now >= w->terms->deadline)
		return -ETIMEDOUT;
	if (signal_pending_state(w->terms->state, current) ||
	    (w->alarm && READ_ONCE(w->alarm->done)))
		return -EINTR;
	return 0;
}

/* Finish @w, unless that has been done or decided already. Returns whether it is finished. */
static bool take_result(struct gosync_step *s, struct gosync_waiter *w)
{
	struct gosync_entry *first;

	if (!w->entry.queued)
		return true;
	first = gosync_queue_of(s->bucket, &w->entry);
	if (first->node.key.tag == GOSYNC_OPEN)
		return false;
	gosync_finish(s, w, first->queue.result);
	return true;
}

static void settle_or_leave(struct gosync_step *s, struct gosync_waiter *w)
{
	int reason = reason_to_leave(w, s->now);

	gosync_step_freeze(s);
	WRITE_ONCE(w->awake, false);
	w->again = false;
	w->polite = s->joining && w->terms->hot && !reason &&
		    !__gosync_has_spare(__gosync_held_bits(w->class->want), s->state);

	/* A signal may be a stop, and a waiter that stops should take nothing with it. */
	if (s->joining || reason != -EINTR)
		w->class->settle(s);
	if (!w->entry.queued || take_result(s, w))
		return;

	if (reason && (!w->again || reason == -EINTR || fatal_signal_pending(current))) {
		gosync_finish(s, w, reason);
		w->class->settle(s);
	} else {
		w->first = gosync_queue_of(s->bucket, &w->entry) == &w->entry;
		w->polite &= w->awake;
	}
}

void gosync_park(struct gosync_waiter *w)
{
	struct gosync_step s;

	gosync_step_begin(&s, w->class, w->ref);
	gosync_enqueue(&s, w);
	gosync_step_end(&s);
}

/* Whoever is first afterwards settles the object in @w's stead. */
void gosync_unpark(struct gosync_waiter *w, int result)
{
	struct gosync_waiter *head;
	struct gosync_step s;

	gosync_step_begin(&s, w->class, w->ref);
	s.self = w;
	if (!take_result(&s, w)) {
		head = gosync_finish(&s, w, result);
		if (head && w->class->settle)
			gosync_step_kick(&s, head);
		head = w->class->peer ? gosync_head(&s, w->class->peer->type) : NULL;
		if (head)
			gosync_step_kick(&s, head);
	}
	gosync_step_end(&s);
}

/* The first step. If it cannot be taken, the wait is done and has the error as its result. */
void gosync_join(struct gosync_waiter *w)
{
	struct gosync_step s;

	gosync_deputy_begin(w);
	w->result = gosync_enter(w->ref, false);
	if (w->result) {
		w->done = true;
		return;
	}
	gosync_step_begin(&s, w->class, w->ref);
	w->since = s.now - w->terms->waited;
	s.self = w;
	s.joining = true;
	gosync_enqueue(&s, w);
	settle_or_leave(&s, w);
	gosync_step_end(&s);
	gosync_exit(w->ref);
}

/* Whether @w has only been woken to look around, and sees nothing new. */
static bool is_idle(struct gosync_waiter *w)
{
	return w->ref->ops && !w->ref->word && !w->again && !READ_ONCE(w->awake) &&
	       !reason_to_leave(w, ktime_get()) && w->ref->ops->unchanged(w->ref);
}

static void step_again(struct gosync_waiter *w)
{
	struct gosync_step s;
	bool kicked = READ_ONCE(w->kicked);
	int err;

	if (kicked)
		smp_store_mb(w->kicked, false); /* before we see what for; pairs with B */

	err = w->class->prepare ? w->class->prepare(w) : 0;
	if (!err && !kicked && is_idle(w))
		return;
	if (!err)
		err = gosync_enter(w->ref, !fatal_signal_pending(current));
	if (err) {
		gosync_unpark(w, err);
		return;
	}
	gosync_step_begin(&s, w->class, w->ref);
	s.self = w;
	if (!take_result(&s, w))
		settle_or_leave(&s, w);
	gosync_step_end(&s);
	gosync_exit(w->ref);
}

static void __sched doze(struct gosync_waiter *w, ktime_t until, u64 slack)
{
	set_current_state(w->terms->state); /* A */
	if (called(w))
		__set_current_state(TASK_RUNNING);
	else
		schedule_hrtimeout_range(until == GOSYNC_FOREVER ? NULL : &until, slack,
					 HRTIMER_MODE_ABS);
}

/*
 * The first waiter's turn is often sooner than a sleep would be over, and it has
 * the CPU. Returns whether it would have gone on, given more time.
 */
static bool linger(const struct gosync_waiter *w)
{
	u64 watched;
	int ns;

	if (!w->first || READ_ONCE(w->in_vain) || num_online_cpus() < 2)
		return false;
	for (ns = gosync_linger_ns(); ns > 0; ns -= gosync_pause_ns) {
		watched = READ_ONCE(w->watched);
		if (called(w) || !single_task_running() ||
		    (watched && watched != __gosync_peek(w->ref->word)))
			return false;
		cpu_relax();
	}
	return true;
}

static void __sched rest(struct gosync_waiter *w)
{
	ktime_t gave_up = linger(w) ? ktime_get() : 0;

	if (READ_ONCE(w->watched))
		w->class->stop_watching(w);
	doze(w, w->terms->deadline, current->timer_slack_ns);
	if (gave_up)
		gosync_linger_learn(ktime_get() - gave_up);
}

static void spin_init(struct gosync_spinner *sp, const struct gosync_class *class,
		      const struct gosync_ref *ref, unsigned int losses)
{
	__gosync_spin_init(sp, ref->word, __gosync_held_bits(class->want), gosync_pause_ns,
			   num_online_cpus());
	sp->losses = losses;
}

/*
 * Spin, without writing to the word, until a step is worth taking or the lock
 * proves hot. A step is slow, and one that fails costs the holder another to wake
 * us again. So each counts as a loss in advance, and losses add up across steps;
 * but the last, which makes the lock hot, has to be seen.
 */
static bool stays_hot(struct gosync_waiter *w)
{
	struct gosync_spinner sp;
	bool hot;

	if (!w->class->spins || !w->ref->word || num_online_cpus() < 2)
		return false;
	spin_init(&sp, w->class, w->ref, min_t(u8, w->losses, GOSYNC_HOT_LOSSES - 2));
	__gosync_spin_lost(&sp);
	hot = !__gosync_spin(&sp) && __gosync_spin_is_hot(&sp);
	w->losses = hot ? 0 : sp.losses;
	return hot;
}

/*
 * Wait, awake, for a good moment to take a step. While the lock is hot we nap,
 * and its holder keeps to the fast path since WOKEN stays set.
 */
static void __sched compete(struct gosync_waiter *w)
{
	bool hot = w->polite;

	while (!gosync_is_done(w) && (hot || stays_hot(w))) {
		ktime_t now = ktime_get(), due = min(READ_ONCE(w->due), w->terms->deadline);
		ktime_t until = min(due, now + GOSYNC_NAP_NS);

		if (now >= due || reason_to_leave(w, now))
			return;
		WRITE_ONCE(w->kicked, false);
		doze(w, until, 0);
		if (until == due)
			return;
		hot = false;
	}
}

/* Wait until @w, which has joined, is done. Returns its result. */
int __sched gosync_sleep(struct gosync_waiter *w)
{
	bool waits = !gosync_is_done(w);

	if (waits)
		trace_gosync_wait_begin(w->ref, w->class->type);

	while (!gosync_is_done(w)) {
		if (!w->again && !READ_ONCE(w->awake))
			rest(w);
		if (!w->again && READ_ONCE(w->awake) && !READ_ONCE(w->in_vain))
			compete(w);
		if (!gosync_is_done(w))
			step_again(w);
		if (!gosync_is_done(w))
			cond_resched();
	}

	gosync_deputy_end(w);
	if (w->ref->ops)
		w->ref->ops->detach(w);
	if (waits && trace_gosync_wait_end_enabled())
		trace_gosync_wait_end(w->ref, w->class->type, w->result,
				      ktime_get() - w->since - w->terms->waited);
	if (w->result && w->since)
		w->terms->waited = ktime_get() - w->since;
	return w->result;
}

/* Wake more of those with whom @w was released. */
void gosync_relay(struct gosync_waiter *w)
{
	struct gosync_entry *first;
	struct gosync_step s;

	if (!w->relay)
		return;
	gosync_step_begin(&s, w->class, w->ref);
	first = gosync_queue_find(s.bucket, &w->ref->place, w->class->type, w->relay);
	if (first && first->node.key.tag == w->relay)
		gosync_finish_batch(&s, gosync_waiter_of(first));
	gosync_step_end(&s);
}

/* A task that is about to die gives back what it got, so that nobody takes it for a dead holder. */
static int keep_unless_killed(const struct gosync_class *class, struct gosync_ref *ref,
			      const struct gosync_terms *terms, int err)
{
	if ((!err || err == -EOWNERDEAD) && class->release && gosync_is_killed(terms) &&
	    !class->release(ref))
		return -EINTR;
	return err;
}

/*
 * Returns 0 or -EOWNERDEAD with what was waited for, and any other error
 * without. A grant beats a deadline and a signal, unless the signal kills.
 */
int __sched gosync_wait(const struct gosync_class *class, struct gosync_ref *ref,
			struct gosync_terms *terms)
{
	struct gosync_waiter w;
	int err;

	if (terms->deadline != GOSYNC_TRY)
		might_sleep();

	gosync_waiter_init(&w, class, ref, terms);
	gosync_join(&w);
	err = gosync_sleep(&w);
	gosync_relay(&w);
	return keep_unless_killed(class, ref, terms, err);
}

/* For a caller that has not spun yet, on a word that may be hostile. An RWMutex takes a step. */
int __sched gosync_spin_and_wait(const struct gosync_class *class, struct gosync_ref *ref,
				 struct gosync_terms *terms)
{
	struct gosync_spinner sp;

	if (terms->deadline == GOSYNC_TRY || !ref->word)
		return gosync_wait(class, ref, terms);

	spin_init(&sp, class, ref, terms->wary);
	while (__gosync_spin(&sp) && !class->peer) {
		if (gosync_take_once(ref->word, class->want, ref->id))
			return keep_unless_killed(class, ref, terms, 0);
		__gosync_spin_lost(&sp);
	}
	terms->hot = __gosync_spin_is_hot(&sp);
	return gosync_wait(class, ref, terms);
}

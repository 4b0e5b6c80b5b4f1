// SPDX-License-Identifier: GPL-2.0
/*
 * Notified waiters wake one at a time. The one that is awake has the baton, and
 * passes it on once it has the lock again. So the lock sees no herd, and when
 * signals come faster than tasks wake, each that wakes finds much to do. A reader
 * passes it on before it takes the lock, so that readers get in together. One
 * that waited alone, and would have nobody to wake, gets no baton.
 *
 * Signal is for waiters that all want the same. So a task that begins to wait
 * shows that the earlier signals are surplus: those who got them would wake in
 * vain. The next of them is then not given the baton. It dozes, and new signals
 * wake their own waiters, which are the tasks that ran last. A timer ends the
 * doze when no task has begun to wait for GOSYNC_NAP_NS or twice that, and then
 * all wake in turn. Otherwise the first task to wait after GOSYNC_CALM_NS ends
 * it, and the next one dozes. Nobody dozes ahead of a waiter that a Broadcast has
 * notified.
 */
#include "baton.h"
#include "policy.h"

/* Whoever was last given a baton and still has it, or NULL. */
static struct gosync_cond_waiter *runner(struct gosync_step *s)
{
	struct gosync_entry *e;

	e = gosync_queue_find(s->bucket, &s->ref->place, GOSYNC_Q_BATON, GOSYNC_OPEN);
	return e ? container_of(e, struct gosync_cond_waiter, baton) : NULL;
}

/* The oldest waiter that is notified and has not been woken, or NULL. */
static struct gosync_cond_waiter *next_in_turn(struct gosync_step *s)
{
	struct gosync_entry *e = gosync_queue_find(s->bucket, &s->ref->place, GOSYNC_Q_COND, 0);

	if (!e || e->node.key.tag == GOSYNC_OPEN)
		return NULL;
	return gosync_cond_waiter_of(gosync_waiter_of(e));
}

static bool same_lock(const struct gosync_cond_waiter *a, const struct gosync_cond_waiter *b)
{
	return gosync_same_place(&a->lock->place, &b->lock->place);
}

/*
 * Wake @cw, the first of a closed queue, unless a task that has just set out
 * for the same lock will; one that set out long ago may be short of a CPU. A
 * waiter for another lock means that the Cond has been reused, and that its
 * closed queues are mixed: they then wake @eager.
 */
static void wake_in_turn(struct gosync_step *s, struct gosync_cond_waiter *cw, bool eager)
{
	struct gosync_cond_waiter *next, *ahead = runner(s);

	if (ahead && !eager) {
		eager = !same_lock(ahead, cw);
		if (!eager && !cw->dozing && s->now < ahead->woken + GOSYNC_CALM_NS)
			return;
	}
	gosync_finish(s, &cw->waiter, cw->waiter.entry.queue.result);
	next = next_in_turn(s);
	cw->alone &= !next || (next->dozing && !eager);
	if (cw->alone)
		return;

	cw->eager = eager;
	cw->woken = s->now;
	cw->baton.node.key = (struct gosync_key){ s->ref->place, GOSYNC_Q_BATON, GOSYNC_OPEN };
	gosync_queue_add(s->bucket, ahead ? &ahead->baton : NULL, &cw->baton, true);
}

static void doze_until(struct gosync_cond_waiter *cw, ktime_t end)
{
	hrtimer_start(&cw->waiter.deputy, end, HRTIMER_MODE_ABS_HARD);
}

static enum hrtimer_restart end_doze(struct hrtimer *deputy)
{
	struct gosync_cond_waiter *cw = container_of(deputy, typeof(*cw), waiter.deputy);
	struct gosync_step s;

	gosync_step_begin(&s, cw->waiter.class, cw->waiter.ref);
	if (cw->waiter.entry.queued)
		wake_in_turn(&s, cw, false);
	gosync_step_end(&s);
	return HRTIMER_NORESTART;
}

/* Before @cw joins. The wait loop puts the timer away. */
void gosync_baton_init(struct gosync_cond_waiter *cw)
{
	hrtimer_setup_on_stack(&cw->waiter.deputy, end_doze, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_HARD);
}

/* @notified is the first of the queue that has just been closed. */
void gosync_baton_start(struct gosync_step *s, struct gosync_waiter *notified)
{
	struct gosync_cond_waiter *cw = gosync_cond_waiter_of(notified), *next = next_in_turn(s);
	bool broadcast = notified->entry.queue.result != GOSYNC_SIGNALLED;

	if (broadcast)
		s->bucket->broadcast = s->bucket->seq;
	if (!same_lock(next, cw))
		wake_in_turn(s, next, true);
	else
		wake_in_turn(s, broadcast && next->dozing ? next : cw, false);
}

/* A task begins to wait. */
void gosync_baton_surplus(struct gosync_step *s)
{
	struct gosync_cond_waiter *ahead = runner(s), *next = next_in_turn(s);

	if (ahead)
		ahead->surplus = true;
	if (!next || !next->dozing)
		return;
	if (s->now >= next->dozing + GOSYNC_CALM_NS) {
		next->surplus = true;
		wake_in_turn(s, next, false);
	} else if (hrtimer_get_expires(&next->waiter.deputy) < s->now + GOSYNC_NAP_NS) {
		/* Twice as far, so that few waits have to move it. */
		doze_until(next, s->now + 2 * GOSYNC_NAP_NS);
	}
}

/* After @cw's wait. One that ended its own doze has no baton, but the rest depend on it too. */
void gosync_baton_pass(struct gosync_cond_waiter *cw)
{
	struct gosync_cond_waiter *next;
	struct gosync_step s;

	if (!cw->baton.queued && !cw->dozing)
		return;
	gosync_step_begin(&s, cw->waiter.class, cw->waiter.ref);
	if (cw->baton.queued)
		gosync_queue_remove(s.bucket, &runner(&s)->baton, &cw->baton);
	cw->dozing = 0;

	next = next_in_turn(&s);
	if (next && (!next->dozing || cw->eager)) {
		if (cw->surplus && !cw->eager && next->waiter.entry.seq >= s.bucket->broadcast) {
			next->dozing = s.now;
			doze_until(next, s.now + GOSYNC_NAP_NS);
		} else {
			wake_in_turn(&s, next, cw->eager);
		}
	}
	gosync_step_end(&s);
}

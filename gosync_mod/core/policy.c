// SPDX-License-Identifier: GPL-2.0
#include <linux/moduleparam.h>

#include "policy.h"
#include "trace.h"

static unsigned int starvation_us = 1000;
module_param(starvation_us, uint, 0644);
MODULE_PARM_DESC(starvation_us, "Wait after which a lock is handed over in order; 0 for never");

unsigned int gosync_pause_ns __ro_after_init;

/* A pause takes from one cycle to hundreds. The best of a few rounds had no interrupt. */
void __init gosync_policy_init(void)
{
	const int rounds = 16, pauses = 512;
	s64 best = S64_MAX;
	int round, i;

	for (round = 0; round < rounds; round++) {
		ktime_t start = ktime_get();

		for (i = 0; i < pauses; i++)
			cpu_relax();
		best = min(best, ktime_get() - start);
	}
	/* A clock that counts in ticks shows nothing: take a slow pause, and spin too little. */
	gosync_pause_ns = best ? clamp_t(s64, best / pauses, 1, NSEC_PER_USEC) : 50;
}

static ktime_t old_at(const struct gosync_waiter *w, unsigned int thresholds)
{
	u64 us = READ_ONCE(starvation_us);

	return us ? ktime_add_us(w->since, us * thresholds) : KTIME_MAX;
}

/* When starvation mode may begin for the queue that starts with @head. */
ktime_t gosync_due(const struct gosync_waiter *head)
{
	const struct gosync_queue *q = &head->entry.queue;

	if (head->class->type == GOSYNC_Q_READER)
		return old_at(head, 1 + q->count / GOSYNC_CROWD);
	return max_t(ktime_t, old_at(head, 1), q->moved + GOSYNC_CALM_NS);
}

/* Finish @w, for which the lock has just been taken. */
void gosync_serve(struct gosync_step *s, struct gosync_waiter *w, int result)
{
	struct gosync_entry *first = gosync_queue_of(s->bucket, &w->entry);
	struct gosync_queue *q = &first->queue;

	if (first == &w->entry) {
		q->moved = s->now;
		if (q->starving && (++q->handoffs >= GOSYNC_EPISODE || s->now < old_at(w, 1)))
			q->starving = false;
	}
	gosync_finish(s, w, result);
}

/* See to the first waiter, after all that can be served have been. */
void gosync_tend(struct gosync_step *s, struct gosync_waiter *head, bool available)
{
	struct gosync_queue *q = &head->entry.queue;
	ktime_t due = gosync_due(head);

	WRITE_ONCE(head->due, due);
	if (head == s->self && head->polite && !q->starving) {
		WRITE_ONCE(head->awake, true);
	} else if (available && !head->awake) {
		WRITE_ONCE(head->awake, true);
		if (head != s->self)
			gosync_step_kick(s, head);
	} else if (!available && !q->starving && s->now >= due) {
		q->starving = true;
		q->handoffs = 0;
	}
}

void gosync_set_lock_flags(struct gosync_step *s, unsigned int waiters, bool woken, bool starving)
{
	if (starving != !!(s->state & GOSYNC_STARVING))
		trace_gosync_starving(s->ref, s->class->type, starving);

	/* SPINNERS may count the dead, so it is reset whenever live ones are unlikely. */
	if (!waiters || starving)
		s->state &= ~GOSYNC_SPINNERS;
	s->state &= ~(GOSYNC_WOKEN | GOSYNC_STARVING);
	s->state |= (woken ? GOSYNC_WOKEN : 0) | (starving ? GOSYNC_STARVING : 0);
	gosync_set_waiters(s, waiters);
}

/* The settle of whatever is taken by one waiter at a time: a lock, or a token. */
void gosync_contest(struct gosync_step *s, bool (*available)(u64 state),
		    int (*take)(struct gosync_step *s, const struct gosync_waiter *w))
{
	enum gosync_queue_type type = s->class->type;
	struct gosync_waiter *w, *head = gosync_head(s, type);
	unsigned int served;

	for (served = 0; head && available(s->state) && served < GOSYNC_BATCH; served++) {
		if (gosync_starving(head) || served < s->handoffs)
			w = head;
		else
			w = gosync_self_wants(s, type) ? s->self : NULL;
		if (!w || !gosync_may_serve(s, w))
			break;
		gosync_serve(s, w, take(s, w));
		head = gosync_head(s, type);
	}

	if (head)
		gosync_tend(s, head, available(s->state));
	gosync_set_lock_flags(s, gosync_count(head), head && head->awake, gosync_starving(head));
}

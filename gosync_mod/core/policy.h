/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Who gets a contended lock. gosync_spin.h has the other half: how to spin.
 *
 * In normal mode a release wakes the first waiter, which competes with
 * newcomers. That is fast, because the lock never waits for a task to wake.
 *
 * A first waiter that has waited for starvation_us and still finds the lock held
 * calls starvation mode, and so does a newcomer on its behalf. Releases then go
 * straight to the first waiter, and newcomers queue. The mode ends when a
 * recipient is the last waiter or has not waited that long.
 *
 * In a long queue every first waiter is old, and the lock would run at the pace
 * of wake-ups for ever. So an episode also ends after GOSYNC_EPISODE handoffs,
 * and the next starts only once the queue has stood still for GOSYNC_CALM_NS.
 * The queue thus moves at least once in that time plus one hold. Where holders
 * sleep, a wake-up costs little beside a hold: episodes are longer, and the first
 * waiter does not spin.
 */
#ifndef GOSYNC_CORE_POLICY_H
#define GOSYNC_CORE_POLICY_H

#include <linux/sched/signal.h>

#include "step.h"

#define GOSYNC_EPISODE		2
#define GOSYNC_SLEEPY_EPISODE	16
#define GOSYNC_CALM_NS		NSEC_PER_MSEC

/* How long the first waiter leaves a hot lock alone. */
#define GOSYNC_NAP_NS		(250 * NSEC_PER_USEC)

/* How long it spins before a sleep: more where such sleeps have been short, as in a guest. */
#define GOSYNC_MIN_LINGER_NS	(10 * NSEC_PER_USEC)
#define GOSYNC_MAX_LINGER_NS	(80 * NSEC_PER_USEC)

/*
 * Readers that are let in together all need a CPU. So for each so many in their
 * queue, they wait one more starvation_us for that, and one more GOSYNC_CALM_NS.
 */
#define GOSYNC_CROWD		32
#define GOSYNC_CALM_CROWD	4

extern unsigned int gosync_pause_ns;

void gosync_policy_init(void);
int gosync_linger_ns(void);
void gosync_linger_learn(s64 slept_ns);
void gosync_deputy_begin(struct gosync_waiter *w);
void gosync_deputy_end(struct gosync_waiter *w);
ktime_t gosync_due(const struct gosync_waiter *head);
void gosync_serve(struct gosync_step *s, struct gosync_waiter *w, int result);
void gosync_tend(struct gosync_step *s, struct gosync_waiter *head, bool available);
void gosync_contest(struct gosync_step *s, bool (*available)(u64 state),
		    int (*take)(struct gosync_step *s, const struct gosync_waiter *w));
void gosync_set_lock_flags(struct gosync_step *s, unsigned int waiters, bool woken, bool starving);

/*
 * Whether the task that takes the step is waiting for @type, and competes now. A
 * newcomer may overtake the queue; a waiter that has woken by chance may not.
 */
static inline bool gosync_self_wants(const struct gosync_step *s, enum gosync_queue_type type)
{
	const struct gosync_waiter *w = s->self;

	return w && w->entry.queued && w->class->type == type && !w->polite &&
	       (s->joining || type == GOSYNC_Q_READER ||
		gosync_queue_of(s->bucket, &w->entry) == &w->entry);
}

/* A waiter with a signal is on its way out, perhaps to stop or die, and is given nothing. */
static inline bool gosync_may_serve(const struct gosync_step *s, const struct gosync_waiter *w)
{
	return w == s->self || !signal_pending_state(w->terms->state, w->task);
}

static inline bool gosync_starving(const struct gosync_waiter *head)
{
	return head && head->entry.queue.starving;
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Who gets a contended lock. gosync_spin.h has the other half: how to spin.
 *
 * In normal mode a release wakes the first waiter, which competes with
 * newcomers. That is fast, because the lock never waits for a task to wake.
 *
 * A first waiter that has waited for starvation_us and still finds the lock held
 * starts starvation mode, and so does a newcomer on its behalf. A release then
 * offers the lock to the first waiter, and newcomers queue. The waiter takes the
 * lock by a step of its own; if it is slow to, the offer lapses (see lapse.c).
 * The mode ends when a recipient is the last waiter or has not waited that long.
 *
 * In a long queue every first waiter is old, and the lock would run at the pace
 * of wake-ups for ever. So the mode also ends after GOSYNC_OFFERS handoffs, and
 * starts again only once the queue has stood still for GOSYNC_CALM_NS. The queue
 * thus moves at least once in that time plus one hold.
 */
#ifndef GOSYNC_WAIT_POLICY_H
#define GOSYNC_WAIT_POLICY_H

#include "step.h"

#define GOSYNC_OFFERS		2
#define GOSYNC_CALM_NS		NSEC_PER_MSEC

/*
 * Waiters that are served together all need a CPU at once. So for each so many in
 * their queue, they wait one more starvation_us for that, and one more GOSYNC_CALM_NS.
 */
#define GOSYNC_CROWD		32
#define GOSYNC_CALM_CROWD	4

ktime_t gosync_due(const struct gosync_waiter *head);
bool gosync_may_take(struct gosync_step *s, const struct gosync_waiter *head, unsigned int room);
void gosync_serve(struct gosync_step *s, int result);
void gosync_wake_first(struct gosync_step *s, struct gosync_waiter *head, unsigned int n,
		       enum gosync_waiter_state state);
void gosync_wake_heads(struct gosync_step *s);
bool gosync_has_followers(struct gosync_step *s, const struct gosync_waiter *head);
void gosync_update_head(struct gosync_step *s, struct gosync_waiter *head, unsigned int room);
void gosync_watch_head(struct gosync_step *s, struct gosync_waiter *head, u32 id);
bool gosync_head_is_preempted(struct gosync_step *s, struct gosync_waiter *head);
void gosync_set_lock_flags(struct gosync_step *s, unsigned int waiters, bool woken, bool starving);
void gosync_contest(struct gosync_step *s, unsigned int room, int (*take)(struct gosync_step *s),
		    u32 (*holder)(u64 state));

/* Whether the object is reserved for the queue that starts with @head. */
static inline bool gosync_is_reserved(const struct gosync_waiter *head)
{
	return head && head->queue.offers;
}

#endif

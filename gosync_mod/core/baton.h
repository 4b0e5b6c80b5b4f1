/* SPDX-License-Identifier: GPL-2.0 */
/* When a Cond's notified waiters wake. */
#ifndef GOSYNC_CORE_BATON_H
#define GOSYNC_CORE_BATON_H

#include "step.h"

/* A wait's result after a Signal. After a Broadcast it is 0. */
#define GOSYNC_SIGNALLED	1

/**
 * struct gosync_cond_waiter - lives on the waiting task's stack
 * @waiter: at the Cond
 * @lock_class: the side of the lock that it holds
 * @lock: the lock
 * @baton: queued from its wake-up until it passes the baton on
 * @woken: when it got the baton
 * @dozing: since when it has been next and left asleep, or 0
 * @surplus: a task has begun to wait since it was woken, or has ended its doze in doing so
 * @eager: it passes the baton on before it takes the lock
 * @alone: it was the only waiter when it was notified, and was given no baton
 * @may_watch: it can read the Cond's word between steps, and a signal may save a system call
 */
struct gosync_cond_waiter {
	struct gosync_waiter waiter;
	const struct gosync_class *lock_class;
	struct gosync_ref *lock;
	struct gosync_entry baton;
	ktime_t woken;
	ktime_t dozing;
	bool surplus;
	bool eager;
	bool alone;
	bool may_watch;
};

static inline struct gosync_cond_waiter *gosync_cond_waiter_of(struct gosync_waiter *w)
{
	return container_of(w, struct gosync_cond_waiter, waiter);
}

void gosync_baton_init(struct gosync_cond_waiter *cw);
void gosync_baton_start(struct gosync_step *s, struct gosync_waiter *notified);
void gosync_baton_surplus(struct gosync_step *s);
void gosync_baton_pass(struct gosync_cond_waiter *cw);

#endif

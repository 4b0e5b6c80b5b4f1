/* SPDX-License-Identifier: GPL-2.0 */
/* The one wait loop, through which every primitive waits. */
#ifndef GOSYNC_WAIT_WAIT_H
#define GOSYNC_WAIT_WAIT_H

#include <linux/gosync.h>
#include <linux/sched/signal.h>

#include "step.h"

/**
 * enum gosync_next - what a task does after a step that has not ended its wait
 * @GOSYNC_SLEEP: sleep until it is woken
 * @GOSYNC_POLL: the same, but it is first in its queue
 * @GOSYNC_NAP: it has backed off from a hot lock
 * @GOSYNC_STEP: take another at once
 */
enum gosync_next {
	GOSYNC_SLEEP,
	GOSYNC_POLL,
	GOSYNC_NAP,
	GOSYNC_STEP,
};

/**
 * struct gosync_terms - how a caller is willing to wait
 * @sleeper: the caller sets its state and its deadline
 * @waited: ns spent in earlier attempts at this wait; updated if it fails
 * @arg: for the class's settle to read and change
 * @flags: for the class's settle to read: a process's GOSYNC_WAIT_*
 * @hot: the caller has spun and kept losing
 * @lifo: join the queue at its head
 * @repeats: after -EINTR the caller will make the call again
 * @ages: set by the class's settle if time alone may let the waiter have the object
 * @stays: no step gives up; the caller watches the deadline and the signals itself
 * @abstains: the step joins the queue, and takes nothing even if it could
 * @now: if not 0, a reading of the clock that is recent enough for the next step
 * @next: private to the wait loop
 */
struct gosync_terms {
	struct gosync_sleeper sleeper;
	s64 waited;
	u64 arg;
	u32 flags;
	bool hot;
	bool lifo;
	bool repeats;
	bool ages;
	bool stays;
	bool abstains;
	ktime_t now;
	enum gosync_next next;
};

#define GOSYNC_TERMS(task_state, when) \
	((struct gosync_terms){ .sleeper = { .task = current, .state = task_state, .deadline = when } })

int __must_check gosync_wait(const struct gosync_class *class, struct gosync_ref *ref,
			     struct gosync_terms *terms);

/* The same in parts, for a caller with several waiters or with something to do in between. */
void gosync_take_step(struct gosync_waiter *w, struct gosync_terms *terms);
int __must_check gosync_await(struct gosync_waiter *w, struct gosync_terms *terms);
int gosync_withdraw(struct gosync_waiter *w, int result);
void gosync_cancel(struct gosync_waiter *w, ktime_t now);
void gosync_wind_up(struct gosync_waiter *w);
bool gosync_is_leaving(const struct gosync_waiter *w);
bool gosync_is_idle(struct gosync_waiter *w);

void gosync_wake_queue(const struct gosync_class *class, const struct gosync_place *place);

/* The deadline of a kernel call's timeout in jiffies, where 0 is a try. */
ktime_t gosync_deadline(long timeout);

/* Whether the task has been killed, and sleeps in a @state in which that ends a wait. */
static inline bool gosync_is_killed(unsigned int state)
{
	return signal_pending_state(state, current) && fatal_signal_pending(current);
}

#endif

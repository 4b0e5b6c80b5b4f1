/* SPDX-License-Identifier: GPL-2.0 */
/* The one wait loop, through which every primitive sleeps. */
#ifndef GOSYNC_CORE_WAIT_H
#define GOSYNC_CORE_WAIT_H

#include <linux/sched/signal.h>

#include "waiter.h"

int __must_check gosync_wait(const struct gosync_class *class, struct gosync_ref *ref,
			     struct gosync_terms *terms);
int __must_check gosync_spin_and_wait(const struct gosync_class *class, struct gosync_ref *ref,
				      struct gosync_terms *terms);

/* The same in parts, for a caller with something to do in between. */
void gosync_waiter_init(struct gosync_waiter *w, const struct gosync_class *class,
			struct gosync_ref *ref, struct gosync_terms *terms);
void gosync_join(struct gosync_waiter *w);
int __must_check gosync_sleep(struct gosync_waiter *w);
void gosync_relay(struct gosync_waiter *w);

/* A place in a queue alone, without a sleep and without touching the object. */
void gosync_park(struct gosync_waiter *w);
void gosync_unpark(struct gosync_waiter *w, int result);

/* The deadline of a kernel call's timeout in jiffies, where 0 is a try. */
ktime_t gosync_deadline(long timeout);

/* A caller whose wait a kill does not end goes on as if there were none. */
static inline bool gosync_is_killed(const struct gosync_terms *terms)
{
	return signal_pending_state(terms->state, current) && fatal_signal_pending(current);
}

/* One attempt at a fast path: those in gosync_fast.h retry for as long as a process likes. */
static __always_inline bool gosync_take_once(struct gosync_word *word, enum gosync_want want, u32 id)
{
	u64 v = __gosync_peek(word);

	if (want == GOSYNC_WANT_TOKEN)
		return __gosync_may_acquire(v) &&
		       __gosync_cas(word, &v, v - GOSYNC_ONE(GOSYNC_SEMA_TOKENS));
	return !(v & __GOSYNC_NO_LOCK) && __gosync_cas(word, &v, __gosync_locked_by(v, id));
}

#endif

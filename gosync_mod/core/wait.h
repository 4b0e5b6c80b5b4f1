/* SPDX-License-Identifier: GPL-2.0 */
/* The one wait loop, through which every primitive sleeps. */
#ifndef GOSYNC_CORE_WAIT_H
#define GOSYNC_CORE_WAIT_H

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

#endif

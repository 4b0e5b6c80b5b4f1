// SPDX-License-Identifier: GPL-2.0
#include "owner.h"
#include "trace.h"

/* Release the lock if its owner is dead. */
void gosync_reap(struct gosync_step *s)
{
	if (!(s->state & GOSYNC_LOCKED) || gosync_alive(s->ref, gosync_owner(s->state)))
		return;

	trace_gosync_owner_died(s->ref, s->class->type, gosync_owner(s->state));
	s->state = __gosync_released(s->state) | GOSYNC_DIED;
	/* It may have changed a condition and died before it could signal. */
	gosync_finish_all(s, GOSYNC_Q_ALARM, 0);
}

/* Take the free lock for @w, and return what @w is to be told. */
int gosync_take(struct gosync_step *s, const struct gosync_waiter *w)
{
	s->state = __gosync_locked_by(s->state, w->ref->id) | (s->state & GOSYNC_DIED);
	return gosync_died(s->state);
}

static bool is_holder(const struct gosync_step *s)
{
	return (s->state & GOSYNC_LOCKED) && gosync_owner(s->state) == s->ref->id;
}

int gosync_give_up(struct gosync_step *s, long set_bits)
{
	if (!is_holder(s))
		return -EPERM;
	s->state = __gosync_released(s->state) | (s->state & GOSYNC_DIED) | set_bits;
	s->released = true;
	return 0;
}

int gosync_mark_consistent(struct gosync_step *s, long unused)
{
	if (!is_holder(s))
		return -EPERM;
	s->state &= ~GOSYNC_DIED;
	return 0;
}

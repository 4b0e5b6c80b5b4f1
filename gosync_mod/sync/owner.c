// SPDX-License-Identifier: GPL-2.0
#include <linux/gosync_inspect.h>

#include "owner.h"
#include "wait/trace.h"

static void set_owner(struct gosync_step *s, u32 id)
{
	s->state = __gosync_locked_by(s->state, id) | (s->state & GOSYNC_DIED);
}

static void release(struct gosync_step *s, u64 set_bits)
{
	s->state = __gosync_released(s->state) | (s->state & GOSYNC_DIED) | set_bits;
	/* These wait on a Cond. The owner may have changed their condition, and not signalled. */
	if (set_bits & GOSYNC_DIED)
		gosync_finish_all(s, GOSYNC_Q_PARKED, 0);
}

/* Release the lock if its owner is dead. */
void gosync_reap(struct gosync_step *s)
{
	if (!(s->state & GOSYNC_LOCKED) || gosync_alive(s->ref, gosync_owner(s->state)))
		return;

	trace_gosync_owner_died(s->place, s->class->type, gosync_owner(s->state));
	release(s, GOSYNC_DIED);
}

/* Take the free lock for the caller, and return what it is to be told. */
int gosync_take(struct gosync_step *s)
{
	set_owner(s, s->ref->id);
	return gosync_died(s->state);
}

static bool is_holder(const struct gosync_step *s)
{
	return (s->state & GOSYNC_LOCKED) && gosync_is_ours(s->ref, gosync_owner(s->state));
}

int gosync_give_up(struct gosync_step *s, long set_bits)
{
	if (!is_holder(s))
		return -EPERM;
	release(s, set_bits);
	s->released = true;
	return 0;
}

int gosync_take_over(struct gosync_step *s, long from)
{
	if (gosync_owner(s->state) != from)
		return -EPERM;
	set_owner(s, s->ref->id);
	return 0;
}

int gosync_mark_consistent(struct gosync_step *s, long force)
{
	if (!force && !is_holder(s))
		return -EPERM;
	s->state &= ~GOSYNC_DIED;
	gosync_finish_all(s, GOSYNC_TYPE_REPAIR, 0);
	return 0;
}

/*
 * End the hold of whoever has the lock. After a death that is the dead holder's, of
 * which only DIED is left: a task that has the lock now is about to find that out.
 */
int gosync_force_release(struct gosync_step *s, long unused)
{
	gosync_reap(s);
	if (s->state & GOSYNC_DIED)
		return gosync_mark_consistent(s, true);
	if (s->state & GOSYNC_LOCKED)
		release(s, 0);
	s->released = true;
	return 0;
}

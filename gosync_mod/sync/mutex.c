// SPDX-License-Identifier: GPL-2.0
#include <gosync/mutex.h>
#include <linux/sched/debug.h>

#include "contend.h"
#include "owner.h"
#include "wait/policy.h"

/*
 * Until the first waiter is woken every release comes through here, and once it is
 * woken it will come through here itself. So the owner that it is told to watch
 * stays the owner for as long as it sleeps.
 */
static void mutex_settle(struct gosync_step *s)
{
	gosync_reap(s);
	gosync_contest(s, !(s->state & GOSYNC_LOCKED), gosync_take, gosync_owner);
}

static bool is_held(const struct gosync_ref *ref, u64 state, u32 *id)
{
	*id = gosync_owner(state);
	return (state & GOSYNC_LOCKED) && gosync_alive(ref, *id);
}

const struct gosync_class gosync_mutex_class = {
	.type = GOSYNC_TYPE_MUTEX,
	.size = sizeof(struct gosync_mutex),
	.settle = mutex_settle,
	.release = gosync_give_up,
	.blocks = is_held,
	.held = GOSYNC_HELD_BITS(GOSYNC_WANT_MUTEX),
	.spins = true,
};

int gosync_ref_consistent(const struct gosync_class *class, struct gosync_ref *ref)
{
	return gosync_change(class, ref, gosync_mark_consistent, 0);
}

int gosync_ref_mutex_take_over(struct gosync_ref *ref, u32 from)
{
	return gosync_change(&gosync_mutex_class, ref, gosync_take_over, from);
}

int __sched __gosync_mutex_lock(struct gosync_mutex *m, unsigned int state, long timeout)
{
	return gosync_contend(&gosync_mutex_class, GOSYNC_WANT_MUTEX, &m->word, state, timeout);
}
EXPORT_SYMBOL_GPL(__gosync_mutex_lock);

void __gosync_mutex_unlock(struct gosync_mutex *m)
{
	WARN(gosync_release(&gosync_mutex_class, GOSYNC_REF(&m->word)),
	     "gosync: unlock of an unlocked mutex\n");
}
EXPORT_SYMBOL_GPL(__gosync_mutex_unlock);

// SPDX-License-Identifier: GPL-2.0
#include <gosync/mutex.h>
#include <linux/sched/debug.h>

#include "caller.h"
#include "owner.h"

static bool unlocked(u64 state)
{
	return !(state & GOSYNC_LOCKED);
}

/*
 * Until the head is woken every release comes through here, and once it is woken
 * it will come through here itself. So the owner that it is told to attend stays
 * the owner for as long as it sleeps.
 */
void gosync_mutex_settle(struct gosync_step *s)
{
	struct gosync_waiter *head;

	gosync_reap(s);
	gosync_contest(s, unlocked, gosync_take);
	head = s->ref->ops ? gosync_head(s, s->class->type) : NULL;
	if (head && !head->awake)
		gosync_attend(head, gosync_owner(s->state));
}

static int unlock(struct gosync_ref *ref)
{
	return gosync_change(&gosync_mutex_class, ref, gosync_give_up, 0);
}

const struct gosync_class gosync_mutex_class = {
	.type = GOSYNC_Q_MUTEX,
	.size = sizeof(struct gosync_mutex),
	.settle = gosync_mutex_settle,
	.release = unlock,
	.spins = true,
	.want = GOSYNC_WANT_MUTEX,
};

int gosync_ref_consistent(const struct gosync_class *class, struct gosync_ref *ref)
{
	return gosync_change(class, ref, gosync_mark_consistent, 0);
}

int __sched __gosync_mutex_lock(struct gosync_mutex *m, unsigned int state, long timeout)
{
	return gosync_contend(&gosync_mutex_class, GOSYNC_WANT_MUTEX, GOSYNC_REF(&m->word), state,
			      timeout);
}
EXPORT_SYMBOL_GPL(__gosync_mutex_lock);

void __gosync_mutex_unlock(struct gosync_mutex *m)
{
	WARN(unlock(GOSYNC_REF(&m->word)), "gosync: unlock of an unlocked mutex\n");
}
EXPORT_SYMBOL_GPL(__gosync_mutex_unlock);

// SPDX-License-Identifier: GPL-2.0
/* A Once is a mutex whose waiters all leave, with -EALREADY, when it is marked done. */
#include <gosync/once.h>
#include <linux/sched/debug.h>

#include "owner.h"
#include "primitives.h"
#include "wait/policy.h"

/* A death is not reported. The repair is to run the function again, as after a failure. */
static int begin_function(struct gosync_step *s)
{
	gosync_take(s);
	return 0;
}

static void once_settle(struct gosync_step *s)
{
	if (s->state & GOSYNC_ONCE_DONE) {
		gosync_finish_all(s, GOSYNC_TYPE_ONCE, -EALREADY);
		s->state = GOSYNC_ONCE_DONE;
		return;
	}
	/* A fork has copied the Once while its function ran, most likely in another thread. */
	if (s->ref->private && (s->state & GOSYNC_LOCKED) && gosync_owner(s->state) != s->ref->id)
		s->state = __gosync_released(s->state);
	gosync_reap(s);
	gosync_contest(s, !(s->state & GOSYNC_LOCKED), begin_function, gosync_owner);
	s->state &= ~GOSYNC_DIED;
}

/* If it was the function itself that forked, the child may have run a second one meanwhile. */
static int end_function(struct gosync_step *s, long done)
{
	if (!s->ref->private || (s->state & GOSYNC_LOCKED))
		return gosync_give_up(s, done);
	s->state |= done;
	return 0;
}

const struct gosync_class gosync_once_class = {
	.type = GOSYNC_TYPE_ONCE,
	.size = sizeof(struct gosync_once),
	.settle = once_settle,
	.release = end_function,
};

int gosync_ref_once_done(struct gosync_ref *ref)
{
	return gosync_change(&gosync_once_class, ref, end_function, GOSYNC_ONCE_DONE);
}

int __sched __gosync_once_do(struct gosync_once *once, int (*fn)(void *arg), void *arg)
{
	struct gosync_terms terms = GOSYNC_TERMS(TASK_UNINTERRUPTIBLE, GOSYNC_FOREVER);
	struct gosync_ref *ref = GOSYNC_REF(&once->word);
	int err;

	if (gosync_wait(&gosync_once_class, ref, &terms) == -EALREADY)
		return 0;
	err = fn(arg);
	WARN(err ? gosync_release(&gosync_once_class, ref) : gosync_ref_once_done(ref),
	     "gosync: a Once was overwritten while its function ran\n");
	return err;
}
EXPORT_SYMBOL_GPL(__gosync_once_do);

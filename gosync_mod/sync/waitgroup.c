// SPDX-License-Identifier: GPL-2.0
/*
 * A claim is counted twice: in the word's CLAIMS, and by a record. A death takes
 * away the record alone, since by then the group's memory may serve another
 * purpose. So claims that are left when the last record has gone are those of
 * the dead, even if they were made before the module was loaded.
 */
#include <gosync/waitgroup.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/sched/debug.h>
#include <linux/sched/stat.h>
#include <linux/slab.h>

#include "contend.h"
#include "owner.h"
#include "record.h"
#include "wait/policy.h"
#include "wait/trace.h"

#define ONE_CLAIM	GOSYNC_ONE(GOSYNC_WAITGROUP_CLAIMS)

/*
 * The argument of a wait is 0, or what __gosync_round() gave when the caller began
 * to spin. If that has changed, the counter was zero in between.
 */
static void check_round(struct gosync_step *s)
{
	u64 round = __gosync_round(s->state);

	if (s->terms->arg && s->terms->arg != round)
		gosync_finish(s, s->self, gosync_died(s->state));
	s->terms->arg = round;
}

/* Placeholders and lapsed waiters count too: they have to hear of a zero. */
static unsigned int entries(struct gosync_step *s, unsigned int type)
{
	struct gosync_waiter *head = gosync_head(s, type);

	return head ? head->entry.count : 0;
}

static void waitgroup_settle(struct gosync_step *s)
{
	u32 holder = gosync_record_holder(s, GOSYNC_Q_CLAIM);

	if (!holder && (s->state & GOSYNC_WAITGROUP_CLAIMS)) {
		trace_gosync_owner_died(s->place, GOSYNC_TYPE_WAITGROUP, 0);
		s->state = (s->state & ~GOSYNC_WAITGROUP_CLAIMS) | GOSYNC_DIED;
	} else if (holder && !(s->state & GOSYNC_WAITGROUP_CLAIMS)) {
		s->state += ONE_CLAIM;	/* CLAIMS had stopped at its maximum */
	}

	if (gosync_self(s))
		check_round(s);
	if (!holder && !(s->state & GOSYNC_WAITGROUP_COUNT))
		gosync_finish_all(s, GOSYNC_TYPE_WAITGROUP, gosync_died(s->state));
	gosync_watch_head(s, gosync_head(s, GOSYNC_TYPE_WAITGROUP), holder);
	gosync_set_waiters(s, entries(s, GOSYNC_TYPE_WAITGROUP) +
			      entries(s, GOSYNC_TYPE_WAITGROUP | GOSYNC_Q_LAPSED));
}

const struct gosync_class gosync_waitgroup_class = {
	.type = GOSYNC_TYPE_WAITGROUP,
	.size = sizeof(struct gosync_waitgroup),
	.max_arg = GOSYNC_WAITGROUP_ROUND + 1,
	.settle = waitgroup_settle,
};

static int add(struct gosync_step *s, long delta)
{
	if (!__gosync_add_count(&s->state, delta))
		return delta < 0 ? -ERANGE : -EOVERFLOW;
	s->released = delta < 0;
	return 0;
}

int gosync_ref_add(struct gosync_ref *ref, int delta)
{
	return gosync_change(&gosync_waitgroup_class, ref, add, delta);
}

static int claim(struct gosync_step *s, long unused)
{
	gosync_record_add(s, GOSYNC_Q_CLAIM, s->ref->id);
	s->state = __gosync_rising(s->state);
	if (~s->state & GOSYNC_WAITGROUP_CLAIMS)
		s->state += ONE_CLAIM;
	return 0;
}

/* The ref has a spare record. */
int gosync_ref_claim(struct gosync_ref *ref)
{
	return gosync_change(&gosync_waitgroup_class, ref, claim, 0);
}

static int done(struct gosync_step *s, long abandon)
{
	if (!gosync_record_spend(s, GOSYNC_Q_CLAIM, s->ref->id))
		return abandon ? -EPERM : add(s, -1);
	if (!abandon && (s->state & GOSYNC_WAITGROUP_CLAIMS))
		s->state -= ONE_CLAIM;
	s->released = true;
	return 0;
}

int gosync_ref_done(struct gosync_ref *ref, bool abandon)
{
	return gosync_change(&gosync_waitgroup_class, ref, done, abandon);
}

static int forget_deaths(struct gosync_step *s, long unused)
{
	waitgroup_settle(s);
	s->state &= ~GOSYNC_DIED;
	return 0;
}

int gosync_ref_waitgroup_consistent(struct gosync_ref *ref)
{
	return gosync_change(&gosync_waitgroup_class, ref, forget_deaths, 0);
}

void __gosync_waitgroup_add(struct gosync_waitgroup *wg, int delta)
{
	WARN(gosync_ref_add(GOSYNC_REF(&wg->word), delta), "gosync: %s WaitGroup counter\n",
	     delta < 0 ? "negative" : "overflow of a");
}
EXPORT_SYMBOL_GPL(__gosync_waitgroup_add);

int __sched __gosync_waitgroup_wait(struct gosync_waitgroup *wg, unsigned int state, long timeout)
{
	struct gosync_terms terms = GOSYNC_TERMS(state, gosync_deadline(timeout));

	terms.arg = __gosync_round(__gosync_peek(&wg->word));
	if (single_task_running() &&
	    __gosync_spin_for_zero(&wg->word, terms.arg, gosync_spin_context(timeout)))
		return 0;
	return gosync_wait(&gosync_waitgroup_class, GOSYNC_REF(&wg->word), &terms);
}
EXPORT_SYMBOL_GPL(__gosync_waitgroup_wait);

struct errand {
	struct gosync_waitgroup *wg;
	void (*fn)(void *arg);
	void *arg;
};

/* Done is called from here, not from @fn's module, which may unload right after it. */
static int run_errand(void *data)
{
	struct errand e = *(struct errand *)data;

	kfree(data);
	e.fn(e.arg);
	gosync_waitgroup_done(e.wg);
	module_put_and_kthread_exit(0);
}

int gosync_waitgroup_go(struct gosync_waitgroup *wg, void (*fn)(void *arg), void *arg)
{
	struct errand *e = kmalloc(sizeof(*e), GFP_KERNEL);
	struct task_struct *task;

	if (!e)
		return -ENOMEM;
	*e = (struct errand){ wg, fn, arg };
	task = kthread_create(run_errand, e, "gosync_go");
	if (IS_ERR(task)) {
		kfree(e);
		return PTR_ERR(task);
	}
	__module_get(THIS_MODULE);
	gosync_waitgroup_add(wg, 1);
	wake_up_process(task);
	return 0;
}
EXPORT_SYMBOL_GPL(gosync_waitgroup_go);

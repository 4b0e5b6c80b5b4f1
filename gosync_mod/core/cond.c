// SPDX-License-Identifier: GPL-2.0
/*
 * The queue does the work of Go's tickets. A waiter joins it before releasing
 * the lock. Signal moves the first waiter to a closed queue and Broadcast closes
 * the whole, so no later waiter can take an earlier signal, nor one that has left.
 *
 * Notified waiters wake one at a time. The one that is awake has the baton, and
 * passes it on once it has the lock again. So the lock sees no herd, and when
 * signals come faster than tasks wake, each that wakes finds much to do.
 */
#include <gosync/cond.h>
#include <linux/gosync.h>
#include <linux/sched/debug.h>
#include <linux/sched/signal.h>

#include "owner.h"
#include "primitives.h"

/* A wait's result after a Signal. After a Broadcast it is 0. */
#define SIGNALLED	1

/* After this long the task with the baton may be short of a CPU, and holds up no new signal. */
#define BATON_NS	NSEC_PER_MSEC

struct cond_waiter {
	struct gosync_waiter waiter;
	const struct gosync_class *lock_class;
	struct gosync_ref *lock;
	struct gosync_entry baton;
	ktime_t woken;
	bool eager;
};

static void cond_settle(struct gosync_step *s)
{
	struct gosync_waiter *head = gosync_head(s, GOSYNC_Q_COND);

	gosync_set_waiters(s, gosync_count(head));
	gosync_attend(head, 0);
}

/* Whether the caller's address still names the lock, after a sleep. */
static int verify(struct gosync_ref *lock)
{
	/* Memory that is out of reach between steps is looked up by each of them. */
	return lock->word ? gosync_enter(lock, true) : 0;
}

/* Nobody need be waiting for the lock when its holder dies, so the head's tick looks. */
static int cond_prepare(struct gosync_waiter *w)
{
	struct cond_waiter *cw = container_of(w, struct cond_waiter, waiter);
	u64 state = cw->lock->last;

	if (!cw->lock->ops || fatal_signal_pending(current))
		return 0;
	if (cw->lock->ops->unchanged(cw->lock) &&
	    (!(state & GOSYNC_LOCKED) || gosync_alive(cw->lock, gosync_owner(state))))
		return 0;
	return verify(cw->lock) ?: gosync_change(cw->lock_class, cw->lock, NULL, 0);
}

const struct gosync_class gosync_cond_class = {
	.type = GOSYNC_Q_COND,
	.size = sizeof(struct gosync_cond),
	.settle = cond_settle,
	.prepare = cond_prepare,
};

/* Parked at the lock, and finished by gosync_reap(). */
static const struct gosync_class alarm_class = { .type = GOSYNC_Q_ALARM };

static struct gosync_entry *batons(struct gosync_step *s)
{
	return gosync_queue_find(s->bucket, &s->ref->place, GOSYNC_Q_BATON, GOSYNC_OPEN);
}

/*
 * Wake @head, the first of a closed queue, unless a task that has just set out
 * for the same lock will. A baton for another lock means that the Cond has been
 * reused, and that its closed queues are mixed: they then wake @eager, each
 * waiter before it takes its own lock.
 */
static void wake_in_turn(struct gosync_step *s, struct gosync_waiter *head, bool eager)
{
	struct cond_waiter *ahead, *cw = container_of(head, struct cond_waiter, waiter);
	struct gosync_entry *baton = batons(s);

	if (baton && !eager) {
		ahead = container_of(baton, struct cond_waiter, baton);
		eager = !gosync_same_place(&ahead->lock->place, &cw->lock->place);
		if (!eager && s->now < ahead->woken + BATON_NS)
			return;
	}
	cw->eager = eager;
	cw->woken = s->now;
	cw->baton.node.key = (struct gosync_key){ s->ref->place, GOSYNC_Q_BATON, GOSYNC_OPEN };
	gosync_queue_add(s->bucket, baton, &cw->baton, false);
	gosync_finish(s, head, head->entry.queue.result);
}

static void pass_baton(struct cond_waiter *cw)
{
	struct gosync_entry *next;
	struct gosync_step s;

	if (!cw->baton.queued)
		return;
	gosync_step_begin(&s, &gosync_cond_class, cw->waiter.ref);
	gosync_queue_remove(s.bucket, batons(&s), &cw->baton);
	next = gosync_queue_find(s.bucket, &s.ref->place, GOSYNC_Q_COND, 0);
	if (next && next->node.key.tag != GOSYNC_OPEN)
		wake_in_turn(&s, gosync_waiter_of(next), cw->eager);
	gosync_step_end(&s);
}

static int notify(struct gosync_step *s, long all)
{
	struct gosync_waiter *head = gosync_head(s, GOSYNC_Q_COND);

	if (!head)
		return 0;
	if (all)
		gosync_queue_close(s->bucket, &head->entry, 0);
	else
		gosync_queue_close_first(s->bucket, &head->entry, SIGNALLED);
	wake_in_turn(s, head, false);
	return 0;
}

int gosync_ref_notify(struct gosync_ref *cond, bool all)
{
	return gosync_change(&gosync_cond_class, cond, notify, all);
}

/* Pass on a signal that we may never act on. The Cond may be gone, so its word stays as it is. */
static void forward(struct gosync_ref *cond)
{
	struct gosync_step s;

	gosync_step_begin(&s, &gosync_cond_class, cond);
	notify(&s, false);
	gosync_attend(gosync_head(&s, GOSYNC_Q_COND), 0);
	gosync_step_end(&s);
}

/* Sleep without the lock. Sets *@released unless it fails with the lock still held. */
static int __sched await(struct cond_waiter *cw, bool *released)
{
	struct gosync_waiter alarm, *w = &cw->waiter;
	int result, err;

	gosync_join(w);
	if (gosync_is_done(w) && w->result < 0 && w->result != -EINTR && w->result != -ETIMEDOUT)
		return gosync_sleep(w);

	if (cw->lock->ops) {
		gosync_waiter_init(&alarm, &alarm_class, cw->lock, w->terms);
		gosync_park(&alarm);
		w->alarm = &alarm;
	}
	err = cw->lock_class->release(cw->lock);
	*released = !err;
	if (err) {
		gosync_unpark(w, err);
		err = gosync_change(&gosync_cond_class, w->ref, NULL, 0) ?: err;
	}

	result = gosync_sleep(w);
	if (w->alarm) {
		gosync_unpark(&alarm, 0);
		gosync_relay(&alarm);
		w->alarm = NULL;
	}
	return err ?: result;
}

/* Returns the wait's own result; *@locked is that of taking the lock again. */
static int __sched cond_wait(struct gosync_ref *cond, const struct gosync_class *class,
			     struct gosync_ref *lock, struct gosync_terms *terms, int *locked)
{
	struct cond_waiter cw = { .lock_class = class, .lock = lock };
	struct gosync_terms relock = {
		.state = lock->ops ? TASK_INTERRUPTIBLE : TASK_UNINTERRUPTIBLE,
		.deadline = GOSYNC_FOREVER,
	};
	bool released = false;
	int result;

	might_sleep();
	terms->waited = 0;	/* the queue has to be in order of arrival */
	gosync_waiter_init(&cw.waiter, &gosync_cond_class, cond, terms);
	result = await(&cw, &released);
	if (cw.eager)
		pass_baton(&cw);

	/* A process with a signal may be about to stop, and must not do so with the lock. */
	if (!released)
		*locked = -EALREADY;
	else if (lock->ops && signal_pending(current))
		*locked = -EINTR;
	else
		*locked = verify(lock) ?: gosync_spin_and_wait(class, lock, &relock);

	pass_baton(&cw);
	if (cw.waiter.result == SIGNALLED &&
	    ((*locked && *locked != -EOWNERDEAD) || fatal_signal_pending(current)))
		forward(cond);
	return min(result, 0);
}

int __sched gosync_ref_cond_wait(struct gosync_ref *cond, const struct gosync_class *class,
				 struct gosync_ref *lock, struct gosync_terms *terms)
{
	int locked, err = cond_wait(cond, class, lock, terms, &locked);
	int flags = err == -ETIMEDOUT ? GOSYNC_COND_TIMEDOUT : 0;

	if (locked == -EALREADY)
		return err;
	if (locked == -EOWNERDEAD)
		return flags | GOSYNC_COND_OWNERDEAD;
	return flags | (locked ? GOSYNC_COND_UNLOCKED : 0);
}

int __sched __gosync_cond_wait(struct gosync_cond *cond, struct gosync_word *lock,
			       enum gosync_cond_lock kind, unsigned int state, long timeout)
{
	static const struct gosync_class *const classes[] = {
		[GOSYNC_COND_MUTEX] = &gosync_mutex_class,
		[GOSYNC_COND_READER] = &gosync_reader_class,
		[GOSYNC_COND_WRITER] = &gosync_writer_class,
	};
	struct gosync_terms terms = { state, timeout > 0 ? gosync_deadline(timeout) : 0 };
	int locked, err;

	err = cond_wait(GOSYNC_REF(&cond->word), classes[kind], GOSYNC_REF(lock), &terms, &locked);
	WARN(err == -EPERM, "gosync: wait on a Cond without its lock\n");
	return err;
}
EXPORT_SYMBOL_GPL(__gosync_cond_wait);

void __gosync_cond_notify(struct gosync_cond *cond, bool all)
{
	WARN_ON(gosync_ref_notify(GOSYNC_REF(&cond->word), all));
}
EXPORT_SYMBOL_GPL(__gosync_cond_notify);

// SPDX-License-Identifier: GPL-2.0
/*
 * The queue does the work of Go's tickets. A waiter joins it before releasing
 * the lock. Signal moves the first waiter to a closed queue and Broadcast closes
 * the whole, so no later waiter can take an earlier signal, nor one that has left.
 *
 * A process that is the only waiter watches the word while it lingers, and can be
 * signalled without a system call:
 *
 *	waiter				signaller
 *	word = WOKEN, and a stamp
 *	release the lock; linger
 *	cas(word): from that	(A)	cas(word): from WOKEN to 0	(B)
 *	if that fails, it is signalled	if that fails, a step
 *
 * Only one of A and B succeeds. After B the Cond may be gone: its page is pinned,
 * and the stamp keeps A from mistaking what is there now. Any other task's step
 * ends the watch too, and first looks whether B has happened.
 */
#include <gosync/cond.h>
#include <linux/gosync.h>
#include <linux/sched/debug.h>
#include <linux/sched/signal.h>

#include "baton.h"
#include "owner.h"
#include "primitives.h"

static int notify(struct gosync_step *s, long all)
{
	struct gosync_waiter *head = gosync_head(s, GOSYNC_Q_COND);

	if (!head)
		return 0;
	gosync_cond_waiter_of(head)->alone = gosync_count(head) == 1;
	if (all)
		gosync_queue_close(s->bucket, &head->entry, 0);
	else
		gosync_queue_close_first(s->bucket, &head->entry, GOSYNC_SIGNALLED);
	gosync_baton_start(s, head);
	return 0;
}

static void cond_settle(struct gosync_step *s)
{
	struct gosync_waiter *head = gosync_head(s, GOSYNC_Q_COND);

	if (head && head->watched) {
		if (s->state != head->watched)
			notify(s, false);
		WRITE_ONCE(head->watched, 0);
		head = gosync_head(s, GOSYNC_Q_COND);
	}

	s->state = 0;
	gosync_set_waiters(s, gosync_count(head));
	gosync_attend(head, 0);
	if (!s->joining || !s->self->entry.queued)
		return;

	gosync_baton_surplus(s);
	if (head == s->self && gosync_cond_waiter_of(head)->may_watch) {
		s->state |= GOSYNC_WOKEN | ((u64)s->now << 32 & GOSYNC_COND_STAMP);
		head->watched = s->state;
	}
}

static void stop_watching(struct gosync_waiter *w)
{
	struct gosync_word *word = w->ref->word;
	struct gosync_step s;
	u64 state;

	gosync_step_begin(&s, w->class, w->ref);
	s.self = w;
	state = w->watched;
	w->watched = 0;
	/* A. The load pairs with B. */
	if (state && gosync_head(&s, GOSYNC_Q_COND) == w &&
	    (__gosync_load(word) != state || !__gosync_cas(word, &state, state & GOSYNC_WAITERS)))
		notify(&s, false);
	gosync_step_end(&s);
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
	struct gosync_cond_waiter *cw = gosync_cond_waiter_of(w);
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
	.stop_watching = stop_watching,
};

/* Parked at the lock, and finished by gosync_reap(). */
static const struct gosync_class alarm_class = { .type = GOSYNC_Q_ALARM };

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
static int __sched await(struct gosync_cond_waiter *cw, bool *released)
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
	cw->lock->parting = true;
	err = cw->lock_class->release(cw->lock);
	cw->lock->parting = false;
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
	struct gosync_cond_waiter cw = {
		.lock_class = class,
		.lock = lock,
		.may_watch = cond->ops && cond->word,
	};
	struct gosync_terms relock = {
		.state = lock->ops ? TASK_INTERRUPTIBLE : TASK_UNINTERRUPTIBLE,
		.deadline = GOSYNC_FOREVER,
		.wary = true,
	};
	bool released = false;
	int result;

	might_sleep();
	terms->waited = 0;	/* the queue has to be in order of arrival */
	gosync_waiter_init(&cw.waiter, &gosync_cond_class, cond, terms);
	gosync_baton_init(&cw);
	result = await(&cw, &released);
	if (cw.eager || class == &gosync_reader_class)
		gosync_baton_pass(&cw);

	/*
	 * A process with a signal may be about to stop, and must not do so with the lock.
	 * One that is alone has no signal to pass on if it dies: a later waiter has seen
	 * the condition for itself. So it need not hold the lock on its way out of the
	 * kernel, and leaves while the task that signalled it is on its way in.
	 */
	if (!released)
		*locked = -EALREADY;
	else if (lock->ops && (signal_pending(current) || cw.alone))
		*locked = -EINTR;
	else
		*locked = verify(lock) ?: gosync_spin_and_wait(class, lock, &relock);

	gosync_baton_pass(&cw);
	if (cw.waiter.result == GOSYNC_SIGNALLED && !cw.alone &&
	    ((*locked && *locked != -EOWNERDEAD) || gosync_is_killed(terms)))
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

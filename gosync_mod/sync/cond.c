// SPDX-License-Identifier: GPL-2.0
/*
 * The queue does the work of Go's tickets. A task joins it before releasing the
 * lock. Signal takes the first waiter out and Broadcast closes the whole queue, so
 * no later waiter can take an earlier signal, nor can one that has left.
 *
 * If processes share the lock, the task has a second waiter, which is parked there.
 * When a holder of the lock dies, perhaps owing a signal, the lock's settle finishes
 * the parked waiters. And a process that notifies can requeue the task at the lock
 * through that waiter, where waking it would only have it find the lock held.
 *
 * A process that is the only waiter polls before it sleeps, and can meanwhile be
 * signalled without a system call:
 *
 *	waiter				signaller
 *	word = WOKEN, and a stamp
 *	release the lock; poll the word
 *	cas(word): from that	(A)	cas(word): from WOKEN to 0	(B)
 *	if that fails, it is signalled	if that fails, a step
 *
 * Only one of A and B succeeds. After B the Cond may be gone: the waiter has a
 * reference to the page, and the stamp keeps A from mistaking what is there now.
 * Any other task's step ends the polling too, and first looks whether B has happened.
 */
#include <gosync/cond.h>
#include <gosync/mutex.h>
#include <linux/mm.h>
#include <linux/sched/debug.h>

#include "contend.h"
#include "owner.h"
#include "wait/policy.h"

/*
 * The result of a wait at the Cond is an error or a set of these. OWES: others were
 * waiting when it was signalled, and one of them gets the signal if it dies before
 * it has the lock. REQUEUED: it waits for the lock already.
 */
#define OWES		1
#define REQUEUED	2

/**
 * struct cond_wait - lives on the waiting task's stack
 * @at_cond: its place in the Cond's queue
 * @at_lock: its place at the lock
 * @polled: while it polls: the value that the Cond's word has until it is signalled
 * @page: if it began to poll: a reference to the page of that word
 */
struct cond_wait {
	struct gosync_waiter at_cond;
	struct gosync_waiter at_lock;
	u64 polled;
	struct page *page;
};

static struct cond_wait *to_cond_wait(struct gosync_waiter *at_cond)
{
	return container_of(at_cond, struct cond_wait, at_cond);
}

/* The first waiter. If one was polling, and has been signalled by B, it is finished first. */
static struct gosync_waiter *first_waiter(struct gosync_step *s)
{
	struct gosync_waiter *head = gosync_head(s, GOSYNC_TYPE_COND);
	u64 polled = head ? to_cond_wait(head)->polled : 0;

	if (!polled)
		return head;
	WRITE_ONCE(to_cond_wait(head)->polled, 0);
	return s->state == polled ? head : gosync_finish(s, head, 0);
}

/*
 * The cas marked A writes between steps, which a disk file forbids and a fork could
 * send to the child's copy. Kernel callers, which have a view, gain nothing by it.
 */
static bool may_poll_word(const struct gosync_ref *cond)
{
	return !cond->view && !cond->on_disk && !cond->private && gosync_will_poll();
}

static void cond_settle(struct gosync_step *s)
{
	struct gosync_waiter *head = first_waiter(s);

	s->state = 0;
	gosync_set_waiters(s, gosync_count(head));
	gosync_watch_head(s, head, 0);

	/* It is joining, and so is the only waiter if it is the first. */
	if (head && head == s->self && s->claim == GOSYNC_COMPETES && may_poll_word(s->ref)) {
		s->state |= GOSYNC_WOKEN | ((u64)s->now << 32 & GOSYNC_COND_STAMP);
		to_cond_wait(head)->polled = s->state;
		to_cond_wait(head)->page = s->page;
		get_page(s->page);
	}
}

/* Poll the word if @should_poll, and in any case take back the invitation to B. */
static void finish_polling(struct cond_wait *cw, bool should_poll)
{
	struct gosync_waiter *w = &cw->at_cond;
	struct gosync_word *word = page_address(cw->page) + offset_in_page(w->ref->place.offset);
	struct gosync_step s;
	u64 v = READ_ONCE(cw->polled);

	if (v && should_poll)
		gosync_poll(w->sleeper, word, v);
	gosync_step_begin(&s, w->class, &w->ref->place);
	s.self = w;
	v = cw->polled;
	cw->polled = 0;
	/* A. The load pairs with B. */
	if (v && gosync_head(&s, GOSYNC_TYPE_COND) == w &&
	    (__gosync_load(word) != v || !__gosync_cas(word, &v, v & GOSYNC_WAITERS)))
		gosync_finish(&s, w, 0);
	gosync_step_end(&s);
	put_page(cw->page);
}

/* Nobody need be waiting for the lock when its holder dies, so a task that is kicked looks. */
static int look_at_lock(struct gosync_waiter *w)
{
	struct gosync_waiter *at_lock = &to_cond_wait(w)->at_lock;
	struct gosync_ref *lock = at_lock->ref;

	if (!at_lock->sleeper || gosync_is_leaving(w))
		return 0;
	if (lock->ops->unchanged(lock) &&
	    (!(lock->last & GOSYNC_LOCKED) || gosync_alive(lock, gosync_owner(lock->last))))
		return 0;
	return gosync_change(at_lock->class, lock, NULL, 0);
}

const struct gosync_class gosync_cond_class = {
	.type = GOSYNC_TYPE_COND,
	.size = sizeof(struct gosync_cond),
	.settle = cond_settle,
	.prepare = look_at_lock,
	.passive = true,
};

/*
 * Whether the process that takes the step holds the lock of @w exclusively, and
 * gosync_requeue() may be tried. If so, make @lock its ref to that lock. It has not
 * told us where it has the lock mapped, so we find it only in the Cond's own page.
 */
static bool holds_lock_of(struct gosync_step *s, struct gosync_waiter *w, struct gosync_ref *lock)
{
	const struct gosync_waiter *at_lock = &to_cond_wait(w)->at_lock;
	struct gosync_place place = at_lock->ref->place;
	u64 offset = place.offset - (s->place->offset & PAGE_MASK);

	place.offset = s->place->offset;
	if (!s->ref->ops || !gosync_same_place(&place, s->place) ||
	    offset > PAGE_SIZE - at_lock->class->size || !list_empty(&s->finished))
		return false;
	*lock = *s->ref;
	lock->place = at_lock->ref->place;
	lock->word = page_address(s->page) + offset;
	return gosync_owner(__gosync_peek(lock->word)) == lock->id;
}

/* End the wait of @w, which has left the queue: by a requeue at @lock if that is given and works. */
static int notify(struct gosync_step *s, struct gosync_waiter *w, int result, struct gosync_ref *lock)
{
	cond_settle(s);
	if (!lock || !gosync_requeue(s, w, result | REQUEUED, &to_cond_wait(w)->at_lock, lock))
		gosync_complete(s, w, result);
	return 0;
}

/*
 * A waiter on another CPU is woken: by the time that it runs, we have usually
 * released the lock. One on this CPU would preempt us first, and is requeued.
 * Here and below, @arg points to room for a ref that lasts as long as the step.
 */
static int signal(struct gosync_step *s, long arg)
{
	struct gosync_ref *lock = (struct gosync_ref *)arg;
	struct gosync_waiter *w = first_waiter(s);
	bool requeue;

	if (!w)
		return 0;
	requeue = task_cpu(w->sleeper->task) == smp_processor_id() && holds_lock_of(s, w, lock);
	return notify(s, w, gosync_dequeue(s, w) ? OWES : 0, requeue ? lock : NULL);
}

/*
 * The waiters are woken, and each takes the lock like any newcomer: sent through its
 * queue, they would wake one after the other. But while we have the lock they would
 * all end up in that queue. So we requeue one, and it wakes the rest when our release
 * has woken it. It is the last, which has run most recently and is the likeliest to
 * get a CPU.
 */
static int broadcast(struct gosync_step *s, long arg)
{
	struct gosync_ref *lock = (struct gosync_ref *)arg;
	struct gosync_waiter *head = first_waiter(s);
	struct gosync_waiter *last = head ? list_prev_entry(head, entry.ring) : NULL;

	if (last == head || !holds_lock_of(s, last, lock)) {
		gosync_finish_all(s, GOSYNC_TYPE_COND, 0);
		return 0;
	}
	gosync_dequeue(s, last);
	gosync_queue_close(s->bucket, &head->entry);
	gosync_relay_later(s, head);
	return notify(s, last, 0, lock);
}

int gosync_ref_notify(struct gosync_ref *cond, bool all)
{
	struct gosync_ref lock;

	return gosync_change(&gosync_cond_class, cond, all ? broadcast : signal, (long)&lock);
}

/* Pass on a signal that we may never act on. The Cond may be gone, so its word stays as it is. */
void gosync_ref_forward(struct gosync_ref *cond)
{
	struct gosync_waiter *head;
	struct gosync_step s;

	gosync_step_begin(&s, &gosync_cond_class, &cond->place);
	head = gosync_head(&s, GOSYNC_TYPE_COND);
	/* One that polls came when the queue was empty, and has seen the condition for itself. */
	if (head && !to_cond_wait(head)->polled)
		gosync_finish(&s, head, gosync_count(head) > 1 ? OWES : 0);
	gosync_step_end(&s);
}

static int release_and_park(struct gosync_step *s, long arg)
{
	struct gosync_waiter *at_lock = (struct gosync_waiter *)arg;
	int err = s->class->release(s, 0);

	s->leaving = true;
	if (!err && at_lock->sleeper) {
		gosync_enqueue(s, at_lock, GOSYNC_Q_PARKED, false);
		gosync_set_state(at_lock, WAITER_ASLEEP);
	}
	return err;
}

static int release_lock(struct gosync_waiter *at_lock)
{
	struct gosync_ref *lock = at_lock->ref;

	/* A first waiter that naps has to hear that we will not be back, and that takes a step. */
	if (!lock->ops && at_lock->class != &gosync_reader_class &&
	    !(__gosync_peek(lock->word) & GOSYNC_WAITERS) && __gosync_fast_unlock(lock->word, 0))
		return 0;
	return gosync_change(at_lock->class, lock, release_and_park, (long)at_lock);
}

/* Its releaser is about to let go, so joining the queue at once would cost both a step. */
static bool spin_for_mutex(struct gosync_ref *lock)
{
	struct gosync_contender c = { .want = GOSYNC_WANT_MUTEX, .id = lock->id };
	bool got;

	if (lock->on_disk || signal_pending(current) || gosync_enter(lock))
		return false;
	c.word = lock->word;
	got = __gosync_fast_take(c, true) ||
	      __gosync_spin_for(c, gosync_spin_context(MAX_SCHEDULE_TIMEOUT)) == GOSYNC_SPIN_GOT;
	gosync_exit(lock);
	return got;
}

/*
 * Take a shared lock again, or return -EAGAIN to leave that to the caller, which is
 * faster: a process then does not hold the lock on its way out of the kernel. After
 * a timeout there is no hurry, and a caller that can wait for the lock gets it here.
 */
static int __sched relock(struct gosync_cond_call *call, struct gosync_waiter *at_lock, int result)
{
	struct gosync_terms *terms = call->terms;
	int how = max(result, 0);

	terms->sleeper.deadline = call->relock_deadline;
	terms->sleeper.waiters = at_lock;
	terms->waited = 0;
	terms->next = GOSYNC_SLEEP;
	if (!(how & REQUEUED))
		gosync_withdraw(at_lock, 0);
	if (gosync_await(at_lock, terms) || (how & REQUEUED))
		return at_lock->result;
	if (!(how & OWES) && (result != -ETIMEDOUT || call->relock_deadline != GOSYNC_FOREVER))
		return -EAGAIN;
	if (call->lock_class == &gosync_mutex_class && spin_for_mutex(call->lock))
		return 0;
	return gosync_wait(call->lock_class, call->lock, terms);
}

/* Returns 0 if notified, -ETIMEDOUT, -EINTR, or an error of the refs; and sets @call->locked. */
int __sched gosync_ref_cond_wait(struct gosync_cond_call *call)
{
	struct gosync_terms *terms = call->terms;
	bool parks = call->lock->ops && !(terms->flags & GOSYNC_WAIT_LEAVE);
	struct cond_wait cw = {};
	int result, err;

	/* Not might_sleep(), which could give up the CPU while we have the lock. */
	gosync_might_sleep();
	terms->waited = 0;	/* the queue has to be in order of arrival */
	gosync_waiter_init(&cw.at_lock, call->lock_class, call->lock, parks ? &terms->sleeper : NULL);
	gosync_waiter_init(&cw.at_cond, &gosync_cond_class, call->cond, &terms->sleeper);
	call->locked = -EALREADY;

	gosync_take_step(&cw.at_cond, terms);
	if (!cw.at_cond.since)	/* the Cond could not be reached */
		return cw.at_cond.result;
	err = release_lock(&cw.at_lock);
	if (cw.page) {
		finish_polling(&cw, !err);
		terms->next = GOSYNC_SLEEP;
	}
	if (err) {
		if (gosync_withdraw(&cw.at_cond, 0) == OWES)
			gosync_ref_forward(call->cond);
		return gosync_change(&gosync_cond_class, call->cond, NULL, 0) ?: err;
	}

	result = gosync_await(&cw.at_cond, terms);
	call->locked = parks ? relock(call, &cw.at_lock, result) : -EAGAIN;
	if (result > 0 && (result & OWES) &&
	    (gosync_is_killed(terms->sleeper.state) ||
	     (parks && call->locked && call->locked != -EOWNERDEAD)))
		gosync_ref_forward(call->cond);
	return min(result, 0);
}

int __sched __gosync_cond_wait(struct gosync_cond *cond, struct gosync_word *lock,
			       enum gosync_cond_lock kind, unsigned int state, long timeout)
{
	struct gosync_cond_call call = {
		.cond = GOSYNC_REF(&cond->word),
		.lock = GOSYNC_REF(lock),
		.lock_class = kind == GOSYNC_COND_MUTEX ? &gosync_mutex_class :
			      kind == GOSYNC_COND_READER ? &gosync_reader_class : &gosync_writer_class,
		.terms = &GOSYNC_TERMS(state, timeout > 0 ? gosync_deadline(timeout) : 0),
	};
	int err = gosync_ref_cond_wait(&call);

	if (WARN(call.locked == -EALREADY, "gosync: wait on a Cond without its lock\n"))
		return err;
	if (kind == GOSYNC_COND_MUTEX)
		gosync_mutex_lock(container_of(lock, struct gosync_mutex, word));
	else if (kind == GOSYNC_COND_READER)
		gosync_rwmutex_rlock(container_of(lock, struct gosync_rwmutex, word));
	else
		gosync_rwmutex_lock(container_of(lock, struct gosync_rwmutex, word));
	return err;
}
EXPORT_SYMBOL_GPL(__gosync_cond_wait);

void __gosync_cond_notify(struct gosync_cond *cond, bool all)
{
	WARN_ON(gosync_ref_notify(GOSYNC_REF(&cond->word), all));
}
EXPORT_SYMBOL_GPL(__gosync_cond_notify);

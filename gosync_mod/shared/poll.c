// SPDX-License-Identifier: GPL-2.0
/*
 * A poller keeps a waiter in the queue of each of its objects, with a sleeper that
 * has no task. Waking one makes the descriptor readable, and does no more: the object
 * is taken only by a step in gosync_poller_try(). If that is slow to come the waiter
 * lapses, so an event loop that is busy elsewhere holds up nobody.
 *
 * A poller belongs to the member that made it, since its addresses are that
 * process's. Others may come to have the descriptor, and can only poll and close it.
 * It ends when its member dies, whoever has the descriptor then. That comes before the
 * member is freed, so it needs no reference, which would hold up what a death gives back.
 */
#include <linux/slab.h>

#include "cases.h"
#include "poll.h"

/**
 * struct gosync_poller - what is behind a pollable descriptor
 * @lock: is held for the steps of @set; nests inside pollers_lock
 * @set: the descriptor is readable while any of its choices is pending
 * @cases: of @set; NULL once the poller has ended
 * @next: the case that the next try looks at first
 * @owner: the id of the member whose it is
 * @node: in that member's pollers, for as long as it lives
 * @readers: who polls the descriptor
 * @waker: wakes @readers for a step that cannot
 * @rcu: a step may still be waking @readers when its waiter has left the queue
 */
struct gosync_poller {
	struct mutex lock;
	struct gosync_set set;
	struct gosync_cases *cases;
	unsigned int next;
	u32 owner;
	struct list_head node;
	wait_queue_head_t readers;
	struct work_struct waker;
	struct rcu_head rcu;
};

/* Guards the members' lists. Under it only pollers that nobody can be trying are locked. */
static DEFINE_MUTEX(pollers_lock);

static void wake_readers(struct work_struct *work)
{
	wake_up_poll(&container_of(work, struct gosync_poller, waker)->readers, GOSYNC_READABLE);
}

/*
 * A wait queue's lock sleeps on PREEMPT_RT, so it cannot be taken under a bucket's
 * or in the lapse timer. A task's step wakes one queue after it has unlocked.
 */
static void notify(struct gosync_step *s, struct gosync_waiter *w)
{
	struct gosync_poller *p = container_of(gosync_set_of(w), struct gosync_poller, set);

	gosync_set_notify(s, w);
	if (in_task() && (!s->readers || s->readers == &p->readers))
		s->readers = &p->readers;
	else
		queue_work(gosync_wq, &p->waker);
}

/* Take a step for case @i, as a new wait if it has none. Returns its result, or -EBUSY. */
static int step(struct gosync_poller *p, unsigned int i)
{
	struct gosync_user_case *c = &p->cases->at[i];
	int err = c->is_open ? 0 : gosync_case_open(p->cases, c, NULL);

	err = err ?: gosync_case_prepare(c);
	if (err)
		return err;
	gosync_memory_keep(&c->handle.memory, &c->handle.ref);
	if (!test_bit(i, p->set.joined)) {
		c->choice.arg = 0;
		gosync_set_add(&p->set, i, c->class, &c->handle.ref);
	}
	if (!gosync_set_step(&p->set, i))
		return -EBUSY;
	__clear_bit(i, p->set.joined);
	err = c->choice.waiter.result;
	/* The address may name other memory by now. */
	if (err && err != -EOWNERDEAD)
		gosync_case_close(c);
	return err;
}

/*
 * Put case @i in its queue, without taking the object. If the wait ends even so,
 * its result is not kept: a WaitGroup may be in use again by the next try, which
 * therefore looks for itself.
 */
static int arm(struct gosync_poller *p, unsigned int i)
{
	int ret;

	p->set.terms.abstains = true;
	ret = step(p, i);
	p->set.terms.abstains = false;
	if (ret != -EBUSY)
		set_bit(i, p->set.pending);
	return ret == -EBUSY || ret == -EOWNERDEAD ? 0 : ret;
}

static void let_go(struct gosync_user_case *c)
{
	if (c->is_open)
		gosync_memory_let_go(&c->handle.memory);
}

/* The objects are not touched: they may be gone, or the caller may be another process. */
static void end(struct gosync_poller *p)
{
	unsigned int i;

	mutex_lock(&p->lock);
	if (p->cases) {
		for_each_set_bit(i, p->set.joined, p->set.count)
			gosync_withdraw(&p->cases->at[i].choice.waiter, 0);
		gosync_cases_close(p->cases);
		gosync_cases_free(p->cases);
		WRITE_ONCE(p->cases, NULL);
	}
	mutex_unlock(&p->lock);
	wake_up_poll(&p->readers, EPOLLHUP);
}

void gosync_poller_destroy(struct gosync_poller *p)
{
	mutex_lock(&pollers_lock);
	list_del(&p->node);
	end(p);
	mutex_unlock(&pollers_lock);
	cancel_work_sync(&p->waker);
	kfree_rcu(p, rcu);
}

/* It takes over @cases, which are the caller's and all about objects, even if it fails. */
struct gosync_poller *gosync_poller_create(struct gosync_cases *cases)
{
	struct gosync_poller *p = kzalloc(sizeof(*p), GFP_KERNEL_ACCOUNT);
	unsigned int i;
	int err = 0;

	if (!p) {
		gosync_cases_free(cases);
		return ERR_PTR(-ENOMEM);
	}
	mutex_init(&p->lock);
	init_waitqueue_head(&p->readers);
	INIT_WORK(&p->waker, wake_readers);
	gosync_set_init(&p->set, &cases->at->choice, sizeof(*cases->at), cases->count);
	p->set.terms.sleeper.deadline = GOSYNC_FOREVER;
	p->set.terms.sleeper.notify = notify;
	p->cases = cases;
	p->owner = cases->member->id;
	mutex_lock(&pollers_lock);
	list_add(&p->node, &cases->member->pollers);
	mutex_unlock(&pollers_lock);

	for (i = 0; !err && i < cases->count; i++) {
		if (cases->at[i].class)
			err = arm(p, i);
		let_go(&cases->at[i]);
	}
	if (!err)
		return p;
	gosync_poller_destroy(p);
	return ERR_PTR(err);
}

static bool is_readable(const struct gosync_poller *p)
{
	return !bitmap_empty(p->set.pending, GOSYNC_MAX_CASES);
}

__poll_t gosync_poller_poll(struct gosync_poller *p, struct file *file, poll_table *table)
{
	/* The lock of the wait queue orders this against a waker, which changes the state first. */
	poll_wait(file, &p->readers, table);
	if (!READ_ONCE(p->cases))
		return EPOLLHUP;
	return is_readable(p) ? GOSYNC_READABLE : 0;
}

/* A case that finds nothing stays in its queue, and the one that is done joins it again. */
static int try_pending(struct gosync_poller *p)
{
	unsigned int i;
	int ret;

	for_each_set_bit_wrap(i, p->set.pending, p->set.count, p->next) {
		if (!test_and_clear_bit(i, p->set.pending)) /* B of wait/set.c */
			continue;
		ret = step(p, i);
		if (ret != -EBUSY)
			arm(p, i);
		let_go(&p->cases->at[i]);
		if (ret != -EBUSY) {
			p->next = i + 1 < p->set.count ? i + 1 : 0;
			return gosync_case_outcome(i, ret);
		}
	}
	return -EBUSY;
}

static bool is_owner(const struct gosync_poller *p)
{
	const struct gosync_member *m = gosync_member_self();

	return !IS_ERR(m) && m->id == p->owner;
}

/* Do one case that is ready. Returns as gosync_case_outcome(), or -EBUSY. */
int gosync_poller_try(struct gosync_poller *p)
{
	int ret = -EPIPE;

	if (!is_owner(p))
		return -EPERM;
	if (mutex_lock_killable(&p->lock))
		return -EINTR;
	if (p->cases)
		ret = try_pending(p);
	mutex_unlock(&p->lock);
	/* An edge-triggered epoll has to hear of what is left, or has come of our own steps. */
	if (is_readable(p))
		wake_up_poll(&p->readers, GOSYNC_READABLE);
	return ret;
}

/* Leave the queues now, though another process may keep the descriptor open. */
int gosync_poller_end(struct gosync_poller *p)
{
	if (!is_owner(p))
		return -EPERM;
	end(p);
	return 0;
}

/* @m has died. */
void gosync_pollers_end_all(struct gosync_member *m)
{
	struct gosync_poller *p;

	do {
		mutex_lock(&pollers_lock);
		p = list_first_entry_or_null(&m->pollers, struct gosync_poller, node);
		if (p) {
			list_del_init(&p->node);
			end(p);
		}
		mutex_unlock(&pollers_lock);
		cond_resched();
	} while (p);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * The parts from which a primitive builds its settle; policy.h has the rules.
 * Throughout, "room" is how many waiters could take the object now: 0 or 1 for a
 * lock, and more for one that counts.
 */
#include <linux/moduleparam.h>

#include "lapse.h"
#include "policy.h"
#include "trace.h"

static unsigned int starvation_us = 1000;
module_param(starvation_us, uint, 0644);
MODULE_PARM_DESC(starvation_us, "Wait after which a lock is handed over in order; 0 for never");

static ktime_t old_at(const struct gosync_waiter *w, unsigned int thresholds)
{
	u64 us = READ_ONCE(starvation_us);

	return us ? ktime_add_us(w->since, us * thresholds) : KTIME_MAX;
}

/* When starvation mode may begin for the queue that starts with @head. */
ktime_t gosync_due(const struct gosync_waiter *head)
{
	unsigned int crowd = head->class->together ? gosync_count(head) : 0;

	return max_t(ktime_t, old_at(head, 1 + crowd / GOSYNC_CROWD),
		     head->queue.moved + (s64)GOSYNC_CALM_NS * (1 + crowd / GOSYNC_CALM_CROWD));
}

static void start_starvation(struct gosync_queue *q)
{
	if (q->offers)
		return;
	q->offers = GOSYNC_OFFERS;
	q->starving = true;
}

/* Whether the step's own waiter is in the queue that starts with @head, and may take the object. */
bool gosync_may_take(struct gosync_step *s, const struct gosync_waiter *head, unsigned int room)
{
	const struct gosync_waiter *w = gosync_self(s);

	if (!room || !w || !head || w->class != head->class)
		return false;
	switch (s->claim) {
	case GOSYNC_NO_CLAIM:
		return false;
	case GOSYNC_IN_TURN:
		return w == head;
	case GOSYNC_BACKS_OFF:
		/* That helps only a holder that wants the very unit that we would take. */
		if (room == 1 && !gosync_is_reserved(head))
			return false;
		fallthrough;
	case GOSYNC_COMPETES:
		return w == head || room > head->queue.offers;
	default:
		return true;
	}
}

/* End the wait of the step's own waiter, for which the object has just been taken. */
void gosync_serve(struct gosync_step *s, int result)
{
	struct gosync_waiter *w = s->self;
	struct gosync_waiter *head = gosync_head_of(s, w);
	struct gosync_queue *q = &head->queue;

	if (w == head || s->claim == GOSYNC_ACCEPTS) {
		q->moved = s->now;
		if (q->offers <= 1 || (q->starving && s->now < old_at(w, 1))) {
			q->offers = 0;
			q->starving = false;
		} else {
			q->offers--;
		}
	}
	q->lapses = 0;
	gosync_finish(s, w, result);
}

/* Wake the first @n waiters, or a batch. Each settles the object in its step, and so wakes more. */
void gosync_wake_first(struct gosync_step *s, struct gosync_waiter *head, unsigned int n,
		       enum gosync_waiter_state state)
{
	struct gosync_waiter *w = head;

	for (n = min_t(unsigned int, n, GOSYNC_BATCH); w && n; n--, w = gosync_behind(head, w))
		gosync_wake(s, w, state);
}

/*
 * For a step that cannot reach the word, and so cannot settle the object: have
 * the first waiters do that in steps of their own.
 */
void gosync_wake_heads(struct gosync_step *s)
{
	const struct gosync_class *classes[] = { s->class, s->class->peer };
	struct gosync_waiter *head;
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(classes) && classes[i] && !s->class->passive; i++) {
		head = gosync_head(s, classes[i]->type);
		if (!head)
			continue;
		WRITE_ONCE(head->due, gosync_due(head));
		gosync_wake_first(s, head, max(1U << head->queue.lapses >> 1, 1U), WAITER_WOKEN);
		gosync_lapse_start(s, head, head->expires);
	}
}

/* Whether other waiters depend on @head. */
bool gosync_has_followers(struct gosync_step *s, const struct gosync_waiter *head)
{
	return head->entry.count > 1 || (head->class->peer && gosync_head(s, head->class->peer->type));
}

/*
 * Time a first waiter that is awake, if anybody depends on its getting a CPU. That
 * includes the waiter itself if it has been woken on the CPU of the lock's user:
 * see gosync_head_is_preempted().
 */
static void time_head(struct gosync_step *s, struct gosync_waiter *head)
{
	if (gosync_is_reserved(head) || head->state == WAITER_OFFERED ||
	    gosync_has_followers(s, head))
		gosync_lapse_start(s, head, head->expires);
	else if (gosync_task_of(head) && head != s->self && head->due != KTIME_MAX &&
		 task_cpu(head->sleeper->task) == smp_processor_id())
		gosync_lapse_start(s, head, max(head->due, head->expires));
}

/* After the step's own waiter has taken what it may: wake waiters, or start starvation mode. */
void gosync_update_head(struct gosync_step *s, struct gosync_waiter *head, unsigned int room)
{
	bool was_woken = head->state == WAITER_WOKEN;

	WRITE_ONCE(head->due, gosync_due(head));
	if (!room && s->now >= head->due)
		start_starvation(&head->queue);

	if (room)
		gosync_wake_first(s, head, room, gosync_is_reserved(head) ? WAITER_OFFERED : WAITER_WOKEN);
	else if (head == s->self && s->claim == GOSYNC_BACKS_OFF && !gosync_is_reserved(head))
		gosync_wake(s, head, WAITER_WOKEN);

	/* It may be napping, to leave the lock to a holder that has now gone. */
	if (room && was_woken && s->leaving && gosync_task_of(head)) {
		WRITE_ONCE(head->sleeper->kicked, true);
		gosync_step_wake(s, head->sleeper->task);
	}
}

/*
 * The last part of every settle. If @head sleeps, it does so until member @id (or
 * just anyone, if 0) acts, and has to be woken if that member dies. If it is
 * awake, the others must not wait long for it. A placeholder can watch nothing,
 * and so counts as awake.
 */
void gosync_watch_head(struct gosync_step *s, struct gosync_waiter *head, u32 id)
{
	if (!head)
		return;
	if (!gosync_is_awake(head) &&
	    (!head->sleeper || (head->ref->ops && !head->ref->ops->watch(head, id))))
		gosync_wake(s, head, WAITER_WOKEN);
	if (gosync_is_awake(head))
		time_head(s, head);
}

/*
 * From the lapse timer: @head was woken and has not run. If the lock has been in
 * use meanwhile, the likely reason is that @head shares a CPU with the user, which
 * retakes the lock by the fast path and may do so for a whole time slice. The cure
 * is to start starvation mode on behalf of @head when that is due, which makes
 * the user sleep. Returns false if @head should lapse instead. The word is not
 * frozen: the step has only a reading of it.
 */
bool gosync_head_is_preempted(struct gosync_step *s, struct gosync_waiter *head)
{
	struct gosync_word *word = head->ref ? head->ref->view : NULL;
	u16 turn = GOSYNC_GET(GOSYNC_TURN, s->state);

	if (!word || !head->class->spins || head->state != WAITER_WOKEN ||
	    gosync_is_reserved(head))
		return false;
	if ((turn == head->turn || head->due == KTIME_MAX) && gosync_has_followers(s, head))
		return false;
	head->turn = turn;
	gosync_lapse_extend(head, s->now);
	if (s->now < head->due) {
		if (gosync_has_followers(s, head))
			WRITE_ONCE(head->expires, min(head->expires, head->due));
		time_head(s, head);
		return true;
	}

	/*
	 * Writing to a disk file's page needs locks that a timer cannot take. And a
	 * private page may have become a forked child's alone.
	 */
	if (head->ref->on_disk || head->ref->private)
		return false;
	start_starvation(&head->queue);
	if (!(s->state & GOSYNC_STARVING))
		trace_gosync_starving(s->place, s->class->type, true);
	atomic64_or(GOSYNC_STARVING, (atomic64_t *)&word->bits);
	/* If it is alone, it has until the next step offers it the lock, and then a whole lapse. */
	if (gosync_has_followers(s, head))
		time_head(s, head);
	return true;
}

void gosync_set_lock_flags(struct gosync_step *s, unsigned int waiters, bool woken, bool starving)
{
	if (starving != !!(s->state & GOSYNC_STARVING))
		trace_gosync_starving(s->place, s->class->type, starving);

	/* SPINNERS may count the dead, so it is reset whenever live ones are unlikely. */
	if (!waiters || starving)
		s->state &= ~GOSYNC_SPINNERS;
	s->state &= ~(GOSYNC_WOKEN | GOSYNC_STARVING);
	s->state |= (woken && waiters ? GOSYNC_WOKEN : 0) | (starving ? GOSYNC_STARVING : 0);
	gosync_set_waiters(s, waiters);
}

/*
 * The whole settle of an object with one queue. @take takes it for the step's own
 * waiter, and returns that wait's result. @holder, if there is one, finds in the
 * word the member whose death the first waiter has to hear of.
 */
void gosync_contest(struct gosync_step *s, unsigned int room, int (*take)(struct gosync_step *s),
		    u32 (*holder)(u64 state))
{
	struct gosync_waiter *head = gosync_head(s, s->class->type);

	if (gosync_may_take(s, head, room)) {
		gosync_serve(s, take(s));
		head = gosync_head(s, s->class->type);
		room--;
		/*
		 * The next would be woken by our release, which for a process is a system
		 * call. Doing it now saves that, and overlaps the wake-up with our hold. But
		 * on this CPU it would only preempt us.
		 */
		if (head && gosync_task_of(head) && s->ref->ops && s->class->spins &&
		    !gosync_is_reserved(head) && task_cpu(head->sleeper->task) != smp_processor_id())
			gosync_wake(s, head, WAITER_WOKEN);
	}
	if (head)
		gosync_update_head(s, head, room);
	gosync_watch_head(s, head, holder ? holder(s->state) : 0);
	gosync_set_lock_flags(s, gosync_count(head), gosync_is_awake(head), gosync_is_reserved(head));
}

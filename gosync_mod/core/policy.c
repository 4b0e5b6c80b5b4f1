// SPDX-License-Identifier: GPL-2.0
#include <linux/moduleparam.h>

#include "policy.h"
#include "trace.h"

static unsigned int starvation_us = 1000;
module_param(starvation_us, uint, 0644);
MODULE_PARM_DESC(starvation_us, "Wait after which a lock is handed over in order; 0 for never");

unsigned int gosync_pause_ns __ro_after_init;

/* A pause takes from one cycle to hundreds. The best of a few rounds had no interrupt. */
void __init gosync_policy_init(void)
{
	const int rounds = 16, pauses = 512;
	s64 best = S64_MAX;
	int round, i;

	for (round = 0; round < rounds; round++) {
		ktime_t start = ktime_get();

		for (i = 0; i < pauses; i++)
			cpu_relax();
		best = min(best, ktime_get() - start);
	}
	/* A clock that counts in ticks shows nothing: take a slow pause, and spin too little. */
	gosync_pause_ns = best ? clamp_t(s64, best / pauses, 1, NSEC_PER_USEC) : 50;
}

/* A hint: it does no harm if a task that has moved to another CPU changes it. */
static DEFINE_PER_CPU(int, linger_ns) = GOSYNC_MIN_LINGER_NS;

int gosync_linger_ns(void)
{
	return raw_cpu_read(linger_ns);
}

/* A waiter lingered to no avail, and then slept for @slept_ns, half of which may be its waking. */
void gosync_linger_learn(s64 slept_ns)
{
	int ns = gosync_linger_ns();

	ns = ns + slept_ns < 2 * GOSYNC_MAX_LINGER_NS ? 2 * ns : ns / 2;
	raw_cpu_write(linger_ns, clamp_t(int, ns, GOSYNC_MIN_LINGER_NS, GOSYNC_MAX_LINGER_NS));
}

static ktime_t old_at(const struct gosync_waiter *w, unsigned int thresholds)
{
	u64 us = READ_ONCE(starvation_us);

	return us ? ktime_add_us(w->since, us * thresholds) : KTIME_MAX;
}

/* When starvation mode may begin for the queue that starts with @head. */
ktime_t gosync_due(const struct gosync_waiter *head)
{
	const struct gosync_queue *q = &head->entry.queue;
	unsigned int crowd = head->class->type == GOSYNC_Q_READER ? q->count : 0;

	return max_t(ktime_t, old_at(head, 1 + crowd / GOSYNC_CROWD),
		     q->moved + (s64)GOSYNC_CALM_NS * (1 + crowd / GOSYNC_CALM_CROWD));
}

/* Finish @w, for which the lock has just been taken. */
void gosync_serve(struct gosync_step *s, struct gosync_waiter *w, int result)
{
	struct gosync_entry *first = gosync_queue_of(s->bucket, &w->entry);
	struct gosync_queue *q = &first->queue;
	unsigned int episode = q->sleepy ? GOSYNC_SLEEPY_EPISODE : GOSYNC_EPISODE;

	if (first == &w->entry) {
		q->moved = s->now;
		if (q->starving && (++q->handoffs >= episode || s->now < old_at(w, 1)))
			q->starving = false;
	}
	gosync_finish(s, w, result);
}

static void call_starvation(struct gosync_queue *q)
{
	if (!q->starving)
		q->handoffs = 0;
	q->starving = true;
}

/*
 * A head that is woken on the releaser's own CPU may not run for a whole time
 * slice, during which the releaser retakes the lock by the fast path. So a timer
 * calls starvation in its stead, and the releaser has to sleep.
 */
static enum hrtimer_restart deputise(struct hrtimer *deputy)
{
	struct gosync_waiter *w = container_of(deputy, struct gosync_waiter, deputy);
	struct gosync_step s;

	gosync_step_begin(&s, w->class, w->ref);
	if (w->awake && gosync_head(&s, w->class->type) == w) {
		gosync_step_freeze(&s);
		call_starvation(&w->entry.queue);
		w->class->settle(&s);
	}
	gosync_step_end(&s);
	return HRTIMER_NORESTART;
}

/* Before @w joins. A timer cannot reach a word that takes a sleep to reach. */
void gosync_deputy_begin(struct gosync_waiter *w)
{
	if (w->class->spins && w->ref->word && w->terms->deadline != GOSYNC_TRY)
		hrtimer_setup_on_stack(&w->deputy, deputise, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_HARD);
}

void gosync_deputy_end(struct gosync_waiter *w)
{
	if (!w->deputy.base)
		return;
	hrtimer_cancel(&w->deputy);
	destroy_hrtimer_on_stack(&w->deputy);
}

/* Timers are dear, so there is none for a head that is merely woken on another CPU. */
static void appoint_deputy(struct gosync_step *s, struct gosync_waiter *head)
{
	/* A task that queues behind an awake head may have lost the lock to the head's CPU. */
	bool at_risk = s->self && s->self->entry.queued ? s->self != head :
							  task_cpu(head->task) == smp_processor_id();

	if (at_risk && head->deputy.base && head->due != KTIME_MAX &&
	    !hrtimer_is_queued(&head->deputy))
		hrtimer_start(&head->deputy, max(head->due, s->now) + GOSYNC_SPIN_NS,
			      HRTIMER_MODE_ABS_HARD);
}

/* A task that slept between two releases in a row probably did so with the lock. */
static void note_release(struct gosync_step *s, struct gosync_queue *q)
{
	u16 turn = GOSYNC_GET(GOSYNC_TURN, s->state);

	if (turn != q->turn + 1)
		q->sleepy = false;
	else if (q->releaser == current->pid)
		q->sleepy = q->sleeps != (u16)current->nvcsw;
	q->turn = turn;
	q->releaser = current->pid;
	q->sleeps = current->nvcsw;
}

/* See to the first waiter, after all that can be served have been. */
void gosync_tend(struct gosync_step *s, struct gosync_waiter *head, bool available)
{
	struct gosync_queue *q = &head->entry.queue;
	ktime_t due = gosync_due(head);

	WRITE_ONCE(head->due, due);
	WRITE_ONCE(head->in_vain, q->sleepy);
	if (head == s->self && head->polite && !q->starving) {
		WRITE_ONCE(head->awake, true);
	} else if (available && (!head->awake || s->ref->parting)) {
		WRITE_ONCE(head->awake, true);
		if (head != s->self)
			gosync_step_kick(s, head);
	} else if (!available && s->now >= due) {
		call_starvation(q);
	}
	if (head->awake && !q->starving)
		appoint_deputy(s, head);
}

void gosync_set_lock_flags(struct gosync_step *s, unsigned int waiters, bool woken, bool starving)
{
	if (starving != !!(s->state & GOSYNC_STARVING))
		trace_gosync_starving(s->ref, s->class->type, starving);

	/* SPINNERS may count the dead, so it is reset whenever live ones are unlikely. */
	if (!waiters || starving)
		s->state &= ~GOSYNC_SPINNERS;
	s->state &= ~(GOSYNC_WOKEN | GOSYNC_STARVING);
	s->state |= (woken ? GOSYNC_WOKEN : 0) | (starving ? GOSYNC_STARVING : 0);
	gosync_set_waiters(s, waiters);
}

/* The settle of whatever is taken by one waiter at a time: a lock, or a token. */
void gosync_contest(struct gosync_step *s, bool (*available)(u64 state),
		    int (*take)(struct gosync_step *s, const struct gosync_waiter *w))
{
	enum gosync_queue_type type = s->class->type;
	struct gosync_waiter *w, *head = gosync_head(s, type);
	unsigned int served;

	for (served = 0; head && available(s->state) && served < GOSYNC_BATCH; served++) {
		if (gosync_starving(head) || served < s->handoffs)
			w = head;
		else
			w = gosync_self_wants(s, type) ? s->self : NULL;
		if (!w || !gosync_may_serve(s, w))
			break;
		gosync_serve(s, w, take(s, w));
		head = gosync_head(s, type);
	}

	if (head && s->released)
		note_release(s, &head->entry.queue);
	if (head)
		gosync_tend(s, head, available(s->state));
	gosync_set_lock_flags(s, gosync_count(head), head && head->awake, gosync_starving(head));
}

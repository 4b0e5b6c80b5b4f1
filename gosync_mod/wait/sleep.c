// SPDX-License-Identifier: GPL-2.0
/*
 * What a waiting task does between its steps: it sleeps until it is woken, and
 * then spins or naps until a step is worth taking. No other code blocks a task.
 *
 *	sleeper				waker
 *	set_current_state()	(A)	change a waiter's state, or set kicked
 *	test the states and kicked	wake_up_process()	(B)
 *	schedule()
 *
 * A and B are full barriers: the sleeper sees the change, or the waker its state.
 */
#include <gosync_spin.h>
#include <linux/hrtimer.h>
#include <linux/percpu.h>
#include <linux/sched/debug.h>
#include <linux/sched/signal.h>
#include <linux/sched/stat.h>

#include "lapse.h"
#include "sleep.h"

/* How long a task polls before it sleeps: enough for another to wake, and to answer. */
#define POLL_NS		(50 * NSEC_PER_USEC)

/* A nap lasts this share of the time that the waiter has waited, and no longer than NAP_NS. */
#define NAP_SHARE	8
#define NAP_NS		(250 * NSEC_PER_USEC)

/* A nap that is shorter than this is not worth a timer and a switch to the idle task. */
#define SHORT_NAP_NS	(20 * NSEC_PER_USEC)

/* It does no harm if a task that has moved to another CPU changes this. */
static DEFINE_PER_CPU(struct gosync_spin_history, poll_history);

unsigned int gosync_pause_ns __ro_after_init;

/* A pause takes from one cycle to hundreds. The best of a few rounds had no interrupt. */
void __init gosync_sleep_init(void)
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

/* Whether @sleeper has been kicked, or one of its waiters is no longer in @state. */
static bool is_called(const struct gosync_sleeper *sleeper, enum gosync_waiter_state state)
{
	const struct gosync_waiter *w;

	for (w = sleeper->waiters; w; w = w->next) {
		if (READ_ONCE(w->state) != state)
			return true;
	}
	return READ_ONCE(sleeper->kicked) || (sleeper->triggered && READ_ONCE(*sleeper->triggered));
}

static struct gosync_spin_context poll_context(void)
{
	return (struct gosync_spin_context){
		gosync_pause_ns, num_online_cpus(), raw_cpu_ptr(&poll_history)
	};
}

/* Whether gosync_poll() is likely to poll at all. */
bool gosync_will_poll(void)
{
	return num_online_cpus() > 1 && !raw_cpu_read(poll_history.skip);
}

/*
 * Poll for a while, until @sleeper is called or @word, unless NULL, no longer has
 * @value. Like a spin, this is left out where it has kept being wasted.
 */
void gosync_poll(const struct gosync_sleeper *sleeper, struct gosync_word *word, u64 value)
{
	struct gosync_spin_context cx = poll_context();
	int ns;

	if (!__gosync_spin_pays(cx))
		return;
	for (ns = POLL_NS; ns > 0; ns -= gosync_pause_ns) {
		if (is_called(sleeper, WAITER_ASLEEP) || (word && __gosync_peek(word) != value))
			break;
		if (need_resched())
			return;
		cpu_relax();
	}
	__gosync_spin_learn(cx, ns <= 0);
}

static void __sched block(struct gosync_sleeper *sleeper, enum gosync_waiter_state state,
			  ktime_t until, clockid_t clock, u64 slack)
{
	set_current_state(sleeper->state); /* A */
	if (is_called(sleeper, state))
		__set_current_state(TASK_RUNNING);
	else
		schedule_hrtimeout_range_clock(until == GOSYNC_FOREVER ? NULL : &until, slack,
					       HRTIMER_MODE_ABS, clock);
}

/*
 * Sleep until something may have happened to @w, which is WAITER_ASLEEP, or to
 * another waiter of its task. The turn of the @first in a queue often comes
 * sooner than a sleep and a wake-up would be over, so that one polls beforehand.
 * But not for a lock while another task wants this CPU: that may be the holder. One
 * that has lapsed does even so, since it may not get the CPU back in time.
 */
void __sched gosync_sleep(struct gosync_waiter *w, bool first)
{
	if (first && (w->class->passive || w->lapses || single_task_running()))
		gosync_poll(w->sleeper, NULL, 0);
	block(w->sleeper, WAITER_ASLEEP, w->sleeper->deadline,
	      w->sleeper->realtime ? CLOCK_REALTIME : CLOCK_MONOTONIC, current->timer_slack_ns);
}

/* The same for a set, which is kicked when any of its waiters is woken. */
void __sched gosync_sleep_on_set(struct gosync_sleeper *sleeper)
{
	if (single_task_running())
		gosync_poll(sleeper, NULL, 0);
	block(sleeper, WAITER_ASLEEP, sleeper->deadline, CLOCK_MONOTONIC, current->timer_slack_ns);
}

static void __sched nap(struct gosync_sleeper *sleeper, ktime_t now, ktime_t until)
{
	s64 ns = until - now;

	for (; ns > 0 && ns < SHORT_NAP_NS && single_task_running(); ns -= gosync_pause_ns) {
		if (is_called(sleeper, WAITER_WOKEN))
			return;
		cpu_relax();
	}
	if (ns > 0)
		block(sleeper, WAITER_WOKEN, until, CLOCK_MONOTONIC, 0);
}

/*
 * Spin, without writing to the word, until a step is worth taking or the lock
 * proves hot. A step is slow, and one that fails costs the holder another to wake
 * us again. So each counts as a loss in advance, and losses add up across steps.
 * But we take the lock for hot only once we have seen somebody else retake it.
 */
static bool stays_hot(struct gosync_waiter *w, unsigned int *losses)
{
	struct gosync_word *word = READ_ONCE(w->ref->view);
	struct gosync_spinner sp;

	if (!word || num_online_cpus() < 2)
		return false;
	__gosync_spin_init(&sp, word, w->class->held, gosync_pause_ns, GOSYNC_SPIN_NS);
	sp.losses = min_t(unsigned int, *losses + 1, GOSYNC_HOT_LOSSES - 1);
	__gosync_spin(&sp);
	*losses = sp.losses;
	return __gosync_spin_is_hot(&sp);
}

/*
 * @w is WAITER_WOKEN: wait for a good moment to take a step. A lock is hot if its
 * holder keeps coming straight back. It is then fastest for us to nap, while the
 * holder keeps to the fast paths since WOKEN stays set, until starvation mode is
 * due. But nothing tells us when the holder stops, and the lock then lies free
 * for the rest of the nap. So naps are short beside the time waited so far.
 *
 * With @hot the caller knows that the lock is hot. *@losses starts as 0 in each wait.
 */
void __sched gosync_compete(struct gosync_waiter *w, bool hot, unsigned int *losses)
{
	struct gosync_sleeper *sleeper = w->sleeper;
	ktime_t now, due, until;

	if (hot)
		*losses = GOSYNC_HOT_LOSSES;
	while (w->class->spins && !is_called(sleeper, WAITER_WOKEN) && stays_hot(w, losses)) {
		now = ktime_get();
		due = min(READ_ONCE(w->due), gosync_deadline_at(sleeper, now));
		if (now >= due || signal_pending_state(sleeper->state, current))
			return;

		until = min(due, now + min_t(s64, (now - w->since) / NAP_SHARE, NAP_NS));
		gosync_lapse_extend(w, until);
		nap(sleeper, now, until);
	}
}

// SPDX-License-Identifier: GPL-2.0
/* What holds for every kind of wait. */
#include <linux/irq_work.h>
#include <linux/slab.h>

#include "scene.h"

KUNIT_ARRAY_PARAM(kind, kinds, describe_kind);

#define QUEUE	3

/*
 * Queue three waiters, of which number @at waits as @how says, and have that one
 * leave. Returns false if its @timeout came before the queue was complete.
 */
static bool leave_from(struct kunit *test, int at, enum form how, long timeout)
{
	const struct kind *kind = test->param_value;
	struct scene *s = closed_scene(test, kind);
	struct actor *stay[QUEUE - 1], *leaver = NULL;
	struct gosync_word *word = word_of(s, kind);
	int i, staying = 0;
	bool complete;

	stage_on_one_cpu(s);
	for (i = 0; i < QUEUE; i++) {
		if (i == at)
			leaver = start_as(s, kind->wait, how, timeout);
		else
			stay[staying++] = start(s, kind->wait);
		EVENTUALLY(test, atomic_read_acquire(&s->finished) ? waiters_on(word) == i :
								     waiters_on(word) == i + 1);
	}
	complete = waiters_on(word) == QUEUE;

	if (how != TIMED)
		send_sig(how == KILLABLE ? SIGKILL : SIGUSR1, leaver->task, 1);
	KUNIT_EXPECT_EQ_MSG(test, result_of(leaver), how == TIMED ? -ETIMEDOUT : -EINTR,
			    "from position %d", at);
	expect_served_in_order(s, kind, stay, staying);
	return complete;
}

static void leave_from_everywhere(struct kunit *test, enum form how)
{
	int at;

	for (at = 0; at < QUEUE; at++)
		WITH_TIME_ENOUGH(test, timeout, leave_from(test, at, how, timeout));
}

static void leaves_head_middle_and_tail_by_timeout(struct kunit *test)
{
	leave_from_everywhere(test, TIMED);
}

static void leaves_head_middle_and_tail_by_signal(struct kunit *test)
{
	leave_from_everywhere(test, INTERRUPTIBLE);
}

static void leaves_head_middle_and_tail_by_kill(struct kunit *test)
{
	leave_from_everywhere(test, KILLABLE);
}

static void timeout_is_never_early(struct kunit *test)
{
	const struct kind *kind = test->param_value;
	struct actor self = { .scene = closed_scene(test, kind), .how = TIMED };

	for (self.timeout = 0; self.timeout < 2; self.timeout++) {
		ktime_t due = ktime_get() + jiffies_to_nsecs(self.timeout);

		KUNIT_EXPECT_EQ(test, kind->wait(&self), -ETIMEDOUT);
		KUNIT_EXPECT_GE(test, ktime_get(), due);
		KUNIT_EXPECT_EQ(test, traces_of_waiters(self.scene, kind), 0);
	}
}

static void other_signals_and_stray_wakeups_end_no_wait(struct kunit *test)
{
	const struct kind *kind = test->param_value;
	struct scene *s = closed_scene(test, kind);
	struct actor *a[] = { enqueue(s, kind, PLAIN), NULL, NULL };
	int i;

	a[1] = enqueue(s, kind, TIMED);
	a[2] = enqueue(s, kind, KILLABLE);
	for (i = 0; i < ARRAY_SIZE(a); i++) {
		send_sig(SIGUSR1, a[i]->task, 1);
		wake_up_process(a[i]->task);
		EVENTUALLY(test, is_asleep(a[i]));
	}
	expect_served_in_order(s, kind, a, ARRAY_SIZE(a));
}

static void stray_wakeup_overtakes_nobody(struct kunit *test)
{
	const struct kind *kind = test->param_value;
	struct scene *s = closed_scene(test, kind);
	struct actor *first, *second;

	set_starvation_us(test, 0);
	stage_on_one_cpu(s);
	first = enqueue(s, kind, PLAIN);
	second = enqueue(s, kind, PLAIN);
	sched_set_fifo(second->task);
	preempt_disable();
	kind->open(s->o);
	wake_up_process(second->task);
	preempt_enable();
	EVENTUALLY(test, is_done(first) || is_done(second));
	KUNIT_EXPECT_TRUE(test, kind->together || !is_done(second));
	if (!kind->together)
		kind->open(s->o);
}

static void waiter_killed_as_it_is_woken_passes_that_on(struct kunit *test)
{
	const struct kind *kind = test->param_value;
	struct scene *s = closed_scene(test, kind);
	struct actor *first, *second;

	stage_on_one_cpu(s);
	first = enqueue(s, kind, KILLABLE);
	second = enqueue(s, kind, PLAIN);
	preempt_disable();
	kind->open(s->o);
	send_sig(SIGKILL, first->task, 1);
	preempt_enable();
	KUNIT_EXPECT_EQ(test, result_of(second), 0);
}

/* The release comes after the first waiter's deadline, but before that waiter has run. */
static bool release_after_deadline(struct kunit *test, long timeout)
{
	const struct kind *kind = test->param_value;
	struct scene *s = closed_scene(test, kind);
	struct gosync_word *word = word_of(s, kind);
	struct actor *first, *second;
	bool complete;

	stage_on_one_cpu(s);
	first = start_as(s, kind->wait, TIMED, timeout);
	EVENTUALLY(test, is_done(first) || waiters_on(word));
	second = start(s, kind->wait);
	EVENTUALLY(test, is_done(first) ? waiters_on(word) == 1 : waiters_on(word) == 2);
	preempt_disable();
	complete = waiters_on(word) == 2;
	if (complete)
		mdelay(jiffies_to_msecs(timeout) + 1);
	kind->open(s->o);
	preempt_enable();

	if (result_of(first) == -ETIMEDOUT || kind->together)
		KUNIT_EXPECT_EQ(test, result_of(second), 0);
	else
		expect_served_in_order(s, kind, &second, 1);
	return complete;
}

static void release_is_not_lost_to_a_timeout(struct kunit *test)
{
	WITH_TIME_ENOUGH(test, timeout, release_after_deadline(test, timeout));
}

struct interrupt {
	struct irq_work work;
	const struct kind *kind;
	struct scene *scene;
};

static void open_in_interrupt(struct irq_work *work)
{
	struct interrupt *irq = container_of(work, struct interrupt, work);

	fault_if(irq->scene, !in_hardirq());
	irq->kind->open(irq->scene->o);
}

static void interrupt_handler_ends_a_wait(struct kunit *test)
{
	const struct kind *kind = test->param_value;
	struct scene *s = closed_scene(test, kind);
	struct interrupt irq = { IRQ_WORK_INIT_HARD(open_in_interrupt), kind, s };
	struct actor *a = enqueue(s, kind, PLAIN);

	irq_work_queue(&irq.work);
	irq_work_sync(&irq.work);
	KUNIT_EXPECT_EQ(test, result_of(a), 0);
}

static int wait_and_free(struct actor *a)
{
	const struct kind *kind = a->scene->data;
	int err = kind->wait(a);

	kfree(a->scene->o);
	a->scene->o = NULL;
	return err;
}

/*
 * KASAN is the judge. In odd rounds the waiter preempts its waker, and so frees the
 * object before the release has returned; in even ones they run side by side.
 */
static void object_is_freed_the_instant_it_is_released(struct kunit *test)
{
	const struct kind *kind = test->param_value;
	int round;

	for (round = 0; round < 8; round++) {
		struct scene *s = closed_scene(test, kind);
		struct objects *o = s->o;
		struct actor *a;

		set_starvation_us(test, round & 2 ? OLD_AT_ONCE : NEVER_OLD);
		s->data = (void *)kind;
		stage_on_one_cpu(s);
		if (round % 2 == 0)
			s->cpu = cpumask_any_but(cpu_online_mask, s->cpu) % nr_cpu_ids;
		a = start(s, wait_and_free);
		EVENTUALLY(test, waiters_on(word_of(s, kind)) && is_asleep(a));
		sched_set_fifo(a->task);
		/* It finds that it has waited, which makes the release a handoff if it is old. */
		wake_up_process(a->task);
		EVENTUALLY(test, is_asleep(a));
		kind->open(o);
		KUNIT_EXPECT_EQ(test, result_of(a), 0);
	}
}

static struct kunit_case wait_cases[] = {
	CASE_FOR(leaves_head_middle_and_tail_by_timeout, kind),
	CASE_FOR(leaves_head_middle_and_tail_by_signal, kind),
	CASE_FOR(leaves_head_middle_and_tail_by_kill, kind),
	CASE_FOR(timeout_is_never_early, kind),
	CASE_FOR(other_signals_and_stray_wakeups_end_no_wait, kind),
	CASE_FOR(stray_wakeup_overtakes_nobody, kind),
	CASE_FOR(waiter_killed_as_it_is_woken_passes_that_on, kind),
	CASE_FOR(release_is_not_lost_to_a_timeout, kind),
	CASE_FOR(interrupt_handler_ends_a_wait, kind),
	CASE_FOR(object_is_freed_the_instant_it_is_released, kind),
	{}
};

SUITE(wait);

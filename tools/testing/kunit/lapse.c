// SPDX-License-Identifier: GPL-2.0
/*
 * Nobody waits for a waiter that gets no CPU. The stragglers here share a CPU with
 * the test, which keeps it from them, and everybody else is on another.
 */
#include "queue/semtable.h"
#include "scene.h"

KUNIT_ARRAY_PARAM(kind, kinds, describe_kind);

/* As COMES_TRUE(), without ever giving up the CPU; and short enough for the lockup detector. */
#define SPINS_TRUE(condition) ({						\
	ktime_t __end = ktime_add_ms(ktime_get(), 10 * MSEC_PER_SEC);		\
	bool __true;								\
										\
	while (!(__true = (condition)) && ktime_get() < __end)			\
		cpu_relax();							\
	__true;									\
})

/* Queue @n stragglers, and behind them one waiter that can run, which is returned. */
static struct actor *behind_stragglers(struct scene *s, const struct kind *kind,
				       struct actor **stragglers, int n)
{
	KUNIT_ASSERT_GT(s->test, num_online_cpus(), 1);
	let_waiters_lapse(s->test);
	stage_on_one_cpu(s);
	enqueue_many(s, kind, stragglers, n);
	s->cpu = cpumask_any_but(cpu_online_mask, s->cpu);
	return enqueue(s, kind, PLAIN);
}

static void pass_straggler(struct kunit *test, unsigned int starvation_us)
{
	const struct kind *kind = test->param_value;
	struct scene *s = closed_scene(test, kind);
	struct actor *straggler, *next;
	bool passed;

	set_starvation_us(test, starvation_us);
	next = behind_stragglers(s, kind, &straggler, 1);
	preempt_disable();
	/* A Signal is its waiter's own, however slow that is. */
	if (kind >= &kinds[COND])
		kind->open_all(s->o, 2);
	else
		kind->open(s->o);
	passed = SPINS_TRUE(is_done(next));
	preempt_enable();
	KUNIT_EXPECT_TRUE(test, passed);

	if (passed && !kind->together)
		kind->open(s->o);
	KUNIT_EXPECT_EQ(test, result_of(straggler), 0);
	if (!passed && !kind->together)
		kind->open(s->o);
}

static void woken_waiter_that_does_not_run_is_passed(struct kunit *test)
{
	pass_straggler(test, NEVER_OLD);
}

static void offer_that_is_not_taken_goes_to_the_next(struct kunit *test)
{
	pass_straggler(test, OLD_AT_ONCE);
}

static void lapsed_waiter_keeps_its_place(struct kunit *test)
{
	const struct kind *mutex = &kinds[MUTEX];
	struct scene *s = closed_scene(test, mutex);
	struct actor *next, *a[2];
	bool passed;

	set_starvation_us(test, NEVER_OLD);
	next = behind_stragglers(s, mutex, a, 1);
	a[1] = enqueue(s, mutex, PLAIN);
	preempt_disable();
	mutex->open(s->o);
	passed = SPINS_TRUE(is_done(next) || is_done(a[1]));
	preempt_enable();
	KUNIT_ASSERT_TRUE(test, passed);

	/* On a busy host the second may have lapsed too. */
	a[1] = is_done(next) ? a[1] : next;
	EVENTUALLY(test, waiters_on(word_of(s, mutex)) == 2 && is_asleep(a[0]) && is_asleep(a[1]));
	KUNIT_ASSERT_EQ(test, scene_init(test), 0);	/* from here on nobody lapses */
	expect_served_in_order(s, mutex, a, 2);
}

/* The whole first batch, and with it both that were to wake the next, gets no CPU. */
static void pass_first_batch(struct kunit *test, const struct kind *kind)
{
	struct actor *last, *stragglers[GOSYNC_BATCH + 1];
	struct scene *s = closed_scene(test, kind);
	bool passed;

	set_starvation_us(test, OLD_AT_ONCE);
	last = behind_stragglers(s, kind, stragglers, ARRAY_SIZE(stragglers));
	preempt_disable();
	kind->open_all(s->o, ARRAY_SIZE(stragglers) + 1);
	passed = SPINS_TRUE(is_done(last));
	preempt_enable();
	KUNIT_EXPECT_TRUE(test, passed);
	expect_all_succeed(s);
}

static void crowd_wakes_without_its_relays(struct kunit *test)
{
	const struct kind *kind;

	for (kind = kinds; kind < kinds + NR_KINDS; kind++) {
		if (kind->open_all)
			pass_first_batch(test, kind);
	}
}

static struct kunit_case lapse_cases[] = {
	CASE_FOR(woken_waiter_that_does_not_run_is_passed, kind),
	CASE_FOR(offer_that_is_not_taken_goes_to_the_next, kind),
	CASE(lapsed_waiter_keeps_its_place),
	CASE(crowd_wakes_without_its_relays),
	{}
};

SUITE(lapse);

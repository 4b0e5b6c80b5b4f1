// SPDX-License-Identifier: GPL-2.0
#include "queue/semtable.h"
#include "scene.h"

static const struct kind *const waitgroup = &kinds[WAITGROUP];

static u32 count_of(const struct gosync_waitgroup *wg)
{
	return GOSYNC_GET(GOSYNC_WAITGROUP_COUNT, bits_of(&wg->word));
}

static void only_zero_ends_the_waits(struct kunit *test)
{
	struct scene *s = new_scene(test);
	struct gosync_waitgroup *wg = &s->o->wg;
	struct actor *a[3];

	KUNIT_EXPECT_EQ(test, gosync_waitgroup_wait_timeout(wg, 0), 0);
	gosync_waitgroup_add(wg, 3);
	enqueue_many(s, waitgroup, a, 3);
	gosync_waitgroup_done(wg);
	gosync_waitgroup_add(wg, 2);
	gosync_waitgroup_add(wg, -3);
	KUNIT_EXPECT_EQ(test, count_of(wg), 1);
	expect_served_in_order(s, waitgroup, a, 3);
	KUNIT_EXPECT_EQ(test, bits_of(&wg->word) & ~GOSYNC_WAITGROUP_ROUND, 0);
}

/* More than a batch, so that some are not even woken when the next round begins. */
static void reuse_holds_back_no_earlier_waiter(struct kunit *test)
{
	struct scene *s = gather_crowd(test, waitgroup, 3 * GOSYNC_BATCH, waitgroup->wait);

	preempt_disable();
	gosync_waitgroup_done(&s->o->wg);
	gosync_waitgroup_add(&s->o->wg, 1);
	preempt_enable();
	KUNIT_EXPECT_EQ(test, gosync_waitgroup_wait_timeout(&s->o->wg, 1), -ETIMEDOUT);
	expect_all_succeed(s);
	KUNIT_EXPECT_EQ(test, count_of(&s->o->wg), 1);
}

static void released_waiters_never_look_at_the_group(struct kunit *test)
{
	struct scene *s = gather_crowd(test, waitgroup, 3 * GOSYNC_BATCH, waitgroup->wait);

	preempt_disable();
	gosync_waitgroup_done(&s->o->wg);
	kfree(s->o);
	s->o = NULL;
	preempt_enable();
	expect_all_succeed(s);
}

static void errand(void *arg)
{
	struct scene *s = arg;

	gosync_sema_acquire(&s->o->sema);
	fault_if(s, !(current->flags & PF_KTHREAD));
	atomic_inc(&s->inside);
}

static void go_counts_a_kthread_until_it_returns(struct kunit *test)
{
	struct scene *s = new_scene(test);
	struct gosync_waitgroup *wg = &s->o->wg;
	int round, i;

	for (round = 1; round <= 5; round++) {
		for (i = 0; i < 4; i++)
			KUNIT_EXPECT_EQ(test, gosync_waitgroup_go(wg, errand, s), 0);
		KUNIT_EXPECT_EQ(test, count_of(wg), 4);
		gosync_sema_release(&s->o->sema, 4);
		gosync_waitgroup_wait(wg);
		KUNIT_EXPECT_EQ(test, atomic_read(&s->inside), 4 * round);
	}
}

#define ROUNDS	100

static int finish_rounds(struct actor *a)
{
	int round;

	for (round = 0; round < ROUNDS; round++) {
		errand(a->scene);
		gosync_waitgroup_done(&a->scene->o->wg);
	}
	return 0;
}

static void wait_never_returns_early_in_a_race(struct kunit *test)
{
	struct scene *s = new_scene(test);
	int round;

	start_many(s, finish_rounds, 2);
	for (round = 1; round <= ROUNDS; round++) {
		gosync_waitgroup_add(&s->o->wg, 2);
		gosync_sema_release(&s->o->sema, 2);
		gosync_waitgroup_wait(&s->o->wg);
		KUNIT_EXPECT_EQ(test, atomic_read(&s->inside), 2 * round);
	}
}

static void counter_out_of_range_warns_and_changes_nothing(struct kunit *test)
{
	struct scene *s = closed_scene(test, waitgroup);
	struct actor *a = enqueue(s, waitgroup, PLAIN);

	expect_warning("gosync: negative WaitGroup counter");
	gosync_waitgroup_add(&s->o->wg, -2);
	expect_warning("gosync: overflow of a WaitGroup counter");
	gosync_waitgroup_add(&s->o->wg, INT_MAX);
	KUNIT_EXPECT_EQ(test, count_of(&s->o->wg), 1);
	expect_served_in_order(s, waitgroup, &a, 1);
}

static struct kunit_case waitgroup_cases[] = {
	CASE(only_zero_ends_the_waits),
	CASE(reuse_holds_back_no_earlier_waiter),
	CASE(released_waiters_never_look_at_the_group),
	CASE(go_counts_a_kthread_until_it_returns),
	CASE(wait_never_returns_early_in_a_race),
	CASE(counter_out_of_range_warns_and_changes_nothing),
	{}
};

SUITE(waitgroup);

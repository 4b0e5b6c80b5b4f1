// SPDX-License-Identifier: GPL-2.0
#include "scene.h"

#define NR_CASES	4

/* The RWMutex is wanted for writing, unless the scene's data says otherwise. */
static void list_cases(struct scene *s, struct gosync_case *cases)
{
	unsigned int side = s->data ? GOSYNC_CASE_RLOCK : GOSYNC_CASE_WLOCK;

	cases[0] = (struct gosync_case){ GOSYNC_CASE_LOCK, &s->o->mutex };
	cases[1] = (struct gosync_case){ GOSYNC_CASE_ACQUIRE, &s->o->sema };
	cases[2] = (struct gosync_case){ side, &s->o->rw };
	cases[3] = (struct gosync_case){ GOSYNC_CASE_WAIT, &s->o->wg };
}

/* Returns the case that was done, or an error. */
static int choose(struct actor *a)
{
	struct gosync_case cases[NR_CASES];
	int err, chosen;

	list_cases(a->scene, cases);
	if (a->how == TIMED)
		err = gosync_select_timeout(cases, NR_CASES, &chosen, a->timeout);
	else if (a->how == INTERRUPTIBLE)
		err = gosync_select_interruptible(cases, NR_CASES, &chosen);
	else
		err = gosync_select(cases, NR_CASES, &chosen);
	fault_if(a->scene, !err != (chosen >= 0));
	return err ?: chosen;
}

static const struct kind *const blockers[NR_CASES] = {
	&kinds[MUTEX], &kinds[SEMA], &kinds[WRITER], &kinds[WAITGROUP]
};

static struct scene *all_closed(struct kunit *test)
{
	struct scene *s = new_scene(test);
	int i;

	for (i = 0; i < NR_CASES; i++)
		blockers[i]->close(s->o);
	return s;
}

/* The WaitGroup's is the last queue that a select joins. */
static struct actor *start_select(struct scene *s, enum form how)
{
	struct actor *a = start_as(s, choose, how, 0);

	EVENTUALLY(s->test, waiters_on(&s->o->wg.word) && is_asleep(a));
	return a;
}

static void each_case_wakes_it(struct kunit *test)
{
	int i;

	for (i = 0; i < 2 * NR_CASES; i++) {
		struct scene *s = all_closed(test);
		struct actor *a;

		s->data = i < NR_CASES ? NULL : s;
		a = start_select(s, PLAIN);
		blockers[i % NR_CASES]->open(s->o);
		KUNIT_EXPECT_EQ(test, result_of(a), i % NR_CASES);
	}
}

static void it_does_one_of_two_and_passes_on_the_other(struct kunit *test)
{
	struct scene *s = all_closed(test);
	struct actor *a, *behind[2];
	int chosen;

	stage_on_one_cpu(s);
	a = start_select(s, PLAIN);
	behind[0] = enqueue(s, blockers[0], PLAIN);
	behind[1] = enqueue(s, blockers[1], PLAIN);
	preempt_disable();
	gosync_mutex_unlock(&s->o->mutex);
	gosync_sema_handoff(&s->o->sema);
	preempt_enable();

	chosen = result_of(a);
	KUNIT_ASSERT_TRUE(test, chosen == 0 || chosen == 1);
	KUNIT_EXPECT_EQ(test, result_of(behind[!chosen]), 0);
	KUNIT_EXPECT_FALSE(test, is_done(behind[chosen]));
	blockers[chosen]->open(s->o);
	KUNIT_EXPECT_EQ(test, result_of(behind[chosen]), 0);
}

static void it_gives_up(struct kunit *test)
{
	struct scene *s = all_closed(test);
	struct actor *a = start_select(s, INTERRUPTIBLE);

	send_sig(SIGUSR1, a->task, 1);
	KUNIT_EXPECT_EQ(test, result_of(a), -EINTR);
	KUNIT_EXPECT_EQ(test, result_of(start_as(s, choose, TIMED, 1)), -ETIMEDOUT);
	KUNIT_EXPECT_EQ(test, result_of(start_as(s, choose, TIMED, 0)), -ETIMEDOUT);
}

static void a_try_picks_among_the_ready(struct kunit *test)
{
	struct gosync_case cases[NR_CASES + 1] = {};
	struct scene *s = all_closed(test);
	int i, chosen, counts[NR_CASES + 1] = {};

	list_cases(s, cases);
	KUNIT_EXPECT_EQ(test, gosync_tryselect(cases, NR_CASES + 1, &chosen), -EBUSY);
	KUNIT_EXPECT_EQ(test, chosen, -1);
	gosync_sema_release(&s->o->sema, 1000);
	gosync_waitgroup_done(&s->o->wg);
	for (i = 0; i < 1000; i++) {
		KUNIT_ASSERT_EQ(test, gosync_tryselect(cases, NR_CASES + 1, &chosen), 0);
		counts[chosen]++;
	}
	KUNIT_EXPECT_EQ(test, counts[1] + counts[3], 1000);
	KUNIT_EXPECT_GT(test, min(counts[1], counts[3]), 350);
	KUNIT_EXPECT_EQ(test, GOSYNC_GET(GOSYNC_SEMA_TOKENS, bits_of(&s->o->sema.word)), counts[3]);
}

static void bad_cases_are_refused(struct kunit *test)
{
	struct gosync_case c = { GOSYNC_CASE_READABLE };
	int chosen;

	KUNIT_EXPECT_EQ(test, gosync_select(&c, 1, &chosen), -EINVAL);
	c = (struct gosync_case){ .flags = 1 };
	KUNIT_EXPECT_EQ(test, gosync_select(&c, 1, &chosen), -EINVAL);
	KUNIT_EXPECT_EQ(test, gosync_select(NULL, GOSYNC_MAX_CASES + 1, &chosen), -EINVAL);
	KUNIT_EXPECT_EQ(test, gosync_select_timeout(NULL, 0, &chosen, 1), -ETIMEDOUT);
}

static struct kunit_case select_cases[] = {
	CASE(each_case_wakes_it),
	CASE(it_does_one_of_two_and_passes_on_the_other),
	CASE(it_gives_up),
	CASE(a_try_picks_among_the_ready),
	CASE(bad_cases_are_refused),
	{}
};

SUITE(select);

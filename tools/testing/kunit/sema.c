// SPDX-License-Identifier: GPL-2.0
#include "queue/semtable.h"
#include "scene.h"

static const struct kind *const sema = &kinds[SEMA];

static u32 tokens_of(const struct gosync_sema *sem)
{
	return GOSYNC_GET(GOSYNC_SEMA_TOKENS, bits_of(&sem->word));
}

static void counts_tokens(struct kunit *test)
{
	DEFINE_GOSYNC_SEMA(sem, 2);

	gosync_sema_acquire(&sem);
	KUNIT_EXPECT_TRUE(test, gosync_sema_tryacquire(&sem));
	KUNIT_EXPECT_FALSE(test, gosync_sema_tryacquire(&sem));
	gosync_sema_release(&sem, 0);
	KUNIT_EXPECT_EQ(test, tokens_of(&sem), 0);
	gosync_sema_release(&sem, 3);
	gosync_sema_handoff(&sem);
	gosync_sema_acquire_lifo(&sem);
	KUNIT_EXPECT_EQ(test, tokens_of(&sem), 3);
}

static int acquire_lifo(struct actor *a)
{
	gosync_sema_acquire_lifo(&a->scene->o->sema);
	return 0;
}

static void lifo_waiters_go_before_fifo_ones(struct kunit *test)
{
	struct scene *s = new_scene(test);
	struct kind lifo = *sema;
	struct actor *a[5];

	lifo.wait = acquire_lifo;
	enqueue_many(s, sema, a + 2, 2);
	a[1] = enqueue(s, &lifo, PLAIN);
	a[4] = enqueue(s, sema, PLAIN);
	a[0] = enqueue(s, &lifo, PLAIN);
	expect_served_in_order(s, sema, a, ARRAY_SIZE(a));
}

static void only_a_handoff_cannot_be_stolen(struct kunit *test)
{
	struct scene *s = new_scene(test);
	struct gosync_sema *sem = &s->o->sema;
	bool stole_release, stole_handoff;
	struct actor *a;

	set_starvation_us(test, NEVER_OLD);
	stage_on_one_cpu(s);
	a = enqueue(s, sema, PLAIN);
	preempt_disable();
	gosync_sema_release(sem, 1);
	stole_release = gosync_sema_tryacquire(sem);
	gosync_sema_handoff(sem);
	stole_handoff = gosync_sema_tryacquire(sem);
	preempt_enable();
	KUNIT_EXPECT_TRUE(test, stole_release);
	KUNIT_EXPECT_FALSE(test, stole_handoff);
	KUNIT_EXPECT_EQ(test, result_of(a), 0);
	KUNIT_EXPECT_EQ(test, tokens_of(sem), 0);
}

/* The second waiter runs first. Its token must count against the two that were reserved. */
static void handoffs_reserve_no_more_than_they_add(struct kunit *test)
{
	struct scene *s = new_scene(test);
	struct actor *a[3];

	set_starvation_us(test, NEVER_OLD);
	stage_on_one_cpu(s);
	enqueue_many(s, sema, a, 3);
	sched_set_fifo(a[1]->task);
	preempt_disable();
	gosync_sema_handoff(&s->o->sema);
	gosync_sema_handoff(&s->o->sema);
	preempt_enable();
	KUNIT_EXPECT_EQ(test, result_of(a[0]) ?: result_of(a[1]), 0);
	KUNIT_EXPECT_EQ(test, state_of(&s->o->sema.word), WAITING(1));
	expect_served_in_order(s, sema, a + 2, 1);
}

static void release_of_many_serves_as_many(struct kunit *test)
{
	struct scene *s = new_scene(test);
	struct actor *a[2 * GOSYNC_BATCH + 3];
	const int served = ARRAY_SIZE(a) - 2;
	int i;

	enqueue_many(s, sema, a, ARRAY_SIZE(a));
	gosync_sema_release(&s->o->sema, served);
	for (i = 0; i < served; i++)
		KUNIT_EXPECT_EQ(test, result_of(a[i]), 0);
	KUNIT_EXPECT_EQ(test, waiters_on(&s->o->sema.word), 2);
	KUNIT_EXPECT_EQ(test, tokens_of(&s->o->sema), 0);

	gosync_sema_release(&s->o->sema, 5);
	expect_all_succeed(s);
	KUNIT_EXPECT_EQ(test, tokens_of(&s->o->sema), 3);
}

static int hammer(struct actor *a)
{
	struct gosync_sema *sem = &a->scene->o->sema;
	int i;

	for (i = 0; i < 500; i++) {
		gosync_sema_acquire(sem);
		exclusive_section(a->scene);
		if (i % 64)
			gosync_sema_release(sem, 1);
		else
			gosync_sema_handoff(sem);
	}
	return 0;
}

static void one_token_excludes_under_hammering(struct kunit *test)
{
	struct scene *s = new_scene(test);

	let_waiters_lapse(test);
	start_many(s, hammer, 10);
	gosync_sema_release(&s->o->sema, 1);
	expect_all_succeed(s);
	KUNIT_EXPECT_EQ(test, s->count, 10 * 500);
	KUNIT_EXPECT_EQ(test, tokens_of(&s->o->sema), 1);
}

static void overflow_warns_and_changes_nothing(struct kunit *test)
{
	DEFINE_GOSYNC_SEMA(sem, U32_MAX - 1);

	expect_warning("gosync: too many tokens in a semaphore");
	gosync_sema_release(&sem, 2);
	KUNIT_EXPECT_EQ(test, tokens_of(&sem), U32_MAX - 1);
	gosync_sema_release(&sem, 1);
	KUNIT_EXPECT_EQ(test, tokens_of(&sem), U32_MAX);
}

static struct kunit_case sema_cases[] = {
	CASE(counts_tokens),
	CASE(lifo_waiters_go_before_fifo_ones),
	CASE(only_a_handoff_cannot_be_stolen),
	CASE(handoffs_reserve_no_more_than_they_add),
	CASE(release_of_many_serves_as_many),
	CASE(one_token_excludes_under_hammering),
	CASE(overflow_warns_and_changes_nothing),
	{}
};

SUITE(sema);

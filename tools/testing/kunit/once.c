// SPDX-License-Identifier: GPL-2.0
#include "queue/semtable.h"
#include "scene.h"

/* Runs until it gets a token, and fails if it is to be the first of several. */
static int function(void *arg)
{
	struct scene *s = arg;

	gosync_sema_acquire(&s->o->sema);
	exclusive_section(s);
	return s->data && s->count == 1 ? -EIO : 0;
}

static int call(struct actor *a)
{
	struct scene *s = a->scene;
	int err = gosync_once_do(&s->o->once, function, s);

	fault_if(s, !READ_ONCE(s->count));
	return err;
}

/* Start a caller, and return it once it is in the function and @n more wait for it. */
static struct actor *start_callers(struct scene *s, int (*others)(struct actor *a), int n)
{
	struct actor *first = start(s, call);

	EVENTUALLY(s->test, waiters_on(&s->o->sema.word));
	start_many(s, others, n);
	EVENTUALLY(s->test, waiters_on(&s->o->once.word) == n);
	return first;
}

static void callers_wait_for_the_one_run(struct kunit *test)
{
	struct scene *s = new_scene(test);

	start_callers(s, call, 2 * GOSYNC_BATCH + 1);
	KUNIT_EXPECT_EQ(test, atomic_read(&s->finished), 0);
	gosync_sema_release(&s->o->sema, 100);
	expect_all_succeed(s);
	KUNIT_EXPECT_EQ(test, gosync_once_do(&s->o->once, function, s), 0);
	KUNIT_EXPECT_EQ(test, s->count, 1);
	KUNIT_EXPECT_EQ(test, bits_of(&s->o->once.word), GOSYNC_ONCE_DONE);
}

static void next_caller_runs_after_a_failure(struct kunit *test)
{
	struct scene *s = new_scene(test);
	struct actor *a;

	s->data = s;
	a = start_callers(s, call, 3);
	gosync_sema_release(&s->o->sema, 100);
	KUNIT_EXPECT_EQ(test, result_of(a), -EIO);
	list_for_each_entry_continue(a, &s->actors, node)
		KUNIT_EXPECT_EQ(test, result_of(a), 0);
	KUNIT_EXPECT_EQ(test, s->count, 2);
}

static int call_and_free(struct actor *a)
{
	int err;

	sched_set_fifo(current);
	err = call(a);
	kfree(a->scene->o);
	a->scene->o = NULL;
	return err;
}

/* The waiter preempts the caller that ran the function. KASAN is the judge. */
static void once_is_freed_the_instant_it_is_done(struct kunit *test)
{
	struct scene *s = new_scene(test);

	stage_on_one_cpu(s);
	start_callers(s, call_and_free, 1);
	gosync_sema_release(&s->o->sema, 1);
	expect_all_succeed(s);
}

static struct kunit_case once_cases[] = {
	CASE(callers_wait_for_the_one_run),
	CASE(next_caller_runs_after_a_failure),
	CASE(once_is_freed_the_instant_it_is_done),
	{}
};

SUITE(once);

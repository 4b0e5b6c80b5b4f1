// SPDX-License-Identifier: GPL-2.0
#include "once_throw.h"
#include "stage.h"

static int succeed(void *s)
{
	count_alone(s);
	return 0;
}

static int fail(void *s)
{
	return EDOM;
}

static void do_once(struct stage *s)
{
	CHECK(!gosync_once_do(&s->once, succeed, s));
	CHECK(s->count == 1);
}

static int succeed_with_waiters(void *arg)
{
	struct stage *s = arg;

	for (int i = 0; i < 4; i++)
		QUEUE(&s->once, do_once(s));
	return succeed(s);
}

static int fail_with_waiters(void *arg)
{
	struct stage *s = arg;

	for (int i = 0; i < 2; i++)
		QUEUE(&s->once, do_once(s));
	return EDOM;
}

TEST(others_wait_for_the_one_call)
{
	struct stage *s = new_stage();

	ASSERT_EQ(0, gosync_once_do(&s->once, succeed_with_waiters, s));
	ASSERT_EQ(4, reap_all());
	ASSERT_EQ(0, gosync_once_do(&s->once, fail, s));
	ASSERT_EQ(-EALREADY, raw_wait(GOSYNC_IOC_ONCE_BEGIN, &s->once, 0));
	ASSERT_EQ(-EPERM, raw_op(GOSYNC_IOC_ONCE_FAIL, &s->once, 0, 0));
	ASSERT_EQ(GOSYNC_ONCE_DONE, WORD(&s->once));
}

/* A page that cannot be written shows that the call is a load and no more. */
TEST(later_calls_only_read)
{
	struct stage *s = new_stage();

	do_once(s);
	ASSERT_EQ(0, mprotect(s, PAGE, PROT_READ));
	ASSERT_EQ(0, gosync_once_do(&s->once, fail, s));
}

TEST(failure_leaves_it_to_the_next)
{
	struct stage *s = new_stage();

	ASSERT_EQ(EDOM, gosync_once_do(&s->once, fail, s));
	ASSERT_EQ(-EPERM, raw_op(GOSYNC_IOC_ONCE_DONE, &s->once, 0, 0));
	ASSERT_EQ(EDOM, gosync_once_do(&s->once, fail_with_waiters, s));
	ASSERT_EQ(2, reap_all());
}

TEST(exception_leaves_it_to_the_next)
{
	struct stage *s = new_stage();

	ASSERT_EQ(EDOM, throw_through(&s->once, fail, s));
	ASSERT_EQ(0, WORD(&s->once) & GOSYNC_LOCKED);
	ASSERT_EQ(EDOM, throw_through(&s->once, fail_with_waiters, s));
	ASSERT_EQ(2, reap_all());
}

static int hang(void *s)
{
	sign(s, 'h');
	return pause();
}

static void *hang_in_once(void *arg)
{
	struct stage *s = arg;

	return (void *)(long)gosync_once_do(&s->once, hang, s);
}

TEST(cancellation_leaves_it_to_the_next)
{
	struct stage *s = new_stage();
	pthread_t thread = start_thread(hang_in_once, s);

	ASSERT_TRUE(signed_by(s, 1));
	QUEUE(&s->once, do_once(s));
	ASSERT_EQ(0, pthread_cancel(thread));
	ASSERT_EQ(PTHREAD_CANCELED, join_thread(thread));
	ASSERT_EQ(1, reap_all());
}

#define ONCES	scaled(300)

struct counted {
	struct gosync_once once;
	int calls;
};

static int count_call(void *arg)
{
	struct counted *c = arg;

	sched_yield();
	ADD(c->calls, 1);
	return 0;
}

static void race_through(struct stage *s, struct counted *all)
{
	await_cue(s, 1);
	for (struct counted *c = all; c < all + ONCES; c++)
		CHECK(!gosync_once_do(&c->once, count_call, c) && LOAD(c->calls) == 1);
}

TEST(racers_call_once)
{
	struct counted *all = shared_alloc(ONCES * sizeof(*all));
	struct stage *s = new_stage();

	for (int i = 0; i < 4; i++)
		CHILD(race_through(s, all));
	STORE(s->cue, 1);
	ASSERT_EQ(4, reap_all());
}

TEST_HARNESS_MAIN

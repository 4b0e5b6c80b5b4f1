// SPDX-License-Identifier: GPL-2.0
#include <limits.h>

#include "stage.h"

static void await_group(struct gosync_waitgroup *wg)
{
	CHECK(!gosync_waitgroup_wait(wg));
}

static int try_wait(struct stage *s)
{
	return raw_wait(GOSYNC_IOC_WAITGROUP_WAIT, &s->wg, GOSYNC_WAIT_TRY);
}

TEST(counter_stays_in_range)
{
	struct stage *s = new_stage();

	ASSERT_EQ(0, gosync_waitgroup_wait(&s->wg));
	ASSERT_EQ(-ERANGE, raw_op(GOSYNC_IOC_WAITGROUP_DONE, &s->wg, 0, 0));
	ASSERT_EQ(0, raw_op(GOSYNC_IOC_WAITGROUP_ADD, &s->wg, INT_MAX, 0));
	ASSERT_EQ(-EOVERFLOW, raw_op(GOSYNC_IOC_WAITGROUP_ADD, &s->wg, 1, 0));
	ASSERT_EQ(-ERANGE, raw_op(GOSYNC_IOC_WAITGROUP_ADD, &s->wg, INT_MIN, 0));
	gosync_waitgroup_add(&s->wg, 1 - INT_MAX);
	ASSERT_EQ(-EBUSY, try_wait(s));
	ASSERT_EQ(0, raw_op(GOSYNC_IOC_WAITGROUP_DONE, &s->wg, 0, 0));
	ASSERT_EQ(0, WORD(&s->wg) & ~GOSYNC_WAITGROUP_ROUND);
}

static void *wait_in_thread(void *arg)
{
	struct stage *s = arg;

	await_group(&s->wg);
	ADD(s->count, 1);
	return NULL;
}

/* More than the module wakes in one step, so most wake after the group has been used again. */
TEST(zero_ends_every_wait_though_reused_at_once)
{
	struct stage *s = new_stage();

	gosync_waitgroup_add(&s->wg, 2);
	for (int i = 0; i < 40; i++)
		start_thread(wait_in_thread, s);
	ASSERT_TRUE(EVENTUALLY(WAITERS(&s->wg) == 40));
	ASSERT_EQ(0, raw_op(GOSYNC_IOC_WAITGROUP_DONE, &s->wg, 0, 0));
	ASSERT_EQ(40, WAITERS(&s->wg));

	gosync_waitgroup_done(&s->wg);
	gosync_waitgroup_add(&s->wg, 1);
	ASSERT_EQ(ETIMEDOUT, gosync_waitgroup_wait_until(&s->wg, IN(MS)));
	ASSERT_TRUE(EVENTUALLY(LOAD(s->count) == 40));
	ASSERT_EQ(GOSYNC_ONE(GOSYNC_WAITGROUP_COUNT), WORD(&s->wg) & ~GOSYNC_WAITGROUP_ROUND);
}

TEST(stopped_waiter_does_not_miss_a_zero)
{
	struct stage *s = new_stage();
	pid_t pid;

	gosync_waitgroup_add(&s->wg, 1);
	pid = QUEUE(&s->wg, CHECK(!gosync_waitgroup_wait_until(&s->wg, IN(PATIENCE))));
	stop_child(pid);
	gosync_waitgroup_done(&s->wg);
	gosync_waitgroup_add(&s->wg, 1);
	kill(pid, SIGCONT);
	ASSERT_EQ(0, reap(pid));
}

#define ROUNDS	scaled(200)

static void work_rounds(struct stage *s)
{
	for (int i = 0; i < ROUNDS; i++) {
		gosync_sema_acquire(&s->sema);
		ADD(s->count, 1);
		gosync_waitgroup_done(&s->wg);
	}
}

TEST(wait_never_returns_early)
{
	struct stage *s = new_stage();

	for (int i = 0; i < 4; i++)
		CHILD(work_rounds(s));
	for (int round = 1; round <= ROUNDS; round++) {
		gosync_waitgroup_add(&s->wg, 4);
		gosync_sema_release(&s->sema, 4);
		await_group(&s->wg);
		ASSERT_EQ(4 * round, LOAD(s->count));
	}
	ASSERT_EQ(4, reap_all());
}

static void errand(void *arg)
{
	struct stage *s = arg;

	await_cue(s, 1);
	if (ADD(s->count, 1) % 2)
		pthread_exit(NULL);
}

TEST(go_counts_a_thread_until_it_returns_or_exits)
{
	struct stage *s = new_stage();

	for (int i = 0; i < 4; i++)
		ASSERT_EQ(0, gosync_waitgroup_go(&s->wg, errand, s));
	ASSERT_EQ(-EBUSY, try_wait(s));
	STORE(s->cue, 1);
	ASSERT_EQ(0, gosync_waitgroup_wait(&s->wg));
	ASSERT_EQ(4, s->count);
}

TEST(fork_counts_each_child_once)
{
	struct stage *s = new_stage();

	for (int i = 0; i < 4; i++) {
		pid_t pid = gosync_waitgroup_fork(&s->wg);

		ASSERT_LE(0, pid);
		if (pid)
			continue;
		await_cue(s, 1);
		ADD(s->count, 1);
		gosync_waitgroup_done(&s->wg);
		_exit(0);
	}
	ASSERT_EQ(4, GOSYNC_GET(GOSYNC_WAITGROUP_CLAIMS, WORD(&s->wg)));
	STORE(s->cue, 1);
	ASSERT_EQ(0, gosync_waitgroup_wait(&s->wg));
	ASSERT_EQ(4, s->count);
	ASSERT_EQ(4, reap_all());
}

TEST(done_spends_only_its_own_claim)
{
	struct stage *s = new_stage();

	ASSERT_EQ(0, gosync_waitgroup_claim(&s->wg));
	ASSERT_EQ(0, reap(CHILD(CHECK(raw_op(GOSYNC_IOC_WAITGROUP_DONE, &s->wg, 0, 0) == -ERANGE))));
	gosync_waitgroup_add(&s->wg, 1);
	gosync_waitgroup_done(&s->wg);
	ASSERT_EQ(GOSYNC_ONE(GOSYNC_WAITGROUP_COUNT), WORD(&s->wg) & ~GOSYNC_WAITGROUP_ROUND);
}

TEST(abandoned_claim_is_reported)
{
	struct stage *s = new_stage();

	ASSERT_EQ(-EPERM, raw_op(GOSYNC_IOC_WAITGROUP_DONE, &s->wg, 0, GOSYNC_OP_ABANDON));
	ASSERT_EQ(0, gosync_waitgroup_claim(&s->wg));
	ASSERT_EQ(0, raw_op(GOSYNC_IOC_WAITGROUP_DONE, &s->wg, 0, GOSYNC_OP_ABANDON));
	ASSERT_EQ(EOWNERDEAD, gosync_waitgroup_wait(&s->wg));
	gosync_waitgroup_consistent(&s->wg);
	ASSERT_EQ(0, gosync_waitgroup_wait(&s->wg));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
#include <limits.h>

#include "stage.h"

/* A token is released during each of a spinner's pauses. */
#undef __gosync_relax
#define __gosync_relax()	(sp->word->bits = __gosync_add_tokens(sp->word->bits, 1))
#include <gosync_spin.h>

#define TOKENS(s)	GOSYNC_GET(GOSYNC_SEMA_TOKENS, WORD(&(s)->sema))

static void queue_for_token(struct stage *s, char name, unsigned int flags)
{
	QUEUE(&s->sema, CHECK(!raw_wait(GOSYNC_IOC_SEMA_ACQUIRE, &s->sema, flags)), sign(s, name));
}

static int hand_over(struct stage *s)
{
	return raw_op(GOSYNC_IOC_SEMA_RELEASE, &s->sema, 1, GOSYNC_OP_HANDOFF);
}

TEST(counts_tokens)
{
	struct stage *s = new_stage();

	gosync_sema_release(&s->sema, 0);
	ASSERT_EQ(EBUSY, gosync_sema_tryacquire(&s->sema));
	gosync_sema_release(&s->sema, 2);
	ASSERT_EQ(0, raw_op(GOSYNC_IOC_SEMA_RELEASE, &s->sema, 3, 0));
	ASSERT_EQ(0, hand_over(s));
	for (int i = 0; i < 6; i++)
		ASSERT_EQ(0, gosync_sema_tryacquire(&s->sema));
	ASSERT_EQ(EBUSY, gosync_sema_tryacquire(&s->sema));
}

TEST(overflow_is_refused)
{
	struct stage *s = new_stage();

	gosync_sema_release(&s->sema, INT_MAX);
	gosync_sema_release(&s->sema, INT_MAX);
	ASSERT_EQ(-EOVERFLOW, raw_op(GOSYNC_IOC_SEMA_RELEASE, &s->sema, 2, 0));
	ASSERT_EQ(0, raw_op(GOSYNC_IOC_SEMA_RELEASE, &s->sema, 1, 0));
	ASSERT_EQ(-EOVERFLOW, hand_over(s));
	ASSERT_EQ(UINT_MAX, TOKENS(s));
}

TEST(fifo)
{
	struct stage *s = new_stage();

	let_nobody_lapse();
	for (char name = 'a'; name <= 'd'; name++)
		queue_for_token(s, name, 0);
	for (int i = 1; i <= 4; i++) {
		gosync_sema_release(&s->sema, 1);
		ASSERT_TRUE(signed_by(s, i));
		ASSERT_EQ(4 - i, WAITERS(&s->sema));
	}
	ASSERT_STREQ("abcd", s->names);
	ASSERT_EQ(4, reap_all());
}

TEST(lifo_and_handoff)
{
	struct stage *s = new_stage();

	let_nobody_lapse();
	queue_for_token(s, 'c', 0);
	queue_for_token(s, 'b', GOSYNC_WAIT_LIFO);
	queue_for_token(s, 'd', 0);
	queue_for_token(s, 'a', GOSYNC_WAIT_LIFO);
	for (int i = 1; i <= 4; i++) {
		/* The token is never there to be stolen. */
		ASSERT_EQ(0, hand_over(s));
		ASSERT_EQ(EBUSY, gosync_sema_tryacquire(&s->sema));
		ASSERT_TRUE(signed_by(s, i));
		ASSERT_EQ(4 - i, WAITERS(&s->sema));
	}
	ASSERT_STREQ("abcd", s->names);
	ASSERT_EQ(4, reap_all());
}

static void *take_token(void *arg)
{
	struct stage *s = arg;

	gosync_sema_acquire(&s->sema);
	ADD(s->count, 1);
	return NULL;
}

/* More than the module wakes in one step. */
TEST(release_of_many_wakes_as_many)
{
	struct stage *s = new_stage();

	for (int i = 0; i < 40; i++)
		start_thread(take_token, s);
	ASSERT_TRUE(EVENTUALLY(WAITERS(&s->sema) == 40));
	gosync_sema_release(&s->sema, 37);
	ASSERT_TRUE(EVENTUALLY(LOAD(s->count) == 37));
	ASSERT_TRUE(EVENTUALLY(WAITERS(&s->sema) == 3));
	gosync_sema_release(&s->sema, 5);
	ASSERT_TRUE(EVENTUALLY(LOAD(s->count) == 40));
	ASSERT_EQ(2, TOKENS(s));
}

static void hammer(struct stage *s)
{
	for_each_round(s, i) {
		if (i % 2 || gosync_sema_acquire_until(&s->sema, IN(MS / 10)))
			gosync_sema_acquire(&s->sema);
		CHECK(ADD(s->inside, 1) <= 2);
		sched_yield();
		ADD(s->inside, -1);
		if (i % 5)
			gosync_sema_release(&s->sema, 1);
		else
			CHECK(!hand_over(s));
	}
}

TEST(no_token_is_made_or_lost)
{
	struct stage *s = new_stage();

	gosync_sema_release(&s->sema, 2);
	for (int i = 0; i < 6; i++)
		CHILD(hammer(s));
	stress(s);
	ASSERT_EQ(6, reap_all());
	ASSERT_EQ(2, TOKENS(s));
}

TEST(wasted_spins_are_left_out_until_one_pays)
{
	struct gosync_spin_history history = {};
	struct gosync_spin_context cx = { 20, 2, &history };
	int spins = 0;

	for (int i = 0; i < 1000; i++) {
		if (__gosync_spin_pays(cx)) {
			spins++;
			__gosync_spin_learn(cx, true);
		}
	}
	ASSERT_GT(spins, GOSYNC_FREE_WASTES);
	ASSERT_LT(spins, 20);
	__gosync_spin_learn(cx, false);
	for (int i = 0; i <= GOSYNC_FREE_WASTES; i++) {
		ASSERT_TRUE(__gosync_spin_pays(cx));
		__gosync_spin_learn(cx, true);
	}
}

TEST(spinner_does_not_back_off_from_spare_tokens)
{
	struct gosync_word word = {};
	struct gosync_spinner sp;

	__gosync_spin_init(&sp, &word, 0, 20, GOSYNC_SPIN_NS);
	__gosync_spin_lost(&sp);
	ASSERT_TRUE(__gosync_spin(&sp));
}

TEST(spinner_does_not_take_a_second_token_for_a_loss)
{
	struct gosync_word word = { GOSYNC_ONE(GOSYNC_SEMA_TOKENS) };
	struct gosync_spinner sp;

	__gosync_spin_init(&sp, &word, 0, 20, GOSYNC_SPIN_NS);
	sp.losses = GOSYNC_HOT_LOSSES - 1;
	ASSERT_TRUE(__gosync_spin(&sp));
}

TEST(spinner_does_not_take_steps_that_release_for_losses)
{
	struct gosync_word word = { GOSYNC_ONE(GOSYNC_SEMA_TOKENS) | GOSYNC_BUSY };
	struct gosync_spinner sp;

	__gosync_spin_init(&sp, &word, 0, 20, GOSYNC_SPIN_NS);
	ASSERT_FALSE(__gosync_spin(&sp));
	ASSERT_EQ(0, sp.losses);
}

/* A caller can have lost to the releases alone, each of which fails its compare-and-swap. */
TEST(loser_takes_no_nap_from_spare_tokens)
{
	struct stage *s = new_stage();
	long sleeps;

	gosync_sema_release(&s->sema, 102);
	ASSERT_EQ(0, raw_wait(GOSYNC_IOC_SEMA_ACQUIRE, &s->sema, 0));
	sleeps = count_sleeps();
	for (int i = 0; i < 100; i++)
		ASSERT_EQ(0, raw_wait(GOSYNC_IOC_SEMA_ACQUIRE, &s->sema, GOSYNC_WAIT_HOT));
	ASSERT_GT(sleeps + 10, count_sleeps());
	ASSERT_EQ(1, TOKENS(s));
}

static struct gosync_sema *handlers_sema;

static void release_in_handler(int sig)
{
	gosync_sema_release(handlers_sema, 1);
}

TEST(release_from_a_signal_handler)
{
	pid_t waiter;

	handlers_sema = &new_stage()->sema;
	signal(SIGUSR1, release_in_handler);
	waiter = QUEUE(handlers_sema, CHECK(!gosync_sema_acquire_until(handlers_sema, IN(PATIENCE))));
	ASSERT_EQ(0, kill(waiter, SIGUSR1));
	ASSERT_EQ(0, reap(waiter));
}

TEST_HARNESS_MAIN

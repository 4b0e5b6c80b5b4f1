// SPDX-License-Identifier: GPL-2.0
#include <poll.h>

#include "stage.h"

static struct stage *new_pool(unsigned int tokens)
{
	struct stage *s = new_stage();

	gosync_sema_release(&s->sema, tokens);
	return s;
}

/* Returns the error that ends it before it has that many. */
static int borrow_many(struct stage *s, int tokens)
{
	int err = 0;

	while (!err && tokens--)
		err = gosync_sema_tryborrow(&s->sema);
	return err;
}

static pid_t borrower(struct stage *s, int tokens)
{
	int before = LOAD(s->count);
	pid_t pid = CHILD(CHECK(!borrow_many(s, tokens)); ADD(s->count, 1); pause());

	CHECK(EVENTUALLY(LOAD(s->count) > before));
	return pid;
}

/* Takes them all, and puts them back. */
static int free_tokens(struct stage *s)
{
	int n = 0;

	while (!gosync_sema_tryacquire(&s->sema))
		n++;
	gosync_sema_release(&s->sema, n);
	return n;
}

TEST(plain_and_borrowed_tokens_come_from_one_pool)
{
	struct stage *s = new_pool(3);

	ASSERT_EQ(0, gosync_sema_borrow(&s->sema));
	EXPECT_EQ(3ULL << 32 | 0x8004, WORD(&s->sema) & ~GOSYNC_TURN);
	EXPECT_FALSE(__gosync_fast_acquire(&s->sema.word));
	EXPECT_EQ(2, free_tokens(s));
	gosync_sema_acquire(&s->sema);
	ASSERT_EQ(0, gosync_sema_tryborrow(&s->sema));
	EXPECT_EQ(EBUSY, gosync_sema_tryborrow(&s->sema));
	EXPECT_EQ(ETIMEDOUT, gosync_sema_borrow_until(&s->sema, IN(MS)));
	EXPECT_EQ(ETIMEDOUT, gosync_sema_acquire_until(&s->sema, IN(MS)));
	gosync_sema_return(&s->sema);
	gosync_sema_return(&s->sema);
	EXPECT_EQ(2ULL << 32, WORD(&s->sema) & ~GOSYNC_TURN);
}

TEST(return_wakes_either_kind_of_waiter)
{
	struct stage *s = new_pool(1);

	stop_the_tick();
	ASSERT_EQ(0, gosync_sema_borrow(&s->sema));
	QUEUE(&s->sema, CHECK(!gosync_sema_borrow(&s->sema)); gosync_sema_return(&s->sema));
	QUEUE(&s->sema, gosync_sema_acquire(&s->sema); gosync_sema_release(&s->sema, 1));
	gosync_sema_return(&s->sema);
	EXPECT_EQ(2, reap_all());
	EXPECT_EQ(1, free_tokens(s));
}

TEST(any_borrowers_death_wakes_a_waiter_for_each_token)
{
	struct stage *s = new_pool(42);
	pid_t victim, waiters[2];

	stop_the_tick();
	borrower(s, 20);
	victim = borrower(s, 2);
	borrower(s, 20);
	for (int i = 0; i < 2; i++)
		waiters[i] = QUEUE(&s->sema, gosync_sema_acquire(&s->sema));
	kill_and_reap(victim);
	EXPECT_EQ(0, reap(waiters[0]) | reap(waiters[1]));
	EXPECT_EQ(0, free_tokens(s));
}

TEST(select_and_poll_borrow_too)
{
	struct stage *s = new_pool(2);
	const struct gosync_case loan = { GOSYNC_CASE_BORROW, &s->sema };
	pid_t selector, holder = borrower(s, 2);
	struct gosync_poll *p;
	int chosen;

	selector = QUEUE(&s->sema, CHECK(!gosync_select(&loan, 1, &chosen)); STORE(s->cue, 1); pause());
	ASSERT_EQ(0, gosync_poll_open(&loan, 1, &p));
	kill_and_reap(holder);
	await_cue(s, 1);
	for (int i = 0; i < 2; i++) {
		while (gosync_poll_try(p, &chosen))
			ASSERT_EQ(1, poll(&(struct pollfd){ gosync_poll_fd(p), POLLIN }, 1, PATIENCE / MS));
		if (!i)
			kill_and_reap(selector);
	}
	gosync_poll_close(p);
	EXPECT_EQ(0, free_tokens(s));
	gosync_sema_return(&s->sema);
	gosync_sema_return(&s->sema);
	EXPECT_EQ(2, free_tokens(s));
}

static int sleep_for_ever(void *unused)
{
	for (;;)
		pause();
	return 0;
}

/* Another process keeps the borrower's address space, so nothing reports the death. */
TEST(try_finds_a_death_among_many_loans)
{
	struct stage *s = new_pool(101);

	borrower(s, 100);
	EXPECT_EQ(0, reap(CHILD(CHECK(!gosync_sema_borrow(&s->sema));
				STORE(s->inside, clone(sleep_for_ever, private_alloc(16 * PAGE) + 16 * PAGE,
						       CLONE_VM | SIGCHLD, NULL)))));
	EXPECT_EQ(0, gosync_sema_tryborrow(&s->sema));
	EXPECT_EQ(EBUSY, gosync_sema_tryborrow(&s->sema));
	ASSERT_GT(s->inside, 0);
	kill(s->inside, SIGKILL);
}

TEST(death_writes_nothing_and_loses_only_plain_tokens)
{
	struct stage *s = new_pool(3), *reused = new_pool(1);
	pid_t pid = borrower(reused, 1);

	memset(&reused->sema, 0x5a, sizeof(reused->sema));
	kill_and_reap(pid);
	EXPECT_EQ(0, reap(CHILD(gosync_sema_acquire(&s->sema); CHECK(!gosync_sema_borrow(&s->sema)))));
	EXPECT_EQ(2, free_tokens(s));
	sleep_ns(20 * MS);
	EXPECT_TRUE(is_filled(&reused->sema, 0x5a, sizeof(reused->sema)));
}

TEST(loans_from_before_a_reboot_are_over)
{
	struct stage *s = new_stage();

	s->sema.word.bits = 4ULL << 32 | GOSYNC_SEMA_LENT | GOSYNC_STARVING;
	EXPECT_EQ(4, free_tokens(s));
}

TEST(child_inherits_no_loan)
{
	struct gosync_sema *own = private_alloc(sizeof(*own));
	struct stage *s = new_pool(1);

	gosync_sema_release(own, 1);
	ASSERT_EQ(0, gosync_sema_borrow(&s->sema) | gosync_sema_borrow(own));
	EXPECT_EQ(-SIGABRT, reap(CHILD(close(STDERR_FILENO); gosync_sema_return(&s->sema))));
	EXPECT_EQ(0, reap(CHILD(gosync_sema_return(own);
				CHECK(!gosync_sema_tryborrow(own) && gosync_sema_tryborrow(own)))));
	EXPECT_EQ(0, free_tokens(s));
}

TEST(loans_count_against_the_cap)
{
	struct stage *s = new_pool(100);

	set_parameter("max_per_user", 8);
	EXPECT_EQ(ENOMEM, reap(CHILD(become(ONE_USER); _exit(borrow_many(s, 100)))));
	EXPECT_EQ(100, free_tokens(s));
}

#define WORKERS	8

/* Its bit in @inside says that it has a token. The test clears that before a kill. */
static void work(struct stage *s, int *inside, int me)
{
	for (;;) {
		int all;

		CHECK(!gosync_sema_borrow(&s->sema));
		__atomic_fetch_or(inside, 1 << me, __ATOMIC_SEQ_CST);
		sched_yield();
		all = __atomic_fetch_and(inside, ~(1 << me), __ATOMIC_SEQ_CST);
		CHECK(__builtin_popcount(all) <= 3);
		gosync_sema_return(&s->sema);
		ADD(s->rounds, 1);
	}
}

TEST(pool_neither_shrinks_nor_grows_among_kills)
{
	struct stage *s = new_pool(3);
	pid_t workers[WORKERS];

	for (int i = 0; i < WORKERS; i++)
		workers[i] = CHILD(work(s, &s->inside, i));
	for (int i = 0; i < 5 * WORKERS; i++) {
		int rounds = LOAD(s->rounds), victim = i % WORKERS;

		ASSERT_TRUE(EVENTUALLY(LOAD(s->rounds) > rounds + 5));
		stop_child(workers[victim]);
		__atomic_fetch_and(&s->inside, ~(1 << victim), __ATOMIC_SEQ_CST);
		kill_and_reap(workers[victim]);
		workers[victim] = CHILD(work(s, &s->inside, victim));
	}
	for (int i = 0; i < WORKERS; i++)
		stop_child(workers[i]);
	for (int i = 0; i < WORKERS; i++)
		kill_and_reap(workers[i]);
	EXPECT_EQ(3, free_tokens(s));
}

TEST_HARNESS_MAIN

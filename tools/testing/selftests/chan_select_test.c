// SPDX-License-Identifier: GPL-2.0
/* A channel's send, receive and take as cases of a select and of a pollable set. */
#include <poll.h>
#include <sys/epoll.h>

#include "chan.h"

#define SEND(c, number)	{ GOSYNC_CASE_SEND, c, .buffer = number, .size = sizeof(int) }
#define RECV(c, number)	{ GOSYNC_CASE_RECV, c, .buffer = number, .size = sizeof(int) }
#define TAKE(c, m)	{ GOSYNC_CASE_TAKE, c, .msg = m }

static bool is_readable(struct gosync_poll *p, int ms)
{
	return poll(&(struct pollfd){ gosync_poll_fd(p), POLLIN }, 1, ms) == 1;
}

/* Any member's death makes it readable for a moment. */
static bool comes_to_rest(struct gosync_poll *p)
{
	int chosen;

	return EVENTUALLY(gosync_poll_try(p, &chosen) == EBUSY && !is_readable(p, 0));
}

TEST(select_does_exactly_one)
{
	struct gosync_chan *a = new_chan(100, 4), *b = new_chan(100, 4), *out = new_chan(100, 4);
	int chosen, number = 0, counts[3] = {};
	struct gosync_msg m;
	const struct gosync_case cases[] = { RECV(a, &number), TAKE(b, &m), SEND(out, &number) };

	for (int i = 0; i < 100; i++) {
		put(a, i);
		put(b, i);
	}
	for (int i = 0; i < 300; i++) {
		ASSERT_EQ(0, gosync_tryselect(cases, 3, &chosen));
		if (chosen < 2)
			ASSERT_EQ(counts[chosen], chosen ? number_in(&m) : number);
		counts[chosen]++;
		if (i == 99)
			EXPECT_TRUE(counts[0] && counts[1] && counts[2]);
	}
	EXPECT_EQ(EBUSY, gosync_tryselect(cases, 3, &chosen));
	EXPECT_EQ(ETIMEDOUT, gosync_select_until(cases, 3, &chosen, IN(2 * MS)));
	EXPECT_EQ(-1, chosen);
	gosync_chan_close(out);
	EXPECT_EQ(EPIPE, gosync_select(cases, 3, &chosen));
	EXPECT_EQ(2, chosen);
}

TEST(select_sleeps_until_a_message_room_or_a_takers_death)
{
	struct gosync_chan *in = new_chan(1, 4), *out = new_chan(1, 4);
	int chosen, number = 7;
	const struct gosync_case cases[] = { RECV(in, &number), SEND(out, &number) };
	pid_t child, taker;

	stop_the_tick();
	put(out, 1);
	child = SLEEPER(&in->readable, CHECK(!gosync_select(cases, 2, &chosen) && !chosen); _exit(number));
	put(in, 5);
	EXPECT_EQ(5, reap(child));

	child = SLEEPER(&out->writable, CHECK(!gosync_select(cases, 2, &chosen) && chosen == 1));
	EXPECT_EQ(1, get(out));
	EXPECT_EQ(0, reap(child));

	put(in, 6);
	taker = hoarder(in, gosync_chan_take, 1);
	child = SLEEPER(&out->writable, CHECK(!gosync_select(cases, 2, &chosen) && !chosen); _exit(number));
	kill_and_reap(taker);
	EXPECT_EQ(6, reap(child));
	EXPECT_EQ(7, get(out));
}

static void on_signal(int signal)
{
}

TEST(select_is_interrupted_with_nothing_done)
{
	struct gosync_chan *c = new_chan(1, 4);
	int chosen, number;
	const struct gosync_case one = RECV(c, &number);
	pid_t child;

	signal(SIGUSR1, on_signal);
	child = SLEEPER(&c->readable, _exit(gosync_select(&one, 1, &chosen)));
	kill(child, SIGUSR1);
	EXPECT_EQ(EINTR, reap(child));
}

static void select_once(struct stage *s, struct gosync_chan *a, struct gosync_chan *b)
{
	int chosen, number;
	const struct gosync_case cases[] = { RECV(a, &number), RECV(b, &number) };

	CHECK(!gosync_select(cases, 2, &chosen));
	ADD(s->count, 1);
	pause();
}

TEST(select_that_wins_elsewhere_swallows_no_wake_up)
{
	struct stage *s = new_stage();

	stop_the_tick();
	for (int round = 1; round <= 10; round++) {
		struct gosync_chan *a = new_chan(1, 4), *b = new_chan(1, 4);

		for (int i = 0; i < 2; i++)
			SLEEPER(&b->readable, select_once(s, a, b));
		put(a, 1);
		put(b, 1);
		ASSERT_TRUE(EVENTUALLY(LOAD(s->count) == 2 * round));
	}
}

TEST(descriptor_is_readable_while_there_are_messages)
{
	struct gosync_chan *c = new_chan(100, 4);
	int chosen, number;
	const struct gosync_case one = RECV(c, &number);
	struct gosync_poll *p;

	ASSERT_EQ(0, gosync_poll_open(&one, 1, &p));
	EXPECT_TRUE(comes_to_rest(p));
	for (int round = 0; round < 2; round++) {
		for (int i = 0; i < 100; i++)
			put(c, i);
		if (round) {
			gosync_poll_close(p);
			ASSERT_EQ(0, gosync_poll_open(&one, 1, &p));
		}
		for (int i = 0; i < 100; i++) {
			ASSERT_TRUE(is_readable(p, 0));
			ASSERT_EQ(0, gosync_poll_try(p, &chosen));
			ASSERT_EQ(i, number);
		}
		ASSERT_EQ(EBUSY, gosync_poll_try(p, &chosen));
		ASSERT_TRUE(comes_to_rest(p));
	}
	gosync_chan_close(c);
	for (int i = 0; i < 2; i++) {
		ASSERT_TRUE(is_readable(p, 0));
		EXPECT_EQ(EPIPE, gosync_poll_try(p, &chosen));
	}
}

TEST(slow_loop_holds_no_receiver_up_and_hears_of_deaths)
{
	struct gosync_chan *c = new_chan(2, 4);
	struct gosync_msg m;
	const struct gosync_case one = TAKE(c, &m);
	struct stage *s = new_stage();
	struct gosync_poll *p;
	pid_t taker;
	int chosen;

	stop_the_tick();
	ASSERT_EQ(0, gosync_poll_open(&one, 1, &p));
	taker = CHILD(CHECK(!gosync_chan_take(c, &m)); STORE(s->cue, 1); pause());
	ASSERT_TRUE(EVENTUALLY(LOAD(c->readable.bits) & GOSYNC_EVENT_ARMED && is_asleep(taker)));
	put(c, 4);
	await_cue(s, 1);
	EXPECT_EQ(EBUSY, gosync_poll_try(p, &chosen));
	kill_and_reap(taker);
	ASSERT_TRUE(is_readable(p, PATIENCE / MS));
	ASSERT_EQ(0, gosync_poll_try(p, &chosen));
	EXPECT_EQ(2, m.deliveries);
}

TEST(select_that_a_death_wakes_twice_passes_one_on)
{
	stop_the_tick();
	let_nobody_lapse();
	for (int round = 0; round < 8; round++) {
		struct gosync_chan *c = new_chan(1, 4);
		struct stage *s = new_stage();
		struct gosync_msg m;
		const struct gosync_case cases[] = { TAKE(c, &m), MUTEX(&s->m) };
		pid_t first, taker;
		int chosen;

		put(c, 1);
		taker = CHILD(CHECK(!gosync_chan_take(c, &m) && !gosync_mutex_lock(&s->m));
			      STORE(s->cue, 1); pause());
		await_cue(s, 1);
		first = SLEEPER(&c->readable, CHECK(gosync_select(cases, 2, &chosen) != EINTR);
				ADD(s->count, !chosen); pause());
		SLEEPER(&c->readable, get(c); ADD(s->count, 1); pause());
		/* It must not run before both of its waiters have been woken. */
		run_in_turn_on_cpu_0();
		ASSERT_EQ(0, sched_setaffinity(first, sizeof(long), (cpu_set_t *)&(long){ 1 }));
		kill(taker, SIGKILL);
		for (int64_t end = now_ns() + 20 * MS; now_ns() < end;)
			;
		ASSERT_EQ(0, sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 }));
		ASSERT_EQ(0, sched_setaffinity(0, sizeof(long), (cpu_set_t *)&(long){ -1 }));
		ASSERT_TRUE(EVENTUALLY(LOAD(s->count) == 1));
	}
}

TEST(receiver_that_stops_once_woken_strands_nothing)
{
	struct gosync_chan *c = new_chan(1, 4);
	int chosen, number;
	const struct gosync_case one = RECV(c, &number);
	struct gosync_poll *p;

	/* It is woken, and never looks at the channel. */
	SLEEPER(&c->readable, CHECK(!raw_wait(GOSYNC_IOC_RECEIVER_WAIT, &c->readable, 0)); pause());
	let_nobody_lapse();
	ASSERT_EQ(0, gosync_poll_open(&one, 1, &p));
	put(c, 1);
	ASSERT_TRUE(is_readable(p, PATIENCE / MS));
	EXPECT_EQ(0, gosync_poll_try(p, &chosen));
}

TEST(message_that_is_too_long_swallows_no_wake_up)
{
	struct gosync_chan *c = new_chan(1, 4);
	struct gosync_case one = SEND(c, "12345");
	struct stage *s = new_stage();
	struct gosync_poll *p;
	int chosen;

	stop_the_tick();
	let_nobody_lapse();
	put(c, 1);
	one.size = 5;
	ASSERT_EQ(0, gosync_poll_open(&one, 1, &p));
	SLEEPER(&c->writable, put(c, 2); STORE(s->cue, 1); pause());
	ASSERT_EQ(1, get(c));
	EXPECT_EQ(EMSGSIZE, gosync_poll_try(p, &chosen));
	EXPECT_TRUE(EVENTUALLY(LOAD(s->cue)));
}

static void send_many(struct gosync_chan *c)
{
	for (int i = 0; i < 2000; i++)
		put(c, i);
	pause();
}

TEST(edge_triggered_loop_gets_every_message)
{
	struct gosync_chan *a = new_chan(3, 4), *b = new_chan(50, 4);
	int chosen, number, next[2] = {}, epoll = epoll_create1(0);
	const struct gosync_case cases[] = { RECV(a, &number), RECV(b, &number) };
	struct epoll_event event = { EPOLLIN | EPOLLET };
	struct gosync_poll *p;

	stop_the_tick();
	ASSERT_EQ(0, gosync_poll_open(cases, 2, &p));
	ASSERT_EQ(0, epoll_ctl(epoll, EPOLL_CTL_ADD, gosync_poll_fd(p), &event));
	CHILD(send_many(a));
	CHILD(send_many(b));
	while (next[0] + next[1] < 4000) {
		ASSERT_EQ(1, epoll_wait(epoll, &event, 1, PATIENCE / MS));
		while (!gosync_poll_try(p, &chosen))
			ASSERT_EQ(next[chosen]++, number);
	}
}

TEST_HARNESS_MAIN

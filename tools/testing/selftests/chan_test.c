// SPDX-License-Identifier: GPL-2.0
#include <sys/resource.h>
#include <sys/stat.h>

#include "chan.h"

TEST(sizes)
{
	struct gosync_chan *c = shared_alloc(PAGE);

	EXPECT_EQ(384 + 3 * 64, gosync_chan_size(3, 48));
	EXPECT_EQ(384 + 128, gosync_chan_size(1, 49));
	EXPECT_EQ(0, gosync_chan_size(0, 1));
	EXPECT_EQ(0, gosync_chan_size(GOSYNC_CHAN_MAX_CAPACITY + 1, 1));
	EXPECT_EQ(0, gosync_chan_size(1, GOSYNC_CHAN_MAX_LEN + 1));
	EXPECT_EQ(0, gosync_chan_size(-1, -1));
	EXPECT_EQ(EINVAL, gosync_chan_init(c, 0, 1));
	EXPECT_EQ(EINVAL, gosync_chan_init((void *)c + 4, 1, 1));
	EXPECT_EQ(EPROTO, try_put(c, 1));
	ASSERT_EQ(0, gosync_chan_init(c, 2, 4));
	put(c, 7);
	EXPECT_EQ(0, gosync_chan_init(c, 2, 4));
	EXPECT_EQ(EPROTO, gosync_chan_init(c, 2, 5));
	EXPECT_EQ(7, get(c));
}

TEST(event_ioctls)
{
	static const unsigned long waits[] = { GOSYNC_IOC_RECEIVER_WAIT, GOSYNC_IOC_SENDER_WAIT };
	struct gosync_word *event = shared_alloc(PAGE);

	for (int i = 0; i < 2; i++) {
		struct gosync_wait args = { .addr = (uintptr_t)event, .ticket = 1ULL << 32 };

		EXPECT_EQ(-EINVAL, raw_ioctl(waits[i], &args));
		EXPECT_EQ(-EINVAL, raw_wait(waits[i], event, GOSYNC_WAIT_HOT));
		EXPECT_EQ(-EBUSY, raw_wait(waits[i], event, GOSYNC_WAIT_TRY));
		/* No ticket lacks its top bit. */
		args.ticket = 1;
		EXPECT_EQ(0, raw_ioctl(waits[i], &args));
	}
	event->bits = GOSYNC_EVENT_ARMED;
	EXPECT_EQ(0, raw_op(GOSYNC_IOC_SENDER_WAKE, event, 0, 0));
	EXPECT_EQ(1ULL << 32, event->bits & ~0xffff0000ULL);
}

TEST(holds_its_capacity_in_order)
{
	for (int capacity = 1; capacity < 20; capacity += 6) {
		struct gosync_chan *c = new_chan(capacity, sizeof(int));

		for (int lap = 0; lap < 3; lap++) {
			for (int i = 0; i < capacity; i++)
				ASSERT_EQ(0, try_put(c, i));
			ASSERT_EQ(EBUSY, try_put(c, 0));
			ASSERT_EQ(ETIMEDOUT, gosync_chan_send_until(c, "", 0, IN(MS)));
			for (int i = 0; i < capacity; i++)
				ASSERT_EQ(i, try_get(c));
			ASSERT_EQ(-EBUSY, try_get(c));
			ASSERT_EQ(ETIMEDOUT, gosync_chan_recv_until(c, NULL, 0, NULL, IN(MS)));
			put(c, 99);
			ASSERT_EQ(99, get(c));
		}
	}
}

TEST(message_that_does_not_fit_stays)
{
	struct gosync_chan *c = new_chan(4, 5);
	struct gosync_msg m;
	char buf[8] = "";
	size_t len;

	EXPECT_EQ(EMSGSIZE, gosync_chan_send(c, "abcdef", 6));
	ASSERT_EQ(0, gosync_chan_send(c, "abcde", 5) | gosync_chan_send(c, NULL, 0));
	EXPECT_EQ(EMSGSIZE, gosync_chan_recv(c, buf, 4, &len));
	EXPECT_EQ(5, len);
	EXPECT_EQ(0, gosync_chan_recv(c, buf, 5, &len));
	EXPECT_STREQ("abcde", buf);
	EXPECT_EQ(0, gosync_chan_recv(c, NULL, 0, &len));
	EXPECT_EQ(0, len);

	ASSERT_EQ(0, gosync_chan_reserve(c, &m));
	EXPECT_EQ(5, m.len++);
	EXPECT_EQ(EMSGSIZE, gosync_chan_commit(c, &m));
	m.len = 1;
	EXPECT_EQ(0, gosync_chan_commit(c, &m));
	EXPECT_EQ(EPERM, gosync_chan_commit(c, &m));
}

TEST(waiter_whose_buffer_is_too_small_passes_the_message_on)
{
	struct gosync_chan *c = new_chan(2, 4);
	pid_t small, large;

	stop_the_tick();
	small = SLEEPER(&c->readable, CHECK(gosync_chan_recv(c, NULL, 0, NULL) == EMSGSIZE); pause());
	large = SLEEPER(&c->readable, _exit(get(c)));
	put(c, 5);
	EXPECT_EQ(5, reap(large));
	kill_and_reap(small);
}

/* Nobody exits before the end, since a death would wake the others. */
static void report(struct stage *s, bool good)
{
	CHECK(good);
	ADD(s->count, 1);
	pause();
}

TEST(each_message_and_each_slot_wakes_a_waiter)
{
	struct gosync_chan *c = new_chan(6, 4);
	struct stage *s = new_stage();

	stop_the_tick();
	for (int i = 0; i < 6; i++)
		SLEEPER(&c->readable, report(s, get(c) >= 0));
	for (int i = 0; i < 6; i++)
		put(c, i);
	ASSERT_TRUE(EVENTUALLY(LOAD(s->count) == 6));

	for (int i = 0; i < 6; i++)
		put(c, i);
	for (int i = 0; i < 6; i++)
		SLEEPER(&c->writable, put(c, i); report(s, true));
	for (int i = 0; i < 6; i++)
		ASSERT_EQ(i, get(c));
	EXPECT_TRUE(EVENTUALLY(LOAD(s->count) == 12));
}

TEST(close_ends_sends_at_once_and_receives_when_drained)
{
	struct gosync_chan *c = new_chan(3, 4), *full = new_chan(1, 4);
	struct gosync_msg taken, reserved;
	struct stage *s = new_stage();

	stop_the_tick();
	put(full, 1);
	for (int i = 0; i < 3; i++)
		SLEEPER(&full->writable, report(s, gosync_chan_send(full, "", 0) == EPIPE));
	gosync_chan_close(full);
	ASSERT_TRUE(EVENTUALLY(LOAD(s->count) == 3));
	EXPECT_EQ(1, get(full));
	EXPECT_EQ(-EPIPE, get(full));

	put(c, 1);
	ASSERT_EQ(0, gosync_chan_take(c, &taken) | gosync_chan_reserve(c, &reserved));
	gosync_chan_close(c);
	gosync_chan_close(c);
	EXPECT_EQ(EPIPE, try_put(c, 2));
	EXPECT_EQ(-EBUSY, try_get(c));
	*(int *)reserved.data = 3;
	ASSERT_EQ(0, gosync_chan_commit(c, &reserved));
	EXPECT_EQ(3, try_get(c));
	for (int i = 0; i < 3; i++)
		SLEEPER(&c->readable, report(s, get(c) == -EPIPE));
	gosync_chan_ack(c, &taken);
	EXPECT_TRUE(EVENTUALLY(LOAD(s->count) == 6));
}

TEST(nack_goes_ahead_of_newer_messages)
{
	struct gosync_chan *c = new_chan(8, 4);
	struct gosync_msg m[3];

	for (int i = 0; i < 5; i++)
		put(c, i);
	for (int i = 0; i < 3; i++) {
		ASSERT_EQ(0, gosync_chan_take(c, &m[i]));
		ASSERT_EQ(1, m[i].deliveries);
	}
	gosync_chan_nack(c, &m[2]);
	gosync_chan_nack(c, &m[0]);
	gosync_chan_ack(c, &m[1]);
	EXPECT_EQ(-SIGABRT, reap(CHILD(close(STDERR_FILENO); gosync_chan_ack(c, &m[1]))));
	ASSERT_EQ(0, gosync_chan_take(c, &m[0]));
	EXPECT_EQ(2, number_in(&m[0]));
	EXPECT_EQ(2, m[0].deliveries);
	EXPECT_EQ(0, get(c));
	EXPECT_EQ(3, get(c));
	EXPECT_EQ(-SIGABRT, reap(CHILD(close(STDERR_FILENO); gosync_chan_ack(c, &m[0]))));
}

TEST(dead_takers_messages_come_back_first_and_in_order)
{
	struct gosync_chan *c = new_chan(7, 4);
	struct gosync_msg m;

	/* So that they lie across the end of the ring. */
	for (int i = 0; i < 5; i++) {
		put(c, 0);
		get(c);
	}
	for (int i = 0; i < 6; i++)
		put(c, i);
	kill_and_reap(hoarder(c, gosync_chan_take, 4));
	kill_and_reap(hoarder(c, gosync_chan_take, 1));
	for (int i = 0; i < 6; i++) {
		ASSERT_EQ(0, gosync_chan_trytake(c, &m));
		EXPECT_EQ(i < 4 ? (i + 1) % 4 : i, number_in(&m));
		EXPECT_EQ(i == 3 ? 3 : i < 4 ? 2 : 1, m.deliveries);
		gosync_chan_ack(c, &m);
	}
}

TEST(takers_death_wakes_a_receiver_for_each_message)
{
	struct gosync_chan *c = new_chan(4, 4);
	struct stage *s = new_stage();
	pid_t taker;

	stop_the_tick();
	for (int i = 0; i < 3; i++)
		put(c, i);
	taker = hoarder(c, gosync_chan_take, 3);
	gosync_chan_close(c);
	/* Whichever of the four runs last finds the channel drained. */
	for (int i = 0; i < 4; i++)
		SLEEPER(&c->readable, int got = get(c);
			ADD(s->count, got == -EPIPE ? 1000 : got >= 0 ? 1 << got : 100); pause());
	kill_and_reap(taker);
	EXPECT_TRUE(EVENTUALLY(LOAD(s->count) == 1000 + 1 + 2 + 4));
}

TEST(dead_senders_reservations_are_dropped)
{
	struct gosync_chan *c = new_chan(2, 4);
	pid_t sender, dead = hoarder(c, gosync_chan_reserve, 2);

	stop_the_tick();
	sender = SLEEPER(&c->writable, put(c, 1); put(c, 2));
	kill_and_reap(dead);
	EXPECT_EQ(0, reap(sender));
	gosync_chan_close(c);
	EXPECT_EQ(1, try_get(c));
	EXPECT_EQ(2, try_get(c));
	EXPECT_EQ(-EPIPE, try_get(c));
}

TEST(others_go_past_a_slow_taker_and_a_slow_sender)
{
	struct gosync_chan *c = new_chan(3, 4);
	struct gosync_msg reserved, taken;

	put(c, 1000);
	ASSERT_EQ(0, gosync_chan_take(c, &taken) | gosync_chan_reserve(c, &reserved));
	for (int i = 0; i < 100; i++) {
		ASSERT_EQ(0, try_put(c, i));
		ASSERT_EQ(EBUSY, try_put(c, i));
		ASSERT_EQ(i, try_get(c));
	}
	EXPECT_EQ(1000, number_in(&taken));
	*(int *)reserved.data = 1001;
	ASSERT_EQ(0, gosync_chan_commit(c, &reserved));
	put(c, 1002);
	gosync_chan_ack(c, &taken);
	EXPECT_EQ(1001, get(c));
	EXPECT_EQ(1002, get(c));
	for (int i = 0; i < 3; i++)
		EXPECT_EQ(0, try_put(c, i));
}

TEST(senders_go_past_a_slow_one_with_nothing_behind_it)
{
	struct gosync_chan *c = new_chan(3, 4);
	struct gosync_msg slow, dropped;

	ASSERT_EQ(0, gosync_chan_reserve(c, &slow));
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, gosync_chan_reserve(c, &dropped));
		gosync_chan_nack(c, &dropped);
	}
	ASSERT_EQ(0, try_put(c, 1));
	*(int *)slow.data = 2;
	ASSERT_EQ(0, gosync_chan_commit(c, &slow));
	EXPECT_EQ(3, try_get(c) + try_get(c));
}

static void drop_reservations(struct gosync_chan *c, struct stage *s)
{
	struct gosync_msg m;

	for_each_round(s, i) {
		CHECK(!gosync_chan_reserve(c, &m));
		gosync_chan_nack(c, &m);
	}
}

static void find_nothing(struct gosync_chan *c, struct stage *s)
{
	while (LOAD(s->cue) < 2)
		CHECK(try_get(c) == -EBUSY);
}

TEST(dropped_reservations_are_no_damage)
{
	struct gosync_chan *c = new_chan(1, 4);
	struct stage *s = new_stage();

	CHILD(drop_reservations(c, s));
	CHILD(find_nothing(c, s));
	stress(s);
	EXPECT_EQ(2, reap_all());
}

/* With a search ahead from each of them, this would outlast the test's time limit. */
TEST(passing_many_reservations_takes_linear_time)
{
	struct gosync_chan *c = new_chan(1 << 18, 4);
	struct gosync_msg m;

	for (int i = 1; i < 1 << 18; i++)
		ASSERT_EQ(0, gosync_chan_reserve(c, &m));
	put(c, 1);
	EXPECT_EQ(1, try_get(c));
}

TEST(commit_of_anothers_reservation_changes_nothing)
{
	struct gosync_chan *c = new_chan(1, 4);
	struct gosync_msg m, copy;

	ASSERT_EQ(0, gosync_chan_reserve(c, &m));
	copy = m;
	*(int *)m.data = 0x10203;
	ASSERT_EQ(0, gosync_chan_commit(c, &m));
	copy.len = 1;
	EXPECT_EQ(EPERM, gosync_chan_commit(c, &copy));
	ASSERT_EQ(0, gosync_chan_take(c, &m));
	EXPECT_EQ(4, m.len);
}

/* As if the tasks that stored them had been preempted just before, for so many messages. */
TEST(old_head_and_tail_lose_nothing)
{
	for (int age = 1; age < 30; age++) {
		struct gosync_chan *c = new_chan(5, 4);
		struct gosync_msg taken;

		put(c, 0);
		ASSERT_EQ(0, gosync_chan_take(c, &taken));
		for (int i = 0; i < age; i++) {
			put(c, 0);
			get(c);
		}
		put(c, 1);
		put(c, 2);
		gosync_chan_ack(c, &taken);
		c->head[0].bits = 0;
		c->tail[0].bits = 0;
		ASSERT_EQ(0, try_put(c, 3));
		for (int i = 1; i <= 3; i++)
			ASSERT_EQ(i, try_get(c));
		ASSERT_EQ(-EBUSY, try_get(c));
	}
}

TEST(laps_wrap)
{
	struct gosync_chan *c = new_chan(2, 4);

	for (int i = 0; i < 2; i++)
		((struct gosync_word *)(c + 1))[8 * i].bits = GOSYNC_STATE_LAP;
	c->head[0].bits = GOSYNC_POS_LAP;
	c->tail[0].bits = GOSYNC_POS_LAP;
	for (int i = 0; i < 9; i++) {
		ASSERT_EQ(0, try_put(c, i));
		ASSERT_EQ(i, try_get(c));
	}
}

TEST(idle_waiters_stay_in_the_kernel)
{
	struct gosync_chan *c = new_chan(2, 4);
	uint64_t event;

	set_parameter("tick_ms", 1);
	SLEEPER(&c->readable, get(c));
	/* A receiver that came back would arm the event again. */
	ASSERT_TRUE(EVENTUALLY((event = LOAD(c->readable.bits), !(event & GOSYNC_BUSY)) &&
			       __sync_bool_compare_and_swap(&c->readable.bits, event,
							    event & ~GOSYNC_EVENT_ARMED)));
	sleep_ns(50 * MS);
	EXPECT_EQ(0, LOAD(c->readable.bits) & GOSYNC_EVENT_ARMED);
}

#define SIDE	4
#define EACH	3000

static void send_numbered(struct gosync_chan *c, int sender)
{
	struct gosync_msg m;

	for (int n = 0; n < EACH; n++) {
		if (n % 5) {
			put(c, n * SIDE + sender);
			continue;
		}
		CHECK(!gosync_chan_reserve(c, &m));
		if (n % 50 == 0)
			sched_yield();
		*(int *)m.data = n * SIDE + sender;
		CHECK(!gosync_chan_commit(c, &m));
	}
}

static void receive_in_order(struct gosync_chan *c, int *seen, bool takes)
{
	int number, err, next[SIDE] = {};
	struct gosync_msg m;

	while (!(err = takes ? gosync_chan_take(c, &m) : gosync_chan_recv(c, &number, sizeof(number), NULL))) {
		if (takes) {
			number = number_in(&m);
			if (number % 97 == 0)
				sched_yield();
			gosync_chan_ack(c, &m);
		}
		CHECK(number / SIDE >= next[number % SIDE] && ADD(seen[number], 1) == 1);
		next[number % SIDE] = number / SIDE + 1;
	}
	CHECK(err == EPIPE);
}

TEST(each_message_arrives_once_and_in_its_senders_order)
{
	for (int capacity = 1; capacity <= 64; capacity *= 4) {
		int *seen = shared_alloc(SIDE * EACH * sizeof(int));
		struct gosync_chan *c = new_chan(capacity, sizeof(int));
		pid_t senders[SIDE];

		for (int i = 0; i < SIDE; i++) {
			senders[i] = CHILD(send_numbered(c, i));
			CHILD(receive_in_order(c, seen, i % 2));
		}
		for (int i = 0; i < SIDE; i++)
			ASSERT_EQ(0, reap(senders[i]));
		gosync_chan_close(c);
		ASSERT_EQ(SIDE, reap_all());
		for (int i = 0; i < SIDE * EACH; i++)
			ASSERT_EQ(1, seen[i]);
	}
}

static void keep_sending(struct gosync_chan *c, struct stage *s)
{
	for_each_round(s, i)
		put(c, 0);
}

TEST(sleeping_sender_is_not_starved_by_busy_ones)
{
	struct gosync_chan *c = new_chan(2, 4);
	struct stage *s = new_stage();
	int number = 0;

	STORE(s->cue, 1);
	for (int i = 0; i < 3; i++)
		CHILD(keep_sending(c, s));
	for (int round = 0; round < 10; round++) {
		CHILD(put(c, 1); pause());
		ASSERT_TRUE(EVENTUALLY((number = get(c))));
	}
}

#define PATH	"/dev/shm/chan_test"

TEST(file_is_version_1_and_outlives_its_users)
{
	static const uint64_t late = 0x0000000000000006, closed = 1;
	struct gosync_chan *c, *again;
	struct gosync_msg m;
	uint64_t *words;

	unlink(PATH);
	EXPECT_EQ(ENOENT, gosync_chan_open(PATH, 0, 0, &c));
	EXPECT_EQ(EINVAL, gosync_chan_open(PATH, 0, 8, &c));
	ASSERT_EQ(0, gosync_chan_open("chan_test", 4, 48, &c));
	words = (void *)c;
	put(c, 0x11223344);
	put(c, 2);
	ASSERT_EQ(0, gosync_chan_take(c, &m));
	EXPECT_EQ(0xc510000200000030, words[0]);
	EXPECT_EQ(2, words[16]);
	EXPECT_EQ(1, words[32]);
	EXPECT_EQ((uint64_t)self_id() << 32 | 5, words[48]);
	EXPECT_EQ(0x0000000100000004, words[49]);
	EXPECT_EQ(0x11223344, words[50]);
	EXPECT_EQ(2, words[56]);
	gosync_chan_nack(c, &m);
	gosync_chan_close(c);
	EXPECT_EQ(late, words[48]);
	EXPECT_EQ(closed, words[1]);
	EXPECT_EQ(0x0000020000100000, words[3]);

	/* What a taker, a waiter and a step leave behind when the machine stops. */
	words[2] ^= 0x55;
	words[4] = GOSYNC_BUSY | GOSYNC_WAITERS;
	words[56] = 1ULL << 32 | 5;
	gosync_region_close(c);
	EXPECT_EQ(EPROTO, gosync_chan_open(PATH, 4, 47, &again));
	EXPECT_EQ(EPROTO, gosync_chan_open(PATH, 5, 48, &again));
	ASSERT_EQ(0, gosync_chan_open(PATH, 0, 0, &again));
	EXPECT_EQ(0x11223344, get(again));
	EXPECT_EQ(2, get(again));
	EXPECT_EQ(-EPIPE, get(again));
	unlink(PATH);
}

TEST(damage_is_reported)
{
	struct gosync_chan *c, *again;
	struct gosync_chan_slot *slot;
	void *region;

	unlink(PATH);
	ASSERT_EQ(0, gosync_chan_open(PATH, 2, 4, &c));
	slot = (void *)(c + 1);
	put(c, 1);
	put(c, 2);
	slot->len = 5;
	EXPECT_EQ(-EPROTO, try_get(c));
	EXPECT_EQ(2, try_get(c));
	c->tail[0].bits += GOSYNC_ONE(GOSYNC_POS_LAP);
	EXPECT_EQ(EPROTO, try_put(c, 1));

	c->config.bits += GOSYNC_ONE(GOSYNC_CONFIG_CAPACITY);
	EXPECT_EQ(EPROTO, gosync_chan_open(PATH, 0, 0, &again));
	EXPECT_EQ(EPROTO, gosync_chan_open(PATH, 2, 4, &again));
	c->config.bits -= GOSYNC_ONE(GOSYNC_CONFIG_CAPACITY);
	for (off_t size = PAGE + 100; size >= 0; size -= (PAGE + 100) / 2) {
		ASSERT_EQ(0, truncate(PATH, size));
		EXPECT_EQ(EPROTO, gosync_chan_open(PATH, 0, 0, &again));
		EXPECT_EQ(EPROTO, gosync_chan_open(PATH, 2, 4, &again));
	}
	EXPECT_EQ(NULL, again);
	unlink(PATH);
	ASSERT_EQ(0, gosync_region_open(PATH, gosync_chan_size(2, 4), 1, &region));
	EXPECT_EQ(EPROTO, gosync_chan_open(PATH, 2, 4, &again));
	unlink(PATH);
}

TEST_HARNESS_MAIN

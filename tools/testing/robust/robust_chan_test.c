// SPDX-License-Identifier: GPL-2.0
/* Each of a driver's calls on a channel, with a process at the other end. */
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "../selftests/chan.h"
#include "harness.h"
#include "partner.h"
#include "partner_main.h"

#define FOREVER	(-1)

static int device;
static struct gosync_chan *chan;
/* What the driver's last call has left, and its next one starts from. */
static struct partner_message msg;

/* Have the driver make a call. Returns 0 or a positive errno. */
static int driver(enum partner_chan_op op, int timeout_ms)
{
	msg.op = op;
	msg.timeout_ms = timeout_ms;
	return ioctl(device, PARTNER_IOC_CHAN, &msg) ? errno : 0;
}

static int driver_on(enum partner_chan_op op, int number, int timeout_ms)
{
	msg = (struct partner_message){ .number = number, .len = sizeof(int) };
	return driver(op, timeout_ms);
}

/* Returns the number, or 100 more than the error. */
static int driver_gets(enum partner_chan_op op, int timeout_ms)
{
	int err = driver_on(op, 0, timeout_ms);

	return err ? 100 + err : msg.number;
}

/* A child that is asleep on @event, and will exit with @result. */
#define ASLEEP_ON(event, result) ({					\
	pid_t sleeper_ = CHILD(_exit(result));				\
									\
	CHECK(EVENTUALLY(LOAD(chan->event.bits) & GOSYNC_WAITERS));	\
	sleeper_;							\
})

FIXTURE(end) {
};

FIXTURE_SETUP(end)
{
	device = open("/dev/gosync_partner", O_RDWR);
	chan = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, device, 0);
	ASSERT_NE(MAP_FAILED, chan);
	ASSERT_EQ(0, gosync_chan_init(chan, PARTNER_CAPACITY, sizeof(int)));
	stop_the_tick();
}

FIXTURE_TEARDOWN(end)
{
}

TEST_F(end, receives_and_wakes_a_sender)
{
	pid_t a = ASLEEP_ON(readable, driver_gets(PARTNER_RECV, FOREVER));

	put(chan, 1);
	ASSERT_EQ(1, reap(a));
	put(chan, 2);
	put(chan, 3);
	a = ASLEEP_ON(writable, (put(chan, 4), 0));
	ASSERT_EQ(2, driver_gets(PARTNER_RECV, 0));
	ASSERT_EQ(0, reap(a));
}

TEST_F(end, sends_and_wakes_a_receiver)
{
	pid_t a = ASLEEP_ON(readable, get(chan));

	ASSERT_EQ(0, driver_on(PARTNER_SEND, 1, 0));
	ASSERT_EQ(1, reap(a));
	put(chan, 2);
	put(chan, 3);
	a = ASLEEP_ON(writable, driver_on(PARTNER_SEND, 4, FOREVER));
	for (int i = 2; i <= 4; i++)
		ASSERT_EQ(i, get(chan));
	ASSERT_EQ(0, reap(a));
}

TEST_F(end, tries_and_times_out)
{
	int64_t start = now_ns();

	EXPECT_EQ(EBUSY, driver_on(PARTNER_RECV, 0, 0));
	EXPECT_EQ(ETIMEDOUT, driver_on(PARTNER_RECV, 0, 30));
	EXPECT_EQ(ETIMEDOUT, driver_on(PARTNER_TAKE, 0, 30));
	put(chan, 1);
	put(chan, 2);
	EXPECT_EQ(EBUSY, driver_on(PARTNER_SEND, 3, 0));
	EXPECT_EQ(ETIMEDOUT, driver_on(PARTNER_SEND, 3, 30));
	EXPECT_EQ(ETIMEDOUT, driver_on(PARTNER_RESERVE, 3, 30));
	EXPECT_GE(now_ns() - start, 4 * 20 * MS);
}

TEST_F(end, can_be_killed_in_its_sleep)
{
	kill_and_reap(ASLEEP_ON(readable, driver_gets(PARTNER_RECV, FOREVER)));
	EXPECT_EQ(0, LOAD(chan->readable.bits) & GOSYNC_WAITERS);
}

TEST_F(end, reserves_and_commits)
{
	ASSERT_EQ(0, driver_on(PARTNER_RESERVE, 1, 0));
	ASSERT_EQ(0, driver(PARTNER_NACK, 0));
	ASSERT_EQ(0, driver_on(PARTNER_RESERVE, 2, 0));
	EXPECT_EQ(-EBUSY, try_get(chan));
	msg.len++;
	ASSERT_EQ(EMSGSIZE, driver(PARTNER_COMMIT, 0));
	msg.len--;
	ASSERT_EQ(0, driver(PARTNER_COMMIT, 0));
	EXPECT_EQ(2, try_get(chan));
	EXPECT_EQ(EPROTO, driver(PARTNER_COMMIT, 0));
}

TEST_F(end, takes_nacks_and_acks)
{
	put(chan, 1);
	put(chan, 2);
	for (int i = 1; i <= 2; i++) {
		ASSERT_EQ(1, driver_gets(PARTNER_TAKE, 0));
		EXPECT_EQ(i, msg.deliveries);
		EXPECT_EQ(EBUSY, try_put(chan, 3));
		ASSERT_EQ(0, driver(i == 1 ? PARTNER_NACK : PARTNER_ACK, 0));
	}
	EXPECT_EQ(EPROTO, driver(PARTNER_ACK, 0));
	EXPECT_EQ(0, try_put(chan, 3));
	EXPECT_EQ(2, try_get(chan));
}

TEST_F(end, checks_lengths)
{
	msg.len = sizeof(int) + 1;
	EXPECT_EQ(EMSGSIZE, driver(PARTNER_SEND, 0));
	put(chan, 1);
	put(chan, 2);
	msg.len = 1;
	EXPECT_EQ(EMSGSIZE, driver(PARTNER_RECV, 0));
	EXPECT_EQ(sizeof(int), msg.len);
	((struct gosync_chan_slot *)(chan + 1))->len = -1;
	EXPECT_EQ(EPROTO, driver_on(PARTNER_RECV, 0, 0));
	EXPECT_EQ(2, driver_gets(PARTNER_RECV, 0));
}

TEST_F(end, closes)
{
	pid_t a = ASLEEP_ON(readable, -get(chan));

	ASSERT_EQ(0, driver(PARTNER_CLOSE, 0));
	EXPECT_EQ(EPIPE, reap(a));
	EXPECT_EQ(EPIPE, driver_on(PARTNER_SEND, 1, FOREVER));
}

TEST_F(end, drains_after_a_close)
{
	put(chan, 1);
	gosync_chan_close(chan);
	EXPECT_EQ(1, driver_gets(PARTNER_RECV, FOREVER));
	EXPECT_EQ(EPIPE, driver_on(PARTNER_RECV, 0, FOREVER));
}

TEST_F(end, gets_the_message_of_a_dead_taker)
{
	pid_t a, client;

	put(chan, 1);
	client = hoarder(chan, gosync_chan_take, 1);
	a = ASLEEP_ON(readable, driver_gets(PARTNER_TAKE, FOREVER) == 1 ? msg.deliveries : 0);
	kill_and_reap(client);
	EXPECT_EQ(2, reap(a));
}

TEST_F(end, gets_the_room_of_a_dead_sender)
{
	pid_t client = hoarder(chan, gosync_chan_reserve, PARTNER_CAPACITY);
	pid_t a = ASLEEP_ON(writable, driver_on(PARTNER_SEND, 1, FOREVER));

	kill_and_reap(client);
	EXPECT_EQ(0, reap(a));
	EXPECT_EQ(1, try_get(chan));
	EXPECT_EQ(-EBUSY, try_get(chan));
}

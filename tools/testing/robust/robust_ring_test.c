// SPDX-License-Identifier: GPL-2.0
/* The sample driver's kthread, against clients that behave and clients that do not. */
#include <sys/syscall.h>

#include "../../examples/ring/ring.h"
#include "actor.h"

FIXTURE(ring) {
	struct gosync_chan *ring;
};

static bool unload(void)
{
	return !syscall(SYS_delete_module, "gosync_ring", O_NONBLOCK) || errno == ENOENT;
}

FIXTURE_SETUP(ring)
{
	int fd;

	ASSERT_EQ(0, syscall(SYS_finit_module, open("/modules/gosync_ring.ko", O_RDONLY), "", 0));
	fd = open(RING_DEVICE, O_RDWR);
	self->ring = map_file(fd, RING_SIZE);
	close(fd);
}

/* It waits for the kthread, so each test also shows that this can still be stopped. */
FIXTURE_TEARDOWN_PARENT(ring)
{
	EXPECT_TRUE(EVENTUALLY(unload()));
}

static unsigned long total(void)
{
	FILE *file = fopen("/sys/module/gosync_ring/parameters/sum", "r");
	unsigned long value;

	CHECK(file && fscanf(file, "%lu", &value) == 1);
	fclose(file);
	return value;
}

static bool kthread_sleeps(struct gosync_chan *ring)
{
	return LOAD(ring->readable.bits) & GOSYNC_WAITERS;
}

/* More numbers than the ring has slots. */
static void check_service(void)
{
	unsigned long before = total();

	CHECK(!system("seq 100 | ring_client"));
	CHECK(EVENTUALLY(total() - before == 5050));
}

TEST_F(ring, serves_several_clients)
{
	ASSERT_EQ(0, system("for i in 1 2 3; do seq 500 | ring_client & done; wait"));
	EXPECT_TRUE(EVENTUALLY(total() == 3 * 500 * 501 / 2));
}

TEST_F(ring, ignores_a_short_message)
{
	ASSERT_EQ(0, gosync_chan_send(self->ring, "x", 1));
	check_service();
	EXPECT_EQ(5050, total());
}

static void reserve(struct gosync_chan *ring, int slots)
{
	struct gosync_msg m;

	while (slots--) {
		CHECK(!gosync_chan_reserve(ring, &m));
		*(__u32 *)m.data = 7;
	}
	report(0);
	await_cue();
}

TEST_F(ring, survives_a_client_that_dies_with_every_slot)
{
	struct actor *client = ACTOR(reserve(self->ring, RING_SLOTS));

	ASSERT_EQ(0, outcome(client));
	kill_and_reap(client->pid);
	check_service();
	EXPECT_EQ(5050, total());
}

TEST_F(ring, survives_a_client_that_never_commits)
{
	ASSERT_EQ(0, outcome(ACTOR(reserve(self->ring, 1))));
	check_service();
}

TEST_F(ring, unloads_while_the_kthread_sleeps)
{
	ASSERT_TRUE(EVENTUALLY(kthread_sleeps(self->ring)));
	ASSERT_EQ(0, munmap(self->ring, RING_SIZE));
	ASSERT_TRUE(unload());
}

/* Small numbers are laps, phases and positions that the driver may believe. */
static unsigned long long random_word(void)
{
	unsigned long long any = (unsigned long long)mrand48() << 32 ^ mrand48();

	return lrand48() % 4 ? any & (lrand48() % 2 ? 0x17 : 0x30030001f) : any;
}

static void scribble(struct gosync_chan *ring)
{
	struct gosync_word *words = (void *)ring;
	int64_t end = now_ns() + 500 * MS;

	srand48(1);
	while (now_ns() < end) {
		for (int i = 0; i < 200; i++)
			STORE(words[lrand48() % (RING_SIZE / sizeof(*words))].bits, random_word());
		STORE(ring->closed.bits, 0);
		raw_op(GOSYNC_IOC_RECEIVER_WAKE, &ring->readable, 0, 0);
	}
}

/* Returns whether the page is a new channel, on which the kthread has gone to sleep. */
static bool renew(struct gosync_chan *ring)
{
	static const char zeroes[RING_SIZE - sizeof(*ring)];

	memset(ring, 0, RING_SIZE);
	CHECK(EVENTUALLY(kthread_sleeps(ring)));
	/* A call that began before the wipe may have written after it. */
	return !memcmp(ring + 1, zeroes, sizeof(zeroes)) && !LOAD(ring->head->bits) &&
	       !gosync_chan_init(ring, RING_SLOTS, sizeof(__u32));
}

TEST_F(ring, serves_again_after_a_client_has_scribbled)
{
	scribble(self->ring);
	ASSERT_TRUE(EVENTUALLY(renew(self->ring)));
	check_service();
}

TEST_F(ring, unloads_after_a_client_has_scribbled)
{
	scribble(self->ring);
	ASSERT_EQ(0, munmap(self->ring, RING_SIZE));
	ASSERT_TRUE(unload());
}

TEST_HARNESS_MAIN

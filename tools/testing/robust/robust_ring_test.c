// SPDX-License-Identifier: GPL-2.0
/* The sample driver's kthread, against clients that behave and clients that do not. */
#include <sys/syscall.h>

#include "../../examples/ring/ring.h"
#include "object.h"

FIXTURE(ring) {
	struct ring *ring;
	union object *lock;
};

static struct ring *map_ring(void)
{
	int fd = open(RING_DEVICE, O_RDWR);
	struct ring *ring = map_file(fd, sizeof(*ring));

	close(fd);
	return ring;
}

static bool unload(void)
{
	return !syscall(SYS_delete_module, "gosync_ring", O_NONBLOCK) || errno == ENOENT;
}

FIXTURE_SETUP(ring)
{
	ASSERT_EQ(0, syscall(SYS_finit_module, open("/modules/gosync_ring.ko", O_RDONLY), "", 0));
	self->ring = map_ring();
	self->lock = (union object *)&self->ring->lock;
}

/* It waits for the kthread, so each test also shows that this can still be stopped. */
FIXTURE_TEARDOWN_PARENT(ring)
{
	EXPECT_TRUE(EVENTUALLY(unload()));
}

static void ring_bell(struct ring *ring)
{
	gosync_sema_release(&ring->doorbell, 1);
}

/* More numbers than the ring has slots. */
static void check_service(struct ring *ring)
{
	unsigned long long before = LOAD(ring->sum), after;
	FILE *client = popen("seq 100 | ring_client", "r");

	CHECK(client && fscanf(client, "%llu", &after) == 1 && !pclose(client));
	CHECK(after - before == 5050);
}

TEST_F(ring, serves_several_clients)
{
	ASSERT_EQ(0, system("for i in 1 2 3; do seq 500 | ring_client >/dev/null & done; wait"));
	EXPECT_EQ(3 * 500 * 501 / 2, LOAD(self->ring->sum));
	check_service(self->ring);
	EXPECT_EQ(0, LOAD(self->ring->deaths));
}

/* The module counts the waiters of one queue. */
TEST_F(ring, kthread_and_processes_share_a_queue)
{
	struct actor *waiter;

	bar(self->lock, MUTEX);
	waiter = ACTOR(hold((union object *)&map_ring()->lock, MUTEX));
	ring_bell(self->ring);
	await_waiters(self->lock, 2);
	unbar(self->lock, MUTEX);
	ASSERT_EQ(0, outcome(waiter));
	ASSERT_EQ(0, finish(waiter));
}

TEST_F(ring, survives_a_client_that_dies)
{
	struct ring *ring = self->ring;
	struct actor *client = start_holder(self->lock, MUTEX);

	ring->slots[0] = 7;
	STORE(ring->head, 1);
	ring_bell(ring);
	await_waiters(self->lock, 1);
	EXPECT_EQ(0, LOAD(ring->sum));
	kill_and_reap(client->pid);
	ASSERT_TRUE(EVENTUALLY(LOAD(ring->sum) == 7));
	EXPECT_EQ(1, LOAD(ring->deaths));
	ASSERT_EQ(0, take(self->lock, MUTEX));
	unlock(self->lock, MUTEX);
	check_service(ring);
}

TEST_F(ring, survives_a_client_that_never_unlocks)
{
	struct actor *client = start_holder(self->lock, MUTEX);

	gosync_sema_release(&self->ring->doorbell, 2);
	ASSERT_TRUE(EVENTUALLY(LOAD(self->ring->timeouts) >= 2));
	ASSERT_EQ(EBUSY, try_lock(self->lock, MUTEX));
	ASSERT_EQ(0, finish(client));
	check_service(self->ring);
}

TEST_F(ring, unloads_while_the_lock_is_held)
{
	bar(self->lock, MUTEX);
	gosync_sema_release(&self->ring->doorbell, 1000);
	await_waiters(self->lock, 1);
	ASSERT_EQ(0, munmap(self->ring, sizeof(*self->ring)));
	ASSERT_TRUE(unload());
}

static unsigned long long random_word(void)
{
	return (unsigned long long)mrand48() << 32 ^ mrand48();
}

/* Each round ends only when the kthread has been through the lock and the ring. */
TEST_F(ring, survives_a_client_that_scribbles)
{
	unsigned long long *words = (void *)self->ring;
	struct ring *ring = self->ring;

	srand48(1);
	for (int round = 0; round < 20; round++) {
		int64_t end = now_ns() + 10 * MS;

		while (now_ns() < end)
			STORE(words[lrand48() % (sizeof(*ring) / sizeof(*words))], random_word());
		STORE(ring->lock.word.bits, random_word());
		STORE(ring->doorbell.word.bits, GOSYNC_ONE(GOSYNC_SEMA_TOKENS));
		STORE(ring->head, mrand48());
		ASSERT_TRUE(EVENTUALLY((ring_bell(ring), LOAD(ring->tail) == LOAD(ring->head))));
	}
	ASSERT_NE(ETIMEDOUT, take_until(self->lock, MUTEX, after_ns(PATIENCE)));
	unlock(self->lock, MUTEX);
	check_service(ring);
}

/* The kernel's id is the first that was given out, and nobody between it and us lives. */
static unsigned long long locked_by_the_kernel(void)
{
	union object *probe = new_objects(1);
	unsigned long long word;

	bar(probe, MUTEX);
	word = LOAD(probe->word.bits);
	do {
		word = ((word - GOSYNC_ONE(GOSYNC_OWNER)) & GOSYNC_OWNER) | GOSYNC_LOCKED;
		STORE(probe->word.bits, word);
	} while (try_lock(probe, MUTEX) == EOWNERDEAD);
	return word;
}

TEST_F(ring, survives_a_client_that_forges_its_id)
{
	unsigned long long forged = locked_by_the_kernel();

	/* Again, should a step of the kthread's overwrite it. */
	while (!LOAD(self->ring->timeouts)) {
		STORE(self->lock->word.bits, forged);
		ring_bell(self->ring);
		ASSERT_TRUE(EVENTUALLY(!(LOAD(self->lock->word.bits) & GOSYNC_LOCKED)));
	}
	check_service(self->ring);
}

TEST_HARNESS_MAIN

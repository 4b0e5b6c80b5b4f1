// SPDX-License-Identifier: GPL-2.0
/* Whoever gets an object may unmap or overwrite it while its releaser is still in the call. */
#include "kinds.h"
#include "stage.h"

#define ROUNDS	(4 * scaled(20))	/* of four sorts */
#define POISON	0x25	/* without BUSY, so that even a step that changes nothing shows */

FIXTURE(reuse) {
	const struct kind *kind;
	struct gosync_rwmutex *object;
	pthread_barrier_t barrier;
};

FIXTURE_VARIANT(reuse) {
	const struct kind *kind;
};

ADD_KIND(reuse, mutex);
ADD_KIND(reuse, sema);
ADD_KIND(reuse, writer);
ADD_KIND(reuse, writer_behind_reader);
ADD_KIND(reuse, reader);
ADD_KIND(reuse, waitgroup);
ADD_KIND(reuse, once);
ADD_KIND(reuse, once_done);

FIXTURE_SETUP(reuse)
{
	self->kind = variant->kind;
	ASSERT_EQ(0, pthread_barrier_init(&self->barrier, NULL, 2));
}

FIXTURE_TEARDOWN(reuse)
{
}

static bool unmaps(int round)
{
	return round & 1;
}

static bool sleeps(int round)
{
	return round & 2;
}

static void *take_and_destroy(void *arg)
{
	FIXTURE_DATA(reuse) * self = arg;

	for (int round = 0; round < ROUNDS; round++) {
		pthread_barrier_wait(&self->barrier);
		self->kind->pass(self->object);
		if (unmaps(round))
			CHECK(!munmap(self->object, PAGE));
		else
			memset(self->object, POISON, PAGE);
		pthread_barrier_wait(&self->barrier);
	}
	return NULL;
}

TEST_F(reuse, at_once)
{
	pthread_t taker = start_thread(take_and_destroy, self);

	for (int round = 0; round < ROUNDS; round++) {
		self->object = private_alloc(PAGE);
		self->kind->block(self->object);
		pthread_barrier_wait(&self->barrier);
		if (sleeps(round))
			ASSERT_TRUE(EVENTUALLY(WAITERS(self->object) == 1));
		self->kind->unblock(self->object);
		pthread_barrier_wait(&self->barrier);
		if (!unmaps(round))
			ASSERT_TRUE(is_filled(self->object, POISON, PAGE));
	}
	join_thread(taker);
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* What a small RWMutex does differently. The rest is the same code as a large one's. */
#include "stage.h"

#define SMALL	(GOSYNC_SMALL_SHAPE << 24)

FIXTURE(small) {
	struct gosync_small_rwmutex *rw;
	struct stage *s;
};

/* At the very end of its memory, where any access beyond it faults. */
FIXTURE_SETUP(small)
{
	char *mem = shared_alloc(2 * PAGE);

	ASSERT_EQ(0, mprotect(mem + PAGE, PAGE, PROT_NONE));
	self->rw = (struct gosync_small_rwmutex *)(mem + PAGE) - 1;
	self->s = new_stage();
}

FIXTURE_TEARDOWN(small)
{
}

/* It holds the lock until the cue. */
static pid_t reader(struct stage *s, struct gosync_small_rwmutex *rw)
{
	int inside = LOAD(s->inside);
	pid_t pid = CHILD(CHECK(!gosync_small_rwmutex_rlock(rw)); ADD(s->inside, 1); await_cue(s, 1);
			  ADD(s->inside, -1); gosync_small_rwmutex_runlock(rw));

	CHECK(EVENTUALLY(LOAD(s->inside) > inside));
	return pid;
}

TEST_F(small, layout_is_version_1)
{
	uint64_t id = self_id(), *words = (void *)self->rw;

	EXPECT_EQ(32, sizeof(*self->rw));
	EXPECT_EQ(0x13, GOSYNC_SMALL_SHAPE);
	ASSERT_EQ(0, gosync_small_rwmutex_rlock(self->rw));
	EXPECT_EQ(id << 32 | 0x100001, words[1 + id % 3]);
	gosync_small_rwmutex_runlock(self->rw);
	ASSERT_EQ(0, gosync_small_rwmutex_lock(self->rw));
	EXPECT_EQ(id << 32 | 1, words[0]);
}

TEST_F(small, writer_waits_for_more_readers_than_slots)
{
	struct gosync_small_rwmutex *rw = self->rw;
	struct stage *s = self->s;

	for (int i = 0; i < 10; i++)
		reader(s, rw);
	EXPECT_EQ(EBUSY, gosync_small_rwmutex_trylock(rw));
	EXPECT_EQ(ETIMEDOUT, gosync_small_rwmutex_lock_until(rw, IN(5 * MS)));
	QUEUE(rw, CHECK(!gosync_small_rwmutex_lock(rw) && !LOAD(s->inside)); gosync_small_rwmutex_unlock(rw));
	EXPECT_EQ(EBUSY, gosync_small_rwmutex_tryrlock(rw));
	EXPECT_EQ(ETIMEDOUT, gosync_small_rwmutex_rlock_until(rw, IN(5 * MS)));
	STORE(s->cue, 1);
	EXPECT_EQ(11, reap_all());
	EXPECT_EQ(0, WORD(rw) & ~GOSYNC_TURN);
}

TEST_F(small, running_reader_takes_a_slot_from_one_that_stays)
{
	struct gosync_small_rwmutex *rw = self->rw;
	pid_t readers[3];
	int ours = 0;

	for (int i = 0; i < 3; i++)
		readers[i] = reader(self->s, rw);
	ASSERT_EQ(0, gosync_small_rwmutex_rlock(rw));
	for (int i = 0; i < 3; i++)
		ours += __gosync_slot_counts(LOAD(rw->slots[i].bits), self_id());
	EXPECT_EQ(1, ours);
	gosync_small_rwmutex_runlock(rw);

	/* Whichever it was, its hold counts until it dies. */
	for (int i = 0; i < 3; i++) {
		EXPECT_EQ(EBUSY, gosync_small_rwmutex_trylock(rw));
		kill_and_reap(readers[i]);
	}
	EXPECT_EQ(0, gosync_small_rwmutex_lock_until(rw, IN(PATIENCE)));
}

TEST_F(small, hold_outlives_the_reader_that_took_its_slot)
{
	struct gosync_small_rwmutex *rw = self->rw;

	for (int i = 0; i < 3; i++)
		reader(self->s, rw);
	for (int i = 0; i < 8; i++)
		kill_and_reap(reader(self->s, rw));
	sleep_ns(50 * MS);
	STORE(self->s->cue, 1);
	EXPECT_EQ(3, reap_all());
}

TEST_F(small, no_record_is_planted_on_another_user)
{
	struct gosync_small_rwmutex *rw = self->rw;
	uint64_t forged = (uint64_t)self_id() << 32 | 1;

	for (int i = 0; i < 3; i++)
		rw->slots[i].bits = forged;
	EXPECT_EQ(0, reap(CHILD(become(ONE_USER); CHECK(!gosync_small_rwmutex_rlock(rw)))));
	for (int i = 0; i < 3; i++)
		EXPECT_EQ(forged, rw->slots[i].bits);
}

TEST_F(small, excludes)
{
	struct gosync_small_rwmutex *rw = self->rw;
	struct stage *s = self->s;

	for (int i = 0; i < 12; i++) {
		CHILD(for_each_round(s, n) {
			if ((n + i) % 16 == 0) {
				CHECK(!gosync_small_rwmutex_lock(rw));
				count_alone(s);
				gosync_small_rwmutex_unlock(rw);
				continue;
			}
			CHECK(!gosync_small_rwmutex_rlock(rw));
			int count = LOAD(s->count);

			if (n % 3 == 0)
				sched_yield();
			CHECK(!LOAD(s->inside) && LOAD(s->count) == count);
			gosync_small_rwmutex_runlock(rw);
		});
	}
	stress(s);
	EXPECT_EQ(12, reap_all());
}

TEST_F(small, is_a_case_of_select)
{
	struct gosync_small_rwmutex *rw = self->rw;
	const struct gosync_case read = { GOSYNC_CASE_SMALL_RLOCK, rw }, write = { GOSYNC_CASE_SMALL_WLOCK, rw };
	struct stage *s = self->s;
	int chosen;

	reader(s, rw);
	EXPECT_EQ(EBUSY, gosync_tryselect(&write, 1, &chosen));
	QUEUE(rw, CHECK(!gosync_select(&write, 1, &chosen) && !LOAD(s->inside)); gosync_small_rwmutex_unlock(rw));
	QUEUE(rw, CHECK(!gosync_select(&read, 1, &chosen)); gosync_small_rwmutex_runlock(rw));
	STORE(s->cue, 1);
	EXPECT_EQ(3, reap_all());
	EXPECT_EQ(0, gosync_select(&write, 1, &chosen));
}

TEST_F(small, reports_a_dead_writer)
{
	EXPECT_EQ(0, reap(CHILD(CHECK(!gosync_small_rwmutex_lock(self->rw)))));
	ASSERT_EQ(EOWNERDEAD, gosync_small_rwmutex_rlock(self->rw));
	gosync_small_rwmutex_runlock(self->rw);
	ASSERT_EQ(EOWNERDEAD, gosync_small_rwmutex_lock(self->rw));
	gosync_small_rwmutex_consistent(self->rw);
	gosync_small_rwmutex_unlock(self->rw);
	EXPECT_EQ(0, gosync_small_rwmutex_tryrlock(self->rw));
}

TEST_F(small, bad_shapes_are_refused)
{
	for (unsigned int shape = 1; shape < 256; shape++) {
		unsigned int first = shape >> 4, slots = shape & 15;
		int expected = !first || !slots || first + slots > 8 ? -EINVAL :
			       first + slots > 4 ? -EFAULT : -EPERM;

		ASSERT_EQ(expected, raw_op(GOSYNC_IOC_RWMUTEX_RUNLOCK, self->rw, 0, shape << 24));
	}
	EXPECT_EQ(-EINVAL, raw_op(GOSYNC_IOC_RWMUTEX_RUNLOCK, self->rw, 3, SMALL));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
#include "stage.h"

static void rlock(struct gosync_rwmutex *rw)
{
	CHECK(!gosync_rwmutex_rlock(rw));
}

static void wlock(struct gosync_rwmutex *rw)
{
	CHECK(!gosync_rwmutex_lock(rw));
}

static void read_once(struct stage *s, struct gosync_rwmutex *rw)
{
	rlock(rw);
	sign(s, 'r');
	gosync_rwmutex_runlock(rw);
}

static void write_once(struct stage *s, struct gosync_rwmutex *rw)
{
	wlock(rw);
	sign(s, 'w');
	gosync_rwmutex_unlock(rw);
}

TEST(tries)
{
	struct gosync_rwmutex *rw = &new_stage()->rw;

	ASSERT_EQ(0, gosync_rwmutex_trylock(rw));
	ASSERT_EQ(self_id(), OWNER(rw));
	ASSERT_EQ(EBUSY, gosync_rwmutex_trylock(rw));
	ASSERT_EQ(EBUSY, gosync_rwmutex_tryrlock(rw));
	gosync_rwmutex_unlock(rw);

	ASSERT_EQ(0, gosync_rwmutex_tryrlock(rw));
	ASSERT_EQ(0, raw_wait(GOSYNC_IOC_RWMUTEX_RLOCK, rw, GOSYNC_WAIT_TRY));
	gosync_rwmutex_runlock(rw);
	ASSERT_EQ(EBUSY, gosync_rwmutex_trylock(rw));
	ASSERT_EQ(0, raw_op(GOSYNC_IOC_RWMUTEX_RUNLOCK, rw, 0, 0));
	ASSERT_EQ(-EPERM, raw_op(GOSYNC_IOC_RWMUTEX_RUNLOCK, rw, 0, 0));
	ASSERT_EQ(0, gosync_rwmutex_trylock(rw));
}

TEST(waiting_writer_bars_new_readers)
{
	struct stage *s = new_stage();

	let_nobody_lapse();
	rlock(&s->rw);
	QUEUE(&s->rw, write_once(s, &s->rw));
	ASSERT_TRUE(EVENTUALLY(WORD(&s->rw) & GOSYNC_STARVING));
	ASSERT_EQ(EBUSY, gosync_rwmutex_tryrlock(&s->rw));
	QUEUE(&s->rw, read_once(s, &s->rw));
	gosync_rwmutex_runlock(&s->rw);
	ASSERT_EQ(2, reap_all());
	ASSERT_STREQ("wr", s->names);
}

TEST(starving_readers_all_go_before_the_next_writer)
{
	struct stage *s = new_stage();

	let_nobody_lapse();
	wlock(&s->rw);
	QUEUE(&s->rw, read_once(s, &s->rw));
	QUEUE(&s->rw, write_once(s, &s->rw));
	QUEUE(&s->rw, read_once(s, &s->rw));
	ASSERT_TRUE(EVENTUALLY(WORD(&s->rw) & GOSYNC_STARVING));
	gosync_rwmutex_unlock(&s->rw);
	ASSERT_EQ(3, reap_all());
	ASSERT_STREQ("rrw", s->names);
}

/* The parent never unlocks, so only the writer's leaving can let the readers in. */
TEST(interrupted_writer_lets_readers_in)
{
	struct stage *s = new_stage();
	pid_t writer;

	rlock(&s->rw);
	writer = QUEUE(&s->rw, wlock(&s->rw));
	ASSERT_TRUE(EVENTUALLY(WORD(&s->rw) & GOSYNC_STARVING));
	QUEUE(&s->rw, read_once(s, &s->rw));
	QUEUE(&s->rw, read_once(s, &s->rw));
	stop_child(writer);
	ASSERT_TRUE(signed_by(s, 2));
	kill_and_reap(writer);
	ASSERT_EQ(2, reap_all());
}

static void time_out_until_cue(struct stage *s)
{
	while (!LOAD(s->cue))
		CHECK(gosync_rwmutex_lock_until(&s->rw, IN(20 * MS)) == ETIMEDOUT);
}

TEST(writer_that_times_out_lets_readers_in)
{
	struct stage *s = new_stage();

	CHILD(rlock(&s->rw), sign(s, 'r'), await_cue(s, 2));
	ASSERT_TRUE(signed_by(s, 1));
	CHILD(time_out_until_cue(s), STORE(s->cue, 2));
	for (int i = 0; i < 3; i++) {
		ASSERT_TRUE(EVENTUALLY(WORD(&s->rw) & GOSYNC_STARVING));
		ASSERT_EQ(0, gosync_rwmutex_rlock_until(&s->rw, IN(PATIENCE)));
		gosync_rwmutex_runlock(&s->rw);
	}
	STORE(s->cue, 1);
	ASSERT_EQ(2, reap_all());
}

/* Takes the lock again the moment it has let go, and sleeps while it holds it. */
static void flood(struct stage *s, void (*lock)(struct gosync_rwmutex *rw),
		  void (*unlock)(struct gosync_rwmutex *rw))
{
	while (!LOAD(s->cue)) {
		lock(&s->rw);
		ADD(s->count, 1);
		sleep_ns(MS);
		unlock(&s->rw);
	}
}

static void get_through(struct stage *s, void (*pass)(struct stage *s, struct gosync_rwmutex *rw))
{
	for (int i = 0; i < 10; i++) {
		int holds = LOAD(s->count);

		CHECK(EVENTUALLY(LOAD(s->count) > holds + 4));
		pass(s, &s->rw);
	}
	STORE(s->cue, 1);
}

TEST(writer_gets_through_a_flood_of_readers)
{
	struct stage *s = new_stage();

	for (int i = 0; i < 4; i++)
		CHILD(flood(s, rlock, gosync_rwmutex_runlock));
	get_through(s, write_once);
	ASSERT_EQ(4, reap_all());
}

TEST(reader_gets_through_a_flood_of_writers)
{
	struct stage *s = new_stage();

	for (int i = 0; i < 4; i++)
		CHILD(flood(s, wlock, gosync_rwmutex_unlock));
	get_through(s, read_once);
	ASSERT_EQ(4, reap_all());
}

static void hammer(struct stage *s, struct gosync_rwmutex *rw)
{
	for_each_round(s, i) {
		if (i % 4 == 0) {
			if (i % 3 || gosync_rwmutex_lock_until(rw, IN(MS / 10)))
				wlock(rw);
			count_alone(s);
			gosync_rwmutex_unlock(rw);
			continue;
		}
		if (i % 3 || raw_wait(GOSYNC_IOC_RWMUTEX_RLOCK, rw, GOSYNC_WAIT_TRY))
			rlock(rw);
		CHECK(ADD(s->inside, 2) % 2 == 0);
		if (i % 16 == 1)
			sched_yield();
		ADD(s->inside, -2);
		gosync_rwmutex_runlock(rw);
	}
}

FIXTURE(placed) {
	struct stage *s;
	struct gosync_rwmutex *rw;
};

FIXTURE_VARIANT(placed) {
	size_t in_first_page;
};

FIXTURE_VARIANT_ADD(placed, in_one_page) { PAGE };
FIXTURE_VARIANT_ADD(placed, split_after_word) { 8 };
FIXTURE_VARIANT_ADD(placed, split_in_slots) { 520 };

/* The second page is touched first, so that it is unlikely to follow the first in RAM. */
FIXTURE_SETUP(placed)
{
	char *pages = shared_alloc(2 * PAGE);

	STORE(pages[PAGE], 0);
	self->s = new_stage();
	self->rw = (void *)pages + PAGE - variant->in_first_page;
}

FIXTURE_TEARDOWN(placed)
{
}

TEST_F(placed, excludes)
{
	for (int i = 0; i < 6; i++)
		CHILD(hammer(self->s, self->rw));
	stress(self->s);
	ASSERT_EQ(6, reap_all());
	ASSERT_EQ(0, gosync_rwmutex_trylock(self->rw));
}

TEST_F(placed, module_sees_every_slot)
{
	struct gosync_rwmutex *rw = self->rw;
	unsigned int id = self_id();

	for (unsigned int i = 0; i < GOSYNC_RWMUTEX_SLOTS; i++) {
		unsigned int slot = i;

		ASSERT_EQ(1, __gosync_fast_rlock(rw, id, &slot));
		ASSERT_EQ(i, slot);
		ASSERT_EQ(-EBUSY, raw_wait(GOSYNC_IOC_RWMUTEX_LOCK, rw, GOSYNC_WAIT_TRY));
		ASSERT_EQ(0, raw_op(GOSYNC_IOC_RWMUTEX_RUNLOCK, rw, 0, 0));
		ASSERT_EQ(0, rw->slots[i].bits & (GOSYNC_SLOT_COUNT | GOSYNC_SLOT_WRITER));
	}
}

static void read_until_token(struct stage *s)
{
	rlock(&s->rw);
	ADD(s->inside, 1);
	gosync_waitgroup_done(&s->wg);
	gosync_sema_acquire(&s->sema);
	ADD(s->inside, -1);
	gosync_rwmutex_runlock(&s->rw);
}

FIXTURE(crowd) {
	int readers;
};

FIXTURE_SETUP(crowd)
{
	self->readers = scaled(2000);
	ASSERT_GT(self->readers, GOSYNC_RWMUTEX_SLOTS);
}

FIXTURE_TEARDOWN(crowd)
{
}

TEST_F_TIMEOUT(crowd, holds_the_read_lock_at_once, 600)
{
	struct stage *s = new_stage();

	gosync_waitgroup_add(&s->wg, self->readers);
	for (int i = 0; i < self->readers; i++)
		CHILD(read_until_token(s));
	ASSERT_EQ(0, gosync_waitgroup_wait(&s->wg));
	ASSERT_EQ(self->readers, s->inside);
	ASSERT_NE(0, WORD(&s->rw) & GOSYNC_RWMUTEX_HIDDEN);

	/* The last to leave is one that has no slot. */
	rlock(&s->rw);
	QUEUE(&s->rw, write_once(s, &s->rw));
	gosync_sema_release(&s->sema, self->readers);
	for (int i = 0; i < self->readers; i++)
		ASSERT_EQ(0, reap_any());
	ASSERT_FALSE(__gosync_has_readers(&s->rw, GOSYNC_RWMUTEX_CROWDED));
	ASSERT_STREQ("", s->names);
	gosync_rwmutex_runlock(&s->rw);
	ASSERT_EQ(1, reap_all());
	ASSERT_EQ(0, WORD(&s->rw) & GOSYNC_RWMUTEX_HIDDEN);
}

TEST_HARNESS_MAIN

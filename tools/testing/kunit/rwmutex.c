// SPDX-License-Identifier: GPL-2.0
#include "scene.h"

static const struct kind *const reader = &kinds[READER];
static const struct kind *const writer = &kinds[WRITER];

static void expect_free(struct scene *s)
{
	KUNIT_EXPECT_EQ(s->test, state_of(&s->o->rw.word), 0);
	KUNIT_EXPECT_TRUE(s->test, gosync_rwmutex_trylock(&s->o->rw));
}

static void tries_follow_the_holders(struct kunit *test)
{
	struct scene *s = closed_scene(test, writer);
	struct gosync_rwmutex *rw = &s->o->rw;

	KUNIT_EXPECT_EQ(test, sizeof(*rw), 1024);
	KUNIT_EXPECT_FALSE(test, gosync_rwmutex_trylock(rw));
	KUNIT_EXPECT_FALSE(test, gosync_rwmutex_tryrlock(rw));
	gosync_rwmutex_unlock(rw);
	KUNIT_EXPECT_TRUE(test, gosync_rwmutex_tryrlock(rw));
	KUNIT_EXPECT_TRUE(test, gosync_rwmutex_tryrlock(rw));
	gosync_rwmutex_runlock(rw);
	KUNIT_EXPECT_FALSE(test, gosync_rwmutex_trylock(rw));
	gosync_rwmutex_runlock(rw);
	expect_free(s);
}

/* One task releases the holds that were taken on every CPU. */
static void readers_hold_together_on_lines_of_their_own(struct kunit *test)
{
	struct scene *s = new_scene(test);
	int cpu, i, lines = 0, holds = 0;

	for_each_online_cpu(cpu) {
		s->cpu = cpu;
		start_many(s, reader->wait, 3);
		holds += 3;
	}
	expect_all_succeed(s);
	for (i = 0; i < GOSYNC_RWMUTEX_SLOTS; i += GOSYNC_LINE_SLOTS)
		lines += !!(bits_of(&s->o->rw.slots[i]) & GOSYNC_SLOT_COUNT);
	KUNIT_EXPECT_EQ(test, lines, min_t(int, num_online_cpus(), GOSYNC_RWMUTEX_LINES));
	while (holds--) {
		KUNIT_EXPECT_FALSE(test, gosync_rwmutex_trylock(&s->o->rw));
		gosync_rwmutex_runlock(&s->o->rw);
	}
	expect_free(s);
}

static void waiting_writer_bars_new_readers(struct kunit *test)
{
	struct scene *s = closed_scene(test, &kinds[WRITER_AFTER_READER]);
	struct actor *w = enqueue(s, writer, PLAIN), *r;

	KUNIT_EXPECT_FALSE(test, gosync_rwmutex_tryrlock(&s->o->rw));
	r = enqueue(s, reader, PLAIN);
	gosync_rwmutex_runlock(&s->o->rw);
	KUNIT_EXPECT_EQ(test, result_of(w), 0);
	expect_served_in_order(s, reader, &r, 1);
}

static void readers_get_in_between_writers(struct kunit *test)
{
	struct scene *s = closed_scene(test, writer);
	struct actor *r[3], *w;
	int i;

	set_starvation_us(test, OLD_AT_ONCE);
	enqueue_many(s, reader, r, 2);
	w = enqueue(s, writer, PLAIN);
	r[2] = enqueue(s, reader, PLAIN);
	gosync_rwmutex_unlock(&s->o->rw);
	for (i = 0; i < ARRAY_SIZE(r); i++)
		KUNIT_EXPECT_EQ(test, result_of(r[i]), 0);
	for (i = 0; i < ARRAY_SIZE(r); i++) {
		KUNIT_EXPECT_FALSE(test, is_done(w));
		gosync_rwmutex_runlock(&s->o->rw);
	}
	KUNIT_EXPECT_EQ(test, result_of(w), 0);
}

/* Were it let in, it would keep the CPU that those admitted need, and the writer would wait on. */
static void writer_behind_admitted_readers_bars_new_ones(struct kunit *test)
{
	struct scene *s = closed_scene(test, writer);
	struct actor *r, *w;
	bool overtook;

	stage_on_one_cpu(s);
	set_starvation_us(test, OLD_AT_ONCE);
	r = enqueue(s, reader, PLAIN);
	w = enqueue(s, writer, PLAIN);
	preempt_disable();
	gosync_rwmutex_unlock(&s->o->rw);
	overtook = gosync_rwmutex_tryrlock(&s->o->rw);
	preempt_enable();
	KUNIT_EXPECT_FALSE(test, overtook);

	KUNIT_EXPECT_EQ(test, result_of(r), 0);
	if (overtook)
		gosync_rwmutex_runlock(&s->o->rw);
	gosync_rwmutex_runlock(&s->o->rw);
	KUNIT_EXPECT_EQ(test, result_of(w), 0);
}

static void interrupted_writer_lets_readers_in(struct kunit *test)
{
	struct scene *s = closed_scene(test, &kinds[WRITER_AFTER_READER]);
	struct actor *w = enqueue(s, writer, INTERRUPTIBLE), *r[2];

	enqueue_many(s, reader, r, 2);
	send_sig(SIGUSR1, w->task, 1);
	KUNIT_EXPECT_EQ(test, result_of(w), -EINTR);
	KUNIT_EXPECT_EQ(test, result_of(r[0]), 0);
	KUNIT_EXPECT_EQ(test, result_of(r[1]), 0);
}

static bool time_out_before_a_reader(struct kunit *test, long timeout)
{
	struct scene *s = closed_scene(test, &kinds[WRITER_AFTER_READER]);
	struct actor *r, *w = start_as(s, writer->wait, TIMED, timeout);
	bool queued;

	EVENTUALLY(test, is_done(w) || (state_of(&s->o->rw.word) & GOSYNC_STARVING));
	r = start(s, reader->wait);
	EVENTUALLY(test, (queued = waiters_on(&s->o->rw.word) == 2) || is_done(w));
	KUNIT_EXPECT_EQ(test, result_of(r), 0);
	KUNIT_EXPECT_EQ(test, result_of(w), -ETIMEDOUT);
	return queued;
}

static void timed_out_writer_lets_readers_in(struct kunit *test)
{
	WITH_TIME_ENOUGH(test, timeout, time_out_before_a_reader(test, timeout));
}

static int keep_reading(struct actor *a)
{
	struct scene *s = a->scene;

	while (!READ_ONCE(s->stop)) {
		gosync_rwmutex_rlock(&s->o->rw);
		fault_if(s, atomic_read(&s->inside));
		usleep_range(100, 300);
		fault_if(s, atomic_read(&s->inside));
		gosync_rwmutex_runlock(&s->o->rw);
		atomic_inc(&s->rounds);
	}
	return 0;
}

static int keep_writing(struct actor *a)
{
	struct scene *s = a->scene;

	while (!READ_ONCE(s->stop)) {
		gosync_rwmutex_lock(&s->o->rw);
		exclusive_section(s);
		usleep_range(100, 300);
		gosync_rwmutex_unlock(&s->o->rw);
		atomic_inc(&s->rounds);
	}
	return 0;
}

static void get_through_flood(struct kunit *test, int (*flood)(struct actor *a),
			      const struct kind *kind)
{
	struct actor self = { .scene = new_scene(test), .how = TIMED, .timeout = PATIENCE };
	int i;

	let_waiters_lapse(test);
	start_many(self.scene, flood, 6);
	for (i = 0; i < 10; i++) {
		atomic_set(&self.scene->rounds, 0);
		EVENTUALLY(test, atomic_read(&self.scene->rounds) >= 6);
		KUNIT_ASSERT_EQ(test, kind->wait(&self), 0);
		if (kind == reader) {
			gosync_rwmutex_runlock(&self.scene->o->rw);
		} else {
			exclusive_section(self.scene);
			gosync_rwmutex_unlock(&self.scene->o->rw);
		}
	}
}

static void writer_gets_through_a_flood_of_readers(struct kunit *test)
{
	get_through_flood(test, keep_reading, writer);
}

static void reader_gets_through_a_flood_of_writers(struct kunit *test)
{
	get_through_flood(test, keep_writing, reader);
}

static int hammer(struct actor *a)
{
	struct scene *s = a->scene;
	struct gosync_rwmutex *rw = &s->o->rw;
	long count;
	int i;

	for (i = 0; i < 600; i++) {
		if (i % 4 == 0) {
			if (i % 3 || !gosync_rwmutex_trylock(rw))
				gosync_rwmutex_lock(rw);
			exclusive_section(s);
			gosync_rwmutex_unlock(rw);
			continue;
		}
		if (i % 3 || !gosync_rwmutex_tryrlock(rw))
			gosync_rwmutex_rlock(rw);
		count = READ_ONCE(s->count);
		if (i % 128 == 1)
			usleep_range(20, 50);
		fault_if(s, atomic_read(&s->inside) || READ_ONCE(s->count) != count);
		gosync_rwmutex_runlock(rw);
	}
	return 0;
}

static void excludes_under_hammering(struct kunit *test)
{
	struct scene *s = new_scene(test);

	let_waiters_lapse(test);
	start_many(s, hammer, 10);
	expect_all_succeed(s);
	KUNIT_EXPECT_EQ(test, s->count, 10 * 600 / 4);
	expect_free(s);
}

static void stray_unlocks_warn_and_change_nothing(struct kunit *test)
{
	struct scene *s = closed_scene(test, &kinds[WRITER_AFTER_READER]);
	struct gosync_rwmutex *rw = &s->o->rw;

	expect_warning("gosync: unlock of an unlocked rwmutex");
	gosync_rwmutex_unlock(rw);
	KUNIT_EXPECT_FALSE(test, gosync_rwmutex_trylock(rw));
	gosync_rwmutex_runlock(rw);

	expect_warning("gosync: runlock of an rwmutex with no reader");
	gosync_rwmutex_runlock(rw);
	expect_free(s);

	expect_warning("gosync: runlock of an rwmutex with no reader");
	gosync_rwmutex_runlock(rw);
	KUNIT_EXPECT_FALSE(test, gosync_rwmutex_tryrlock(rw));
	gosync_rwmutex_unlock(rw);
	expect_free(s);
}

static struct kunit_case rwmutex_cases[] = {
	CASE(tries_follow_the_holders),
	CASE(readers_hold_together_on_lines_of_their_own),
	CASE(waiting_writer_bars_new_readers),
	CASE(readers_get_in_between_writers),
	CASE(writer_behind_admitted_readers_bars_new_ones),
	CASE(interrupted_writer_lets_readers_in),
	CASE(timed_out_writer_lets_readers_in),
	CASE(writer_gets_through_a_flood_of_readers),
	CASE(reader_gets_through_a_flood_of_writers),
	CASE(excludes_under_hammering),
	CASE(stray_unlocks_warn_and_change_nothing),
	{}
};

SUITE(rwmutex);

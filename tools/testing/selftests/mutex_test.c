// SPDX-License-Identifier: GPL-2.0
#include "stage.h"

#define QUEUE_FLAGS	(GOSYNC_WAITERS | GOSYNC_WOKEN | GOSYNC_STARVING)

static void lock(struct stage *s)
{
	CHECK(!gosync_mutex_lock(&s->m));
}

static void visit(struct stage *s, char name)
{
	lock(s);
	sign(s, name);
	gosync_mutex_unlock(&s->m);
}

static void hold_until_cue(struct stage *s)
{
	STORE(s->count, self_id());
	lock(s);
	await_cue(s, 1);
	gosync_mutex_unlock(&s->m);
}

TEST(word_names_its_owner)
{
	struct stage *s = new_stage();

	lock(s);
	ASSERT_NE(0, self_id());
	ASSERT_EQ(self_id(), OWNER(&s->m));
	gosync_mutex_unlock(&s->m);
	ASSERT_EQ(0, WORD(&s->m) & ~GOSYNC_TURN);

	CHILD(hold_until_cue(s));
	ASSERT_TRUE(EVENTUALLY(WORD(&s->m) & GOSYNC_LOCKED));
	ASSERT_EQ(s->count, OWNER(&s->m));
	ASSERT_NE(self_id(), OWNER(&s->m));
	ASSERT_EQ(EBUSY, gosync_mutex_trylock(&s->m));
	ASSERT_EQ(-EPERM, raw_op(GOSYNC_IOC_MUTEX_UNLOCK, &s->m, 0, 0));
	ASSERT_EQ(-EPERM, raw_op(GOSYNC_IOC_MUTEX_CONSISTENT, &s->m, 0, 0));
	STORE(s->cue, 1);
	ASSERT_EQ(1, reap_all());
}

static void *unlock_in_thread(void *m)
{
	gosync_mutex_unlock(m);
	return NULL;
}

TEST(any_thread_may_unlock)
{
	struct stage *s = new_stage();

	lock(s);
	join_thread(start_thread(unlock_in_thread, &s->m));
	ASSERT_EQ(0, gosync_mutex_trylock(&s->m));
}

static void lock_somehow(struct stage *s, int how)
{
	switch (how % 4) {
	case 0:
		CHECK(!raw_wait(GOSYNC_IOC_MUTEX_LOCK, &s->m, 0));
		break;
	case 1:
		if (gosync_mutex_trylock(&s->m))
			lock(s);
		break;
	case 2:
		while (gosync_mutex_lock_until(&s->m, IN(MS / 10)))
			;
		break;
	default:
		lock(s);
	}
}

static void *hammer(void *arg)
{
	struct stage *s = arg;

	for_each_round(s, i) {
		lock_somehow(s, i);
		count_alone(s);
		if (i % 7)
			gosync_mutex_unlock(&s->m);
		else
			CHECK(!raw_op(GOSYNC_IOC_MUTEX_UNLOCK, &s->m, 0, 0));
	}
	return NULL;
}

static void hammer_twice(struct stage *s)
{
	pthread_t thread = start_thread(hammer, alias_of(s, PAGE));

	hammer(s);
	join_thread(thread);
}

TEST(excludes_processes_and_threads)
{
	struct stage *s = new_stage();

	for (int i = 0; i < 4; i++)
		CHILD(hammer_twice(s));
	stress(s);
	ASSERT_EQ(4, reap_all());
	ASSERT_EQ(s->rounds, s->count);
	ASSERT_EQ(0, WORD(&s->m) & ~(GOSYNC_TURN | GOSYNC_SPINNERS));
}

TEST(sleepers_are_served_in_order)
{
	struct stage *s = new_stage();

	let_nobody_lapse();
	lock(s);
	for (char name = 'a'; name <= 'e'; name++)
		QUEUE(&s->m, visit(s, name));
	gosync_mutex_unlock(&s->m);
	ASSERT_EQ(5, reap_all());
	ASSERT_STREQ("abcde", s->names);
}

static void visit_with_age(struct stage *s, char name, uint64_t age)
{
	CHECK(!raw_ioctl(GOSYNC_IOC_MUTEX_LOCK,
			 &(struct gosync_wait){ .addr = (uintptr_t)&s->m, .waited_ns = age }));
	sign(s, name);
	gosync_mutex_unlock(&s->m);
}

TEST(restarted_wait_keeps_its_place)
{
	struct stage *s = new_stage();

	let_nobody_lapse();
	lock(s);
	QUEUE(&s->m, visit(s, 'b'));
	QUEUE(&s->m, visit_with_age(s, 'c', 1));
	QUEUE(&s->m, visit_with_age(s, 'a', 3600 * SEC));
	ASSERT_TRUE(EVENTUALLY(WORD(&s->m) & GOSYNC_STARVING));
	gosync_mutex_unlock(&s->m);
	ASSERT_EQ(3, reap_all());
	ASSERT_STREQ("abc", s->names);
}

TEST(starving_waiter_is_handed_the_lock)
{
	struct stage *s = new_stage();

	let_nobody_lapse();
	lock(s);
	QUEUE(&s->m, hold_until_cue(s));
	ASSERT_TRUE(EVENTUALLY(WORD(&s->m) & GOSYNC_STARVING));
	gosync_mutex_unlock(&s->m);

	/* Whether or not it has run yet. And as it was the last waiter, that ends the mode. */
	ASSERT_EQ(EBUSY, gosync_mutex_trylock(&s->m));
	ASSERT_TRUE(EVENTUALLY(WORD(&s->m) & GOSYNC_LOCKED));
	ASSERT_EQ(s->count, OWNER(&s->m));
	ASSERT_EQ(GOSYNC_LOCKED, WORD(&s->m) & (GOSYNC_LOCKED | QUEUE_FLAGS));
	STORE(s->cue, 1);
	ASSERT_EQ(1, reap_all());
}

TEST(last_starving_waiter_ends_the_mode_by_leaving)
{
	struct stage *s = new_stage();
	pid_t pid;

	lock(s);
	pid = QUEUE(&s->m, lock(s));
	ASSERT_TRUE(EVENTUALLY(WORD(&s->m) & GOSYNC_STARVING));
	kill_and_reap(pid);
	ASSERT_EQ(0, WORD(&s->m) & QUEUE_FLAGS);
}

static void hog(struct stage *s)
{
	while (!LOAD(s->cue)) {
		lock(s);
		ADD(s->count, 1);
		sleep_ns(MS / 10);
		gosync_mutex_unlock(&s->m);
	}
}

TEST(waiter_gets_past_a_hog)
{
	struct stage *s = new_stage();

	CHILD(hog(s));
	for (int i = 0; i < 10; i++) {
		int holds = LOAD(s->count);

		ASSERT_TRUE(EVENTUALLY(LOAD(s->count) > holds));
		ASSERT_EQ(0, gosync_mutex_lock_until(&s->m, IN(PATIENCE)));
		gosync_mutex_unlock(&s->m);
	}
	STORE(s->cue, 1);
	ASSERT_EQ(1, reap_all());
}

/* A child that is woken stays awake, but cannot run until its parent sleeps. */
TEST(newcomer_overtakes_and_loser_stays_first)
{
	struct stage *s = new_stage();

	let_nobody_lapse();
	set_parameter("starvation_us", 0);
	run_in_turn_on_cpu_0();
	lock(s);
	QUEUE(&s->m, visit(s, 'a'));
	QUEUE(&s->m, visit(s, 'b'));
	ASSERT_TRUE(EVENTUALLY(!(WORD(&s->m) & GOSYNC_WOKEN)));

	gosync_mutex_unlock(&s->m);
	ASSERT_EQ(GOSYNC_WOKEN, WORD(&s->m) & (GOSYNC_LOCKED | GOSYNC_WOKEN | GOSYNC_STARVING));
	ASSERT_EQ(0, gosync_mutex_trylock(&s->m));
	ASSERT_TRUE(EVENTUALLY(!(WORD(&s->m) & GOSYNC_WOKEN)));
	gosync_mutex_unlock(&s->m);
	ASSERT_EQ(2, reap_all());
	ASSERT_STREQ("ab", s->names);
}

TEST_HARNESS_MAIN

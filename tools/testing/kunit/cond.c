// SPDX-License-Identifier: GPL-2.0
#include "scene.h"

static const struct kind *const cond = &kinds[COND];

static const struct lock {
	const struct kind *cond;
	const struct kind *barrier;	/* its close keeps a waiter from locking again */
} locks[] = {
	{ &kinds[COND], &kinds[MUTEX] },
	{ &kinds[COND_READ], &kinds[WRITER] },
	{ &kinds[COND_WRITE], &kinds[WRITER] },
};

static void describe_lock(const struct lock *lock, char *desc)
{
	describe_kind(lock->cond, desc);
}

KUNIT_ARRAY_PARAM(lock, locks, describe_lock);

static void expect_no_signal_for_newcomer(struct scene *s, const struct kind *kind)
{
	struct actor self = { .scene = s, .how = TIMED, .timeout = 1 };

	KUNIT_EXPECT_EQ(s->test, kind->wait(&self), -ETIMEDOUT);
}

static void signals_go_by_age_across_generations(struct kunit *test)
{
	const struct lock *lock = test->param_value;
	struct scene *s = new_scene(test);
	struct actor *a[8];
	int i;

	enqueue_many(s, lock->cond, a, 4);
	for (i = 0; i < 4; i++) {
		gosync_cond_signal(&s->o->cond);
		KUNIT_EXPECT_EQ(test, result_of(a[i]), 0);
		a[4 + i] = enqueue(s, lock->cond, PLAIN);
	}
	expect_served_in_order(s, lock->cond, a + 4, 4);
}

static void signal_with_no_waiter_is_forgotten(struct kunit *test)
{
	const struct lock *lock = test->param_value;
	struct scene *s = new_scene(test);

	gosync_cond_signal(&s->o->cond);
	gosync_cond_broadcast(&s->o->cond);
	expect_no_signal_for_newcomer(s, lock->cond);
}

/* The notification comes under the lock, so that the thief waits before the others return. */
static void try_to_steal(struct kunit *test, void (*notify)(struct gosync_cond *cond), int waiters)
{
	struct scene *s = gather_crowd(test, cond, waiters, cond->wait);

	gosync_mutex_lock(&s->o->mutex);
	notify(&s->o->cond);
	KUNIT_EXPECT_EQ(test, gosync_cond_wait_timeout(&s->o->cond, &s->o->mutex, 1), -ETIMEDOUT);
	gosync_mutex_unlock(&s->o->mutex);
	expect_all_succeed(s);
}

static void later_waiter_steals_nothing(struct kunit *test)
{
	try_to_steal(test, gosync_cond_signal, 1);
	try_to_steal(test, gosync_cond_broadcast, 5);
}

/* Readers do not exclude each other, and would otherwise get in one between two writers. */
static void broadcast_sends_one_waiter_or_all_readers_to_the_lock(struct kunit *test)
{
	const struct lock *lock = test->param_value;
	struct scene *s = gather_crowd(test, lock->cond, 12, lock->cond->wait);
	struct gosync_word *word = word_of(s, lock->barrier);
	int sent = lock->cond == &kinds[COND_READ] ? 12 : 1;
	struct actor *a;

	lock->barrier->close(s->o);
	gosync_cond_broadcast(&s->o->cond);
	EVENTUALLY(test, waiters_on(word) >= sent);
	list_for_each_entry(a, &s->actors, node)
		EVENTUALLY(test, is_asleep(a));
	KUNIT_EXPECT_EQ(test, waiters_on(word), sent);
	KUNIT_EXPECT_EQ(test, waiters_on(&s->o->cond.word), 0);
	lock->barrier->open(s->o);
	expect_all_succeed(s);
}

static void interrupted_wait_returns_only_with_the_lock(struct kunit *test)
{
	const struct lock *lock = test->param_value;
	struct scene *s = new_scene(test);
	struct actor *a = enqueue(s, lock->cond, INTERRUPTIBLE);

	lock->barrier->close(s->o);
	send_sig(SIGKILL, a->task, 1);
	EVENTUALLY(test, waiters_on(word_of(s, lock->barrier)) && is_asleep(a));
	lock->barrier->open(s->o);
	KUNIT_EXPECT_EQ(test, result_of(a), -EINTR);
}

/* It acts on its signal. Were it to pass that on too, two such would wake each other for ever. */
static void kill_of_a_plain_waiter_makes_no_second_signal(struct kunit *test)
{
	struct scene *s = new_scene(test);
	struct actor *a[2];

	enqueue_many(s, cond, a, 2);
	send_sig(SIGKILL, a[0]->task, 1);
	gosync_cond_signal(&s->o->cond);
	KUNIT_EXPECT_EQ(test, result_of(a[0]), 0);
	expect_no_signal_for_newcomer(s, cond);	/* and its step counts the waiters afresh */
	expect_served_in_order(s, cond, a + 1, 1);
}

/* Signal all, and show the signals to be surplus by waiting before any waiter has the lock. */
static struct scene *surplus_signals(struct kunit *test, int waiters)
{
	struct scene *s = gather_crowd(test, cond, waiters, cond->wait);

	gosync_mutex_lock(&s->o->mutex);
	while (waiters--)
		gosync_cond_signal(&s->o->cond);
	KUNIT_EXPECT_EQ(test, gosync_cond_wait_timeout(&s->o->cond, &s->o->mutex, 0), -ETIMEDOUT);
	gosync_mutex_unlock(&s->o->mutex);
	return s;
}

static void surplus_signals_wake_all_the_same(struct kunit *test)
{
	expect_all_succeed(surplus_signals(test, 12));
}

static void new_waits_do_not_keep_the_signalled_asleep(struct kunit *test)
{
	struct scene *s = surplus_signals(test, 12);
	unsigned long end = jiffies + PATIENCE;

	while (atomic_read(&s->finished) < 12 && time_before(jiffies, end)) {
		gosync_mutex_lock(&s->o->mutex);
		fault_if(s, !gosync_cond_wait_timeout(&s->o->cond, &s->o->mutex, 0));
		gosync_mutex_unlock(&s->o->mutex);
		cond_resched();
	}
	KUNIT_EXPECT_EQ(test, atomic_read(&s->finished), 12);
}

/* Wakes that nobody asked for reach each waiter in its doze, before its timer does. */
static void waiter_that_ends_its_own_doze_wakes_the_next(struct kunit *test)
{
	struct scene *s = surplus_signals(test, 12);
	struct actor *a;

	list_for_each_entry(a, &s->actors, node) {
		if (!is_done(a) && atomic_read(&s->finished) < 3)
			wake_up_process(a->task);
		usleep_range(50, 60);
	}
	expect_all_succeed(s);
}

/* The first of three to be signalled calls the scene's data, with the lock. */
static int wait_and_call_if_first(struct actor *a)
{
	struct scene *s = a->scene;
	void (*call)(struct actor *a) = s->data;

	gosync_mutex_lock(&s->o->mutex);
	gosync_cond_wait(&s->o->cond, &s->o->mutex);
	if (!s->count++)
		call(a);
	gosync_mutex_unlock(&s->o->mutex);
	return 0;
}

static struct scene *three_wait(struct kunit *test, void (*call)(struct actor *a))
{
	struct scene *s = new_scene(test);
	int i;

	s->data = call;
	for (i = 1; i <= 3; i++) {
		struct actor *a = start(s, wait_and_call_if_first);

		EVENTUALLY(test, waiters_on(&s->o->cond.word) == i && is_asleep(a));
	}
	gosync_mutex_lock(&s->o->mutex);
	return s;
}

/* Any will do: a waiter that is slow to run is overtaken. */
static void expect_another_woken(struct actor *first)
{
	struct scene *s = first->scene;
	bool woken = false;
	struct actor *a;

	list_for_each_entry(a, &s->actors, node)
		woken |= a != first && !is_asleep(a);
	smp_rmb(); /* it is in the word before it sleeps; pairs with set_current_state() */
	fault_if(s, !woken && !waiters_on(&s->o->mutex.word));
}

/* A round shows nothing if the test itself has to wait for the mutex. */
static void nobody_dozes_ahead_of_a_broadcast(struct kunit *test)
{
	int round;

	for (round = 0; round < 30; round++) {
		struct scene *s = three_wait(test, expect_another_woken);

		gosync_cond_signal(&s->o->cond);
		gosync_cond_signal(&s->o->cond);
		gosync_cond_broadcast(&s->o->cond);
		KUNIT_EXPECT_EQ(test, gosync_cond_wait_timeout(&s->o->cond, &s->o->mutex, 0),
				-ETIMEDOUT);
		gosync_mutex_unlock(&s->o->mutex);
		expect_all_succeed(s);
	}
}

static void broadcast_and_await_three(struct actor *a)
{
	gosync_cond_broadcast(&a->scene->o->cond);
	fault_if(a->scene, !COMES_TRUE(atomic_read(&a->scene->finished) == 3));
}

static void dozer_does_not_hold_up_a_reused_cond(struct kunit *test)
{
	struct scene *s = three_wait(test, broadcast_and_await_three);
	struct actor *later[3];
	int i;

	for (i = 0; i < 3; i++)
		gosync_cond_signal(&s->o->cond);
	enqueue_many(s, &kinds[COND_WRITE], later, 3);
	gosync_mutex_unlock(&s->o->mutex);
	expect_all_succeed(s);
}

#define PLAYERS	4
#define TURNS	30

/* Each takes its turn in a ring, so one lost broadcast stops them all. */
static int take_turns(struct actor *a)
{
	struct scene *s = a->scene;
	int turn, seat = atomic_fetch_inc(&s->inside);

	for (turn = 0; turn < TURNS; turn++) {
		gosync_mutex_lock(&s->o->mutex);
		while (s->count % PLAYERS != seat)
			gosync_cond_wait(&s->o->cond, &s->o->mutex);
		s->count++;
		gosync_mutex_unlock(&s->o->mutex);
		gosync_cond_broadcast(&s->o->cond);
	}
	return 0;
}

static void no_broadcast_is_lost_in_a_race(struct kunit *test)
{
	struct scene *s = new_scene(test);

	start_many(s, take_turns, PLAYERS);
	expect_all_succeed(s);
	KUNIT_EXPECT_EQ(test, s->count, PLAYERS * TURNS);
}

static void wait_without_the_lock_warns_and_changes_nothing(struct kunit *test)
{
	struct scene *s = new_scene(test);
	struct actor *a = enqueue(s, cond, PLAIN);

	expect_warning("gosync: wait on a Cond without its lock");
	gosync_cond_wait(&s->o->cond, &s->o->mutex);
	KUNIT_EXPECT_EQ(test, state_of(&s->o->mutex.word), 0);
	expect_served_in_order(s, cond, &a, 1);
}

static struct kunit_case cond_cases[] = {
	CASE_FOR(signals_go_by_age_across_generations, lock),
	CASE_FOR(signal_with_no_waiter_is_forgotten, lock),
	CASE(later_waiter_steals_nothing),
	CASE_FOR(broadcast_sends_one_waiter_or_all_readers_to_the_lock, lock),
	CASE_FOR(interrupted_wait_returns_only_with_the_lock, lock),
	CASE(kill_of_a_plain_waiter_makes_no_second_signal),
	CASE(surplus_signals_wake_all_the_same),
	CASE(new_waits_do_not_keep_the_signalled_asleep),
	CASE(waiter_that_ends_its_own_doze_wakes_the_next),
	CASE(nobody_dozes_ahead_of_a_broadcast),
	CASE(dozer_does_not_hold_up_a_reused_cond),
	CASE(no_broadcast_is_lost_in_a_race),
	CASE(wait_without_the_lock_warns_and_changes_nothing),
	{}
};

SUITE(cond);

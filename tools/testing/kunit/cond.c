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

static void broadcast_sends_every_waiter_to_the_lock(struct kunit *test)
{
	const struct lock *lock = test->param_value;
	const int sent = 12;
	struct scene *s = gather_crowd(test, lock->cond, sent, lock->cond->wait);
	struct gosync_word *word = word_of(s, lock->barrier);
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

/* Even if a new wait suggests that they will find nothing to do. */
static void every_signalled_waiter_is_woken_at_once(struct kunit *test)
{
	struct scene *s = gather_crowd(test, cond, 12, cond->wait);
	struct actor *a;
	int asleep = 0;

	gosync_mutex_lock(&s->o->mutex);
	preempt_disable();
	list_for_each_entry(a, &s->actors, node) {
		gosync_cond_signal(&s->o->cond);
		asleep += is_asleep(a);
	}
	preempt_enable();
	KUNIT_EXPECT_EQ(test, asleep, 0);
	KUNIT_EXPECT_EQ(test, gosync_cond_wait_timeout(&s->o->cond, &s->o->mutex, 0), -ETIMEDOUT);
	gosync_mutex_unlock(&s->o->mutex);
	expect_all_succeed(s);
}

/* The first three cannot have their mutex back, and the others wait over another lock. */
static void reused_cond_is_not_held_up_by_its_last_lock(struct kunit *test)
{
	struct scene *s = gather_crowd(test, cond, 3, cond->wait);
	struct actor *later[3];
	int i;

	gosync_mutex_lock(&s->o->mutex);
	for (i = 0; i < 3; i++)
		gosync_cond_signal(&s->o->cond);
	enqueue_many(s, &kinds[COND_WRITE], later, 3);
	gosync_cond_broadcast(&s->o->cond);
	for (i = 0; i < 3; i++)
		KUNIT_EXPECT_EQ(test, result_of(later[i]), 0);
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
	CASE_FOR(broadcast_sends_every_waiter_to_the_lock, lock),
	CASE_FOR(interrupted_wait_returns_only_with_the_lock, lock),
	CASE(kill_of_a_plain_waiter_makes_no_second_signal),
	CASE(every_signalled_waiter_is_woken_at_once),
	CASE(reused_cond_is_not_held_up_by_its_last_lock),
	CASE(no_broadcast_is_lost_in_a_race),
	CASE(wait_without_the_lock_warns_and_changes_nothing),
	{}
};

SUITE(cond);

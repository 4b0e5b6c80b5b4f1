// SPDX-License-Identifier: GPL-2.0
/* Every transition of the mutex. It belongs to no task, so a test unlocks for its actors. */
#include <gosync_spin.h>

#include "scene.h"
#include "wait/policy.h"

static const struct kind *const mutex = &kinds[MUTEX];

static u64 state(struct scene *s)
{
	return state_of(&s->o->mutex.word);
}

/* A held mutex in normal mode, with @n waiters on the caller's CPU. */
static struct scene *contended(struct kunit *test, struct actor **a, int n)
{
	struct scene *s = closed_scene(test, mutex);

	set_starvation_us(test, NEVER_OLD);
	stage_on_one_cpu(s);
	enqueue_many(s, mutex, a, n);
	KUNIT_ASSERT_EQ(test, state(s), GOSYNC_LOCKED | WAITING(n));
	return s;
}

/* A newcomer that joins the queue and leaves it at once. */
static void pass_by(struct scene *s)
{
	KUNIT_ASSERT_EQ(s->test, gosync_mutex_lock_timeout(&s->o->mutex, 0), -ETIMEDOUT);
}

static void age_waiters(struct kunit *test)
{
	set_starvation_us(test, OLD_AT_ONCE);
	udelay(2 * OLD_AT_ONCE);
}

static struct scene *starving(struct kunit *test, struct actor **a, int n)
{
	struct scene *s = contended(test, a, n);

	age_waiters(test);
	pass_by(s);
	KUNIT_ASSERT_EQ(test, state(s), GOSYNC_LOCKED | GOSYNC_STARVING | WAITING(n));
	return s;
}

/* Returns the state that the unlock leaves, before any waiter has run. */
static u64 unlock_and_look(struct scene *s)
{
	guard(preempt)();
	guard(irq)();

	gosync_mutex_unlock(&s->o->mutex);
	return state(s);
}

/* Wake the first waiter, and take the lock from under it. Returns once the waiter sleeps again. */
static void overtake(struct scene *s)
{
	bool taken;

	preempt_disable();
	gosync_mutex_unlock(&s->o->mutex);
	taken = gosync_mutex_trylock(&s->o->mutex);
	preempt_enable();
	KUNIT_ASSERT_TRUE(s->test, taken);
	EVENTUALLY(s->test, !(state(s) & GOSYNC_WOKEN));
}

static void zeroed_mutex_locks_and_unlocks(struct kunit *test)
{
	DEFINE_GOSYNC_MUTEX(m);

	KUNIT_EXPECT_EQ(test, sizeof(m), 8);
	gosync_mutex_lock(&m);
	KUNIT_EXPECT_EQ(test, bits_of(&m.word), GOSYNC_LOCKED);
	KUNIT_EXPECT_FALSE(test, gosync_mutex_trylock(&m));
	gosync_mutex_unlock(&m);
	KUNIT_EXPECT_EQ(test, bits_of(&m.word), GOSYNC_ONE(GOSYNC_TURN));
	KUNIT_EXPECT_TRUE(test, gosync_mutex_trylock(&m));
}

static void unlock_wakes_the_head_without_giving_it_the_lock(struct kunit *test)
{
	struct actor *a[2];
	struct scene *s = contended(test, a, 2);

	KUNIT_EXPECT_EQ(test, unlock_and_look(s), GOSYNC_WOKEN | WAITING(2));
	KUNIT_EXPECT_EQ(test, result_of(a[0]), 0);
	KUNIT_EXPECT_EQ(test, state(s), GOSYNC_LOCKED | WAITING(1));
	expect_served_in_order(s, mutex, a + 1, 1);
}

static void fast_paths_serve_while_the_head_is_woken(struct kunit *test)
{
	struct actor *a[2];
	struct scene *s = contended(test, a, 2);
	struct gosync_word *word = &s->o->mutex.word;
	bool fast, second_slept;

	preempt_disable();
	gosync_mutex_unlock(&s->o->mutex);
	fast = __gosync_fast_lock(word, 0) && __gosync_fast_unlock(word, 0);
	second_slept = is_asleep(a[1]);
	preempt_enable();
	KUNIT_EXPECT_TRUE(test, fast);
	KUNIT_EXPECT_TRUE(test, second_slept);
	KUNIT_EXPECT_EQ(test, result_of(a[0]), 0);
	expect_served_in_order(s, mutex, a + 1, 1);
}

static void young_loser_stays_first_in_normal_mode(struct kunit *test)
{
	struct actor *a[3];
	struct scene *s = contended(test, a, 3);

	set_starvation_us(test, OLD_IN_AN_HOUR);
	overtake(s);
	pass_by(s);
	KUNIT_EXPECT_EQ(test, state(s), GOSYNC_LOCKED | WAITING(3));
	expect_served_in_order(s, mutex, a, 3);
}

static int lock_and_count_sleeps(struct actor *a)
{
	gosync_mutex_lock(&a->scene->o->mutex);
	a->scene->count = current->nvcsw;
	return 0;
}

static void loser_takes_no_nap_from_a_free_lock(struct kunit *test)
{
	struct kind counting = *mutex;
	int losses, i;

	counting.wait = lock_and_count_sleeps;
	for (losses = 1; losses <= GOSYNC_HOT_LOSSES; losses++) {
		struct scene *s = contended(test, NULL, 0);
		struct actor *a = enqueue(s, &counting, PLAIN);
		long sleeps;

		for (i = 0; i < losses; i++)
			overtake(s);
		EVENTUALLY(test, is_asleep(a));
		preempt_disable();
		sleeps = a->task->nvcsw;
		gosync_mutex_unlock(&s->o->mutex);
		preempt_enable();
		KUNIT_EXPECT_EQ(test, result_of(a), 0);
		KUNIT_EXPECT_EQ_MSG(test, s->count, sleeps, "after %d losses", losses);
	}
}

static void old_loser_calls_starvation(struct kunit *test)
{
	struct actor *a[2];
	struct scene *s = contended(test, a, 2);

	age_waiters(test);
	overtake(s);
	KUNIT_EXPECT_EQ(test, state(s), GOSYNC_LOCKED | GOSYNC_STARVING | WAITING(2));
	expect_served_in_order(s, mutex, a, 2);
}

/* It is woken by no release, which would set the timer that does the same in its stead. */
static void old_head_calls_starvation(struct kunit *test)
{
	struct actor *a[2];
	struct scene *s = contended(test, a, 2);

	age_waiters(test);
	wake_up_process(a[0]->task);
	EVENTUALLY(test, state(s) == (GOSYNC_LOCKED | GOSYNC_STARVING | WAITING(2)));
	expect_served_in_order(s, mutex, a, 2);
}

static void newcomer_calls_starvation_and_queues_last(struct kunit *test)
{
	struct actor *a[2];
	struct scene *s = contended(test, a, 1);

	age_waiters(test);
	a[1] = enqueue(s, mutex, PLAIN);
	KUNIT_EXPECT_EQ(test, state(s), GOSYNC_LOCKED | GOSYNC_STARVING | WAITING(2));
	expect_served_in_order(s, mutex, a, 2);
}

/* In starvation mode with @n waiters, unlock, and see that only @first can have the lock. */
static void expect_offer(struct scene *s, struct actor *first, int n)
{
	bool stolen;
	u64 left;

	preempt_disable();
	left = unlock_and_look(s);
	stolen = gosync_mutex_trylock(&s->o->mutex);
	preempt_enable();
	KUNIT_EXPECT_EQ(s->test, left, GOSYNC_STARVING | GOSYNC_WOKEN | WAITING(n));
	KUNIT_ASSERT_FALSE(s->test, stolen);
	KUNIT_EXPECT_EQ(s->test, result_of(first), 0);
}

static void handoff_to_the_last_waiter_ends_starvation(struct kunit *test)
{
	struct actor *a;
	struct scene *s = starving(test, &a, 1);

	expect_offer(s, a, 1);
	KUNIT_EXPECT_EQ(test, state(s), GOSYNC_LOCKED);
}

static void handoff_to_a_young_waiter_ends_starvation(struct kunit *test)
{
	struct actor *a[2];
	struct scene *s = starving(test, a, 2);

	set_starvation_us(test, OLD_IN_AN_HOUR);
	expect_offer(s, a[0], 2);
	KUNIT_EXPECT_EQ(test, state(s), GOSYNC_LOCKED | WAITING(1));
	expect_served_in_order(s, mutex, a + 1, 1);
}

static void episode_is_bounded_and_followed_by_calm(struct kunit *test)
{
	struct actor *a[GOSYNC_OFFERS + 1];
	struct scene *s = starving(test, a, ARRAY_SIZE(a));
	ktime_t last = 0;
	int i;

	for (i = 1; i <= GOSYNC_OFFERS; i++) {
		last = ktime_get();
		expect_offer(s, a[i - 1], ARRAY_SIZE(a) - i + 1);
		KUNIT_EXPECT_EQ(test, state(s), GOSYNC_LOCKED | WAITING(ARRAY_SIZE(a) - i) |
				(i < GOSYNC_OFFERS ? GOSYNC_STARVING : 0));
	}
	while (!(state(s) & GOSYNC_STARVING)) {
		KUNIT_ASSERT_LT(test, ktime_get() - last, jiffies_to_nsecs(PATIENCE));
		pass_by(s);
	}
	KUNIT_EXPECT_GE(test, ktime_get() - last, GOSYNC_CALM_NS);
	expect_served_in_order(s, mutex, a + GOSYNC_OFFERS, 1);
}

static void starvation_ends_when_the_last_waiter_leaves(struct kunit *test)
{
	struct scene *s = contended(test, NULL, 0);
	struct actor *a = enqueue(s, mutex, INTERRUPTIBLE);

	age_waiters(test);
	pass_by(s);
	KUNIT_EXPECT_TRUE(test, state(s) & GOSYNC_STARVING);
	send_sig(SIGUSR1, a->task, 1);
	KUNIT_EXPECT_EQ(test, result_of(a), -EINTR);
	KUNIT_EXPECT_EQ(test, state(s), GOSYNC_LOCKED);
	KUNIT_EXPECT_EQ(test, unlock_and_look(s), 0);
}

/* The signal comes after the offer, and before the waiter runs. */
static void interrupted_waiter_leaves_its_offer_to_the_next(struct kunit *test)
{
	static const int signals[] = { SIGUSR1, SIGKILL };
	struct actor *first, *second;
	struct scene *s;
	int i;

	for (i = 0; i < ARRAY_SIZE(signals); i++) {
		s = contended(test, NULL, 0);
		first = enqueue(s, mutex, INTERRUPTIBLE);
		second = enqueue(s, mutex, PLAIN);
		age_waiters(test);
		pass_by(s);
		preempt_disable();
		gosync_mutex_unlock(&s->o->mutex);
		send_sig(signals[i], first->task, 1);
		preempt_enable();
		KUNIT_EXPECT_EQ(test, result_of(first), -EINTR);
		KUNIT_EXPECT_EQ(test, result_of(second), 0);
		KUNIT_EXPECT_EQ(test, state(s), GOSYNC_LOCKED);
	}
}

#define HAMMERS	10
#define BLOWS	1000

static int hammer(struct actor *a)
{
	struct gosync_mutex *m = &a->scene->o->mutex;
	int i;

	for (i = 0; i < BLOWS; i++) {
		if (i % 3 || !gosync_mutex_trylock(m))
			gosync_mutex_lock(m);
		exclusive_section(a->scene);
		gosync_mutex_unlock(m);
	}
	return 0;
}

static void excludes_under_hammering(struct kunit *test)
{
	struct scene *s = new_scene(test);

	let_waiters_lapse(test);
	start_many(s, hammer, HAMMERS);
	expect_all_succeed(s);
	KUNIT_EXPECT_EQ(test, s->count, HAMMERS * BLOWS);
	KUNIT_EXPECT_EQ(test, state(s), 0);
}

/* It gives up the CPU only while it holds the lock, so nothing but a handoff gets past it. */
static int hog(struct actor *a)
{
	struct gosync_mutex *m = &a->scene->o->mutex;

	gosync_mutex_lock(m);
	while (!READ_ONCE(a->scene->stop)) {
		bool again;

		usleep_range(100, 110);
		preempt_disable();
		gosync_mutex_unlock(m);
		again = gosync_mutex_trylock(m);
		preempt_enable();
		if (!again)
			gosync_mutex_lock(m);
	}
	gosync_mutex_unlock(m);
	return 0;
}

static void hog_starves_nobody(struct kunit *test)
{
	struct scene *s = new_scene(test);
	int i;

	stage_on_one_cpu(s);
	start(s, hog);
	for (i = 0; i < 10; i++) {
		EVENTUALLY(test, state(s) == GOSYNC_LOCKED);
		KUNIT_ASSERT_EQ(test, gosync_mutex_lock_timeout(&s->o->mutex, PATIENCE), 0);
		gosync_mutex_unlock(&s->o->mutex);
	}
}

static void stray_unlock_warns_and_changes_nothing(struct kunit *test)
{
	DEFINE_GOSYNC_MUTEX(m);

	expect_warning("gosync: unlock of an unlocked mutex");
	gosync_mutex_unlock(&m);
	KUNIT_EXPECT_EQ(test, bits_of(&m.word), 0);
}

/* We keep the CPU on which it is woken, and the lock by the fast path, for as long as we can. */
static void head_that_gets_no_cpu_is_served(struct kunit *test)
{
	struct scene *s = closed_scene(test, mutex);
	struct gosync_mutex *m = &s->o->mutex;
	struct actor *head;
	ktime_t end;
	bool retaken;

	let_waiters_lapse(test);
	stage_on_one_cpu(s);
	head = enqueue(s, mutex, PLAIN);
	end = ktime_add_ms(ktime_get(), 10 * MSEC_PER_SEC);
	preempt_disable();
	do {
		/* An offer must not lapse between the two, however slow the machine. */
		local_irq_disable();
		gosync_mutex_unlock(m);
		retaken = gosync_mutex_trylock(m);
		local_irq_enable();
	} while (retaken && ktime_get() < end);
	preempt_enable();

	KUNIT_EXPECT_FALSE(test, retaken);
	if (retaken)
		gosync_mutex_unlock(m);
	KUNIT_EXPECT_EQ(test, result_of(head), 0);
}

static struct kunit_case mutex_cases[] = {
	CASE(head_that_gets_no_cpu_is_served),
	CASE(zeroed_mutex_locks_and_unlocks),
	CASE(unlock_wakes_the_head_without_giving_it_the_lock),
	CASE(fast_paths_serve_while_the_head_is_woken),
	CASE(young_loser_stays_first_in_normal_mode),
	CASE(loser_takes_no_nap_from_a_free_lock),
	CASE(old_loser_calls_starvation),
	CASE(old_head_calls_starvation),
	CASE(newcomer_calls_starvation_and_queues_last),
	CASE(handoff_to_the_last_waiter_ends_starvation),
	CASE(handoff_to_a_young_waiter_ends_starvation),
	CASE(episode_is_bounded_and_followed_by_calm),
	CASE(starvation_ends_when_the_last_waiter_leaves),
	CASE(interrupted_waiter_leaves_its_offer_to_the_next),
	CASE(excludes_under_hammering),
	CASE(hog_starves_nobody),
	CASE(stray_unlock_warns_and_changes_nothing),
	{}
};

SUITE(mutex);

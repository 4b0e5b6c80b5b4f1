// SPDX-License-Identifier: GPL-2.0
/* What programs may expect of glibc. It runs without the library too, which shows that they may. */
#include "scene.h"

static void *unlock_mutex(void *scene)
{
	return (void *)(long)pthread_mutex_unlock(&((struct scene *)scene)->m);
}

static void *try_mutex(void *scene)
{
	return (void *)(long)pthread_mutex_trylock(&((struct scene *)scene)->m);
}

static int in_thread(void *(*fn)(void *s), struct scene *s)
{
	return (long)join_thread(start_thread(fn, s));
}

TEST_F(scene, errorcheck_mutex_belongs_to_a_thread)
{
	struct scene *s = self->s;

	init_mutex(&s->m, PTHREAD_MUTEX_ERRORCHECK);
	EXPECT_EQ(EPERM, pthread_mutex_unlock(&s->m));
	EXPECT_EQ(EPERM, pthread_cond_wait(&s->cond, &s->m));
	ASSERT_EQ(0, pthread_mutex_lock(&s->m));
	EXPECT_EQ(EDEADLK, pthread_mutex_lock(&s->m));
	EXPECT_EQ(EDEADLK, pthread_mutex_timedlock(&s->m, SOON));
	EXPECT_EQ(EBUSY, pthread_mutex_trylock(&s->m));
	EXPECT_EQ(EPERM, in_thread(unlock_mutex, s));
	EXPECT_EQ(EPERM, IN_CHILD(pthread_mutex_unlock(&s->m)));
	EXPECT_EQ(EINVAL, pthread_mutex_consistent(&s->m));
	EXPECT_EQ(EBUSY, pthread_mutex_destroy(&s->m));
	EXPECT_EQ(0, pthread_mutex_unlock(&s->m));
	EXPECT_EQ(0, pthread_mutex_destroy(&s->m));
	EXPECT_EQ(EINVAL, pthread_mutex_lock(&s->m));
}

TEST_F(scene, recursive_mutex_counts)
{
	struct scene *s = self->s;

	init_mutex(&s->m, PTHREAD_MUTEX_RECURSIVE);
	for (int i = 0; i < 70000; i++)
		ASSERT_EQ(0, i % 2 ? pthread_mutex_trylock(&s->m) : pthread_mutex_lock(&s->m));
	EXPECT_EQ(ETIMEDOUT, pthread_cond_timedwait(&s->cond, &s->m, SOON));
	for (int i = 1; i < 70000; i++)
		ASSERT_EQ(0, pthread_mutex_unlock(&s->m));
	EXPECT_EQ(EBUSY, in_thread(try_mutex, s));
	EXPECT_EQ(EPERM, in_thread(unlock_mutex, s));
	EXPECT_EQ(0, pthread_mutex_unlock(&s->m));
	EXPECT_EQ(EPERM, pthread_mutex_unlock(&s->m));
	EXPECT_EQ(0, in_thread(try_mutex, s));
}

TEST_F(scene, anyone_unlocks_a_normal_mutex)
{
	struct scene *s = self->s;
	pid_t waiter;

	EXPECT_EQ(0, pthread_mutex_unlock(&s->m));
	ASSERT_EQ(0, pthread_mutex_lock(&s->m));
	EXPECT_EQ(0, in_thread(unlock_mutex, s));
	ASSERT_EQ(0, pthread_mutex_trylock(&s->m));
	waiter = WAITER(s, CHECK(!pthread_mutex_lock(&s->m) && !pthread_mutex_unlock(&s->m)));
	EXPECT_EQ(0, IN_CHILD(pthread_mutex_unlock(&s->m)));
	EXPECT_EQ(0, reap(waiter));
}

TEST_F(scene, dead_holder_leaves_it_locked_until_somebody_unlocks)
{
	struct scene *s = self->s;
	pid_t waiter, holder = HOLDER(s, pthread_mutex_lock(&s->m));

	waiter = WAITER(s, CHECK(!pthread_mutex_lock(&s->m) && LOAD(s->cue)));
	kill_and_reap(holder);
	EXPECT_EQ(EBUSY, pthread_mutex_trylock(&s->m));
	EXPECT_EQ(ETIMEDOUT, pthread_mutex_timedlock(&s->m, AT(CLOCK_REALTIME, 3 * TICK / 2)));
	EXPECT_EQ(EBUSY, pthread_mutex_destroy(&s->m));
	STORE(s->cue, 1);
	EXPECT_EQ(0, pthread_mutex_unlock(&s->m));
	EXPECT_EQ(0, reap(waiter));
}

TEST_F(scene, dead_writer_leaves_it_locked)
{
	struct scene *s = self->s;

	kill_and_reap(HOLDER(s, pthread_rwlock_wrlock(&s->rw)));
	EXPECT_EQ(EBUSY, pthread_rwlock_tryrdlock(&s->rw));
	EXPECT_EQ(EBUSY, pthread_rwlock_trywrlock(&s->rw));
	EXPECT_EQ(ETIMEDOUT, pthread_rwlock_timedrdlock(&s->rw, SOON));
	EXPECT_EQ(ETIMEDOUT, pthread_rwlock_timedwrlock(&s->rw, SOON));
	init_rwlock(&s->rw, PTHREAD_RWLOCK_DEFAULT_NP);
	EXPECT_EQ(0, pthread_rwlock_trywrlock(&s->rw));
}

static void *lock_and_exit(void *scene)
{
	CHECK(!pthread_mutex_lock(&((struct scene *)scene)->m));
	return NULL;
}

static void *lock_and_sleep(void *scene)
{
	lock_and_exit(scene);
	announce(scene);
	pause();
	return NULL;
}

static bool recovers(struct scene *s)
{
	return pthread_mutex_lock(&s->m) == EOWNERDEAD && !pthread_mutex_consistent(&s->m) &&
	       !pthread_mutex_unlock(&s->m) && !pthread_mutex_trylock(&s->m) &&
	       !pthread_mutex_unlock(&s->m);
}

TEST_F(scene, robust_mutex_outlives_a_process_or_a_thread)
{
	struct scene *s = self->s;
	pthread_t thread;
	pid_t waiter;

	init_mutex(&s->m, PTHREAD_MUTEX_RECURSIVE | ROBUST);
	kill_and_reap(HOLDER(s, pthread_mutex_lock(&s->m) | pthread_mutex_lock(&s->m)));
	EXPECT_TRUE(recovers(s));
	EXPECT_EQ(0, IN_CHILD(pthread_mutex_trylock(&s->m)));
	EXPECT_TRUE(recovers(s));
	in_thread(lock_and_exit, s);
	EXPECT_TRUE(recovers(s));

	thread = blocked_thread(s, lock_and_sleep);
	waiter = WAITER(s, CHECK(recovers(s)));
	ASSERT_EQ(0, pthread_cancel(thread));
	EXPECT_EQ(0, reap(waiter));
}

#define MANY	500

static void *lock_many(void *mutexes)
{
	pthread_mutex_t *m = mutexes;

	for (int i = 0; i < MANY; i++)
		CHECK(!pthread_mutex_lock(&m[i]));
	for (int i = 0; i < MANY; i += 3)
		CHECK(!pthread_mutex_unlock(&m[i]));
	return NULL;
}

TEST_F(scene, thread_exit_recovers_just_what_is_held)
{
	pthread_mutex_t *m = shared_alloc(MANY * sizeof(*m) + 8) + variant->skew;

	for (int i = 0; i < MANY; i++)
		init_mutex(&m[i], ROBUST);
	join_thread(start_thread(lock_many, m));
	for (int i = 0; i < MANY; i++)
		ASSERT_EQ(i % 3 ? EOWNERDEAD : 0, pthread_mutex_trylock(&m[i]));
}

static void unlock_at_exit(void *scene)
{
	CHECK(!unlock_mutex(scene));
}

static void *lock_until_destructor(void *scene)
{
	pthread_key_t key;

	CHECK(!pthread_key_create(&key, unlock_at_exit) && !pthread_setspecific(key, scene));
	return lock_and_exit(scene);
}

static void *lock_and_unmap(void *scene)
{
	lock_and_exit(scene);
	CHECK(!munmap((void *)((uintptr_t)scene & -PAGE), PAGE));
	return NULL;
}

TEST_F(scene, thread_may_unlock_in_a_destructor_or_unmap)
{
	struct scene *s = self->s;

	init_mutex(&s->m, ROBUST);
	in_thread(lock_until_destructor, s);
	ASSERT_EQ(0, pthread_mutex_trylock(&s->m));
	ASSERT_EQ(0, pthread_mutex_unlock(&s->m));
	in_thread(lock_and_unmap, map_scene(s->fd, variant->skew));
}

TEST_F(scene, robust_mutex_that_is_not_repaired_is_lost)
{
	struct scene *s = self->s;
	pid_t waiter;

	init_mutex(&s->m, ROBUST);
	kill_and_reap(HOLDER(s, pthread_mutex_lock(&s->m)));
	ASSERT_EQ(EOWNERDEAD, pthread_mutex_lock(&s->m));
	waiter = WAITER(s, _exit(pthread_mutex_lock(&s->m)));
	EXPECT_EQ(0, pthread_mutex_unlock(&s->m));
	EXPECT_EQ(ENOTRECOVERABLE, reap(waiter));
	EXPECT_EQ(ENOTRECOVERABLE, pthread_mutex_lock(&s->m));
	EXPECT_EQ(EINVAL, pthread_mutex_consistent(&s->m));
	EXPECT_EQ(ENOTRECOVERABLE, pthread_mutex_trylock(&s->m));
	EXPECT_EQ(0, pthread_mutex_destroy(&s->m));
}

TEST_F(scene, rwlock_knows_its_writer)
{
	struct scene *s = self->s;

	ASSERT_EQ(0, pthread_rwlock_wrlock(&s->rw));
	EXPECT_EQ(EDEADLK, pthread_rwlock_wrlock(&s->rw));
	EXPECT_EQ(EDEADLK, pthread_rwlock_rdlock(&s->rw));
	EXPECT_EQ(EBUSY, pthread_rwlock_tryrdlock(&s->rw));
	EXPECT_EQ(ETIMEDOUT, IN_CHILD(pthread_rwlock_timedrdlock(&s->rw, SOON)));
	EXPECT_EQ(0, pthread_rwlock_unlock(&map_scene(s->fd, variant->skew)->rw));
	EXPECT_EQ(0, pthread_rwlock_trywrlock(&s->rw));
}

static pid_t waiting_writer(struct scene *s)
{
	return WAITER(s, CHECK(!pthread_rwlock_wrlock(&s->rw) && !pthread_rwlock_unlock(&s->rw)));
}

TEST_F(scene, reader_nests_behind_a_waiting_writer)
{
	struct scene *s = self->s;
	pid_t writer;

	stop_the_tick();
	ASSERT_EQ(0, pthread_rwlock_rdlock(&s->rw));
	writer = waiting_writer(s);
	ASSERT_EQ(0, pthread_rwlock_rdlock(&s->rw));
	ASSERT_EQ(0, pthread_rwlock_tryrdlock(&s->rw));
	for (int i = 0; i < 3; i++) {
		EXPECT_EQ(EBUSY, IN_CHILD(pthread_rwlock_trywrlock(&s->rw)));
		EXPECT_EQ(0, pthread_rwlock_unlock(&s->rw));
	}
	EXPECT_EQ(0, reap(writer));
}

TEST_F(scene, reader_may_wait_for_others_behind_a_waiting_writer)
{
	struct scene *s = self->s;
	pid_t writer, readers[5];

	ASSERT_EQ(0, pthread_rwlock_rdlock(&s->rw));
	writer = waiting_writer(s);
	for (int i = 0; i < 5; i++)
		readers[i] = CHILD(CHECK(!pthread_rwlock_rdlock(&s->rw) && !pthread_rwlock_unlock(&s->rw)));
	for (int i = 0; i < 5; i++)
		EXPECT_EQ(0, reap(readers[i]));
	EXPECT_EQ(0, pthread_rwlock_unlock(&s->rw));
	EXPECT_EQ(0, reap(writer));
}

TEST_F(scene, stopped_reader_keeps_no_other_out)
{
	struct scene *s = self->s;

	ASSERT_EQ(0, pthread_rwlock_rdlock(&s->rw));
	waiting_writer(s);
	stop_child(WAITER(s, CHECK(!pthread_rwlock_rdlock(&s->rw)); pause()));
	CHILD(CHECK(!pthread_rwlock_rdlock(&s->rw)); STORE(s->cue, 1));
	EXPECT_TRUE(EVENTUALLY(LOAD(s->cue)));
}

TEST_F(scene, rwlock_can_prefer_writers)
{
	struct scene *s = self->s;
	pid_t writer;

	init_rwlock(&s->rw, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
	ASSERT_EQ(0, pthread_rwlock_rdlock(&s->rw));
	writer = waiting_writer(s);
	EXPECT_EQ(EBUSY, IN_CHILD(pthread_rwlock_tryrdlock(&s->rw)));
	EXPECT_EQ(ETIMEDOUT, IN_CHILD(pthread_rwlock_timedrdlock(&s->rw, AT(CLOCK_REALTIME, 3 * TICK))));
	EXPECT_EQ(0, pthread_rwlock_unlock(&s->rw));
	EXPECT_EQ(0, reap(writer));
}

TEST_F(scene, daemon_closes_its_descriptors_and_changes_its_root)
{
	struct scene *s = self->s;

	ASSERT_EQ(0, pthread_mutex_lock(&s->m));
	EXPECT_EQ(ETIMEDOUT, reap(CHILD(closefrom(STDERR_FILENO + 1); CHECK(!chroot("/sys/kernel"));
					_exit(pthread_mutex_timedlock(&s->m, SOON)))));
}

#define TIMED_CALLS	8

/* The first half take their clock from the object, or have no choice. The locks are held. */
static int timed_call(struct scene *s, int call, clockid_t clock, const struct timespec *t)
{
	pthread_mutex_t *own = shared_alloc(sizeof(*own));

	init_mutex(own, PTHREAD_MUTEX_ERRORCHECK);
	CHECK(!pthread_mutex_lock(own));
	switch (call) {
	case 0:
		return pthread_mutex_timedlock(&s->m, t);
	case 1:
		return pthread_rwlock_timedrdlock(&s->rw, t);
	case 2:
		return pthread_rwlock_timedwrlock(&s->rw, t);
	case 3:
		return pthread_cond_timedwait(&s->cond, own, t);
	case 4:
		return pthread_mutex_clocklock(&s->m, clock, t);
	case 5:
		return pthread_rwlock_clockrdlock(&s->rw, clock, t);
	case 6:
		return pthread_rwlock_clockwrlock(&s->rw, clock, t);
	default:
		return pthread_cond_clockwait(&s->cond, own, clock, t);
	}
}

static bool has_passed(clockid_t clock, struct timespec t)
{
	struct timespec now = time_in(clock, 0);

	return now.tv_sec > t.tv_sec || (now.tv_sec == t.tv_sec && now.tv_nsec >= t.tv_nsec);
}

TEST_F(scene, deadlines_on_either_clock)
{
	struct scene *s = self->s;

	HOLDER(s, pthread_mutex_lock(&s->m) | pthread_rwlock_wrlock(&s->rw));
	for (int call = 0; call < TIMED_CALLS; call++) {
		for (clockid_t clock = CLOCK_REALTIME; clock <= (call < 3 ? 0 : CLOCK_MONOTONIC); clock++) {
			struct timespec t = time_in(clock, 5 * MS);

			init_cond(&s->cond, call == 3 ? clock : !clock);
			EXPECT_EQ(ETIMEDOUT, timed_call(s, call, clock, &t));
			EXPECT_TRUE(has_passed(clock, t));
		}
		EXPECT_EQ(ETIMEDOUT, timed_call(s, call, CLOCK_REALTIME, &(struct timespec){ -1 }));
		EXPECT_EQ(EINVAL, timed_call(s, call, CLOCK_REALTIME, &(struct timespec){ 0, SEC }));
		if (call >= TIMED_CALLS / 2)
			EXPECT_EQ(EINVAL, timed_call(s, call, CLOCK_BOOTTIME, SOON));
	}
	init_scene(s);
	EXPECT_EQ(0, pthread_mutex_timedlock(&s->m, &(struct timespec){ 0, -1 }));
	EXPECT_EQ(EINVAL, pthread_rwlock_timedrdlock(&s->rw, &(struct timespec){ 0, -1 }));
}

TEST_F(scene, deadlines_follow_a_step_of_the_wall_clock)
{
	const int64_t hour = 3600 * SEC;
	struct scene *s = self->s;
	struct timespec t = time_in(CLOCK_REALTIME, hour);
	int64_t start;

	stop_the_tick();
	HOLDER(s, pthread_mutex_lock(&s->m) | pthread_rwlock_wrlock(&s->rw));
	for (int call = 0; call < TIMED_CALLS; call++)
		WAITER(s, CHECK(timed_call(s, call, CLOCK_REALTIME, &t) == ETIMEDOUT); ADD(s->count, 1));

	/* To just before the deadline, back again for longer than that, and past it. */
	t.tv_sec--;
	start = now_ns();
	ASSERT_EQ(0, clock_settime(CLOCK_REALTIME, &t));
	ASSERT_EQ(0, clock_settime(CLOCK_REALTIME, AT(CLOCK_REALTIME, -hour)));
	/* If this process was held up between the two, the deadline has passed for real. */
	if (now_ns() - start < SEC) {
		sleep_ns(SEC + 100 * MS);
		EXPECT_EQ(0, LOAD(s->count));
	}
	ASSERT_EQ(0, clock_settime(CLOCK_REALTIME, AT(CLOCK_REALTIME, 2 * hour)));
	EXPECT_TRUE(EVENTUALLY(LOAD(s->count) == TIMED_CALLS));
	ASSERT_EQ(0, clock_settime(CLOCK_REALTIME, AT(CLOCK_REALTIME, -2 * hour)));
}

#define PAIRINGS	3

/* With the library: both are taken over; the mutex stays glibc's; the condition variable does. */
static void pair_up(struct scene *s, int pairing)
{
	*s = (struct scene){ .fd = s->fd };
	init_mutex(&s->m, PTHREAD_MUTEX_ERRORCHECK | (pairing == 1 ? INHERITS : 0));
	if (pairing != 2)
		init_cond(&s->cond, CLOCK_REALTIME);
}

static void *take_turns(void *scene)
{
	struct scene *s = scene;
	int me = ADD(s->cue, 1) % 2;

	for (int i = 0; i < 500; i++) {
		CHECK(!pthread_mutex_lock(&s->m));
		while (s->count % 2 != me)
			CHECK(!pthread_cond_wait(&s->cond, &s->m));
		s->count++;
		CHECK(i % 2 || !pthread_cond_signal(&s->cond));
		CHECK(!pthread_mutex_unlock(&s->m));
		CHECK(!(i % 2) || !pthread_cond_broadcast(&s->cond));
	}
	return NULL;
}

TEST_F(scene, cond_loses_no_signal_with_any_mutex)
{
	struct scene *s = self->s;

	for (int pairing = 0; pairing < PAIRINGS; pairing++) {
		pthread_t other;

		pair_up(s, pairing);
		other = start_thread(take_turns, s);
		take_turns(s);
		join_thread(other);
		EXPECT_EQ(1000, s->count);
	}
}

static void *wait_for_a_job(void *scene)
{
	struct scene *s = scene;

	CHECK(!pthread_mutex_lock(&s->m));
	announce(s);
	pthread_cleanup_push(unlock_at_exit, s);
	while (!s->count)
		CHECK(!pthread_cond_wait(&s->cond, &s->m));
	s->count--;
	pthread_cleanup_pop(1);
	return NULL;
}

static void add_job(struct scene *s, pthread_t *victim)
{
	CHECK(!pthread_mutex_lock(&s->m));
	s->count++;
	CHECK(!pthread_cond_signal(&s->cond));
	CHECK(!victim || !pthread_cancel(*victim));
	CHECK(!pthread_mutex_unlock(&s->m));
}

TEST_F(scene, cancelled_waiter_has_the_mutex_and_uses_up_no_signal)
{
	struct scene *s = self->s;

	for (int round = 0; round < 10 * PAIRINGS; round++) {
		pthread_t first, second;

		pair_up(s, round % PAIRINGS);
		first = blocked_thread(s, wait_for_a_job);
		ASSERT_EQ(0, pthread_cancel(first));
		ASSERT_EQ(PTHREAD_CANCELED, join_thread(first));

		first = blocked_thread(s, wait_for_a_job);
		second = blocked_thread(s, wait_for_a_job);
		add_job(s, &first);
		if (join_thread(first) != PTHREAD_CANCELED)
			add_job(s, NULL);
		ASSERT_EQ(NULL, join_thread(second));
		ASSERT_EQ(0, s->count);
	}
}

static void *wait_when_cancelled(void *scene)
{
	CHECK(!pthread_cancel(pthread_self()));
	return wait_for_a_job(scene);
}

TEST_F(scene, cond_wait_acts_on_an_earlier_cancellation)
{
	for (int pairing = 0; pairing < PAIRINGS; pairing++) {
		pair_up(self->s, pairing);
		EXPECT_EQ(PTHREAD_CANCELED, join_thread(start_thread(wait_when_cancelled, self->s)));
		EXPECT_EQ(0, pthread_cond_signal(&self->s->cond));
		EXPECT_EQ(0, pthread_mutex_trylock(&self->s->m));
	}
}

TEST_F(scene, cond_can_be_reused_right_after_a_broadcast)
{
	struct scene *s = self->s;

	for (int round = 0; round < 5 * PAIRINGS; round++) {
		pthread_t threads[3];

		pair_up(s, round % PAIRINGS);
		for (int i = 0; i < 3; i++)
			threads[i] = blocked_thread(s, wait_for_a_job);
		ASSERT_EQ(0, pthread_mutex_lock(&s->m));
		s->count = 3;
		ASSERT_EQ(0, pthread_cond_broadcast(&s->cond));
		ASSERT_EQ(0, pthread_mutex_unlock(&s->m));
		ASSERT_EQ(0, pthread_cond_destroy(&s->cond));
		memset(&s->cond, 0x5a, sizeof(s->cond));
		for (int i = 0; i < 3; i++)
			join_thread(threads[i]);
		ASSERT_TRUE(is_filled(&s->cond, 0x5a, sizeof(s->cond)));
	}
}

/* The last of two users of a scene unmaps it, while the other may still be inside its unlock. */
static void *drop_reference(void *scene)
{
	struct scene *s = scene;
	bool use_mutex = s->cue, last;

	CHECK(!(use_mutex ? pthread_mutex_lock(&s->m) : pthread_rwlock_wrlock(&s->rw)));
	increment(s);
	last = s->count == 2;
	CHECK(!(use_mutex ? pthread_mutex_unlock(&s->m) : pthread_rwlock_unlock(&s->rw)));
	if (last) {
		CHECK(!pthread_mutex_destroy(&s->m) && !pthread_rwlock_destroy(&s->rw));
		CHECK(!close(s->fd) && !munmap((void *)((uintptr_t)s & -PAGE), PAGE));
	}
	return (void *)last;
}

TEST_F(scene, lock_can_be_unmapped_right_after_its_last_unlock)
{
	for (int round = 0; round < 60; round++) {
		struct scene *s = new_scene(variant->skew);
		pthread_t other;

		s->cue = round % 2;
		other = start_thread(drop_reference, s);
		ASSERT_NE(drop_reference(s), join_thread(other));
	}
}

/* The mutex guards the count of @s, and the rwlock that of @other. */
static void use_both_locks(struct scene *s, struct scene *other)
{
	for (int n = 0, seen; n < 500; n++) {
		CHECK(!pthread_mutex_lock(&s->m));
		increment(s);
		CHECK(!pthread_mutex_unlock(&s->m) && !pthread_rwlock_wrlock(&s->rw));
		increment(other);
		CHECK(!pthread_rwlock_unlock(&s->rw) && !pthread_rwlock_rdlock(&s->rw));
		seen = LOAD(other->count);
		if (n % 8 == 0)
			sched_yield();
		CHECK(seen == LOAD(other->count) && !pthread_rwlock_unlock(&s->rw));
	}
}

TEST_F(scene, locks_exclude)
{
	struct scene *s = self->s, *other = new_scene(variant->skew);

	for (int i = 0; i < 6; i++)
		CHILD(use_both_locks(s, other));
	EXPECT_EQ(6, reap_all());
	EXPECT_EQ(3000, s->count);
	EXPECT_EQ(3000, other->count);
}

TEST_HARNESS_MAIN

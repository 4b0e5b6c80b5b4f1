// SPDX-License-Identifier: GPL-2.0
#include "stage.h"

/* The lock that a Cond is over: 0 for a mutex, or a flag of GOSYNC_IOC_COND_WAIT. */
static unsigned int side;

FIXTURE(cond) {
	struct stage *s;
};

FIXTURE_VARIANT(cond) {
	unsigned int side;
};

FIXTURE_VARIANT_ADD(cond, mutex) { 0 };
FIXTURE_VARIANT_ADD(cond, reader) { GOSYNC_WAIT_READER };
FIXTURE_VARIANT_ADD(cond, writer) { GOSYNC_WAIT_WRITER };

FIXTURE_SETUP(cond)
{
	self->s = new_stage();
	side = variant->side;
}

FIXTURE_TEARDOWN(cond)
{
}

static void lock_as(struct stage *s, unsigned int as)
{
	if (as == GOSYNC_WAIT_READER)
		CHECK(!gosync_rwmutex_rlock(&s->rw));
	else
		CHECK(!(as ? gosync_rwmutex_lock(&s->rw) : gosync_mutex_lock(&s->m)));
}

/* It ends the process unless the lock is held, so it checks every wait's return. */
static void unlock_as(struct stage *s, unsigned int as)
{
	if (as == GOSYNC_WAIT_READER)
		gosync_rwmutex_runlock(&s->rw);
	else if (as)
		gosync_rwmutex_unlock(&s->rw);
	else
		gosync_mutex_unlock(&s->m);
}

static unsigned int exclusive(void)
{
	return side ? GOSYNC_WAIT_WRITER : 0;
}

static int wait_on(struct stage *s, struct gosync_cond *cond)
{
	if (side == GOSYNC_WAIT_READER)
		return gosync_cond_wait_read(cond, &s->rw);
	return side ? gosync_cond_wait_write(cond, &s->rw) : gosync_cond_wait(cond, &s->m);
}

static int wait_until(struct stage *s, const struct timespec *deadline)
{
	if (side == GOSYNC_WAIT_READER)
		return gosync_cond_wait_read_until(&s->cond, &s->rw, deadline);
	return side ? gosync_cond_wait_write_until(&s->cond, &s->rw, deadline) :
		      gosync_cond_wait_until(&s->cond, &s->m, deadline);
}

static int raw_cond_wait(struct stage *s, unsigned int flags)
{
	return raw_ioctl(GOSYNC_IOC_COND_WAIT, &(struct gosync_wait){
		.addr = (uintptr_t)&s->cond,
		.lock = side ? (uintptr_t)&s->rw : (uintptr_t)&s->m,
		.flags = side | flags });
}

static void wait_once(struct stage *s, struct gosync_cond *cond, char name)
{
	lock_as(s, side);
	CHECK(!wait_on(s, cond));
	sign(s, name);
	unlock_as(s, side);
}

static pid_t queue(struct stage *s, char name)
{
	return QUEUE(&s->cond, wait_once(s, &s->cond, name));
}

TEST_F(cond, deadline_returns_with_the_lock)
{
	struct stage *s = self->s;
	int64_t start = now_ns();

	ASSERT_EQ(-EPERM, raw_cond_wait(s, 0));
	ASSERT_EQ(0, WORD(&s->cond));

	/* Neither is kept for a later waiter. */
	ASSERT_EQ(0, raw_op(GOSYNC_IOC_COND_SIGNAL, &s->cond, 0, 0));
	ASSERT_EQ(0, raw_op(GOSYNC_IOC_COND_BROADCAST, &s->cond, 0, 0));
	lock_as(s, side);
	ASSERT_EQ(ETIMEDOUT, wait_until(s, IN(5 * MS)));
	ASSERT_GE(now_ns() - start, 5 * MS);
	ASSERT_EQ(EINVAL, wait_until(s, &(struct timespec){ 0, SEC }));
	ASSERT_EQ(GOSYNC_COND_TIMEDOUT, raw_cond_wait(s, GOSYNC_WAIT_DEADLINE));
	unlock_as(s, side);
	ASSERT_EQ(0, WORD(&s->cond));
}

TEST_F(cond, signal_ends_the_oldest_wait_that_is_left)
{
	struct stage *s = self->s;
	struct stage *alias = alias_of(s, PAGE);
	pid_t gone = queue(s, 'x');

	for (char name = 'a'; name <= 'c'; name++)
		queue(s, name);
	kill_and_reap(gone);
	for (int i = 1; i <= 3; i++) {
		gosync_cond_signal(&alias->cond);
		ASSERT_EQ(3 - i, WAITERS(&s->cond));
		ASSERT_TRUE(signed_by(s, i));
	}
	ASSERT_STREQ("abc", s->names);
	ASSERT_EQ(3, reap_all());
}

/* The parent holds the lock, so it is waiting before the child can have acted on the signal. */
TEST_F(cond, later_waiter_takes_no_earlier_signal)
{
	void (*const notify[])(struct gosync_cond *) = { gosync_cond_signal, gosync_cond_broadcast };
	struct stage *s = self->s;

	for (int i = 0; i < 2; i++) {
		pid_t pid = queue(s, 'a');

		lock_as(s, side);
		notify[i](&s->cond);
		ASSERT_EQ(ETIMEDOUT, wait_until(s, IN(5 * MS)));
		unlock_as(s, side);
		ASSERT_EQ(0, reap(pid));
	}
}

TEST_F(cond, broadcast_sends_all_to_the_lock_and_lets_go_of_the_cond)
{
	struct gosync_cond *cond = shared_alloc(PAGE);
	struct stage *s = self->s;
	struct gosync_mutex *lock = side ? (void *)&s->rw : &s->m;
	pid_t waiters[4];

	for (int i = 0; i < 4; i++) {
		waiters[i] = QUEUE(cond, wait_once(s, cond, 'a' + i));
		ASSERT_TRUE(EVENTUALLY(is_asleep(waiters[i])));
	}
	lock_as(s, exclusive());
	gosync_cond_broadcast(cond);
	memset(cond, 0x25, sizeof(*cond));

	ASSERT_TRUE(EVENTUALLY(WAITERS(lock) == 4));
	for (int i = 0; i < 4; i++)
		ASSERT_TRUE(EVENTUALLY(is_asleep(waiters[i])));
	ASSERT_EQ(4, WAITERS(lock));
	unlock_as(s, exclusive());
	ASSERT_EQ(4, reap_all());
	ASSERT_TRUE(is_filled(cond, 0x25, sizeof(*cond)));
}

static void ignore(int sig)
{
}

TEST_F(cond, interruption_is_a_wake_up)
{
	struct stage *s = self->s;
	pid_t library, raw;

	signal(SIGUSR1, ignore);
	library = queue(s, 'a');
	raw = QUEUE(&s->cond, lock_as(s, side), CHECK(raw_cond_wait(s, 0) == GOSYNC_COND_UNLOCKED));
	kill(library, SIGUSR1);
	kill(raw, SIGUSR1);
	ASSERT_EQ(2, reap_all());
	ASSERT_EQ(0, WORD(&s->cond));
	lock_as(s, exclusive());
}

/* The first must take the lock in the module, which passes its signal on if it dies before. */
TEST_F(cond, only_a_lone_waiter_returns_without_the_lock)
{
	struct stage *s = self->s;
	pid_t first, lone;

	first = QUEUE(&s->cond, lock_as(s, side), CHECK(!raw_cond_wait(s, 0)), unlock_as(s, side));
	lone = QUEUE(&s->cond, lock_as(s, side), CHECK(raw_cond_wait(s, 0) == GOSYNC_COND_UNLOCKED));
	gosync_cond_signal(&s->cond);
	ASSERT_EQ(0, reap(first));

	gosync_cond_signal(&s->cond);
	ASSERT_EQ(0, reap(lone));
}

/* On the notifier's own CPU a waiter would preempt it, only to find the lock held. */
TEST_F(cond, holder_requeues_a_waiter_instead_of_waking_it)
{
	void (*const notify[])(struct gosync_cond *) = { gosync_cond_signal, gosync_cond_broadcast };
	struct stage *s = self->s;
	struct gosync_mutex *lock = side ? (void *)&s->rw : &s->m;

	stop_the_tick();
	let_nobody_lapse();
	run_in_turn_on_cpu_0();
	for (int i = 0; i < 2; i++) {
		pid_t pids[2];

		for (int n = 0; n <= i; n++) {
			pids[n] = queue(s, 'a');
			ASSERT_TRUE(EVENTUALLY(is_asleep(pids[n])));
		}
		lock_as(s, exclusive());
		notify[i](&s->cond);
		ASSERT_EQ(1, WAITERS(lock));
		ASSERT_EQ(0, WAITERS(&s->cond));
		for (int n = 0; n <= i; n++)
			ASSERT_TRUE(is_asleep(pids[n]));
		unlock_as(s, exclusive());
		ASSERT_TRUE(signed_by(s, 1 + 2 * i));
		ASSERT_EQ(1 + i, reap_all());
	}
}

#define ROUNDS	scaled(50)

/* Every waiter has to see every value of the cue, and says so to the group. */
static void follow_generations(struct stage *s)
{
	lock_as(s, side);
	for (int round = 1; round <= ROUNDS; round++) {
		while (s->cue < round)
			CHECK(!wait_on(s, &s->cond));
		CHECK(s->cue == round);
		gosync_waitgroup_done(&s->wg);
	}
	unlock_as(s, side);
}

TEST_F(cond, no_broadcast_is_missed)
{
	struct stage *s = self->s;

	for (int i = 0; i < 3; i++)
		CHILD(follow_generations(s));
	for (int round = 1; round <= ROUNDS; round++) {
		gosync_waitgroup_add(&s->wg, 3);
		lock_as(s, exclusive());
		s->cue = round;
		unlock_as(s, exclusive());
		gosync_cond_broadcast(&s->cond);
		ASSERT_EQ(0, gosync_waitgroup_wait_until(&s->wg, IN(PATIENCE)));
	}
	ASSERT_EQ(3, reap_all());
}

static void count_signals(struct stage *s, int64_t timeout)
{
	lock_as(s, 0);
	ADD(s->inside, 1);
	while (!s->cue) {
		int err = wait_until(s, IN(timeout));

		CHECK(!err || err == ETIMEDOUT);
		ADD(s->count, !err);
	}
	unlock_as(s, 0);
}

/* One waiter is always there, so each signal must be reported by exactly one of the three. */
TEST(no_signal_is_lost_to_a_timeout)
{
	struct stage *s = new_stage();

	CHILD(count_signals(s, MS / 10));
	CHILD(count_signals(s, MS / 3));
	CHILD(count_signals(s, 3600 * SEC));
	ASSERT_TRUE(EVENTUALLY(LOAD(s->inside) == 3));
	for (int i = 1; i <= scaled(200); i++) {
		lock_as(s, 0);
		gosync_cond_signal(&s->cond);
		unlock_as(s, 0);
		ASSERT_TRUE(EVENTUALLY(LOAD(s->count) >= i));
	}
	lock_as(s, 0);
	ASSERT_EQ(scaled(200), s->count);
	s->cue = 1;
	gosync_cond_broadcast(&s->cond);
	unlock_as(s, 0);
	ASSERT_EQ(3, reap_all());
}

TEST(signal_to_a_waiter_that_is_killed_goes_to_the_next)
{
	struct stage *s = new_stage();
	pid_t first = queue(s, 'a');

	queue(s, 'b');
	lock_as(s, 0);
	gosync_cond_signal(&s->cond);
	ASSERT_TRUE(EVENTUALLY(WAITERS(&s->m) == 1));
	kill_and_reap(first);
	unlock_as(s, 0);
	ASSERT_EQ(1, reap_all());
	ASSERT_STREQ("b", s->names);
}

static void wait_each_round(struct stage *s, struct gosync_cond *cond)
{
	for (int round = 1; LOAD(s->cue) >= 0; round++) {
		lock_as(s, 0);
		CHECK(!wait_on(s, cond));
		unlock_as(s, 0);
		STORE(s->count, round);
		while (LOAD(s->cue) == round - 1)
			sched_yield();
	}
}

/* The signal comes as early as it can, or a little later each time: before, at and after the poll. */
TEST(polling_waiter_gets_its_signal_and_lets_go_of_the_cond)
{
	struct gosync_cond *cond = shared_alloc(PAGE);
	struct stage *s = new_stage();
	int rounds = scaled(300);

	CHILD(wait_each_round(s, cond));
	for (int round = 1; round <= rounds; round++) {
		while (!WAITERS(cond))
			sched_yield();
		for (int i = 0; i < round % 50 * 200; i++)
			__gosync_relax();
		ASSERT_EQ(round - 1, LOAD(s->count));
		(round % 2 ? gosync_cond_signal : gosync_cond_broadcast)(cond);
		memset(cond, 0x27, sizeof(*cond));
		ASSERT_TRUE(EVENTUALLY(LOAD(s->count) == round));
		ASSERT_TRUE(is_filled(cond, 0x27, sizeof(*cond)));
		memset(cond, 0, sizeof(*cond));
		STORE(s->cue, round < rounds ? round : -1);
	}
	ASSERT_EQ(1, reap_all());
}

static void pass_the_turn(struct stage *s, int seat)
{
	lock_as(s, 0);
	if (!seat)
		gosync_cond_signal(&s->cond);
	for (int round = 0; round < scaled(2000); round++) {
		CHECK(!wait_on(s, &s->cond));
		CHECK(s->count++ % 2 != seat);
		gosync_cond_signal(&s->cond);
	}
	unlock_as(s, 0);
}

/* Each waits just after its signal, so its step often finds a poller that has yet to notice. */
TEST(two_take_turns_on_one_cond_with_no_spurious_wake_up)
{
	struct stage *s = new_stage();

	QUEUE(&s->cond, pass_the_turn(s, 1));
	CHILD(pass_the_turn(s, 0));
	ASSERT_EQ(2, reap_all());
}

TEST_HARNESS_MAIN

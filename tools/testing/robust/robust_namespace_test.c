// SPDX-License-Identifier: GPL-2.0
/* Holder and waiter in namespaces of their own. */
#include <sched.h>

#include "object.h"

FIXTURE(apart) {
	union object *lock;
};

struct places {
	int flags;
	const char *holder_clock, *waiter_clock;
};

FIXTURE_VARIANT(apart) {
	struct places places;
};

FIXTURE_VARIANT_ADD(apart, same_pid) { { CLONE_NEWPID } };
FIXTURE_VARIANT_ADD(apart, user) { { CLONE_NEWUSER } };
FIXTURE_VARIANT_ADD(apart, time_ahead) { { CLONE_NEWTIME, "monotonic -1 0", "monotonic 86400 0" } };
FIXTURE_VARIANT_ADD(apart, time_behind) { { CLONE_NEWTIME, "monotonic 86400 0", "monotonic -1 0" } };

FIXTURE_SETUP(apart)
{
	self->lock = new_objects(1);
	/* No clock may be set back to before zero. */
	ASSERT_TRUE(EVENTUALLY(now_ns() > SEC));
}

FIXTURE_TEARDOWN(apart)
{
}

/* Returns in a child, since only that is in a new PID or time namespace. It dies with us. */
static void move_out(int flags, const char *clock)
{
	pid_t pid;

	CHECK(!unshare(flags));
	if (clock)
		write_file("/proc/self/timens_offsets", "%s", clock);
	pid = fork_child();
	if (pid)
		_exit(reap(pid));
	CHECK(!(flags & CLONE_NEWPID) || getpid() == 1);
}

static void start_both(union object *lock, const struct places *at,
		       struct actor **holder, struct actor **waiter)
{
	*holder = ACTOR(move_out(at->flags, at->holder_clock); hold(lock, MUTEX));
	CHECK(outcome(*holder) == 0);

	*waiter = ACTOR({
		int64_t start;

		move_out(at->flags, at->waiter_clock);
		CHECK(try_lock(lock, MUTEX) == EBUSY);
		CHECK(raw_op(GOSYNC_IOC_MUTEX_UNLOCK, lock, 0, 0) == -EPERM);
		start = now_ns();
		CHECK(take_until(lock, MUTEX, after_ns(50 * MS)) == ETIMEDOUT);
		report(now_ns() - start >= 50 * MS ? 0 : ETIME);
		hold(lock, MUTEX);
	});
	CHECK(outcome(*waiter) == 0);
	await_waiters(lock, 1);
}

TEST_F(apart, lock_is_passed_on)
{
	struct actor *holder, *waiter;

	start_both(self->lock, &variant->places, &holder, &waiter);
	ASSERT_EQ(0, finish(holder));
	ASSERT_EQ(0, outcome(waiter));
	ASSERT_EQ(0, finish(waiter));
}

TEST_F(apart, death_is_noticed)
{
	struct actor *holder, *waiter;

	start_both(self->lock, &variant->places, &holder, &waiter);
	kill_and_reap(holder->pid);
	ASSERT_EQ(EOWNERDEAD, outcome(waiter));
	ASSERT_EQ(EBUSY, try_lock(self->lock, MUTEX));
	ASSERT_EQ(0, finish(waiter));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* Holds across a fork: a child's copy of a private lock, and a shared lock that it takes over. */
#include <sys/prctl.h>

#include "plain.h"

static union object private;

FIXTURE(forking) {
	union object *shared;
	struct actor *heir;	/* a grandchild, which the test adopts */
};

FIXTURE_VARIANT(forking) {
	enum primitive kind;
};

FIXTURE_VARIANT_ADD(forking, mutex) { MUTEX };
FIXTURE_VARIANT_ADD(forking, write) { WRITE };
FIXTURE_VARIANT_ADD(forking, read) { READ };

FIXTURE_SETUP(forking)
{
	self->shared = new_objects(1);
	self->heir = new_actor();
	ASSERT_EQ(0, prctl(PR_SET_CHILD_SUBREAPER, 1));
}

FIXTURE_TEARDOWN(forking)
{
	if (self->heir->pid && !waitpid(self->heir->pid, NULL, WNOHANG)) {
		kill(self->heir->pid, SIGKILL);
		reap(self->heir->pid);
	}
}

static void play(struct actor *actor)
{
	me = actor;
	me->pid = getpid();
}

static enum primitive atfork_kind;
static struct actor *atfork_waiter;

static void lock_private(void)
{
	CHECK(!take_plain(&private, atfork_kind));
}

static void lock_private_and_be_waited_for(void)
{
	lock_private();
	atfork_waiter = start_waiting_thread(&private, rival_of(atfork_kind));
	/* Old enough for a handoff. */
	sleep_ns(2 * MS);
}

static void unlock_private(void)
{
	unlock(&private, atfork_kind);
}

/* The lock is free, and still excludes and wakes. */
static void use_private(enum primitive kind)
{
	struct actor *waiter;

	CHECK(try_lock(&private, kind) == 0);
	waiter = start_waiting_thread(&private, rival_of(kind));
	CHECK(is_silent(waiter));
	unlock(&private, kind);
	CHECK(outcome(waiter) == 0);
}

TEST_F(forking, atfork_handlers_unlock_both_copies)
{
	atfork_kind = variant->kind;
	ASSERT_EQ(0, pthread_atfork(lock_private, unlock_private, unlock_private));
	EXPECT_EQ(0, reap(CHILD(use_private(variant->kind))));
	EXPECT_EQ(0, try_lock(&private, rival_of(variant->kind)));
}

/* The child's copy tells of a waiter that the child does not have. */
TEST_F(forking, atfork_handlers_with_a_waiter)
{
	atfork_kind = variant->kind;
	ASSERT_EQ(0, pthread_atfork(lock_private_and_be_waited_for, unlock_private, unlock_private));
	EXPECT_EQ(0, reap(CHILD(use_private(variant->kind))));
	EXPECT_EQ(0, outcome(atfork_waiter));
}

static void keep_inherited_hold(enum primitive kind, bool waiter_first)
{
	enum primitive rival = rival_of(kind);
	struct actor *waiter = waiter_first ? start_waiting_thread(&private, rival) : NULL;

	report(0);
	await_cue();
	report(try_lock(&private, rival));
	waiter = waiter ?: start_waiting_thread(&private, rival);
	report(take_until(&private, rival, after_ns(TICK * 3 / 2)));
	CHECK(is_silent(waiter));
	unlock(&private, kind);
	CHECK(outcome(waiter) == 0);
}

static void orphan(struct actor *heir, enum primitive kind, bool waiter_first)
{
	struct actor *parent = ACTOR({
		CHECK(!take(&private, kind));
		if (!fork()) {
			play(heir);
			keep_inherited_hold(kind, waiter_first);
			_exit(0);
		}
		await_cue();
	});

	CHECK(outcome(heir) == 0 && finish(parent) == 0);
	cue(heir);
}

TEST_F(forking, private_hold_outlives_the_parent)
{
	orphan(self->heir, variant->kind, false);
	ASSERT_EQ(EBUSY, outcome(self->heir));
	ASSERT_EQ(ETIMEDOUT, outcome(self->heir));
	EXPECT_EQ(0, reap(self->heir->pid));
}

TEST_F(forking, private_hold_with_a_waiter_outlives_the_parent)
{
	orphan(self->heir, variant->kind, true);
	ASSERT_EQ(EBUSY, outcome(self->heir));
	ASSERT_EQ(ETIMEDOUT, outcome(self->heir));
	EXPECT_EQ(0, reap(self->heir->pid));
}

static int run_until_cue(void *unused)
{
	report(0);
	await_cue();
	return 0;
}

static void *run_once(void *actor)
{
	me = actor;
	report(gosync_once_do(&private.once, run_until_cue, NULL));
	return NULL;
}

static int count_run(void *runs)
{
	++*(int *)runs;
	return 0;
}

/* The thread that would finish it does not exist in the child, though its process lives. */
TEST(private_once_is_run_again_by_the_child)
{
	struct actor *child, *runner = new_actor();
	pthread_t thread;
	int runs = 0;

	ASSERT_EQ(0, pthread_create(&thread, NULL, run_once, runner));
	ASSERT_EQ(0, outcome(runner));
	child = ACTOR({
		CHECK(!gosync_once_do(&private.once, count_run, &runs));
		CHECK(!gosync_once_do(&private.once, count_run, &runs));
		report(runs);
	});
	EXPECT_EQ(1, outcome(child));

	cue(runner);
	ASSERT_EQ(0, outcome(runner));
	EXPECT_EQ(0, gosync_once_do(&private.once, count_run, &runs));
	EXPECT_EQ(0, runs);
}

static pid_t fork_with(union object *lock, enum primitive kind)
{
	return kind == MUTEX ? gosync_mutex_fork(&lock->mutex) : gosync_rwmutex_fork(&lock->rw);
}

/* A holder passes @lock to @heir and exits. Returns a waiter that was there all along. */
static struct actor *daemonise(union object *lock, enum primitive kind, struct actor *heir)
{
	struct actor *waiter, *parent = ACTOR({
		pid_t pid;

		report(take(lock, kind));
		await_cue();
		pid = fork_with(lock, kind);
		if (pid)
			_exit(pid < 0);
		play(heir);
		report(0);
		await_cue();
		unlock(lock, kind);
	});

	CHECK(outcome(parent) == 0);
	waiter = start_waiter(lock, rival_of(kind));
	CHECK(finish(parent) == 0 && outcome(heir) == 0);
	CHECK(take_until(lock, rival_of(kind), after_ns(TICK * 3 / 2)) == ETIMEDOUT);
	CHECK(is_silent(waiter));
	return waiter;
}

TEST_F(forking, child_takes_over_a_shared_hold)
{
	struct actor *waiter = daemonise(self->shared, variant->kind, self->heir);

	EXPECT_EQ(0, finish(self->heir));
	EXPECT_EQ(0, outcome(waiter));
}

/* A reader has changed nothing, so its death is not reported. */
TEST_F(forking, child_dies_with_the_hold)
{
	struct actor *waiter = daemonise(self->shared, variant->kind, self->heir);

	kill_and_reap(self->heir->pid);
	EXPECT_EQ(variant->kind == READ ? 0 : EOWNERDEAD, outcome(waiter));
}

static void fork_in_vain(union object *lock, enum primitive kind, struct actor *heir)
{
	pid_t pid = fork_with(lock, kind);

	if (!pid) {
		play(heir);
		_exit(0);
	}
	CHECK(pid == -1 && errno == EPERM);
	CHECK(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD && !heir->pid);
}

TEST_F(forking, no_child_without_the_hold)
{
	EXPECT_EQ(0, reap(CHILD(fork_in_vain(self->shared, variant->kind, self->heir))));
	ASSERT_EQ(0, take(self->shared, variant->kind));
	EXPECT_EQ(0, reap(CHILD(fork_in_vain(self->shared, variant->kind, self->heir))));
	EXPECT_EQ(EBUSY, try_lock(self->shared, rival_of(variant->kind)));
	unlock(self->shared, variant->kind);
	EXPECT_EQ(0, try_lock(self->shared, rival_of(variant->kind)));
}

TEST_HARNESS_MAIN

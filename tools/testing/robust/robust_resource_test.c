// SPDX-License-Identifier: GPL-2.0
/* Processes that have run out of descriptors, cannot find the device, or are past their cap. */
#include <sys/resource.h>

#include "plain.h"

#define SPARE_FD	(STDERR_FILENO + 1)
#define CAP		8

static void limit_descriptors(rlim_t count)
{
	CHECK(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ count, count }));
	while (open("/dev/null", O_RDONLY) >= 0)
		;
	CHECK(errno == EMFILE);
}

static void use_up_descriptors(void)
{
	limit_descriptors(16);
}

static void enter_jail(void)
{
	CHECK(!chroot("/sys/kernel") && !chdir("/") && access(GOSYNC_DEVICE, F_OK));
}

/* Claim one group after another until the module refuses. Returns the first. */
static union object *use_up_cap(uid_t uid)
{
	union object *groups = new_objects(CAP + 1);
	int i, err = 0;

	become(uid);
	for (i = 0; i <= CAP && !err; i++)
		err = gosync_waitgroup_claim(&groups[i].wg);
	CHECK(err == ENOMEM && i > 1);
	return groups;
}

/* The worker sleeps on @o until the test lets it in, and then does the same for another. */
static void sleep_and_wake(union object *o, enum primitive kind)
{
	await_cue();
	pass_through(&o[0], kind);
	bar(&o[1], kind);
	report(0);
	await_cue();
	unbar(&o[1], kind);
}

static void check_sleep_and_wake(struct actor *worker, union object *o, enum primitive kind)
{
	struct actor *waiter;

	bar(&o[0], kind);
	cue(worker);
	await_waiters(&o[0], 1);
	CHECK(EVENTUALLY(is_asleep(worker->pid)));
	unbar(&o[0], kind);
	CHECK(outcome(worker) == 0);

	CHECK(outcome(worker) == 0);
	waiter = SLEEPER(&o[1], pass_through(&o[1], kind));
	CHECK(finish(worker) == 0 && outcome(waiter) == 0);
}

/* All workers start before the test has made a call, so none inherits anything from one. */
static void check_every_kind(void (*confine)(void))
{
	union object *objects = new_objects(2 * KINDS);
	struct actor *workers[KINDS];
	enum primitive kind;

	for (kind = 0; kind < KINDS; kind++)
		workers[kind] = ACTOR(confine(); sleep_and_wake(&objects[2 * kind], kind));
	for (kind = 0; kind < KINDS; kind++)
		check_sleep_and_wake(workers[kind], &objects[2 * kind], kind);
}

TEST(first_call_without_a_free_descriptor)
{
	check_every_kind(use_up_descriptors);
}

TEST(first_call_after_chroot)
{
	check_every_kind(enter_jail);
}

static void *close_on_cue(void *actor)
{
	me = actor;
	await_cue();
	CHECK(!close(SPARE_FD));
	return NULL;
}

/* Lose the library's descriptor, and have no room for another until @closer gets its cue. */
static void lose_descriptor(struct actor *closer)
{
	pthread_t thread;

	CHECK(!close_range(SPARE_FD, ~0U, 0));
	limit_descriptors(SPARE_FD + 1);
	CHECK(!pthread_create(&thread, NULL, close_on_cue, closer));
}

/* After its report, the worker has nothing else to sleep for. */
static bool waits_for_a_descriptor(struct actor *worker)
{
	return outcome(worker) == 0 && EVENTUALLY(is_asleep(worker->pid)) && is_silent(worker);
}

TEST(lock_waits_for_a_descriptor)
{
	for (enum primitive kind = MUTEX; kind <= READ; kind++) {
		union object *lock = new_objects(1);
		struct actor *worker, *closer = new_actor();

		worker = ACTOR(lose_descriptor(closer); report(0); pass_through(lock, kind));
		ASSERT_TRUE(waits_for_a_descriptor(worker)) TH_LOG("kind %d", kind);
		cue(closer);
		EXPECT_EQ(0, outcome(worker));
		EXPECT_EQ(0, reap(worker->pid));
	}
}

TEST(waitgroup_keeps_its_round_while_it_waits_for_a_descriptor)
{
	struct actor *worker, *closer = new_actor();
	union object *group = new_objects(1);

	gosync_waitgroup_add(&group->wg, 1);
	worker = ACTOR(lose_descriptor(closer); report(0); report(gosync_waitgroup_wait(&group->wg)));
	ASSERT_TRUE(waits_for_a_descriptor(worker));
	stop_child(worker->pid);
	gosync_waitgroup_done(&group->wg);
	gosync_waitgroup_add(&group->wg, 1);
	kill(worker->pid, SIGCONT);
	cue(closer);
	EXPECT_EQ(0, outcome(worker));
}

TEST(release_waits_for_a_descriptor)
{
	for (enum primitive kind = 0; kind < KINDS; kind++) {
		struct actor *worker, *waiter, *closer = new_actor();
		union object *o = new_objects(1);

		worker = ACTOR({
			bar(o, kind);
			report(0);
			await_cue();
			lose_descriptor(closer);
			report(0);
			unbar(o, kind);
			report(0);
			await_cue();
		});
		ASSERT_EQ(0, outcome(worker));
		waiter = SLEEPER(o, pass_through(o, kind));
		/* Only a waiter that is sound asleep needs the module to wake it. */
		ASSERT_TRUE(EVENTUALLY(kind == GROUP || !(LOAD(o->word.bits) & GOSYNC_WOKEN)));
		cue(worker);
		ASSERT_EQ(0, outcome(worker));
		ASSERT_TRUE(EVENTUALLY(is_asleep(worker->pid))) TH_LOG("kind %d", kind);
		cue(closer);
		EXPECT_EQ(0, outcome(worker));
		EXPECT_EQ(0, outcome(waiter));
		EXPECT_EQ(0, finish(worker));
	}
}

FIXTURE(capped) {
};

FIXTURE_SETUP(capped)
{
	set_parameter("max_per_user", CAP);
}

FIXTURE_TEARDOWN(capped)
{
}

static void become_one_user(void)
{
	become(ONE_USER);
}

TEST_F(capped, new_process_locks_and_waits)
{
	ASSERT_EQ(0, outcome(ACTOR(use_up_cap(ONE_USER); report(0); await_cue())));
	check_every_kind(become_one_user);
}

/* There is room for the claim that the parent makes meanwhile, and for nothing of the child's. */
TEST_F(capped, counted_child_is_not_ended)
{
	union object *group = new_objects(1);
	struct actor *parent, *child = new_actor();

	parent = ACTOR({
		pid_t pid;

		gosync_waitgroup_done(&use_up_cap(OTHER_USER)->wg);
		pid = gosync_waitgroup_fork(&group->wg);
		CHECK(pid >= 0);
		if (!pid) {
			me = child;
			await_cue();
			gosync_waitgroup_done(&group->wg);
			_exit(0);
		}
		report(0);
		_exit(reap(pid));
	});
	ASSERT_EQ(0, outcome(parent));
	EXPECT_EQ(ETIMEDOUT, take_until(group, GROUP, after_ns(0)));
	cue(child);
	EXPECT_EQ(0, reap(parent->pid));
	EXPECT_EQ(0, take(group, GROUP));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* Processes that do not run and are not dead: stopped, frozen, traced or suspended. */
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "object.h"

#define CGROUP	"/sys/fs/cgroup/gosync-stall"

static void resume_stopped(pid_t pid)
{
	CHECK(!kill(pid, SIGCONT));
}

static void freeze_cgroup(pid_t pid)
{
	write_file(CGROUP "/cgroup.procs", "%d", pid);
	write_file(CGROUP "/cgroup.freeze", "1");
	CHECK(EVENTUALLY(file_has(CGROUP "/cgroup.events", "frozen 1")));
}

static void thaw_cgroup(pid_t pid)
{
	write_file(CGROUP "/cgroup.freeze", "0");
}

static void trace(pid_t pid)
{
	int status;

	CHECK(!ptrace(PTRACE_SEIZE, pid, 0, 0) && !ptrace(PTRACE_INTERRUPT, pid, 0, 0));
	CHECK(waitpid(pid, &status, 0) == pid && WIFSTOPPED(status));
}

static void detach(pid_t pid)
{
	CHECK(!ptrace(PTRACE_DETACH, pid, 0, 0));
}

FIXTURE(stall) {
	union object *objects;
};

FIXTURE_VARIANT(stall) {
	void (*halt)(pid_t pid);
	void (*resume)(pid_t pid);
};

FIXTURE_VARIANT_ADD(stall, stopped) { stop_child, resume_stopped };
FIXTURE_VARIANT_ADD(stall, frozen) { freeze_cgroup, thaw_cgroup };
FIXTURE_VARIANT_ADD(stall, traced) { trace, detach };

FIXTURE_SETUP(stall)
{
	self->objects = new_objects(KINDS);
	ASSERT_TRUE(!mkdir(CGROUP, 0755) || errno == EEXIST);
}

FIXTURE_TEARDOWN(stall)
{
	rmdir(CGROUP);
}

static enum primitive rival_of(enum primitive kind)
{
	return kind == MUTEX ? MUTEX : WRITE;
}

TEST_F(stall, holder_is_not_robbed)
{
	union object *locks = self->objects;
	struct actor *waiters[READ + 1], *holder;
	enum primitive kind;

	holder = ACTOR({
		CHECK(!take(&locks[WRITE], WRITE) && !take(&locks[READ], READ));
		hold(&locks[MUTEX], MUTEX);
		unlock(&locks[WRITE], WRITE);
		unlock(&locks[READ], READ);
	});
	ASSERT_EQ(0, outcome(holder));
	variant->halt(holder->pid);
	for (kind = MUTEX; kind <= READ; kind++)
		waiters[kind] = start_waiter(&locks[kind], rival_of(kind));
	sleep_ns(TICK * 5 / 2);
	for (kind = MUTEX; kind <= READ; kind++) {
		EXPECT_TRUE(is_silent(waiters[kind]));
		EXPECT_EQ(EBUSY, try_lock(&locks[kind], rival_of(kind)));
	}

	variant->resume(holder->pid);
	ASSERT_EQ(0, finish(holder));
	for (kind = MUTEX; kind <= READ; kind++)
		EXPECT_EQ(0, outcome(waiters[kind]));
}

TEST_F(stall, waiter_holds_nobody_up)
{
	for (enum primitive kind = 0; kind < KINDS; kind++) {
		union object *o = &self->objects[kind];
		struct actor *first, *second;

		bar(o, kind);
		first = start_waiter(o, kind);
		second = start_waiter(o, kind);
		/* Old enough for a handoff. */
		sleep_ns(2 * MS);
		variant->halt(first->pid);
		unbar(o, kind);
		ASSERT_EQ(0, outcome(second)) TH_LOG("kind %d", kind);
		ASSERT_EQ(0, finish(second));
		if (kind <= READ) {
			ASSERT_EQ(0, try_lock(o, rival_of(kind)));
			unlock(o, rival_of(kind));
		}

		if (kind == SEMA)
			unbar(o, kind);
		variant->resume(first->pid);
		ASSERT_EQ(0, outcome(first)) TH_LOG("kind %d", kind);
		ASSERT_EQ(0, finish(first));
	}
}

TEST_F(stall, waiting_writer_bars_no_reader)
{
	union object *lock = self->objects;
	struct actor *writer;

	ASSERT_EQ(0, take(lock, READ));
	writer = start_waiter(lock, WRITE);
	variant->halt(writer->pid);
	ASSERT_EQ(0, finish(start_holder(lock, READ)));
	unlock(lock, READ);
	variant->resume(writer->pid);
	ASSERT_EQ(0, outcome(writer));
	ASSERT_EQ(0, finish(writer));
}

static void *unlock_on_cue(void *arg)
{
	struct thread_part *part = arg;

	me = part->actor;
	await_cue();
	unlock(part->object, part->kind);
	_exit(0);
}

TEST(end_of_the_locking_thread_is_no_death)
{
	static struct thread_part part;
	union object *lock = new_objects(1);
	struct actor *holder;
	pthread_t thread;
	char path[32];

	holder = ACTOR({
		part = (struct thread_part){ me, lock, MUTEX };
		CHECK(!take(lock, MUTEX) && !pthread_create(&thread, NULL, unlock_on_cue, &part));
		syscall(SYS_exit, 0);
	});
	snprintf(path, sizeof(path), "/proc/%d/status", holder->pid);
	ASSERT_TRUE(EVENTUALLY(file_has(path, "(zombie)")));
	ASSERT_EQ(EBUSY, try_lock(lock, MUTEX));
	ASSERT_EQ(0, finish(holder));
	ASSERT_EQ(0, try_lock(lock, MUTEX));
}

/* The write to "state" fails if a task refuses to freeze. */
TEST(suspend_is_not_blocked)
{
	union object *objects = new_objects(KINDS);
	struct actor *waiters[KINDS];
	enum primitive kind;

	for (kind = 0; kind < KINDS; kind++) {
		bar(&objects[kind], kind);
		waiters[kind] = start_waiter(&objects[kind], kind);
	}
	write_file("/sys/module/suspend/parameters/pm_test_delay", "0");
	write_file("/sys/power/pm_test", "freezer");
	write_file("/sys/power/state", "freeze");
	write_file("/sys/power/pm_test", "none");

	for (kind = 0; kind < KINDS; kind++) {
		/* A Cond's waiter has woken spuriously; the others queue again. */
		if (kind != COND) {
			await_waiters(&objects[kind], 1);
			EXPECT_TRUE(is_silent(waiters[kind]));
			unbar(&objects[kind], kind);
		}
		EXPECT_EQ(0, outcome(waiters[kind])) TH_LOG("kind %d", kind);
	}
}

TEST_HARNESS_MAIN

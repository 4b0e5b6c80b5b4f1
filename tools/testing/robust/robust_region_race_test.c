// SPDX-License-Identifier: GPL-2.0
/*
 * Processes that open one region at once, and are stopped or killed on the way.
 *
 * A victim is held at each of its system calls in turn. That covers every state that
 * others can see: between two calls it stores nothing in a named file but in_use.
 */
#include <sys/ptrace.h>

#include "region.h"

#define CROWD	24

FIXTURE(creation) {
};

FIXTURE_VARIANT(creation) {
	bool by_rename;
};

FIXTURE_VARIANT_ADD(creation, by_link) { false };
FIXTURE_VARIANT_ADD(creation, by_rename) { true };

FIXTURE_SETUP(creation)
{
	mount_shm("tmpfs", ROOM_FOR_ONE);
	if (variant->by_rename)
		do_without_tmpfile();
}

FIXTURE_TEARDOWN(creation)
{
}

/* Count this process in the region's first word, and touch the rest, which must be zeroes. */
static int visit(void)
{
	void *mem;
	int err = gosync_region_open(NAME, SIZE, LAYOUT, &mem);

	if (err)
		return err;
	/* This tells a tracer that the call is over. */
	syscall(SYS_getppid);
	for (size_t i = SIZE - 1; i >= PAGE; i -= 16 * PAGE)
		CHECK(!ADD(((char *)mem)[i], 0));
	CHECK(has_all_storage(NAME));
	ADD(*(int *)mem, 1);
	gosync_region_close(mem);
	return 0;
}

/* Returns how many have visited the region, which has to be all that there is, and removes it. */
static int count_visits(void)
{
	int *mem = must_open(NAME), visits = *mem;

	gosync_region_close(mem);
	CHECK(!unlink(NAME) && !count_files(".") && !used_blocks());
	return visits;
}

static pid_t start_victim(void)
{
	pid_t pid = CHILD(CHECK(!ptrace(PTRACE_TRACEME, 0, 0, 0)); raise(SIGSTOP); _exit(visit()));

	CHECK(waitpid(pid, NULL, 0) == pid && !ptrace(PTRACE_SETOPTIONS, pid, 0, PTRACE_O_TRACESYSGOOD));
	return pid;
}

/* Let the victim run until it is about to make a system call, and return that call's number. */
static int next_call(pid_t pid)
{
	struct __ptrace_syscall_info info;
	int status;

	do {
		CHECK(!ptrace(PTRACE_SYSCALL, pid, 0, 0) && waitpid(pid, &status, 0) == pid);
		CHECK(WIFSTOPPED(status) && ptrace(PTRACE_GET_SYSCALL_INFO, pid, sizeof(info), &info) > 0);
	} while (info.op != PTRACE_SYSCALL_INFO_ENTRY);
	return info.entry.nr;
}

/* Let it go on for @calls system calls. Returns false if it is through before that. */
static bool advance(pid_t pid, int calls)
{
	while (calls--) {
		int nr = next_call(pid);

		if (nr == SYS_getppid || nr == SYS_exit_group)
			return false;
	}
	return true;
}

static int let_finish(pid_t pid)
{
	CHECK(!ptrace(PTRACE_DETACH, pid, 0, 0));
	return reap(pid);
}

/* Returns a victim that has named the file, and is about to allocate the memory. */
static pid_t start_victim_before_allocating(void)
{
	pid_t pid = start_victim();

	while (next_call(pid) != SYS_fallocate || access(NAME, F_OK))
		;
	return pid;
}

TEST_F(creation, a_crowd_needs_room_for_one_region)
{
	for (int round = 0; round < 3; round++) {
		pid_t pids[CROWD];
		int gate[2];
		char c;

		ASSERT_EQ(0, pipe(gate));
		for (int i = 0; i < CROWD; i++)
			pids[i] = CHILD(close(gate[1]); CHECK(!read(gate[0], &c, 1)); _exit(visit()));
		close(gate[1]);
		for (int i = 0; i < CROWD; i++)
			ASSERT_EQ(0, reap(pids[i]));
		ASSERT_EQ(CROWD, count_visits());
	}
}

TEST_F(creation, a_stopped_creator_holds_nobody_up)
{
	bool more = true;
	int calls;

	for (calls = 1; more; calls++) {
		pid_t victim = start_victim();

		more = advance(victim, calls);
		ASSERT_EQ(0, visit());
		ASSERT_EQ(0, let_finish(victim));
		ASSERT_EQ(2, count_visits());
	}
	EXPECT_GT(calls, 30);
}

TEST_F(creation, a_killed_creator_leaves_the_region_or_nothing)
{
	bool more = true;
	int calls;

	for (calls = 1; more; calls++) {
		pid_t victim = start_victim();

		more = advance(victim, calls);
		kill_and_reap(victim);
		/* A temporary name stays until the region has been created. */
		if (!variant->by_rename)
			ASSERT_EQ(!access(NAME, F_OK), count_files("."));
		ASSERT_EQ(0, visit());
		ASSERT_EQ(1, count_visits());
	}
	EXPECT_GT(calls, 30);
}

TEST_F(creation, space_that_goes_midway_leaves_nothing)
{
	pid_t victim = start_victim_before_allocating();

	fill_up();
	EXPECT_EQ(ENOSPC, let_finish(victim));
	EXPECT_EQ(1, count_files("."));

	/* If the creator is dead by then, the next process removes the file. */
	ASSERT_EQ(0, unlink("filler"));
	kill_and_reap(start_victim_before_allocating());
	fill_up();
	EXPECT_EQ(ENOSPC, visit());
	EXPECT_EQ(1, count_files("."));
}

/* The victim has found no space. Space comes free, and another process opens the region. */
TEST_F(creation, a_region_in_use_is_never_removed)
{
	int refusals = 0;
	bool more = true;

	for (int calls = 1; more; calls++) {
		pid_t victim = start_victim_before_allocating();
		int ours, theirs;

		fill_up();
		more = advance(victim, calls);
		ASSERT_EQ(0, unlink("filler"));
		ours = visit();
		theirs = let_finish(victim);
		ASSERT_TRUE((!ours || ours == ENOSPC) && (!theirs || theirs == ENOSPC));
		ASSERT_EQ(!ours + !theirs, count_visits());
		refusals += !!ours;
	}
	/* Only while the victim is about to unlink: it reads, compares two files, and unlinks. */
	EXPECT_EQ(4, refusals);
}

/* The other way round: the file is removed under a victim that then finds space. */
TEST_F(creation, a_removed_file_is_never_used)
{
	pid_t victim = start_victim_before_allocating();

	fill_up();
	ASSERT_EQ(ENOSPC, visit());
	ASSERT_EQ(0, unlink("filler"));
	ASSERT_EQ(0, let_finish(victim));
	EXPECT_EQ(1, count_visits());
}

/* Whenever it appears, the victim either has its own file by then or refuses this one. */
TEST(a_file_swapped_in_midway_is_refused)
{
	bool more = true;
	int refusals = 0;

	mount_shm("tmpfs", NULL);
	for (int calls = 1; more; calls++) {
		int *planted = must_open("./planted"), err;
		pid_t victim;

		ASSERT_EQ(0, chown("planted", OTHER_USER, OTHER_USER) || try_open(NAME));
		victim = start_victim();
		more = advance(victim, calls);
		ASSERT_EQ(0, rename("planted", NAME));
		err = let_finish(victim);
		ASSERT_TRUE(!err || err == EACCES);
		ASSERT_EQ(0, *planted || unlink(NAME));
		refusals += !!err;
	}
	EXPECT_GT(refusals, 3);
}

TEST_HARNESS_MAIN

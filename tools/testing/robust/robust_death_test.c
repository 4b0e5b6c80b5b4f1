// SPDX-License-Identifier: GPL-2.0
/* What the living see when a holder, a reader or a waiter dies. */
#include <sched.h>
#include <sys/ptrace.h>

#include "object.h"

enum end { KILLED, EXITS, EXECS };

FIXTURE(holder) {
	union object *lock;
};

FIXTURE_VARIANT(holder) {
	enum primitive kind;
	enum end end;
};

FIXTURE_VARIANT_ADD(holder, mutex_killed) { MUTEX, KILLED };
FIXTURE_VARIANT_ADD(holder, mutex_exits) { MUTEX, EXITS };
FIXTURE_VARIANT_ADD(holder, mutex_execs) { MUTEX, EXECS };
FIXTURE_VARIANT_ADD(holder, writer_killed) { WRITE, KILLED };
FIXTURE_VARIANT_ADD(holder, writer_exits) { WRITE, EXITS };
FIXTURE_VARIANT_ADD(holder, writer_execs) { WRITE, EXECS };

FIXTURE_SETUP(holder)
{
	self->lock = new_objects(1);
}

FIXTURE_TEARDOWN(holder)
{
}

/* Lives until its cue, whatever becomes of its parent, and then answers. */
static int survive(void *survivor)
{
	struct actor *actor = survivor;

	while (sem_wait(&actor->cue))
		;
	STORE(actor->result, 0);
	return 0;
}

/* With a @survivor, it leaves a child behind that was cloned with @flags. */
static struct actor *start_victim(union object *lock, enum primitive kind, enum end end,
				  struct actor *survivor, int flags)
{
	static char stack[1 << 16] __attribute__((__aligned__(16)));
	struct actor *victim = ACTOR({
		CHECK(!take(lock, kind));
		if (survivor)
			CHECK(clone(survive, stack + sizeof(stack), flags | SIGCHLD, survivor) > 0);
		report(0);
		await_cue();
		if (end == EXECS)
			CHECK(!execl("/bin/sh", "sh", "-c", "kill -STOP $$", NULL));
	});

	CHECK(outcome(victim) == 0);
	return victim;
}

/* Its PID stays in use: as a zombie's, or as that of the new program, which stops itself. */
static void end_victim(struct actor *victim, enum end end)
{
	static const int codes[] = { CLD_KILLED, CLD_EXITED, CLD_STOPPED };
	siginfo_t info;

	if (end == KILLED)
		CHECK(!kill(victim->pid, SIGKILL));
	else
		cue(victim);
	CHECK(!waitid(P_PID, victim->pid, &info, WEXITED | WSTOPPED | WNOWAIT));
	CHECK(info.si_code == codes[end]);
}

TEST_F(holder, next_locker_is_told_until_repair)
{
	end_victim(start_victim(self->lock, variant->kind, variant->end, NULL, 0), variant->end);
	ASSERT_EQ(EOWNERDEAD, take(self->lock, variant->kind));
	unlock(self->lock, variant->kind);
	ASSERT_EQ(EOWNERDEAD, take(self->lock, variant->kind));
	mark_consistent(self->lock, variant->kind);
	unlock(self->lock, variant->kind);
	ASSERT_EQ(0, take(self->lock, variant->kind));
}

TEST_F(holder, try_recovers_though_its_child_lives)
{
	struct actor *child = new_actor();
	struct actor *victim = start_victim(self->lock, variant->kind, variant->end, child, 0);

	EXPECT_EQ(EBUSY, try_lock(self->lock, variant->kind));
	end_victim(victim, variant->end);
	EXPECT_EQ(EOWNERDEAD, try_lock(self->lock, variant->kind));
	cue(child);
	EXPECT_EQ(0, outcome(child));
}

static void sleepers_recover(union object *lock, enum primitive kind, enum end end, int flags)
{
	struct actor *child = new_actor(), *victim = start_victim(lock, kind, end, child, flags);
	struct actor *first = start_waiter(lock, kind);
	struct actor *second = start_waiter(lock, kind);

	let_nobody_lapse();
	end_victim(victim, end);
	CHECK(outcome(first) == EOWNERDEAD);
	CHECK(is_silent(second));
	CHECK(finish(first) == 0);
	CHECK(outcome(second) == EOWNERDEAD);
	cue(child);
	CHECK(outcome(child) == 0);
}

TEST_F(holder, sleepers_recover_though_its_child_lives)
{
	sleepers_recover(self->lock, variant->kind, variant->end, 0);
}

/* The address space does not end, so no notification comes. */
TEST_F(holder, sleepers_recover_though_its_mm_lives)
{
	sleepers_recover(self->lock, variant->kind, variant->end, CLONE_VM);
}

struct timing {
	int64_t killed, got;
};

static void time_a_death(struct timing *t)
{
	union object *lock = new_objects(1);
	struct actor *victim = start_holder(lock, MUTEX);
	pid_t waiter = CHILD({
		CHECK(take_until(lock, MUTEX, after_ns(2 * PATIENCE)) == EOWNERDEAD);
		t->got = now_ns();
	});

	await_waiters(lock, 1);
	t->killed = now_ns();
	kill_and_reap(victim->pid);
	CHECK(reap(waiter) == 0);
}

static int by_value(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

/* The sweep that finds the dead comes once a second, and would be later than this as a rule. */
TEST(death_is_notified_without_the_tick)
{
	struct timing *t = anon_shared(sizeof(*t));
	int64_t delays[15];

	stop_the_tick();
	for (int i = 0; i < ARRAY_SIZE(delays); i++) {
		time_a_death(t);
		delays[i] = t->got - t->killed;
		ASSERT_LT(delays[i], PATIENCE);
	}
	qsort(delays, ARRAY_SIZE(delays), sizeof(*delays), by_value);
	TH_LOG("from kill() to the lock: median %.2f ms", (double)delays[ARRAY_SIZE(delays) / 2] / MS);
	EXPECT_LT(delays[ARRAY_SIZE(delays) / 3], TICK * 9 / 10);
}

static void readers_die(int count)
{
	union object *lock = new_objects(1);
	struct actor *readers[count], *writer;
	int i, last = count * 19 / 20;

	for (i = 0; i < count; i++)
		readers[i] = start_holder(lock, READ);
	writer = start_waiter(lock, WRITE);
	for (i = 0; i < count; i++) {
		if (i != last)
			kill_and_reap(readers[i]->pid);
	}
	sleep_ns(TICK * 3 / 2);
	/* The try takes a step, in case the writer has been too slow to. */
	CHECK(try_lock(lock, WRITE) == EBUSY && WAITERS(&lock->rw) == 1 && is_silent(writer));
	kill_and_reap(readers[last]->pid);
	CHECK(outcome(writer) == 0);
}

TEST(writer_waits_for_the_death_of_one_reader)
{
	readers_die(1);
}

/* The last to go has no slot, here and below. */
TEST(writer_waits_for_the_death_of_more_readers_than_slots)
{
	readers_die(GOSYNC_RWMUTEX_SLOTS + 10);
}

TEST(writer_waits_for_the_death_of_500_readers)
{
	readers_die(500);
}

TEST(try_drops_a_dead_reader_but_no_live_one)
{
	union object *lock = new_objects(1);
	struct actor *first = start_holder(lock, READ), *second = start_holder(lock, READ);

	kill_and_reap(first->pid);
	ASSERT_EQ(EBUSY, try_lock(lock, WRITE));
	kill_and_reap(second->pid);
	ASSERT_EQ(0, try_lock(lock, WRITE));
}

TEST(readers_are_told_of_a_dead_writer_until_repair)
{
	union object *lock = new_objects(1);
	struct actor *writer = start_holder(lock, WRITE);
	struct actor *first = start_waiter(lock, READ), *second = start_waiter(lock, READ);

	kill_and_reap(writer->pid);
	ASSERT_EQ(EOWNERDEAD, outcome(first));
	ASSERT_EQ(EOWNERDEAD, outcome(second));
	ASSERT_EQ(0, finish(first));
	ASSERT_EQ(0, finish(second));

	ASSERT_EQ(EOWNERDEAD, try_lock(lock, READ));
	unlock(lock, READ);
	ASSERT_EQ(EOWNERDEAD, take(lock, WRITE));
	mark_consistent(lock, WRITE);
	unlock(lock, WRITE);
	ASSERT_EQ(0, take(lock, READ));
}

TEST(readers_pass_a_writer_killed_while_waiting)
{
	union object *lock = new_objects(1);
	struct actor *inside = start_holder(lock, READ), *writer = start_waiter(lock, WRITE), *late;

	/* Until the writer bars readers, one may still overtake it. */
	ASSERT_TRUE(EVENTUALLY(LOAD(lock->word.bits) & GOSYNC_STARVING));
	late = start_waiter(lock, READ);
	kill_and_reap(writer->pid);
	ASSERT_EQ(0, outcome(late));
	ASSERT_EQ(0, finish(inside));
	ASSERT_EQ(0, finish(late));
	ASSERT_EQ(0, try_lock(lock, WRITE));
}

TEST(killed_waiter_leaves_no_trace)
{
	for (enum primitive kind = 0; kind < KINDS; kind++) {
		union object *o = new_objects(1);
		struct actor *first, *second;

		bar(o, kind);
		first = start_waiter(o, kind);
		second = start_waiter(o, kind);
		kill_and_reap(first->pid);
		unbar(o, kind);
		ASSERT_EQ(0, outcome(second)) TH_LOG("kind %d", kind);
	}
}

static int cond_wait(union object *cond, union object *lock, enum primitive kind)
{
	if (kind == MUTEX)
		return gosync_cond_wait(&cond->cond, &lock->mutex);
	if (kind == WRITE)
		return gosync_cond_wait_write(&cond->cond, &lock->rw);
	return gosync_cond_wait_read(&cond->cond, &lock->rw);
}

/* It waits once, so that a wake-up that is lost cannot be made up for. */
static struct actor *start_consumer(union object *cond, union object *lock, enum primitive kind)
{
	int ahead = WAITERS(cond);
	struct actor *consumer = ACTOR({
		CHECK(!take(lock, kind));
		report(cond_wait(cond, lock, kind));
		unlock(lock, kind);
	});

	await_waiters(cond, ahead + 1);
	return consumer;
}

TEST(signal_passes_a_dying_cond_waiter)
{
	union object *cond = new_objects(2), *lock = cond + 1;
	struct actor *first = start_consumer(cond, lock, MUTEX);
	struct actor *second = start_consumer(cond, lock, MUTEX);

	ASSERT_EQ(0, gosync_init(cond));
	ASSERT_EQ(0, kill(first->pid, SIGKILL));
	gosync_cond_signal(&cond->cond);
	ASSERT_EQ(0, outcome(second));
}

TEST(cond_waiter_killed_after_its_signal_passes_it_on)
{
	union object *cond = new_objects(2), *lock = cond + 1;
	struct actor *first = start_consumer(cond, lock, MUTEX);
	struct actor *second = start_consumer(cond, lock, MUTEX);

	ASSERT_EQ(0, take(lock, MUTEX));
	gosync_cond_signal(&cond->cond);
	await_waiters(lock, 1);
	kill_and_reap(first->pid);
	unlock(lock, MUTEX);
	ASSERT_EQ(0, outcome(second));
}

/* Nobody else touches the lock or the Cond afterwards. */
TEST(consumers_wake_when_the_producer_dies_before_signalling)
{
	for (enum primitive kind = MUTEX; kind <= READ; kind++) {
		union object *cond = new_objects(2), *lock = cond + 1;
		struct actor *first = start_consumer(cond, lock, kind);
		struct actor *second = start_consumer(cond, lock, kind);

		kill_and_reap(start_holder(lock, kind == MUTEX ? MUTEX : WRITE)->pid);
		ASSERT_EQ(EOWNERDEAD, outcome(first)) TH_LOG("kind %d", kind);
		ASSERT_EQ(EOWNERDEAD, outcome(second)) TH_LOG("kind %d", kind);
	}
}

static int never_return(void *unused)
{
	report(0);
	await_cue();
	return EINVAL;
}

static int count_call(void *calls)
{
	ADD(*(int *)calls, 1);
	return 0;
}

static void once_dies(int waiters)
{
	union object *o = new_objects(1);
	int i, *calls = anon_shared(sizeof(*calls));
	struct actor *victim = ACTOR(report(gosync_once_do(&o->once, never_return, NULL)));
	pid_t others[2];

	CHECK(outcome(victim) == 0);
	for (i = 0; i < waiters; i++)
		others[i] = CHILD(CHECK(!gosync_once_do(&o->once, count_call, calls)));
	await_waiters(o, waiters);
	CHECK(LOAD(*calls) == 0);
	kill_and_reap(victim->pid);
	for (i = 0; i < waiters; i++)
		CHECK(reap(others[i]) == 0 && LOAD(*calls) == 1);
	CHECK(!gosync_once_do(&o->once, count_call, calls) && LOAD(*calls) == 1);
}

TEST(once_is_run_again_by_a_later_caller)
{
	once_dies(0);
}

TEST(once_is_run_again_by_one_waiter)
{
	once_dies(2);
}

/*
 * Have *@parent call gosync_waitgroup_fork(). Returns the child, which has not run
 * an instruction, while the parent is held inside the system call.
 */
static pid_t catch_birth(union object *group, struct actor **parent)
{
	unsigned long child;
	int status;
	pid_t pid;

	*parent = ACTOR({
		await_cue();
		report(gosync_waitgroup_fork(&group->wg) > 0 ? 0 : ECHILD);
		await_cue();
	});
	pid = (*parent)->pid;
	CHECK(!ptrace(PTRACE_SEIZE, pid, 0, PTRACE_O_TRACEFORK));
	cue(*parent);
	CHECK(waitpid(pid, &status, 0) == pid && status >> 16 == PTRACE_EVENT_FORK);
	CHECK(!ptrace(PTRACE_GETEVENTMSG, pid, 0, &child));
	CHECK(waitpid(child, &status, __WALL) == child && WIFSTOPPED(status));
	return child;
}

TEST(waitgroup_child_dies_before_fork_returns)
{
	union object *group = new_objects(1);
	struct actor *parent;

	kill_and_reap(catch_birth(group, &parent));
	ASSERT_EQ(0, ptrace(PTRACE_DETACH, parent->pid, 0, 0));
	ASSERT_EQ(0, outcome(parent));
	ASSERT_EQ(EOWNERDEAD, take(group, GROUP));
}

TEST(waitgroup_child_is_counted_until_it_dies_unborn)
{
	union object *group = new_objects(1);
	struct actor *parent, *waiter;
	pid_t child = catch_birth(group, &parent);

	ASSERT_EQ(0, ptrace(PTRACE_DETACH, parent->pid, 0, 0));
	ASSERT_EQ(0, outcome(parent));
	waiter = start_waiter(group, GROUP);
	kill_and_reap(child);
	ASSERT_EQ(EOWNERDEAD, outcome(waiter));
	gosync_waitgroup_consistent(&group->wg);
	ASSERT_EQ(0, take(group, GROUP));
}

TEST(tokens_and_plain_counts_outlive_a_death)
{
	union object *sema = new_objects(2), *group = sema + 1;

	gosync_sema_release(&sema->sema, 1);
	ASSERT_EQ(0, reap(CHILD(CHECK(!take(sema, SEMA)); bar(group, GROUP))));
	ASSERT_EQ(ETIMEDOUT, take_until(sema, SEMA, after_ns(MS)));
	ASSERT_EQ(ETIMEDOUT, take_until(group, GROUP, after_ns(MS)));
}

TEST_HARNESS_MAIN

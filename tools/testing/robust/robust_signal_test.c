// SPDX-License-Identifier: GPL-2.0
/* Waiters that are away, in a signal handler or without a CPU: what they keep, and what not. */
#include <sched.h>
#include <setjmp.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>

#include "plain.h"

#define CGROUPS		"/sys/fs/cgroup"
#define CGROUP		CGROUPS "/gosync-signal"

/* A report that is no result of a wait. */
#define IN_HANDLER	1000

#define HOLD		(20 * MS)

/* Without SA_RESTART, so that it is the library that makes the call again. */
static void handle(int sig, void (*handler)(int sig))
{
	CHECK(!sigaction(sig, &(struct sigaction){ .sa_handler = handler }, NULL));
}

static void do_nothing(int sig)
{
}

static void stay_until_cue(int sig)
{
	report(IN_HANDLER);
	await_cue();
}

static void interrupt(struct actor *waiter)
{
	CHECK(!kill(waiter->pid, SIGUSR1) && outcome(waiter) == IN_HANDLER);
}

/* Each reader lets go at its own @phase of the period, so that the holds never fall into step. */
static void read_for_ever(union object *lock, int64_t phase)
{
	CHECK(!take(lock, READ));
	report(0);
	for (;;) {
		sleep_ns(HOLD - (now_ns() - phase) % HOLD);
		unlock(lock, READ);
		CHECK(!take(lock, READ));
	}
}

TEST(profiled_writer_gets_in_among_readers)
{
	const struct itimerval khz = { { .tv_usec = 1000 }, { .tv_usec = 1000 } };
	union object *lock = new_objects(1);
	struct actor *writer;

	for (int i = 0; i < 4; i++)
		ASSERT_EQ(0, outcome(ACTOR(read_for_ever(lock, i * HOLD / 4))));
	writer = ACTOR({
		handle(SIGALRM, do_nothing);
		CHECK(!setitimer(ITIMER_REAL, &khz, NULL));
		for (;;) {
			sleep_ns(HOLD);
			pass_through(lock, WRITE);
		}
	});
	/* Once may be luck. */
	for (int i = 0; i < 10; i++) {
		ASSERT_EQ(0, outcome(writer))
			TH_LOG("turn %d", i);
	}
}

static void keep_place(struct __test_metadata *_metadata, enum primitive kind)
{
	union object *o = new_objects(1);
	struct actor *waiters[5];
	const int count = ARRAY_SIZE(waiters), middle = count / 2;
	int i;

	let_nobody_lapse();
	handle(SIGUSR1, stay_until_cue);
	bar(o, kind);
	for (i = 0; i < count; i++)
		waiters[i] = SLEEPER(o, hold(o, kind));
	interrupt(waiters[middle]);
	cue(waiters[middle]);

	unbar(o, kind);
	for (i = 0; i < count; i++) {
		ASSERT_EQ(0, outcome(waiters[i])) TH_LOG("waiter %d", i);
		ASSERT_EQ(0, finish(waiters[i]));
		if (kind == SEMA)
			unbar(o, kind);
	}
}

TEST(mutex_waiter_keeps_its_place)
{
	keep_place(_metadata, MUTEX);
}

TEST(semaphore_waiter_keeps_its_place)
{
	keep_place(_metadata, SEMA);
}

TEST(writer_keeps_its_place)
{
	keep_place(_metadata, WRITE);
}

static union object *group;

static void unmap_group(int sig)
{
	CHECK(!munmap(group, sizeof(*group)));
}

/* The word counts rounds modulo 8, so it ends up as the waiter last saw it. */
static void miss_rounds(struct __test_metadata *_metadata, bool stopped, bool unmapped)
{
	handle(SIGUSR1, stay_until_cue);
	handle(SIGUSR2, unmap_group);
	for (int rounds = 8; rounds <= 16; rounds += 8) {
		struct actor *waiter;

		group = new_objects(1);
		bar(group, GROUP);
		waiter = SLEEPER(group, pass_through(group, GROUP));
		if (stopped)
			stop_child(waiter->pid);
		else
			interrupt(waiter);
		for (int i = 0; i < rounds; i++) {
			unbar(group, GROUP);
			bar(group, GROUP);
		}

		/* This is handled before the wait resumes. */
		if (unmapped)
			ASSERT_EQ(0, kill(waiter->pid, SIGUSR2));
		if (stopped)
			CHECK(!kill(waiter->pid, SIGCONT));
		else
			cue(waiter);
		ASSERT_EQ(0, outcome(waiter)) TH_LOG("%d rounds", rounds);
	}
}

TEST(group_restarts_while_stopped)
{
	miss_rounds(_metadata, true, false);
}

TEST(group_restarts_during_a_handler)
{
	miss_rounds(_metadata, false, false);
}

TEST(group_restarts_and_is_unmapped_while_stopped)
{
	miss_rounds(_metadata, true, true);
}

TEST(group_restarts_and_is_unmapped_during_a_handler)
{
	miss_rounds(_metadata, false, true);
}

/* An actor's part: wait once on the Cond at @o[0], over the lock at @o[1]. */
static void wait_for_signal(union object *o, enum primitive side)
{
	int err;

	CHECK(!take(&o[1], side));
	err = cond_wait_over(&o[0], &o[1], side);
	unlock(&o[1], side);
	report(err);
}

TEST(cond_waiters_hear_of_a_dead_holder_without_the_tick)
{
	stop_the_tick();
	for (enum primitive side = MUTEX; side <= READ; side++) {
		union object *o = new_objects(2);
		struct actor *first = SLEEPER(o, wait_for_signal(o, side));
		struct actor *second = SLEEPER(o, wait_for_signal(o, side));

		kill_and_reap(start_holder(&o[1], rival_of(side))->pid);
		ASSERT_EQ(EOWNERDEAD, outcome(first)) TH_LOG("side %d", side);
		ASSERT_EQ(EOWNERDEAD, outcome(second)) TH_LOG("side %d", side);
	}
}

/* Two waiters of one object, of which the first will be away. */
static const struct {
	enum primitive first, second;
} pairs[] = {
	{ MUTEX, MUTEX }, { WRITE, WRITE }, { WRITE, READ }, { READ, WRITE }, { READ, READ },
	{ SEMA, SEMA }, { GROUP, GROUP }, { COND, COND }, { ONCE, ONCE },
};

#define PAIRS	ARRAY_SIZE(pairs)

static sigjmp_buf way_out;

static void jump_out(int sig)
{
	siglongjmp(way_out, 1);
}

static void wait_unless_jumping(union object *o, enum primitive kind)
{
	if (sigsetjmp(way_out, 1))
		stay_until_cue(0);
	else
		pass_through(o, kind);
}

static void overtake_handlers(struct __test_metadata *_metadata, void (*handler)(int sig))
{
	stop_the_tick();
	handle(SIGUSR1, handler);
	for (int i = 0; i < PAIRS; i++) {
		enum primitive kind = pairs[i].first;
		union object *o = new_objects(1);
		struct actor *first, *second;

		bar_any(o, kind);
		first = SLEEPER(o, wait_unless_jumping(o, kind));
		second = SLEEPER(o, pass_through(o, pairs[i].second));
		/* Old enough for a handoff. */
		sleep_ns(2 * MS);
		interrupt(first);
		unbar_any(o, kind);
		ASSERT_EQ(0, outcome(second)) TH_LOG("pair %d", i);
		/* Nor is a newcomer held up. */
		if (kind == SEMA)
			unbar(o, kind);
		if (kind <= SEMA)
			ASSERT_EQ(0, outcome(ACTOR(pass_through(o, kind)))) TH_LOG("pair %d", i);

		if (kind == SEMA)
			unbar(o, kind);
		cue(first);
		if (handler == stay_until_cue)
			ASSERT_EQ(0, outcome(first)) TH_LOG("pair %d", i);
		ASSERT_EQ(0, reap(first->pid));
	}
}

TEST(waiter_that_stays_in_its_handler_holds_nobody_up)
{
	overtake_handlers(_metadata, stay_until_cue);
}

TEST(waiter_that_jumps_out_holds_nobody_up)
{
	overtake_handlers(_metadata, jump_out);
}

TEST(writer_that_jumps_out_bars_no_reader)
{
	union object *lock = new_objects(1);
	struct actor *writer, *reader;

	stop_the_tick();
	handle(SIGUSR1, jump_out);
	ASSERT_EQ(0, take(lock, READ));
	writer = SLEEPER(lock, wait_unless_jumping(lock, WRITE));
	reader = SLEEPER(lock, pass_through(lock, READ));
	interrupt(writer);
	EXPECT_EQ(0, outcome(reader));
}

/*
 * Slow waiters share the last CPU with a spinner, which leaves them no time on it.
 * The scheduler relents after a second, so a test stalls all of them at once, and
 * sees that they have not run by the time that the others are through.
 */
FIXTURE(starved) {
	struct actor *spinner;
	unsigned long spins;
};

FIXTURE_VARIANT(starved) {
	bool quota;
	int policy;
};

FIXTURE_VARIANT_ADD(starved, out_of_quota) { true, SCHED_OTHER };
FIXTURE_VARIANT_ADD(starved, nice_19) { false, SCHED_OTHER };
FIXTURE_VARIANT_ADD(starved, sched_idle) { false, SCHED_IDLE };

static void run_on(int first, int last)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	while (first <= last)
		CPU_SET(first++, &cpus);
	CHECK(!sched_setaffinity(0, sizeof(cpus), &cpus));
}

static int last_cpu(void)
{
	return sysconf(_SC_NPROCESSORS_ONLN) - 1;
}

static void be_slow(bool quota, int policy)
{
	run_on(last_cpu(), last_cpu());
	if (quota)
		write_file(CGROUP "/cgroup.procs", "0");
	CHECK(!setpriority(PRIO_PROCESS, 0, 19));
	CHECK(!sched_setscheduler(0, policy, &(struct sched_param){}));
}

FIXTURE_SETUP(starved)
{
	run_on(0, last_cpu() - 1);
	if (variant->quota) {
		write_file(CGROUPS "/cgroup.subtree_control", "+cpu");
		ASSERT_EQ(0, mkdir(CGROUP, 0755));
	}
	self->spinner = ACTOR({
		be_slow(variant->quota, variant->policy);
		if (!variant->quota)
			CHECK(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
		report(0);
		await_cue();
		for (;;)
			ADD(self->spins, 1);
	});
	ASSERT_EQ(0, outcome(self->spinner));
	stop_the_tick();
}

FIXTURE_TEARDOWN_PARENT(starved)
{
	if (variant->quota) {
		write_file(CGROUP "/cpu.max", "max");
		write_file(CGROUP "/cgroup.kill", "1");
		CHECK(EVENTUALLY(!rmdir(CGROUP)));
		write_file(CGROUPS "/cgroup.subtree_control", "-cpu");
	}
}

static bool stands_still(unsigned long *spins)
{
	unsigned long before = LOAD(*spins);

	sleep_ns(20 * MS);
	return LOAD(*spins) == before;
}

static void starve(struct actor *spinner, unsigned long *spins, bool quota)
{
	cue(spinner);
	CHECK(EVENTUALLY(LOAD(*spins)));
	if (!quota)
		return;
	/* The count goes up as a period begins, and the spinner then uses up that one's quota. */
	write_file(CGROUP "/cpu.max", "1000 1000000");
	CHECK(EVENTUALLY(!file_has(CGROUP "/cpu.stat", "nr_throttled 0\n")));
	CHECK(EVENTUALLY(stands_still(spins)));
}

static void relent(struct actor *spinner, bool quota)
{
	if (quota)
		write_file(CGROUP "/cpu.max", "max");
	kill_and_reap(spinner->pid);
}

/* They stay on afterwards, since an exit may wait for something on the spinner's CPU. */
#define QUICK(o, ...)	SLEEPER(o, __VA_ARGS__; await_cue())
#define SLOW(o, ...)	SLEEPER(o, be_slow(variant->quota, variant->policy); __VA_ARGS__)

TEST_F(starved, waiter_holds_nobody_up)
{
	struct actor *first[PAIRS], *second[PAIRS];
	union object *o = new_objects(PAIRS);
	int i;

	for (i = 0; i < PAIRS; i++) {
		bar_any(&o[i], pairs[i].first);
		first[i] = SLOW(&o[i], pass_through(&o[i], pairs[i].first));
		second[i] = QUICK(&o[i], pass_through(&o[i], pairs[i].second));
	}
	starve(self->spinner, &self->spins, variant->quota);
	for (i = 0; i < PAIRS; i++)
		unbar_any(&o[i], pairs[i].first);
	for (i = 0; i < PAIRS; i++) {
		ASSERT_EQ(0, outcome(second[i])) TH_LOG("pair %d", i);
		ASSERT_TRUE(is_silent(first[i])) TH_LOG("pair %d", i);
	}

	relent(self->spinner, variant->quota);
	for (i = 0; i < PAIRS; i++) {
		if (pairs[i].first == SEMA)
			unbar(&o[i], SEMA);
		EXPECT_EQ(0, outcome(first[i])) TH_LOG("pair %d", i);
	}
}

/* A Cond for each side of a lock, with the slow waiter first and with it last. */
TEST_F(starved, waiter_does_not_hold_up_a_broadcast)
{
	struct {
		union object *o;
		enum primitive side;
		struct actor *slow, *quick[2];
	} conds[2 * (READ + 1)], *c, *end = conds + ARRAY_SIZE(conds);
	int i;

	for (c = conds; c < end; c++) {
		bool slow_first = (c - conds) % 2;

		c->o = new_objects(2);
		c->side = (c - conds) / 2;
		if (slow_first)
			c->slow = SLOW(c->o, wait_for_signal(c->o, c->side));
		for (i = 0; i < ARRAY_SIZE(c->quick); i++)
			c->quick[i] = QUICK(c->o, wait_for_signal(c->o, c->side));
		if (!slow_first)
			c->slow = SLOW(c->o, wait_for_signal(c->o, c->side));
	}
	starve(self->spinner, &self->spins, variant->quota);
	for (c = conds; c < end; c++) {
		bar(&c->o[1], c->side);
		gosync_cond_broadcast(&c->o->cond);
		unbar(&c->o[1], c->side);
	}
	for (c = conds; c < end; c++) {
		for (i = 0; i < ARRAY_SIZE(c->quick); i++) {
			ASSERT_EQ(0, outcome(c->quick[i]))
				TH_LOG("Cond %td", c - conds);
		}
		ASSERT_TRUE(is_silent(c->slow)) TH_LOG("Cond %td", c - conds);
	}

	relent(self->spinner, variant->quota);
	for (c = conds; c < end; c++)
		EXPECT_EQ(0, outcome(c->slow)) TH_LOG("Cond %td", c - conds);
}

TEST_HARNESS_MAIN

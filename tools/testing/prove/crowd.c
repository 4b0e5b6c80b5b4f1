// SPDX-License-Identifier: GPL-2.0
/*
 * Thousands of processes, each a member, sleep on one object after another. The
 * checks count wake-ups, which no load on the machine changes; times are only shown.
 */
#include <error.h>
#include <kselftest.h>
#include <sys/wait.h>

#include "util.h"

#define DEATHS		20

struct gate {
	struct gosync_waitgroup wg;
	int arrived, passed, slept;
	int wakeups;
};

static struct {
	struct gate few, all, last;
	struct gosync_mutex mutex, elsewhere;
	struct gosync_rwmutex rw;
	int queued, locked;
	int64_t recovered;
} *shared;

static int crowd;

static void wait_at(struct gate *gate)
{
	long n = -count_sleeps();

	ADD(gate->arrived, 1);
	CHECK(!gosync_waitgroup_wait(&gate->wg));
	n += count_sleeps();
	ADD(gate->slept, n > 0);
	/* The first waiter has a tick, so its count grows with the time. */
	ADD(gate->wakeups, n < DEATHS ? n : DEATHS);
	ADD(gate->passed, 1);
}

/* It exits with its read lock. */
static void member(bool among_few)
{
	if (among_few)
		wait_at(&shared->few);
	wait_at(&shared->all);

	ADD(shared->queued, 1);
	CHECK(!gosync_mutex_lock(&shared->mutex));
	shared->locked++;
	gosync_mutex_unlock(&shared->mutex);

	CHECK(!gosync_rwmutex_rlock(&shared->rw));
	wait_at(&shared->last);
}

/* A word counts only so many waiters. */
static bool only_we_run(void)
{
	FILE *file = fopen("/proc/loadavg", "r");
	int running;

	CHECK(file && fscanf(file, "%*s %*s %*s %d", &running) == 1);
	fclose(file);
	return running == 1;
}

/* This gives up only when the counter has stopped moving. */
static void await_count(int *counter, int goal)
{
	for (int last; (last = LOAD(*counter)) < goal; sleep_ns(5 * MS))
		CHECK(EVENTUALLY(LOAD(*counter) != last));
}

static void await_sleepers(int *arrived, int n)
{
	await_count(arrived, n);
	CHECK(EVENTUALLY(only_we_run()));
}

static void open_gate(struct gate *gate, int n)
{
	int64_t start;

	await_sleepers(&gate->arrived, n);
	start = now_ns();
	gosync_waitgroup_done(&gate->wg);
	await_count(&gate->passed, n);
	ksft_print_msg("%d waiters: %d wake-ups, in %lld us for each\n", n, gate->wakeups,
		       (now_ns() - start) / n / 1000LL);
}

/* The shortest time from the kill of a holder until its waiter has the lock. */
static int64_t time_deaths(void)
{
	struct gosync_mutex *m = &shared->elsewhere;
	int64_t start, best = INT64_MAX;

	for (int i = 0; i < DEATHS; i++) {
		pid_t waiter, holder = CHILD(CHECK(!gosync_mutex_lock(m)); pause());

		CHECK(EVENTUALLY(LOAD(m->word.bits) & GOSYNC_LOCKED));
		waiter = CHILD(CHECK(gosync_mutex_lock(m) == EOWNERDEAD);
			       STORE(shared->recovered, now_ns());
			       gosync_mutex_consistent(m);
			       gosync_mutex_unlock(m));
		CHECK(EVENTUALLY(WAITERS(m)));
		start = now_ns();
		kill_and_reap(holder);
		CHECK(!reap(waiter));
		if (shared->recovered - start < best)
			best = shared->recovered - start;
	}
	return best;
}

static void gather(void)
{
	int64_t start = now_ns();

	for (int i = 0; i < crowd / 10; i++)
		CHILD(member(true));
	open_gate(&shared->few, crowd / 10);
	for (int i = crowd / 10; i < crowd; i++)
		CHILD(member(false));
	await_sleepers(&shared->all.arrived, crowd);
	ksft_print_msg("%d members, in %lld s\n", crowd, (now_ns() - start) / SEC);
}

static bool all_exit(void)
{
	int status, n = 0;

	while (wait(&status) > 0)
		n += !status;
	return n == crowd;
}

int main(int argc, char **argv)
{
	int64_t alone, in_crowd;

	crowd = argc == 2 ? atoi(argv[1]) : 0;
	if (crowd < 100)
		error(2, 0, "usage: crowd PROCESSES, of which there must be 100 or more");
	ksft_print_header();
	ksft_set_plan(5);
	shared = shared_alloc(sizeof(*shared));
	gosync_waitgroup_add(&shared->few.wg, 1);
	gosync_waitgroup_add(&shared->all.wg, 1);
	gosync_waitgroup_add(&shared->last.wg, 1);
	CHECK(!gosync_mutex_lock(&shared->mutex));

	alone = time_deaths();
	gather();
	in_crowd = time_deaths();
	ksft_print_msg("a death takes %lld us, and %lld us beside %d sleepers\n", alone / 1000LL,
		       in_crowd / 1000LL, crowd);
	open_gate(&shared->all, crowd);
	ksft_test_result(shared->all.slept == crowd, "%d members sleep on one WaitGroup\n", crowd);
	ksft_test_result(shared->all.wakeups < 2 * crowd,
			 "each wakes about once, though %d unrelated holders died\n", DEATHS);

	await_sleepers(&shared->queued, crowd);
	gosync_mutex_unlock(&shared->mutex);
	await_sleepers(&shared->last.arrived, crowd);
	ksft_test_result(shared->locked == crowd, "all queue for one mutex, and get it\n");
	ksft_test_result(gosync_rwmutex_trylock(&shared->rw) == EBUSY, "all hold one read lock\n");

	gosync_waitgroup_done(&shared->last.wg);
	ksft_test_result(!gosync_rwmutex_lock(&shared->rw) && LOAD(shared->last.passed) == crowd &&
			 all_exit(), "a writer gets in when all have died, and not before\n");
	ksft_finished();
}

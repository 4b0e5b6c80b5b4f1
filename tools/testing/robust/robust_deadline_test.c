// SPDX-License-Identifier: GPL-2.0
/*
 * Deadlines under signals and steps of the wall clock. The disturbance goes on
 * until the wait ends, so a deadline that it stretched would never come.
 */
#include "object.h"

#define WAIT		(200 * MS)
#define HOUR		3600
#define DISTURBANCES	5	/* that a wait must meet; on a slow machine, a longer one does */

static int *disturbances;

static void on_signal(int sig)
{
	ADD(*disturbances, 1);
}

static void step_clock(time_t seconds)
{
	struct timespec ts;

	CHECK(!clock_gettime(CLOCK_REALTIME, &ts));
	ts.tv_sec += seconds;
	CHECK(!clock_settime(CLOCK_REALTIME, &ts));
}

FIXTURE(deadline) {
	time_t stepped;
};

FIXTURE_VARIANT(deadline) {
	time_t step;	/* 0 for signals */
	int sa_flags;
};

FIXTURE_VARIANT_ADD(deadline, signals) { 0, 0 };
FIXTURE_VARIANT_ADD(deadline, restarting_signals) { 0, SA_RESTART };
FIXTURE_VARIANT_ADD(deadline, clock_forward) { HOUR };
FIXTURE_VARIANT_ADD(deadline, clock_back) { -HOUR };

FIXTURE_SETUP(deadline)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = variant->sa_flags };

	disturbances = anon_shared(sizeof(*disturbances));
	ASSERT_EQ(0, sigaction(SIGUSR1, &action, NULL));
}

FIXTURE_TEARDOWN(deadline)
{
	step_clock(-self->stepped);
}

static void wait_out(union object *o, enum primitive kind, bool signals)
{
	static int own_count;
	int64_t wait = WAIT;
	int met, err;

	if (signals)
		disturbances = &own_count;
	for (;; wait *= 2) {
		int64_t start = now_ns();
		struct timespec deadline = after_ns(wait);

		met = -LOAD(*disturbances);
		/* A handler ends a Cond's wait, as a spurious wake-up. */
		do
			err = take_until(o, kind, deadline);
		while (!err && kind == COND && signals);
		CHECK(err == ETIMEDOUT);
		CHECK(now_ns() - start >= wait);
		met += LOAD(*disturbances);
		if (met >= DISTURBANCES)
			break;
		dprintf(STDERR_FILENO, "# only %d disturbances in %lld ms\n", met, wait / MS);
	}
	report(0);
}

/* Returns whether all had finished already. */
static bool disturb(struct actor **waiters, time_t step, time_t *stepped)
{
	bool finished = true;

	for (enum primitive kind = 0; kind < KINDS; kind++) {
		if (!is_silent(waiters[kind]))
			continue;
		finished = false;
		if (!step)
			CHECK(!kill(waiters[kind]->pid, SIGUSR1));
	}
	if (step) {
		step_clock(step);
		*stepped += step;
		ADD(*disturbances, 1);
	}
	return finished;
}

TEST_F(deadline, is_kept)
{
	union object *objects = new_objects(KINDS);
	struct actor *waiters[KINDS];

	for (enum primitive kind = 0; kind < KINDS; kind++) {
		bar(&objects[kind], kind);
		waiters[kind] = ACTOR(wait_out(&objects[kind], kind, !variant->step));
	}
	EXPECT_TRUE(EVENTUALLY(disturb(waiters, variant->step, &self->stepped)));
}

TEST_HARNESS_MAIN

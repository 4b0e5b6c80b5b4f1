/* SPDX-License-Identifier: GPL-2.0 */
/* What tasks do with a WaitGroup. */
#ifndef GOSYNC_BENCH_GROUP_LOOP_H
#define GOSYNC_BENCH_GROUP_LOOP_H

#include "workload.h"

struct bench_group_ops {
	void (*add)(void *group, int n);	/* only to a group at zero */
	void (*done)(void *group);
	void (*wait)(void *group);
};

/*
 * Task 0 lets the others through a gate, which is a group of one, and waits for
 * their dones on another group; two such pairs take turns. An operation is one
 * round.
 */
static __always_inline void bench_group_loop(struct bench_task *t, const struct bench_group_ops ops)
{
	struct bench_run *run = t->run;
	struct bench_pace pace = { bench_clock(), 1 };
	struct bench_slot *gate, *next, *group;
	bool last = false;
	__u32 i, round;
	__u64 since;

	for (round = 0; !last; round++) {
		gate = bench_slot(run, round & 1);
		next = bench_slot(run, ~round & 1);
		group = bench_slot(run, 2 + (round & 1));
		if (t->index) {
			ops.wait(gate->lock);
			last = gate->closed;
			t->round = round + 1;
			bench_work(run->shape.hold);
			ops.done(group->lock);
			continue;
		}

		pace.batch = 1;
		last = round && !bench_goes_on(t, &pace, true);
		gate->closed = last;
		since = bench_clock();
		ops.add(next->lock, 1);
		ops.add(group->lock, run->shape.tasks - 1);
		ops.done(gate->lock);
		ops.wait(group->lock);
		bench_waited(t, since);
		for (i = 1; i < run->shape.tasks; i += 1 + i / 4)
			t->result.faults += run->tasks[i].round != round + 1;
	}
}

/* Also defines name_begin(), which shuts the first gate. */
#define BENCH_GROUP(name, add, ...)							\
	static void name(struct bench_task *t)						\
	{										\
		if (t->run->shape.loop == BENCH_USUAL)					\
			bench_group_loop(t, (struct bench_group_ops){ add, __VA_ARGS__ }); \
		else									\
			t->result.refused = true;					\
	}										\
	static int name##_begin(struct bench_run *run)					\
	{										\
		add(bench_slot(run, 0)->lock, 1);					\
		return 0;								\
	}

#endif

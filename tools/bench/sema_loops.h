/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What tasks do with a semaphore, besides using it as a lock. ops.lock acquires a
 * token and ops.unlock releases one. Every semaphore starts with one token.
 */
#ifndef GOSYNC_BENCH_SEMA_LOOPS_H
#define GOSYNC_BENCH_SEMA_LOOPS_H

#include "lock_loops.h"

/*
 * Each task has a semaphore, and one token goes round from each to the next. An
 * operation is a lap. Task 0 ends the run by sending the token round once more.
 */
static __always_inline void bench_ring_loop(struct bench_task *t, const struct bench_lock_ops ops)
{
	struct bench_run *run = t->run;
	struct bench_slot *data = bench_slot(run, 0);
	void *next = bench_slot(run, (t->index + 1) % run->shape.tasks)->lock;
	void *mine = bench_slot(run, t->index)->lock;
	__u64 since;
	bool closed;

	/* Take away the token that the semaphore started with. */
	ops.lock(mine);
	do {
		if (t->index)
			ops.lock(mine);
		closed = data->closed;
		t->result.faults += data->count != t->result.added * run->shape.tasks + t->index;
		data->count++;
		t->result.added++;
		since = t->index ? 0 : bench_since(t);
		ops.unlock(next);
		if (t->index)
			continue;
		ops.lock(mine);
		if (since)
			bench_waited(t, since);
		data->closed = !bench_round_done(t, 1);
	} while (!closed);
}

/* As in a pool of connections: there are shape.count tokens, and whoever has one sleeps. */
static __always_inline void bench_slots_loop(struct bench_task *t, const struct bench_lock_ops ops)
{
	const struct bench_shape *s = &t->run->shape;
	struct bench_slot *pool = bench_slot(t->run, 0);
	__u64 since;
	__u32 n;

	for (n = 1; !t->index && n < s->count; n++)
		ops.unlock(pool->lock);
	do {
		since = bench_since(t);
		ops.lock(pool->lock);
		if (since)
			bench_waited(t, since);
		t->result.faults += __atomic_add_fetch(&pool->queued, 1, __ATOMIC_RELAXED) > s->count;
		bench_sleep(s->sleep_ns);
		__atomic_sub_fetch(&pool->queued, 1, __ATOMIC_RELAXED);
		ops.unlock(pool->lock);
		bench_work(s->gap);
	} while (bench_round_done(t, 1));
}

#define BENCH_SEMA(name, ...)								\
	BENCH_LOCK(name##_as_lock, __VA_ARGS__)						\
	static void name(struct bench_task *t)						\
	{										\
		if (t->run->shape.loop == BENCH_RING)					\
			bench_ring_loop(t, (struct bench_lock_ops){ __VA_ARGS__ });	\
		else if (t->run->shape.loop == BENCH_SLOTS)				\
			bench_slots_loop(t, (struct bench_lock_ops){ __VA_ARGS__ });	\
		else									\
			name##_as_lock(t);						\
	}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What tasks do with a mutex and its condition variables. */
#ifndef GOSYNC_BENCH_COND_LOOPS_H
#define GOSYNC_BENCH_COND_LOOPS_H

#include "workload.h"

#define BENCH_CONDS	3

/* @cond is below BENCH_CONDS. In a queue, producers wait on 0 and consumers on 1. */
struct bench_queue_ops {
	void (*lock)(void *lock);
	void (*unlock)(void *lock);
	void (*wait)(void *lock, int cond);
	void (*signal)(void *lock, int cond);
	void (*broadcast)(void *lock, int cond);
};

/* Put or take one item. Fails if the queue has been closed. */
static __always_inline bool bench_queue_op(struct bench_task *t, const struct bench_queue_ops ops,
					   struct bench_slot *q, int side)
{
	__u64 since = t->run->shape.flags & BENCH_TIMED ? bench_clock() : 0;
	bool open;

	ops.lock(q->lock);
	while (!q->closed && q->queued == (side ? 0 : BENCH_QUEUE_SIZE))
		ops.wait(q->lock, side);
	open = !q->closed;
	if (open) {
		q->queued += side ? -1 : 1;
		q->count++;
		t->result.added++;
		t->result.faults += q->queued > BENCH_QUEUE_SIZE;
		ops.signal(q->lock, !side);
	}
	ops.unlock(q->lock);
	if (since)
		bench_waited(t, since);
	return open;
}

/* Even tasks produce and odd ones consume. An operation is an item that arrives. */
static __always_inline void bench_queue_loop(struct bench_task *t, const struct bench_queue_ops ops)
{
	struct bench_slot *q = bench_slot(t->run, 0);
	struct bench_pace pace = { bench_clock(), 1 };
	int side = t->index & 1;
	__u32 n;

	do {
		for (n = pace.batch; n; n--) {
			if (!bench_queue_op(t, ops, q, side))
				return;
			bench_work(t->run->shape.gap);
		}
	} while (bench_goes_on(t, &pace, side));

	ops.lock(q->lock);
	q->closed = true;
	ops.broadcast(q->lock, 0);
	ops.broadcast(q->lock, 1);
	ops.unlock(q->lock);
}

/* Count an operation, which was timed from @since unless that is 0. The first task ends the run. */
static __always_inline bool bench_was_last(struct bench_task *t, __u64 since)
{
	t->result.added++;
	if (since)
		bench_waited(t, since);
	return !t->index && !bench_round_done(t, 1);
}

/* The tasks take turns, in the order of their numbers. An operation is a turn of every task. */
static __always_inline void bench_turns_loop(struct bench_task *t, const struct bench_queue_ops ops)
{
	const __u32 tasks = t->run->shape.tasks, next = (t->index + 1) % tasks;
	struct bench_slot *q = bench_slot(t->run, 0);
	bool closed, last = false;
	__u64 since;

	do {
		since = t->index ? 0 : bench_since(t);
		ops.lock(q->lock);
		while (q->round != t->index)
			ops.wait(q->lock, t->index & 1);
		q->round = next;
		q->count++;
		q->closed |= last;
		closed = q->closed;
		/* With more than two tasks, several share a Cond. */
		if (tasks == 2)
			ops.signal(q->lock, next & 1);
		else
			ops.broadcast(q->lock, next & 1);
		ops.unlock(q->lock);
		last = bench_was_last(t, since);
	} while (!closed);
}

/*
 * Task 0 waits until all others are asleep on a Cond, and broadcasts. What is
 * timed is from then until the last of them has run, not counting a laggard.
 *
 * A laggard has to be first in the Cond's queue. So if there is one, the others
 * wait on a second Cond, the lobby, until task 0 has seen it arrive.
 */
enum { BENCH_COND_GO, BENCH_COND_LOBBY, BENCH_COND_ARRIVED };

static __always_inline void bench_arrive(const struct bench_queue_ops ops, struct bench_slot *q)
{
	if (++q->arrived == q->awaited)
		ops.signal(q->lock, BENCH_COND_ARRIVED);
}

static __always_inline void bench_await(const struct bench_queue_ops ops, struct bench_slot *q,
					__u32 arrivals)
{
	q->awaited += arrivals;
	while (q->arrived != q->awaited)
		ops.wait(q->lock, BENCH_COND_ARRIVED);
}

static __always_inline void bench_broadcaster(struct bench_task *t,
					      const struct bench_queue_ops ops)
{
	const struct bench_shape *s = &t->run->shape;
	const __u32 prompt = s->tasks - 1 - bench_has_laggard(s);
	struct bench_slot *q = bench_slot(t->run, 0);
	bool last;

	ops.lock(q->lock);
	do {
		bench_await(ops, q, s->tasks - 1);
		if (bench_has_laggard(s)) {
			q->admitted++;
			ops.broadcast(q->lock, BENCH_COND_LOBBY);
			bench_await(ops, q, prompt);
		}
		ops.unlock(q->lock);
		last = q->round && !bench_round_done(t, 1);
		/* Let the last to arrive stop spinning and fall asleep. */
		bench_sleep(s->sleep_ns);

		ops.lock(q->lock);
		q->closed = last;
		q->round++;
		q->queued = prompt;
		q->since = bench_clock();
		ops.broadcast(q->lock, BENCH_COND_GO);
	} while (!last);
	ops.unlock(q->lock);
}

static __always_inline void bench_listener(struct bench_task *t, const struct bench_queue_ops ops)
{
	const struct bench_shape *s = &t->run->shape;
	const bool laggard = bench_is_laggard(s, t->index);
	struct bench_slot *q = bench_slot(t->run, 0);
	__u32 round;

	ops.lock(q->lock);
	for (round = 0; ; round++) {
		if (bench_has_laggard(s) && !laggard) {
			bench_arrive(ops, q);
			while (q->admitted == round)
				ops.wait(q->lock, BENCH_COND_LOBBY);
		}
		bench_arrive(ops, q);
		while (q->round == round)
			ops.wait(q->lock, BENCH_COND_GO);
		if (q->closed)
			break;
		q->count++;
		t->result.added++;
		if (laggard) {
			/* The scheduler holds back only a task that has used its share. */
			ops.unlock(q->lock);
			bench_work(s->gap);
			ops.lock(q->lock);
		} else if (!--q->queued) {
			bench_waited(t, q->since);
		}
	}
	ops.unlock(q->lock);
}

/* All tasks work, and then meet at a barrier made of the mutex and a Cond. It counts rounds. */
static __always_inline void bench_barrier_loop(struct bench_task *t,
					       const struct bench_queue_ops ops)
{
	const struct bench_shape *s = &t->run->shape;
	struct bench_slot *q = bench_slot(t->run, 0);
	bool closed, last = false;
	__u32 round = 0;
	__u64 since;

	do {
		bench_work(s->gap);
		since = bench_since(t);
		ops.lock(q->lock);
		q->count++;
		q->closing |= last;
		if (++q->arrived == s->tasks) {
			q->arrived = 0;
			q->closed = q->closing;
			q->round++;
			ops.broadcast(q->lock, 0);
		}
		while (q->round == round)
			ops.wait(q->lock, 0);
		t->result.faults += q->round != ++round;
		closed = q->closed;
		ops.unlock(q->lock);
		last = bench_was_last(t, since);
	} while (!closed);
}

/*
 * Task 0 submits single jobs, with a sleep before each, to workers that are
 * mostly idle. What is timed is from a job's submission until a worker has it.
 */
static __always_inline void bench_submitter(struct bench_task *t, const struct bench_queue_ops ops)
{
	struct bench_run *run = t->run;
	struct bench_slot *q = bench_slot(run, 0);
	__u64 since;

	do {
		bench_sleep(run->shape.sleep_ns);
		since = bench_clock();
		ops.lock(q->lock);
		while (q->queued == BENCH_QUEUE_SIZE)
			ops.wait(q->lock, 0);
		run->jobs[(q->count + q->queued++) % BENCH_QUEUE_SIZE] = since;
		ops.signal(q->lock, 1);
		ops.unlock(q->lock);
	} while (bench_round_done(t, 1));

	ops.lock(q->lock);
	q->closed = true;
	ops.broadcast(q->lock, 1);
	ops.unlock(q->lock);
}

static __always_inline void bench_worker(struct bench_task *t, const struct bench_queue_ops ops)
{
	struct bench_run *run = t->run;
	struct bench_slot *q = bench_slot(run, 0);
	__u64 since;

	for (;;) {
		ops.lock(q->lock);
		while (!q->queued && !q->closed)
			ops.wait(q->lock, 1);
		if (!q->queued)
			break;
		since = run->jobs[q->count++ % BENCH_QUEUE_SIZE];
		if (q->queued-- == BENCH_QUEUE_SIZE)
			ops.signal(q->lock, 0);
		ops.unlock(q->lock);
		t->result.added++;
		bench_waited(t, since);
		bench_work(run->shape.gap);
	}
	ops.unlock(q->lock);
}

static __always_inline void bench_other_cond_loops(struct bench_task *t,
						   const struct bench_queue_ops ops)
{
	const __u32 loop = t->run->shape.loop;

	if (loop == BENCH_TURNS)
		bench_turns_loop(t, ops);
	else if (loop == BENCH_BROADCAST && !t->index)
		bench_broadcaster(t, ops);
	else if (loop == BENCH_BROADCAST)
		bench_listener(t, ops);
	else if (loop == BENCH_BARRIER)
		bench_barrier_loop(t, ops);
	else if (loop == BENCH_POOL && !t->index)
		bench_submitter(t, ops);
	else if (loop == BENCH_POOL)
		bench_worker(t, ops);
	else
		t->result.refused = true;
}

#define BENCH_QUEUE(name, ...)								\
	static void name(struct bench_task *t)						\
	{										\
		if (t->run->shape.loop == BENCH_USUAL)					\
			bench_queue_loop(t, (struct bench_queue_ops){ __VA_ARGS__ });	\
		else									\
			bench_other_cond_loops(t, (struct bench_queue_ops){ __VA_ARGS__ }); \
	}

#endif

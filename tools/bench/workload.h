/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the tasks do, the same for kthreads and processes. Each loop is inlined
 * into a function of its own for every lock, so that no lock pays for an
 * indirect call or loses its inline fast path.
 */
#ifndef GOSYNC_BENCH_WORKLOAD_H
#define GOSYNC_BENCH_WORKLOAD_H

#include "cell.h"

#ifdef __KERNEL__
#include <linux/delay.h>
#include <linux/sched.h>
#define bench_sleep(ns)		usleep_range((ns) / 1000, (ns) / 1000)
#define bench_yield()		cond_resched()
#else
#include <stdbool.h>
#include <stddef.h>
#include <sys/cdefs.h>
#include <time.h>
#define bench_sleep(ns)		nanosleep(&(struct timespec){ 0, ns }, NULL)
#define bench_yield()		((void)0)
#define __aligned(n)		__attribute__((__aligned__(n)))
#endif

#define BENCH_QUEUE_SIZE	16
#define BENCH_GROUPS		4

/* 251 times a power of two: locks that far apart share a bucket. */
#define BENCH_COLLIDING		(251 * 128)

/* A lock, and in another cache line the data that it guards. */
struct bench_slot {
	__u64 lock[128];
	__u64 count, copy;
	__u32 queued;
	bool closed;
} __aligned(128);

/* What all tasks share. The slots follow the tasks. */
struct bench_run {
	struct bench_shape shape;
	__u64 start, end;
	size_t stride;
	void *slots;
	__u32 ready;
	__u32 spinners;
	struct bench_task {
		struct bench_run *run;
		__u32 index;
		__u32 round;
		struct bench_result result;
	} __aligned(128) tasks[];
};

/**
 * struct bench_lock - an entry in a table of locks
 * @name: that the suite knows it by
 * @task: the loop of one task
 * @init: optional: prepares one zeroed lock
 * @attach: optional: called by each task before it starts
 * @begin: optional: called before the tasks start; returns 0 or minus an errno
 * @end: optional: undoes @begin
 */
struct bench_lock {
	const char *name;
	void (*task)(struct bench_task *t);
	void (*init)(void *lock);
	void (*attach)(void);
	int (*begin)(struct bench_run *run);
	void (*end)(struct bench_run *run);
};

/* Ends with an entry that has no name. */
extern const struct bench_lock bench_locks[];

static inline __u32 bench_slot_count(const struct bench_shape *s)
{
	return s->locks > BENCH_GROUPS ? s->locks : BENCH_GROUPS;
}

static inline size_t bench_stride(const struct bench_shape *s)
{
	return s->flags & BENCH_COLLIDE ? BENCH_COLLIDING : sizeof(struct bench_slot);
}

static inline size_t bench_run_size(const struct bench_shape *s, __u32 tasks)
{
	return sizeof(struct bench_run) + tasks * sizeof(struct bench_task) +
	       bench_slot_count(s) * bench_stride(s);
}

static __always_inline struct bench_slot *bench_slot(const struct bench_run *run, __u32 i)
{
	return run->slots + i * run->stride;
}

/* @run is zeroed, and @tasks counts the busy ones too. */
static inline void bench_prepare(struct bench_run *run, const struct bench_shape *s, __u32 tasks,
				 const struct bench_lock *lock)
{
	__u32 i;

	run->shape = *s;
	run->stride = bench_stride(s);
	run->slots = &run->tasks[tasks];
	for (i = 0; i < tasks; i++) {
		run->tasks[i].run = run;
		run->tasks[i].index = i;
	}
	for (i = 0; lock->init && i < bench_slot_count(s); i++)
		lock->init(bench_slot(run, i)->lock);
}

static inline void bench_set_window(struct bench_run *run)
{
	run->start = bench_clock() + run->shape.warm_ticks;
	run->end = run->start + run->shape.run_ticks;
}

static inline void bench_run_task(struct bench_task *t, const struct bench_lock *lock)
{
	if (t->index < t->run->shape.tasks) {
		lock->task(t);
		return;
	}
	while (bench_clock() < t->run->end)
		bench_yield();
}

/* An update that was lost is a fault of exclusion. */
static inline void bench_collect(const struct bench_run *run, struct bench_result *sum)
{
	__u64 count = 0;
	__u32 i;

	for (i = 0; i < run->shape.tasks; i++)
		bench_add_result(sum, &run->tasks[i].result);
	for (i = 0; i < bench_slot_count(&run->shape); i++)
		count += bench_slot(run, i)->count;
	sum->faults += count != sum->added;
}

/* Tasks look at the clock between batches, whose size follows the pace. */
struct bench_pace {
	__u64 last;
	__u32 batch;
};

static __always_inline bool bench_goes_on(struct bench_task *t, struct bench_pace *p, bool counts)
{
	const struct bench_run *run = t->run;
	__u64 now = bench_clock();

	t->result.all_ops += counts ? p->batch : 0;
	if (counts && now >= run->start && now < run->end)
		t->result.ops += p->batch;
	if (now - p->last > run->shape.batch_ticks)
		p->batch = 1;
	else if (p->batch < 256)
		p->batch *= 2;
	p->last = now;
	bench_yield();
	return now < run->end;
}

static __always_inline void bench_waited(struct bench_task *t, __u64 since)
{
	__u64 now = bench_clock(), ticks = now > since ? now - since : 0;

	if (now < t->run->start)
		return;
	t->result.waits[bench_bin(ticks)]++;
	if (ticks > t->result.worst)
		t->result.worst = ticks;
}

static __always_inline __u32 bench_random(__u32 *seed)
{
	*seed = *seed * 1664525 + 1013904223;
	return *seed >> 10;
}

/* Mostly shorter than @mean, and one time in eight much longer. */
static __always_inline __u32 bench_vary(__u32 mean, __u32 *seed)
{
	__u32 r = bench_random(seed);

	return (__u64)mean * (r >> 19 ? 1 : 9) * (r & 1023) / 1024;
}

static __always_inline void bench_spend(const struct bench_shape *s, bool plain, __u32 turns,
					__u32 sleep_flag, __u32 *seed)
{
	if (!plain && (s->flags & sleep_flag))
		bench_sleep(s->sleep_ns);
	else
		bench_work(!plain && (s->flags & BENCH_RANDOM) ? bench_vary(turns, seed) : turns);
}

struct bench_lock_ops {
	void (*lock)(void *lock);
	void (*unlock)(void *lock);
	void (*rlock)(void *lock);	/* NULL for a mutex */
	void (*runlock)(void *lock);
};

/* @plain: one lock and no flag, so that nothing but the lock shows in an empty section. */
static __always_inline void bench_lock_loop(struct bench_task *t, const struct bench_lock_ops ops,
					    const bool plain)
{
	const struct bench_shape s = t->run->shape;
	const bool victim = (s.flags & BENCH_HOG) && t->index;
	const bool timed = !plain && (s.flags & BENCH_HOG ? victim : s.flags & BENCH_TIMED);
	struct bench_slot *slot = bench_slot(t->run, 0);
	struct bench_pace pace = { bench_clock(), 1 };
	__u64 since = 0, seen, added = 0;
	__u32 n, seed = t->index * 2654435761U;

	do {
		for (n = pace.batch; n; n--) {
			bool reads = ops.rlock && bench_random(&seed) >> 12 >= s.writes;

			if (!plain && s.locks > 1)
				slot = bench_slot(t->run, (__u64)bench_random(&seed) * s.locks >> 22);
			if (timed)
				since = bench_clock();
			if (reads)
				ops.rlock(slot->lock);
			else
				ops.lock(slot->lock);
			if (timed)
				bench_waited(t, since);

			seen = slot->count;
			if (ops.rlock && !reads)
				slot->copy = seen + 1;
			if (plain || !victim)
				bench_spend(&s, plain, s.hold, BENCH_SLEEP, &seed);
			if (reads) {
				if (slot->copy != seen)
					t->result.faults++;
				ops.runlock(slot->lock);
			} else {
				slot->count = seen + 1;
				added++;
				ops.unlock(slot->lock);
			}
			bench_spend(&s, plain, s.gap, victim ? BENCH_HOG : 0, &seed);
		}
	} while (bench_goes_on(t, &pace, true));
	t->result.added = added;
}

#define BENCH_LOCK(name, ...)								\
	static void name(struct bench_task *t)						\
	{										\
		const struct bench_shape *s = &t->run->shape;				\
											\
		if (s->locks > 1 || (s->flags & ~(BENCH_UNPINNED | BENCH_BUSY)))	\
			bench_lock_loop(t, (struct bench_lock_ops){ __VA_ARGS__ }, false); \
		else									\
			bench_lock_loop(t, (struct bench_lock_ops){ __VA_ARGS__ }, true); \
	}

/* @side is 0 for the producers' condition, "not full", and 1 for the consumers'. */
struct bench_queue_ops {
	void (*lock)(void *lock);
	void (*unlock)(void *lock);
	void (*wait)(void *lock, int side);
	void (*signal)(void *lock, int side);
	void (*broadcast)(void *lock, int side);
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

#define BENCH_QUEUE(name, ...)							\
	static void name(struct bench_task *t)					\
	{									\
		bench_queue_loop(t, (struct bench_queue_ops){ __VA_ARGS__ });	\
	}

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
		bench_group_loop(t, (struct bench_group_ops){ add, __VA_ARGS__ });	\
	}										\
	static int name##_begin(struct bench_run *run)					\
	{										\
		add(bench_slot(run, 0)->lock, 1);					\
		return 0;								\
	}

/* Adapts a call to the signature of the ops above. Its argument is named l. */
#define BENCH_CALL(name, call)				\
	static __always_inline void name(void *l)	\
	{						\
		call;					\
	}

#endif

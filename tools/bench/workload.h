/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the tasks of a run share, and how they count and time their operations;
 * the same for kthreads and processes. Their loops are in lock_loops.h,
 * sema_loops.h, cond_loops.h and group_loop.h. Each loop is inlined for every
 * lock, so that no lock pays for an indirect call or loses its inline fast path.
 */
#ifndef GOSYNC_BENCH_WORKLOAD_H
#define GOSYNC_BENCH_WORKLOAD_H

#include "cell.h"

#ifdef __KERNEL__
#include <linux/delay.h>
#include <linux/sched.h>
#define bench_sleep(ns)		usleep_range((ns) / 1000, (ns) / 1000)
#define bench_yield()		cond_resched()
#define bench_relax()		cpu_relax()
#else
#include <stdbool.h>
#include <stddef.h>
#include <sys/cdefs.h>
#include <time.h>
#define bench_sleep(ns)		nanosleep(&(struct timespec){ 0, ns }, NULL)
#define bench_yield()		((void)0)
#ifdef __aarch64__
#define bench_relax()		({ asm volatile("yield"); })
#else
#define bench_relax()		__builtin_ia32_pause()
#endif
#define __aligned(n)		__attribute__((__aligned__(n)))
#define noinline		__attribute__((__noinline__))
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
	/* The rest is for the loops of cond_loops.h that go in rounds. */
	bool closing;		/* this round is the last */
	__u32 round;
	__u32 admitted;		/* rounds for which the lobby has been opened */
	__u32 arrived, awaited;
	__u64 since;		/* when the round began */
} __aligned(128);

/* What all tasks share. The slots follow the tasks. */
struct bench_run {
	struct bench_shape shape;
	__u64 start, end;
	size_t stride;
	void *slots;
	__u32 ready;
	__u32 spinners;
	/* For meeting without a lock, in a cache line apart from what the loops read. */
	__u32 arrived __aligned(128);
	__u32 passed;
	bool over;
	__u64 jobs[BENCH_QUEUE_SIZE] __aligned(128);	/* when each was submitted */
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

/* Those that take part, and after them those that only keep a CPU busy. */
static inline __u32 bench_task_count(const struct bench_shape *s, __u32 cpus)
{
	return s->tasks + (s->flags & BENCH_BUSY ? cpus : bench_has_laggard(s));
}

/* Which of @cpus a task is pinned to. A laggard and the busy task after it have the last. */
static inline __u32 bench_cpu(const struct bench_shape *s, __u32 index, __u32 cpus)
{
	if (cpus == 1 || (s->flags & BENCH_CONFINED))
		return 0;
	if (bench_has_laggard(s))
		return index >= s->tasks - 1 ? cpus - 1 : index % (cpus - 1);
	return index % cpus;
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
	t->result.waited += ticks;
	if (ticks > t->result.worst)
		t->result.worst = ticks;
}

static __always_inline __u32 bench_random(__u32 *seed)
{
	*seed = *seed * 1664525 + 1013904223;
	return *seed >> 10;
}

/* Count @ops operations, in a loop that is too slow or too tightly coupled for batches. */
static __always_inline bool bench_round_done(struct bench_task *t, __u32 ops)
{
	return bench_goes_on(t, &(struct bench_pace){ .batch = ops }, true);
}

/* The start of a wait, if waits are timed in this run; otherwise 0. */
static __always_inline __u64 bench_since(const struct bench_task *t)
{
	return t->run->shape.flags & BENCH_TIMED ? bench_clock() : 0;
}

/* Sleep until all tasks have made this call @nth times. It uses none of the locks under test. */
static inline void bench_gather(struct bench_run *run, __u32 nth)
{
	__atomic_add_fetch(&run->arrived, 1, __ATOMIC_ACQ_REL);
	while (__atomic_load_n(&run->arrived, __ATOMIC_ACQUIRE) < nth * run->shape.tasks)
		bench_sleep(1000000);
}

/* Adapts a call to the signature of the ops above. Its argument is named l. */
#define BENCH_CALL(name, call)				\
	static __always_inline void name(void *l)	\
	{						\
		call;					\
	}

#endif

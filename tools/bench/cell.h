/* SPDX-License-Identifier: GPL-2.0 */
/* One measurement: one lock on one shape. Also the contract with gosync_bench.ko. */
#ifndef GOSYNC_BENCH_CELL_H
#define GOSYNC_BENCH_CELL_H

#include <linux/ioctl.h>
#include <linux/types.h>
#ifndef __KERNEL__
#include <stdbool.h>
#endif

#define BENCH_DEVICE_NAME	"gosync_bench"
#define BENCH_MAX_TASKS		4096
#define BENCH_MAX_LOCKS		(BENCH_MAX_TASKS + 1)

#define BENCH_HOG	0x01	/* task 0 never lets go for long; the others sleep, and are timed */
#define BENCH_SLEEP	0x02	/* the holder sleeps instead of working */
#define BENCH_RANDOM	0x04	/* lengths vary widely about their mean */
#define BENCH_UNPINNED	0x08
#define BENCH_BUSY	0x10	/* one more task on each CPU just computes */
#define BENCH_TIMED	0x20	/* time each wait, which slows the run */
#define BENCH_COLLIDE	0x40	/* all locks are in one bucket of the semtable */
#define BENCH_CONFINED	0x80	/* all tasks are on one CPU */
#define BENCH_BATCH	0x100	/* a process that is woken does not preempt its waker */

/* With either, the last task is a laggard: it gets little CPU time, because of a busy task. */
#define BENCH_NICED	0x200	/* it is at nice 19, on the busy task's CPU */
#define BENCH_THROTTLED	0x400	/* the two share a cgroup with a small quota; processes only */

/* What the tasks do. Each loop is described at its function. */
enum bench_loop {
	BENCH_USUAL,		/* lock and unlock; a queue on a Cond; a WaitGroup's rounds */
	/* lock_loops.h */
	BENCH_BURST,
	BENCH_LAGGARD,
	BENCH_RELAY,
	BENCH_NESTED,
	BENCH_LONGREAD,
	BENCH_HELD,
	/* sema_loops.h */
	BENCH_RING,
	BENCH_SLOTS,
	/* cond_loops.h */
	BENCH_TURNS,
	BENCH_BROADCAST,
	BENCH_BARRIER,
	BENCH_POOL,
	/* select_locks.c */
	BENCH_SELECT,
};

/* Lengths are in turns of bench_work(), times in ticks of bench_clock(). */
struct bench_shape {
	char lock[24];
	__u32 tasks;
	__u32 locks;
	__u32 flags;
	__u32 loop;
	__u32 count;		/* of a burst's sections, a semaphore's tokens or a select's cases */
	__u32 writes;		/* in 1024 operations on a read-write lock */
	__u32 hold;
	__u32 gap;
	__u32 sleep_ns;
	__u32 batch_ticks;	/* how often a task should look at the clock */
	__u64 warm_ticks;
	__u64 run_ticks;
};

/* Each power of two is cut into 16 bins. */
#define BENCH_BIN_BITS	4
#define BENCH_BINS	(40 << BENCH_BIN_BITS)

struct bench_result {
	__u64 ops;		/* within run_ticks */
	__u64 all_ops;
	__u64 cpu_ns;		/* for all_ops */
	__u64 added;		/* to the guarded data, which must show as many */
	__u64 faults;		/* of exclusion */
	__u64 line_writes;	/* these two only from the lock that counts them */
	__u64 spinners;
	__u64 refused;		/* the lock is not of a kind that the loop can use */
	__u64 waited;		/* the sum of the waits that were timed */
	__u64 worst;
	__u32 waits[BENCH_BINS];
};

struct bench_cell {
	struct bench_shape shape;
	struct bench_result result;
};

#define BENCH_IOC_RUN	_IOWR(0xb9, 0xf0, struct bench_cell)

static inline bool bench_has_laggard(const struct bench_shape *s)
{
	return s->flags & (BENCH_NICED | BENCH_THROTTLED);
}

static inline bool bench_is_laggard(const struct bench_shape *s, __u32 index)
{
	return bench_has_laggard(s) && index == s->tasks - 1;
}

static inline __u32 bench_least_locks(__u32 loop, __u32 tasks)
{
	if (loop == BENCH_RELAY || loop == BENCH_RING || loop == BENCH_SELECT)
		return tasks + 1;
	return loop == BENCH_NESTED ? 2 : 1;
}

static inline __u64 bench_clock(void)
{
#if defined(__x86_64__) || defined(__i386__)
	return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
	__u64 ticks;

	asm volatile("mrs %0, cntvct_el0" : "=r" (ticks));
	return ticks;
#else
#error "the benchmark knows the clocks of x86 and arm64 only"
#endif
}

/*
 * A chain of multiplications takes the same time in every lock's copy, given
 * -falign-loops: across two cache lines it is a third slower on a shared core.
 */
static inline void bench_work(__u32 turns)
{
	unsigned long x = 3;

	while (turns--) {
		x *= x;
		asm volatile("" : "+r" (x) : : "memory");
	}
}

static inline unsigned int bench_bin(__u64 ticks)
{
	unsigned int bin, shift = 63 - __builtin_clzll(ticks | 1 << BENCH_BIN_BITS) - BENCH_BIN_BITS;

	bin = (shift << BENCH_BIN_BITS) + (ticks >> shift);
	return bin < BENCH_BINS ? bin : BENCH_BINS - 1;
}

/* The least number of ticks that falls beyond @bin. */
static inline __u64 bench_bin_end(unsigned int bin)
{
	unsigned int shift = bin >> BENCH_BIN_BITS ? (bin >> BENCH_BIN_BITS) - 1 : 0;

	return (__u64)(bin - (shift << BENCH_BIN_BITS) + 1) << shift;
}

static inline void bench_add_result(struct bench_result *sum, const struct bench_result *r)
{
	unsigned int i;

	sum->ops += r->ops;
	sum->all_ops += r->all_ops;
	sum->cpu_ns += r->cpu_ns;
	sum->added += r->added;
	sum->faults += r->faults;
	sum->refused += r->refused;
	sum->waited += r->waited;
	sum->line_writes += r->line_writes;
	sum->spinners = r->spinners > sum->spinners ? r->spinners : sum->spinners;
	sum->worst = r->worst > sum->worst ? r->worst : sum->worst;
	for (i = 0; i < BENCH_BINS; i++)
		sum->waits[i] += r->waits[i];
}

#endif

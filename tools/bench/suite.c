// SPDX-License-Identifier: GPL-2.0
/* What is measured. Adding a shape, or a peer to one, takes a line here. */
#include "bench.h"

#define SIZES		{ 2, 6, 64, 512 }
#define FROM_ONE	{ 1, 2, 6, 64, 512 }
#define FEW		{ 2, 8, 64 }
#define FANS		{ 2, 3, 17, 101, 1001 }
#define KMUTEX		{ "gosync-mutex", "mutex" }
#define UMUTEX		{ "gosync-mutex", "glibc-robust" }
#define KRW		{ "gosync-rwmutex", "rw_semaphore" }
#define KRW_ALL		{ "gosync-rwmutex", "rw_semaphore", "percpu_rw_semaphore" }
#define URW		{ "gosync-rwmutex", "glibc-rwlock" }

/* The same shape for kthreads and for processes. */
#define BOTH(name, ...)							\
	{ name, "mutex", KERNEL, KMUTEX, __VA_ARGS__, .extra = true },	\
	{ name, "mutex", USER, UMUTEX, __VA_ARGS__, .extra = true }

const struct scenario suite[] = {
	{ "alone", "mutex", KERNEL, KMUTEX, { 1 }, 0, 0, 1.4 },
	{ "empty", "mutex", KERNEL, KMUTEX, SIZES, 0, 0, 2 },
	{ "short", "mutex", KERNEL, KMUTEX, FROM_ONE, 30, 30, 1.4 },
	{ "long", "mutex", KERNEL, KMUTEX, FROM_ONE, 1000, 100, 1 },
	{ "outside", "mutex", KERNEL, KMUTEX, FEW, 50, 500, 1 },
	{ "even", "mutex", KERNEL, KMUTEX, FEW, 1000, 1000, 1 },
	{ "longer", "mutex", KERNEL, KMUTEX, FEW, 20000, 5000, 1 },
	{ "sleeping", "mutex", KERNEL, KMUTEX, FEW, 50000, 0, 1, .flags = BENCH_SLEEP },
	{ "hog", "mutex", KERNEL, { "gosync-mutex", "mutex", UNFAIR }, { 2 }, 100000,
	  .flags = BENCH_HOG },
	{ "bucket", "mutex", KERNEL, { "gosync-crowded", "gosync-mutex" }, { 6 }, 30, 30, 1 / 1.5 },
	{ "peers", "mutex", KERNEL,
	  { "gosync-mutex", "mutex", "rt_mutex", "semaphore", "rw_semaphore", UNFAIR },
	  { 1, 2, 8, 64 }, 30, 30, .writes = 100 },

	{ "alone", "mutex", USER, UMUTEX, { 1 }, 0, 0, 3 },
	{ "short", "mutex", USER, UMUTEX, FROM_ONE, 30, 30, 4 },
	{ "long", "mutex", USER, UMUTEX, FEW, 1000, 100, 1 },
	{ "outside", "mutex", USER, UMUTEX, FEW, 50, 500, 1 },
	{ "hog", "mutex", USER, { "gosync-mutex", "glibc-robust", UNFAIR }, { 2 }, 100000,
	  .flags = BENCH_HOG },
	{ "peers", "mutex", USER,
	  { "gosync-mutex", "glibc-robust", "glibc", "sysv", "flock", "gosync-ioctl", UNFAIR },
	  { 1, 2, 8, 64 }, 30, 30 },

	{ "read", "rwmutex", KERNEL, KRW_ALL, FEW, 10, 10, 2, 0 },
	{ "read99", "rwmutex", KERNEL, KRW_ALL, FEW, 10, 10, 2, 1 },
	{ "write50", "rwmutex", KERNEL, KRW, FEW, 10, 10, 1, 50 },
	{ "read", "rwmutex", USER, URW, { 1, 2, 8, 64 }, 10, 10, 4, 0 },
	{ "read99", "rwmutex", USER, URW, FEW, 10, 10, 3, 1 },
	{ "write50", "rwmutex", USER, URW, FEW, 10, 10, 1, 50 },

	{ "queue", "cond", KERNEL, { "gosync-cond", "waitqueue" }, { 2, 8, 32, 128 }, 0, 30, 1 },
	{ "queue", "cond", USER, { "gosync-cond", "glibc-cond" }, { 2, 8, 32, 128 }, 0, 30, 2 },

	/* One task is the waiter. */
	{ "fanout", "waitgroup", KERNEL, { "gosync-waitgroup", "completion" }, FANS, 0, 0, 1 },
	{ "fanout", "waitgroup", USER, { "gosync-waitgroup", "glibc-group" }, FANS, 0, 0, 2 },

	{ "token", "sema", KERNEL, { "gosync-sema", "semaphore" }, FEW, 30, 30, 10 },
	{ "token", "sema", USER, { "gosync-sema", "sem_t" }, FEW, 30, 30, 1 },

	BOTH("sharded", FEW, 30, 30, 1, .shards = 16),
	BOTH("random", FEW, 500, 1000, 1, .flags = BENCH_RANDOM),
	BOTH("unpinned", FEW, 30, 30, 1, .flags = BENCH_UNPINNED),
	BOTH("busy", FEW, 30, 30, 1, .flags = BENCH_BUSY),
	{ "colliding", "mutex", KERNEL, KMUTEX, FEW, 30, 30, 1, .shards = 16,
	  .flags = BENCH_COLLIDE, .extra = true },
	{ "try", "mutex", KERNEL, { "gosync-try", "mutex-try" }, FEW, 30, 30, 1, .extra = true },
	{ "try", "mutex", USER, { "gosync-try", "glibc-try" }, FEW, 30, 30, 1, .extra = true },
	{ "timed", "mutex", KERNEL, { "gosync-timed", "mutex" }, FEW, 30, 30, 1, .extra = true },
	{ "timed", "mutex", USER, { "gosync-timed", "glibc-timed" }, FEW, 30, 30, 1, .extra = true },
	{ "driver", "mutex", KERNEL, { "gosync-shared", "mutex" }, { 1, 2, 8 }, 30, 30,
	  .extra = true },
	{ "life", "mutex", USER, { "gosync-life", "glibc-life" }, { 1, 8 }, .extra = true },
	{ "counted", "mutex", USER, { "gosync-counted" }, { 64 }, 30, 30, .extra = true },
	{}
};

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
#define KCOND		{ "gosync-cond", "waitqueue" }
#define UCOND		{ "gosync-cond", "glibc-cond" }
#define KSEMA		{ "gosync-sema", "semaphore" }
#define USEMA		{ "gosync-sema", "sem_t" }

/* The same shape for kthreads and for processes. */
#define BOTH(name, ...)							\
	{ name, "mutex", KERNEL, KMUTEX, __VA_ARGS__, .extra = true },	\
	{ name, "mutex", USER, UMUTEX, __VA_ARGS__, .extra = true }

#define BOTH_COND(name, ...)				\
	{ name, "cond", KERNEL, KCOND, __VA_ARGS__ },	\
	{ name, "cond", USER, UCOND, __VA_ARGS__ }

#define BOTH_SEMA(name, ...)				\
	{ name, "sema", KERNEL, KSEMA, __VA_ARGS__ },	\
	{ name, "sema", USER, USEMA, __VA_ARGS__ }

#define BURST(n, ...)									\
	{ "burst-" #n, "mutex", __VA_ARGS__, { 2 }, 30, 30, 1, .loop = BENCH_BURST,	\
	  .count = n, .stretch = 1 + (n) / 2500, .mean_target = 2 }

#define BURSTS(...)									\
	BURST(10, __VA_ARGS__), BURST(30, __VA_ARGS__), BURST(100, __VA_ARGS__),	\
	BURST(300, __VA_ARGS__), BURST(1000, __VA_ARGS__), BURST(3000, __VA_ARGS__),	\
	BURST(10000, __VA_ARGS__)

/* A task that is alone finds a case ready. Two have to sleep: that target is for counted instructions. */
#define SELECTS(n)										\
	{ "ready-" #n, "select", USER, { "gosync-select", "eventfd-poll", "futex_waitv" },	\
	  { 1 }, 0, 0, 10, .loop = BENCH_SELECT, .count = n, .one_cpu = true },			\
	{ "select-" #n, "select", USER, { "gosync-select", "futex_waitv", "eventfd-poll" },	\
	  { 2 }, 0, 0, 1 / 1.2, .loop = BENCH_SELECT, .count = n, .one_cpu = true }

const struct scenario suite[] = {
	{ "alone", "mutex", KERNEL, KMUTEX, { 1 }, 0, 0, 1.4, .one_cpu = true },
	{ "empty", "mutex", KERNEL, KMUTEX, SIZES, 0, 0, 2 },
	{ "short", "mutex", KERNEL, KMUTEX, FROM_ONE, 30, 30, 1.4 },
	{ "long", "mutex", KERNEL, KMUTEX, FROM_ONE, 1000, 100, 1 },
	{ "outside", "mutex", KERNEL, KMUTEX, FEW, 50, 500, 1 },
	{ "even", "mutex", KERNEL, KMUTEX, FEW, 1000, 1000, 1 },
	{ "longer", "mutex", KERNEL, KMUTEX, FEW, 20000, 5000, 1 },
	{ "sleeping", "mutex", KERNEL, KMUTEX, FEW, 50000, 0, 1, .flags = BENCH_SLEEP },
	{ "hog", "mutex", KERNEL, { "gosync-mutex", "mutex", UNFAIR }, { 2 }, 100000,
	  .flags = BENCH_HOG, .stretch = 5 },
	{ "bucket", "mutex", KERNEL, { "gosync-crowded", "gosync-mutex" }, { 6 }, 30, 30, 1 / 1.5 },
	{ "peers", "mutex", KERNEL,
	  { "gosync-mutex", "mutex", "rt_mutex", "semaphore", "rw_semaphore", UNFAIR },
	  { 1, 2, 8, 64 }, 30, 30, .writes = 100 },

	{ "alone", "mutex", USER, UMUTEX, { 1 }, 0, 0, 2.1, .one_cpu = true },
	{ "short", "mutex", USER, UMUTEX, { 1, 2, 6, 64, CROWD, 512 }, 30, 30, 4,
	  .share_target = 0.9 },
	{ "long", "mutex", USER, UMUTEX, FEW, 1000, 100, 1 },
	{ "outside", "mutex", USER, UMUTEX, FEW, 50, 500, 1 },
	{ "hog", "mutex", USER, { "gosync-mutex", "glibc-robust", UNFAIR }, { 2 }, 100000,
	  .flags = BENCH_HOG, .stretch = 5 },
	{ "peers", "mutex", USER,
	  { "gosync-mutex", "glibc-robust", "glibc", "sysv", "flock", "gosync-ioctl", UNFAIR },
	  { 1, 2, 8, 64 }, 30, 30 },

	BURSTS(KERNEL, KMUTEX),
	BURSTS(USER, UMUTEX),
	{ "throttled", "mutex", USER, UMUTEX, { 2, 4 }, 20000, 30, 0.9, .loop = BENCH_LAGGARD,
	  .flags = BENCH_THROTTLED | BENCH_TIMED, .sleep_ns = 50000, .stretch = 5,
	  .worst_target_ns = 5000000 },
	{ "held", "mutex", KERNEL, { "gosync-try", "mutex-try" }, { 2 }, 0, 0, 0.5,
	  .loop = BENCH_HELD, .one_cpu = true },
	{ "held", "mutex", USER, { "gosync-try", "glibc-try" }, { 2 }, 0, 0, 0.5,
	  .loop = BENCH_HELD, .one_cpu = true },

	{ "read", "rwmutex", KERNEL, KRW_ALL, FEW, 10, 10, 2, 0 },
	{ "read99", "rwmutex", KERNEL, KRW_ALL, { 2, 6, 8, 16, 64 }, 10, 10, 2, 1 },
	{ "write50", "rwmutex", KERNEL, KRW, FEW, 10, 10, 1, 50 },
	{ "read", "rwmutex", USER, URW, { 1, 2, 8, 64 }, 10, 10, 4, 0 },
	{ "read99", "rwmutex", USER, URW, { 2, 6, 8, 16, 64 }, 10, 10, 3, 1 },
	{ "write50", "rwmutex", USER, URW, FEW, 10, 10, 1, 50 },

	{ "queue", "cond", KERNEL, KCOND, { 2, 8, 32, 128 }, 0, 30, 1, .one_cpu = true },
	{ "queue", "cond", USER, UCOND, { 2, 8, 32, 128 }, 0, 30, 2, .emulated_target = 1,
	  .one_cpu = true },

	/* One task broadcasts. The gap is the work that the niced waiter does in each round. */
	BOTH_COND("broadcast", { 51, 501 }, 0, 0, 1, .loop = BENCH_BROADCAST, .flags = BENCH_TIMED,
		  .sleep_ns = 1000000, .by_wait = true, .one_cpu = true),
	BOTH_COND("niced", { 10 }, 0, 500000, 0.9, .loop = BENCH_BROADCAST,
		  .flags = BENCH_NICED | BENCH_TIMED, .sleep_ns = 1000000, .stretch = 10,
		  .by_wait = true),

	/* One task is the waiter. */
	{ "fanout", "waitgroup", KERNEL, { "gosync-waitgroup", "completion" }, FANS, 0, 0, 1 },
	{ "fanout", "waitgroup", USER, { "gosync-waitgroup", "glibc-group" }, FANS, 0, 0, 2 },

	{ "token", "sema", KERNEL, KSEMA, FEW, 30, 30, 10 },
	{ "token", "sema", USER, USEMA, FEW, 30, 30, 1 },
	BOTH_SEMA("confined", { 2 }, 0, 0, 0.9, .loop = BENCH_RING, .flags = BENCH_CONFINED),

	/* What a sleep and a wake-up cost. The targets are meant for counted instructions. */
	{ "roundtrip-sema", "sema", KERNEL, KSEMA, { 2 }, 0, 0, 1 / 1.1, .loop = BENCH_RING,
	  .one_cpu = true },
	{ "roundtrip-sema", "sema", USER, { "gosync-sema", "futex", "sem_t" }, { 2 }, 0, 0, 1 / 1.1,
	  .loop = BENCH_RING, .one_cpu = true },
	BOTH_COND("roundtrip-cond", { 2 }, 0, 0, 1, .loop = BENCH_TURNS, .one_cpu = true),
	{ "roundtrip-mutex", "mutex", KERNEL, KMUTEX, { 2 }, 0, 0, 1 / 1.1, .loop = BENCH_RELAY,
	  .flags = BENCH_CONFINED, .one_cpu = true },
	{ "roundtrip-mutex", "mutex", USER, UMUTEX, { 2 }, 0, 0, 1 / 1.1, .loop = BENCH_RELAY,
	  .flags = BENCH_CONFINED | BENCH_BATCH, .one_cpu = true },

	SELECTS(2),
	SELECTS(16),
	SELECTS(128),
	{ "epoll", "select", USER, { "gosync-epoll", "eventfd-epoll" }, { 2 }, 0, 0, 1 / 1.2,
	  .loop = BENCH_SELECT, .count = 1, .one_cpu = true },

	BOTH("nested", FEW, 30, 30, 1, .loop = BENCH_NESTED, .shards = 8),
	BOTH_COND("barrier", FEW, 0, 5000, 1, .loop = BENCH_BARRIER, .one_cpu = true, .extra = true),
	BOTH_COND("pool", { 5, 33 }, 0, 5000, 1, .loop = BENCH_POOL, .flags = BENCH_TIMED,
		  .sleep_ns = 500000, .by_wait = true, .one_cpu = true, .extra = true),
	BOTH_SEMA("slots", { 8, 64 }, 200000, 1000, 1, .loop = BENCH_SLOTS, .count = 4,
		  .extra = true),
	{ "longread", "rwmutex", KERNEL, KRW, { 3, 9 }, 30000, 1000, 1, .loop = BENCH_LONGREAD,
	  .flags = BENCH_TIMED, .sleep_ns = 2000000, .extra = true },
	{ "longread", "rwmutex", USER, URW, { 3, 9 }, 30000, 1000, 1, .loop = BENCH_LONGREAD,
	  .flags = BENCH_TIMED, .sleep_ns = 2000000, .extra = true },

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

// SPDX-License-Identifier: GPL-2.0
/*
 * What gosync-bench-programs measures. It is gosync-bench with this suite, and with
 * launch.c in place of the code that runs processes. Each "lock" is a program: with
 * the prefix OURS it runs under "gosyncctl run", and without it on glibc alone.
 */
#include "../bench.h"

#define SHAPE(name, primitive, program, ...)					\
	{ name, primitive, USER, { OURS program, program }, __VA_ARGS__,	\
	  .flags = BENCH_UNPINNED, .one_cpu = true }

#define PROGRAM(name, primitive, program, ...) \
	SHAPE(name, primitive, program, { 1, 2, 8, 64 }, .target = 1, __VA_ARGS__)

/* A database has a key for each shard. */
const struct scenario suite[] = {
	PROGRAM("apcu-fetch", "rwmutex", "apcu", .writes = 1),
	PROGRAM("apcu-mixed", "rwmutex", "apcu", .writes = 30),
	PROGRAM("lmdb-write", "mutex", "lmdb", .writes = 100, .shards = 128),
	PROGRAM("lmdb-read", "mutex", "lmdb", .writes = 0, .shards = 128),
	/* The count is of hash chains. */
	PROGRAM("tdb-few", "mutex", "tdb", .writes = 50, .count = 3, .shards = 16),
	PROGRAM("tdb-many", "mutex", "tdb", .writes = 50, .count = 1031, .shards = 128),
	/* A lock call and an unlock call, with nothing between them. */
	SHAPE("pair-robust", "mutex", "robust", { 1 }, .target = 1),
	SHAPE("pair-normal", "mutex", "normal", { 1 }),
	SHAPE("pair-read", "rwmutex", "rdlock", { 1 }),
	SHAPE("pair-write", "rwmutex", "wrlock", { 1 }),
	SHAPE("pair-private", "mutex", "private", { 1 }),
	{}
};

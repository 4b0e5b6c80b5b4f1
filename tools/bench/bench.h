/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of gosync-bench. */
#ifndef GOSYNC_BENCH_BENCH_H
#define GOSYNC_BENCH_BENCH_H

#include <stdbool.h>
#include <stddef.h>

#include "cell.h"

#define MAX_ROUNDS	25
#define MAX_PEERS	8
#define MAX_SIZES	16

enum side { KERNEL, USER };

/* How the names of our own locks start. */
#define OURS		"gosync-"
/* The mutex, with the module's starvation_us set to 0 for the while. */
#define UNFAIR		"gosync-unfair"

/**
 * struct scenario - a line of the suite
 * @name: of the shape
 * @primitive: that it is about
 * @side: kthreads or processes
 * @locks: ours, then the peer that @target is against, then others; ends with NULL
 * @tasks: ends with 0
 * @hold_ns: inside the lock
 * @gap_ns: outside it
 * @target: the ratio that we aim for
 * @writes: in percent, on a read-write lock
 * @shards: how many locks, if more than one
 * @flags: BENCH_*
 * @extra: runs only if named, or with --all
 */
struct scenario {
	const char *name;
	const char *primitive;
	enum side side;
	const char *locks[MAX_PEERS];
	unsigned int tasks[MAX_SIZES];
	unsigned int hold_ns;
	unsigned int gap_ns;
	double target;
	unsigned int writes;
	unsigned int shards;
	unsigned int flags;
	bool extra;
};

/* One lock's results on one shape. A ratio is our rate over this lock's, in the same round. */
struct row {
	const struct scenario *scenario;
	const char *lock;
	unsigned int tasks;
	bool is_peer;		/* of the last row before it that is none */
	unsigned int hold, gap;	/* in turns of work */
	double rate;
	double ratio, ratio_min, ratio_max;
	struct bench_result plain, timed;
};

struct machine {
	double ticks_per_ns;
	double turns_per_ns;
};

/* As given; a length of -1 or an empty list leaves each shape its own. */
struct options {
	const char *side, *primitives, *shapes, *memory, *json, *plot;
	const char *peers[MAX_PEERS];
	unsigned int tasks[MAX_SIZES], ms, rounds;
	long hold_ns, gap_ns;
	bool all, list;
};

extern struct options opt;
extern const struct scenario suite[];
extern struct machine machine;

void parse_options(int argc, char **argv);

/* Returns 0 or minus an errno. The locks are in a file in @dir, if there is one. */
int run_processes(struct bench_cell *cell, const char *dir);

double wait_ns(const struct bench_result *r, double fraction);
const char *side_name(enum side side);
void print_table(const struct row *rows, size_t n);
void write_json(const struct row *rows, size_t n, const char *path);
void draw_plots(const struct row *rows, size_t n, const char *dir);

#endif

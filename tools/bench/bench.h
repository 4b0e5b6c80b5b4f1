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
#define CROWD		300
#define CGROUP_ROOT	"/sys/fs/cgroup"

enum side { KERNEL, USER };

/* How the names of our own locks start. */
#define OURS		"gosync-"
/* The mutex, with the module's starvation_us set to 0 for the while. */
#define UNFAIR		"gosync-unfair"

/**
 * struct scenario - a line of the suite
 * @name: of the shape; those named FAMILY-MEMBER can also be chosen together, as FAMILY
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
 * @loop: what the tasks do
 * @count: of sections in a burst, of tokens in a semaphore, or of cases in a select
 * @sleep_ns: for a loop that sleeps, if not @hold_ns
 * @stretch: how many times as long as usual a run is, for a shape with rare events
 * @by_wait: the ratio compares mean waits, not rates
 * @emulated_target: replaces @target on an emulated CPU
 * @mean_target: for the geometric mean of the ratios of the whole family
 * @share_target: replaces @target from CROWD tasks up: our rate over our rate with one task
 * @worst_target_ns: the longest that we may wait, when there are just two tasks
 * @one_cpu: means something on one CPU, so runs by default where instructions are counted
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
	enum bench_loop loop;
	unsigned int count;
	unsigned int sleep_ns;
	unsigned int stretch;
	bool by_wait;
	double emulated_target;
	double mean_target;
	double share_target;
	unsigned int worst_target_ns;
	bool one_cpu;
	bool extra;
};

/* One lock's results on one shape. A ratio is our speed over this lock's, in the same round. */
struct row {
	const struct scenario *scenario;
	const char *lock;
	unsigned int tasks;
	bool is_peer;		/* of the last row before it that is none */
	unsigned int hold, gap;	/* in turns of work */
	double rate;
	double share;		/* of the same lock's rate with one task, or 0 */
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

int quota_create(void);
int quota_join(void);
void quota_remove(void);

/* Whether scripts/guest has named this kind of guest in GOSYNC_GUEST. */
bool guest_is(const char *kind);

double mean_wait_ns(const struct bench_result *r);
double wait_ns(const struct bench_result *r, double fraction);
const char *side_name(enum side side);
void print_table(const struct row *rows, size_t n);
void write_json(const struct row *rows, size_t n, const char *path);
void draw_plots(const struct row *rows, size_t n, const char *dir);

#endif

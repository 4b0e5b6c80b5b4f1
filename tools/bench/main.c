// SPDX-License-Identifier: GPL-2.0
/* gosync-bench: choose the cells, and run the locks of each in turn, round after round. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <gosync.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "bench.h"

#define STARVATION_US	"/sys/module/gosync/parameters/starvation_us"

struct machine machine;
static int kernel_fd = -1;

static double seconds(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec + ts.tv_nsec / 1e9;
}

/* The fastest of many short pieces of work was not interrupted. */
static void calibrate(void)
{
	const unsigned int turns = 100000;
	double start = seconds();
	__u64 first = bench_clock(), best = -1, ticks;

	while (seconds() < start + 0.1) {
		ticks = bench_clock();
		bench_work(turns);
		ticks = bench_clock() - ticks;
		best = ticks < best ? ticks : best;
	}
	machine.ticks_per_ns = (bench_clock() - first) / (seconds() - start) / 1e9;
	machine.turns_per_ns = turns * machine.ticks_per_ns / best;
}

static bool listed(const char *list, const char *item)
{
	size_t len = strlen(item);

	for (; list; list = strchr(list, ',') ? strchr(list, ',') + 1 : NULL) {
		if (!strncmp(list, item, len) && (!list[len] || list[len] == ','))
			return true;
	}
	return false;
}

/* By its name, or by the part before a hyphen. */
static bool shape_listed(const char *list, const char *name)
{
	char family[32];

	snprintf(family, sizeof(family), "%.*s", (int)strcspn(name, "-"), name);
	return listed(list, name) || listed(list, family);
}

static bool chosen(const struct scenario *s)
{
	if (opt.shapes)
		return shape_listed(opt.shapes, s->name);
	return opt.list || ((opt.all || !s->extra) && (s->one_cpu || !guest_is("counted")));
}

static bool wanted(const struct scenario *s)
{
	return (!opt.side || listed(opt.side, side_name(s->side))) &&
	       (!opt.primitives || listed(opt.primitives, s->primitive)) && chosen(s) &&
	       (s->side == USER || kernel_fd >= 0 || opt.list);
}

static void list_shapes(void)
{
	const struct scenario *s;
	int i;

	for (s = suite; s->name; s++) {
		if (!wanted(s))
			continue;
		printf("%-6s %-9s %-15s %-5s hold %6u ns, gap %6u ns:", side_name(s->side),
		       s->primitive, s->name, s->extra ? "extra" : "", s->hold_ns, s->gap_ns);
		for (i = 0; s->locks[i]; i++)
			printf(" %s", s->locks[i]);
		putchar('\n');
	}
}

/* Returns what it was. */
static unsigned int set_starvation(unsigned int us)
{
	FILE *f = fopen(STARVATION_US, "r+");
	unsigned int old;

	if (!f || fscanf(f, "%u", &old) != 1 || fseek(f, 0, SEEK_SET) || fprintf(f, "%u", us) < 0 ||
	    fclose(f))
		err(1, "%s", STARVATION_US);
	return old;
}

static struct bench_shape shape_of(const struct row *row, unsigned int flags)
{
	const struct scenario *s = row->scenario;
	double hold_ns = opt.hold_ns < 0 ? s->hold_ns : opt.hold_ns;
	double ms = 1e6 * machine.ticks_per_ns;
	struct bench_shape shape = {
		.tasks = row->tasks,
		.locks = s->shards ?: bench_least_locks(s->loop, row->tasks),
		.flags = s->flags | flags,
		.loop = s->loop,
		.count = s->count,
		.writes = s->writes * 10.24 + 0.5,
		.hold = hold_ns * machine.turns_per_ns,
		.gap = (opt.gap_ns < 0 ? s->gap_ns : opt.gap_ns) * machine.turns_per_ns,
		.sleep_ns = s->sleep_ns ?: hold_ns,
		.batch_ticks = 0.02 * ms,
		.warm_ticks = (10 + 0.1 * row->tasks) * ms,
		/* A long queue takes long to turn over. */
		.run_ticks = opt.ms * ms * (s->stretch ?: 1 + row->tasks / 128),
	};

	snprintf(shape.lock, sizeof(shape.lock), "%s",
		 strcmp(row->lock, UNFAIR) ? row->lock : "gosync-mutex");
	return shape;
}

struct outcome {
	double rate;	/* operations per second */
	double speed;	/* what a ratio compares: the rate, or the inverse of the mean wait */
};

/* Adds the result to @sum. */
static struct outcome run_cell(struct row *row, unsigned int flags, struct bench_result *sum)
{
	struct bench_cell cell = { shape_of(row, flags) };
	bool unfair = !strcmp(row->lock, UNFAIR);
	unsigned int starvation_us = unfair ? set_starvation(0) : 0;
	struct outcome out;
	double run_ns;
	int error;

	if (row->scenario->side == USER)
		error = -run_processes(&cell, opt.memory);
	else
		error = ioctl(kernel_fd, BENCH_IOC_RUN, &cell) ? errno : 0;
	if (unfair)
		set_starvation(starvation_us);

	if (!error && cell.result.refused)
		errx(2, "%s is the wrong kind of lock for %s: try --list", row->lock,
		     row->scenario->name);
	if (error || cell.result.faults)
		errx(1, "%s, %s, %u tasks on %s: %s", side_name(row->scenario->side),
		     row->scenario->name, row->tasks, row->lock,
		     !error ? "exclusion was violated" :
		     error == ENOENT && !opt.memory ? "no such lock: try --list" : strerror(error));
	bench_add_result(sum, &cell.result);
	row->hold = cell.shape.hold;
	row->gap = cell.shape.gap;
	/* A lock that finished nothing in the run still gets a ratio. */
	run_ns = cell.shape.run_ticks / machine.ticks_per_ns;
	out.rate = (cell.result.ops ?: 1) * 1e9 / run_ns;
	out.speed = row->scenario->by_wait ? 1 / (mean_wait_ns(&cell.result) ?: run_ns) : out.rate;
	return out;
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sorts @v. */
static double median(double *v)
{
	qsort(v, opt.rounds, sizeof(*v), compare);
	return (v[opt.rounds / 2] + v[(opt.rounds - 1) / 2]) / 2;
}

/* @rows are the locks on one shape, ours first. Each round starts with another. */
static void measure(struct row *rows, size_t n)
{
	double rates[MAX_PEERS][MAX_ROUNDS], speeds[MAX_PEERS][MAX_ROUNDS], ratios[MAX_ROUNDS];
	bool always_timed = rows->scenario->flags & (BENCH_HOG | BENCH_TIMED);
	struct outcome out;
	size_t round, i, k;

	for (round = 0; round < opt.rounds; round++) {
		for (k = 0; k < n; k++) {
			i = (k + round) % n;
			out = run_cell(&rows[i], 0, &rows[i].plain);
			rates[i][round] = out.rate;
			speeds[i][round] = out.speed;
			if (always_timed)
				rows[i].timed = rows[i].plain;
			else if (round % 2 == 0)
				run_cell(&rows[i], BENCH_TIMED, &rows[i].timed);
		}
	}
	for (i = n; i--;) {
		for (round = 0; round < opt.rounds; round++)
			ratios[round] = speeds[0][round] / speeds[i][round];
		rows[i].ratio = median(ratios);
		rows[i].ratio_min = ratios[0];
		rows[i].ratio_max = ratios[opt.rounds - 1];
		rows[i].rate = median(rates[i]);
	}
}

static void find_shares(struct row *rows, size_t n)
{
	const struct row *one;
	struct row *row;

	for (one = rows; one < rows + n; one++) {
		for (row = rows; one->tasks == 1 && row < rows + n; row++) {
			if (row->scenario == one->scenario && row->lock == one->lock && row->tasks > 1)
				row->share = row->rate / one->rate;
		}
	}
}

static void add_row(struct row **rows, size_t *n, struct row row)
{
	/* Turning starvation mode off changes every lock on the machine. */
	if (!strcmp(row.lock, UNFAIR) && (!getenv("GOSYNC_GUEST") || geteuid()))
		return;
	*rows = reallocarray(*rows, *n + 1, sizeof(row));
	if (!*rows)
		err(1, "cannot plan the run");
	(*rows)[(*n)++] = row;
}

static unsigned int least_tasks(const struct scenario *s)
{
	if (s->flags & BENCH_NICED)
		return 3;
	if (s->loop == BENCH_SELECT)
		return 1;
	if (s->loop == BENCH_USUAL)
		return listed("cond,waitgroup", s->primitive) || (s->flags & BENCH_HOG) ? 2 : 1;
	return s->loop == BENCH_BURST || s->loop == BENCH_NESTED || s->loop == BENCH_SLOTS ? 1 : 2;
}

/* A target that is a share of the one-task rate needs that rate, even if @tasks leaves it out. */
static bool lacks_one_task(const struct scenario *s, const unsigned int *tasks)
{
	bool crowd = false;

	for (; *tasks; tasks++) {
		if (*tasks == 1)
			return false;
		crowd |= *tasks >= CROWD;
	}
	return crowd && s->share_target;
}

static bool can_throttle(void)
{
	int error = quota_create();

	if (error)
		warnx("no throttled rows, which need root and CPU quotas in " CGROUP_ROOT ": %s",
		      strerror(-error));
	else
		quota_remove();
	return !error;
}

static void add_rows(struct row **rows, size_t *n, const struct scenario *s, unsigned int tasks)
{
	const char *const *peer;

	if (tasks < least_tasks(s))
		return;
	add_row(rows, n, (struct row){ s, s->locks[0], tasks });
	for (peer = opt.peers[0] ? opt.peers : s->locks + 1; *peer; peer++)
		add_row(rows, n, (struct row){ s, *peer, tasks, .is_peer = true });
}

static size_t plan(struct row **rows)
{
	const struct scenario *s;
	const unsigned int *tasks;
	size_t n = 0;

	for (s = suite; s->name; s++) {
		if (!wanted(s) || ((s->flags & BENCH_THROTTLED) && !can_throttle()))
			continue;
		tasks = opt.tasks[0] ? opt.tasks : s->tasks;
		if (lacks_one_task(s, tasks))
			add_rows(rows, &n, s, 1);
		for (; *tasks; tasks++)
			add_rows(rows, &n, s, *tasks);
	}
	return n;
}

static void open_devices(void)
{
	int error = gosync_init(NULL);

	if (error)
		errx(1, "%s", gosync_strerror(error));
	if (opt.side && !listed(opt.side, "kernel"))
		return;
	kernel_fd = open("/dev/" BENCH_DEVICE_NAME, O_RDWR | O_CLOEXEC);
	if (kernel_fd < 0)
		warn("no kernel rows, which need root and 'modprobe " BENCH_DEVICE_NAME "'");
	if (kernel_fd < 0 && opt.side)
		exit(1);
}

int main(int argc, char **argv)
{
	bool progress = isatty(STDERR_FILENO);
	struct row *rows = NULL;
	size_t n, i, end;

	parse_options(argc, argv);
	if (opt.list) {
		list_shapes();
		return 0;
	}
	open_devices();
	n = plan(&rows);
	if (!n)
		errx(2, "no shape matches these options: try --list");
	calibrate();

	for (i = 0; i < n; i = end) {
		for (end = i + 1; end < n && rows[end].is_peer; end++)
			;
		if (progress)
			fprintf(stderr, "\r%3zu%%  %-6s %-15s %4u tasks", 100 * i / n,
				side_name(rows[i].scenario->side), rows[i].scenario->name,
				rows[i].tasks);
		measure(rows + i, end - i);
	}
	if (progress)
		fprintf(stderr, "\r%40s\r", "");

	find_shares(rows, n);
	print_table(rows, n);
	if (opt.json)
		write_json(rows, n, opt.json);
	if (opt.plot)
		draw_plots(rows, n, opt.plot);
	return 0;
}

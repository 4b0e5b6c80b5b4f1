// SPDX-License-Identifier: GPL-2.0
/* The results as a table, or as JSON. */
#include <err.h>
#include <libsmartcols/libsmartcols.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench.h"

enum {
	SIDE, SHAPE, TASKS, LOCK, RATE, INSNS, SHARE, RATIO, RATIO_MIN, RATIO_MAX, TARGET, MEAN,
	P90, P99, WORST, CPU, WRITES, SPINNERS, HOLD, GAP, COLUMNS
};

static const char *const titles[COLUMNS][2] = {
	[SIDE] = { "SIDE", "side" },
	[SHAPE] = { "SHAPE", "shape" },
	[TASKS] = { "TASKS", "tasks" },
	[LOCK] = { "LOCK", "lock" },
	[RATE] = { "OPS/S", "ops_per_s" },
	[INSNS] = { "INSNS/OP", "instructions_per_op" },
	[SHARE] = { "SHARE", "share_of_one_task" },
	[RATIO] = { "RATIO", "ratio" },
	[RATIO_MIN] = { "MIN", "ratio_min" },
	[RATIO_MAX] = { "MAX", "ratio_max" },
	[TARGET] = { "TARGET", "target" },
	[MEAN] = { "MEAN", "wait_mean_ns" },
	[P90] = { "P90", "wait_p90_ns" },
	[P99] = { "P99", "wait_p99_ns" },
	[WORST] = { "WORST", "wait_worst_ns" },
	[CPU] = { "CPU/OP", "cpu_per_op_ns" },
	[WRITES] = { "WRITES/OP", "line_writes_per_op" },
	[SPINNERS] = { "SPINNERS", "most_spinners" },
	[HOLD] = { NULL, "hold_turns" },
	[GAP] = { NULL, "gap_turns" },
};

const char *side_name(enum side side)
{
	return side == KERNEL ? "kernel" : "user";
}

static double count_waits(const struct bench_result *r)
{
	double total = 0;
	unsigned int bin;

	for (bin = 0; bin < BENCH_BINS; bin++)
		total += r->waits[bin];
	return total;
}

/* 0 if no wait was timed. */
double mean_wait_ns(const struct bench_result *r)
{
	return r->waited / (count_waits(r) ?: 1) / machine.ticks_per_ns;
}

/* The wait that @fraction of all waits did not exceed, rounded up to its bin's end. */
double wait_ns(const struct bench_result *r, double fraction)
{
	double total = count_waits(r), below = 0;
	unsigned int bin;

	for (bin = 0; bin < BENCH_BINS - 1; bin++) {
		below += r->waits[bin];
		if (below >= fraction * total)
			break;
	}
	return fmin(bench_bin_end(bin), r->worst) / machine.ticks_per_ns;
}

static void __attribute__((__format__(printf, 3, 4)))
put(struct libscols_line *line, int column, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0 || scols_line_refer_data(line, column, text))
		errx(1, "cannot fill the table");
	va_end(args);
}

/* Three digits and a unit, each of @units being a thousand of the one before. */
static void put_scaled(struct libscols_line *line, int column, bool json, double value,
		       const char *const *units)
{
	for (; !json && value >= 999.5 && units[1]; units++)
		value /= 1000;
	put(line, column, json ? "%.1f" : "%.3g%s", value, *units);
}

/* Targets hold only for the lengths that they were set for. */
static bool as_set(void)
{
	return opt.hold_ns < 0 && opt.gap_ns < 0;
}

static const char *verdict(bool met)
{
	return met ? " met" : " MISS";
}

/* On our own row, a share of the one-task rate. On the first peer's, a ratio. Otherwise 0. */
static double target_of(const struct row *row)
{
	const struct scenario *s = row->scenario;

	/* The one-task row of a contended shape is there to show the ceiling. */
	if (!as_set() || (row->tasks == 1 && s->tasks[1]))
		return 0;
	if (s->share_target && row->tasks >= CROWD)
		return row->is_peer ? 0 : s->share_target;
	if (row->lock != s->locks[1])
		return 0;
	if (s->emulated_target && (guest_is("emulated") || guest_is("counted")))
		return s->emulated_target;
	return s->target;
}

static void fill(struct libscols_line *line, const struct row *row, bool json)
{
	static const char *const counts[] = { "", "k", "M", "G", NULL };
	static const char *const units[] = { "ns", "us", "ms", "s", NULL };
	const char *const *times = guest_is("counted") ? counts : units;
	double ops = row->plain.all_ops ?: 1, target = target_of(row);

	if (json || !row->is_peer) {
		put(line, SIDE, "%s", side_name(row->scenario->side));
		put(line, SHAPE, "%s", row->scenario->name);
		put(line, TASKS, "%u", row->tasks);
	}
	put(line, LOCK, "%s", row->lock);
	put_scaled(line, RATE, json, row->rate, counts);
	if (guest_is("counted"))
		put(line, INSNS, "%.0f",
		    row->scenario->by_wait ? mean_wait_ns(&row->timed) : 1e9 / row->rate);
	if (row->share)
		put(line, SHARE, json ? "%.3f" : "%.0f%%", row->share * (json ? 1 : 100));
	if (row->is_peer) {
		put(line, RATIO, "%.2f", row->ratio);
		put(line, RATIO_MIN, "%.2f", row->ratio_min);
		put(line, RATIO_MAX, "%.2f", row->ratio_max);
	}
	if (target && (json || row->is_peer))
		put(line, TARGET, "%.2g%s", target, json ? "" : verdict(row->ratio >= target));
	else if (target)
		put(line, TARGET, "%.0f%%%s", 100 * target, verdict(row->share >= target));
	put_scaled(line, MEAN, json, mean_wait_ns(&row->timed), times);
	put_scaled(line, P90, json, wait_ns(&row->timed, 0.9), times);
	put_scaled(line, P99, json, wait_ns(&row->timed, 0.99), times);
	put_scaled(line, WORST, json, row->timed.worst / machine.ticks_per_ns, times);
	put_scaled(line, CPU, json, row->plain.cpu_ns / ops, times);
	if (json) {
		put(line, HOLD, "%u", row->hold);
		put(line, GAP, "%u", row->gap);
	}
	if (row->plain.line_writes) {
		put(line, WRITES, "%.2f", row->plain.line_writes / ops);
		put(line, SPINNERS, "%llu", row->plain.spinners);
	}
}

/* The table leaves out a column that none of its rows needs. */
static bool needed(int column, const struct row *rows, size_t n)
{
	const struct row *row;

	if (column == RATE || column == INSNS)
		return guest_is("counted") == (column == INSNS);
	if (column != SHARE && column != MEAN && column < WRITES)
		return true;
	for (row = rows; row < rows + n; row++) {
		if ((column == SHARE && row->share) ||
		    (column == MEAN && (row->scenario->flags & BENCH_TIMED)) ||
		    ((column == WRITES || column == SPINNERS) && row->plain.line_writes))
			return true;
	}
	return false;
}

static void emit(const struct row *rows, size_t n, FILE *out, bool json)
{
	struct libscols_table *table = scols_new_table();
	size_t i;

	scols_table_set_name(table, "results");
	scols_table_set_stream(table, out);
	scols_table_enable_json(table, json);
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	for (i = 0; i < COLUMNS; i++) {
		bool text = i == SIDE || i == SHAPE || i == LOCK;
		int flags = text ? 0 : SCOLS_FL_RIGHT;

		if (!json && !needed(i, rows, n))
			flags |= SCOLS_FL_HIDDEN;
		scols_column_set_json_type(scols_table_new_column(table, titles[i][json], 0, flags),
					   text ? SCOLS_JSON_STRING : SCOLS_JSON_NUMBER);
	}
	for (i = 0; i < n; i++)
		fill(scols_table_new_line(table, NULL), &rows[i], json);
	if (scols_print_table(table))
		errx(1, "cannot print the table");
	scols_unref_table(table);
}

/* The geometric mean of the ratios in each family of shapes that has a target for it. */
static void print_means(const struct row *rows, size_t n)
{
	const struct scenario *s;
	size_t i, end, len, count;
	double logs, mean;

	for (i = 0; i < n; i = end) {
		s = rows[i].scenario;
		len = strcspn(s->name, "-");
		logs = 0;
		count = 0;
		for (end = i; end < n && rows[end].scenario->side == s->side &&
		     !strncmp(rows[end].scenario->name, s->name, len + 1); end++) {
			if (rows[end].is_peer && target_of(&rows[end])) {
				logs += log(rows[end].ratio);
				count++;
			}
		}
		if (!s->mean_target || count < 2)
			continue;
		mean = exp(logs / count);
		printf("%s %.*s: the geometric mean of %zu ratios is %.2f; target %.2g%s\n",
		       side_name(s->side), (int)len, s->name, count, mean, s->mean_target,
		       verdict(mean >= s->mean_target));
	}
}

static void print_worst_waits(const struct row *rows, size_t n)
{
	const struct row *row;
	double worst, limit;

	for (row = rows; row < rows + n; row++) {
		worst = row->timed.worst / machine.ticks_per_ns;
		limit = row->scenario->worst_target_ns;
		if (limit && as_set() && !row->is_peer && row->tasks == 2)
			printf("%s %s: the worst wait with 2 tasks is %.3g ms; target %.3g ms%s\n",
			       side_name(row->scenario->side), row->scenario->name, worst / 1e6,
			       limit / 1e6, verdict(worst <= limit));
	}
}

static void print_legend(const struct row *rows, size_t n)
{
	const char *named = NULL;
	size_t i;

	printf("RATIO: gosync's rate over that lock's; the median, least and most of %u rounds.\n",
	       opt.rounds);
	for (i = 0; i < n; i++) {
		if (!rows[i].scenario->by_wait || (named && !strcmp(named, rows[i].scenario->name)))
			continue;
		printf("%s%s", named ? ", " : "It is that lock's mean wait over gosync's for: ",
		       rows[i].scenario->name);
		named = rows[i].scenario->name;
	}
	if (named)
		puts(".");
	if (needed(SHARE, rows, n))
		puts("SHARE: of the same lock's rate with one task.");
	if (guest_is("counted"))
		puts("Times are in instructions. An idle nanosecond counts as one, except in CPU/OP.");
}

void print_table(const struct row *rows, size_t n)
{
	const char *guest = getenv("GOSYNC_GUEST");

	emit(rows, n, stdout, false);
	putchar('\n');
	print_means(rows, n);
	print_worst_waits(rows, n);
	print_legend(rows, n);
	printf("%ld CPUs%s%s.\n", sysconf(_SC_NPROCESSORS_ONLN), guest ? "; guest: " : "", guest ?: "");
}

void write_json(const struct row *rows, size_t n, const char *path)
{
	FILE *out = fopen(path, "w");

	if (out)
		emit(rows, n, out, true);
	if (!out || fclose(out))
		err(1, "%s", path);
}

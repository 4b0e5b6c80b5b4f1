// SPDX-License-Identifier: GPL-2.0
/* The results as a table, or as JSON. */
#include <err.h>
#include <libsmartcols/libsmartcols.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "bench.h"

enum {
	SIDE, SHAPE, TASKS, LOCK, RATE, RATIO, RATIO_MIN, RATIO_MAX, TARGET, P90, P99, WORST, CPU,
	WRITES, SPINNERS, HOLD, GAP, COLUMNS
};

static const char *const titles[COLUMNS][2] = {
	[SIDE] = { "SIDE", "side" },
	[SHAPE] = { "SHAPE", "shape" },
	[TASKS] = { "TASKS", "tasks" },
	[LOCK] = { "LOCK", "lock" },
	[RATE] = { "OPS/S", "ops_per_s" },
	[RATIO] = { "RATIO", "ratio" },
	[RATIO_MIN] = { "MIN", "ratio_min" },
	[RATIO_MAX] = { "MAX", "ratio_max" },
	[TARGET] = { "TARGET", "target" },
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

/* The wait that @fraction of all waits did not exceed, rounded up to its bin's end. */
double wait_ns(const struct bench_result *r, double fraction)
{
	double total = 0, below = 0;
	unsigned int bin;

	for (bin = 0; bin < BENCH_BINS; bin++)
		total += r->waits[bin];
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

/* The target of a row that is against the peer it was set for, on the shape it was set for. */
static double target_of(const struct row *row)
{
	bool as_set = opt.hold_ns < 0 && opt.gap_ns < 0;

	/* The one-task row of a contended shape is there to show the ceiling. */
	if (row->tasks == 1 && row->scenario->tasks[1])
		return 0;
	return as_set && row->lock == row->scenario->locks[1] ? row->scenario->target : 0;
}

static void fill(struct libscols_line *line, const struct row *row, bool json)
{
	static const char *const counts[] = { "", "k", "M", "G", NULL };
	static const char *const times[] = { "ns", "us", "ms", "s", NULL };
	double ops = row->plain.all_ops ?: 1, target = target_of(row);

	if (json || !row->is_peer) {
		put(line, SIDE, "%s", side_name(row->scenario->side));
		put(line, SHAPE, "%s", row->scenario->name);
		put(line, TASKS, "%u", row->tasks);
	}
	put(line, LOCK, "%s", row->lock);
	put_scaled(line, RATE, json, row->rate, counts);
	if (row->is_peer) {
		put(line, RATIO, "%.2f", row->ratio);
		put(line, RATIO_MIN, "%.2f", row->ratio_min);
		put(line, RATIO_MAX, "%.2f", row->ratio_max);
	}
	if (target)
		put(line, TARGET, "%.2g%s", target, json ? "" : row->ratio >= target ? " met" : " MISS");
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

static void emit(const struct row *rows, size_t n, FILE *out, bool json)
{
	struct libscols_table *table = scols_new_table();
	bool counted = false;
	size_t i;

	for (i = 0; i < n; i++)
		counted |= rows[i].plain.line_writes;
	scols_table_set_name(table, "results");
	scols_table_set_stream(table, out);
	scols_table_enable_json(table, json);
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	for (i = 0; i < (json ? COLUMNS : counted ? HOLD : WRITES); i++) {
		bool text = i == SIDE || i == SHAPE || i == LOCK;

		scols_column_set_json_type(scols_table_new_column(table, titles[i][json], 0,
								  text ? 0 : SCOLS_FL_RIGHT),
					   text ? SCOLS_JSON_STRING : SCOLS_JSON_NUMBER);
	}
	for (i = 0; i < n; i++)
		fill(scols_table_new_line(table, NULL), &rows[i], json);
	if (scols_print_table(table))
		errx(1, "cannot print the table");
	scols_unref_table(table);
}

void print_table(const struct row *rows, size_t n)
{
	const char *guest = getenv("GOSYNC_GUEST");

	emit(rows, n, stdout, false);
	printf("\nRATIO: gosync's rate over that lock's; the median, least and most of %u rounds.\n",
	       opt.rounds);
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

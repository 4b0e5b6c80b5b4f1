// SPDX-License-Identifier: GPL-2.0
/*
 * The results as pictures. For each shape this writes a gnuplot script, with its
 * data inside, which draws throughput against tasks and the distribution of
 * waits. A guest has no gnuplot, so there the scripts are left for the host.
 */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bench.h"

static const char style[] =
	"set logscale xy\nset grid\nset key below\nset xtics rotate by 0\n"
	"set style data linespoints\nset for [i=1:8] linetype i linewidth 2 pointtype 3 + 2 * i\n";

static void start_line(FILE *f, size_t i, const struct row *row, const char *with)
{
	fprintf(f, "%s '-' %s title '%s' noenhanced", i ? "," : "plot", with, row->lock);
}

/* @rows are one scenario's: @locks of them for each number of tasks. */
static void plot_rates(FILE *f, const struct row *rows, size_t n, size_t locks)
{
	size_t i, k;

	fputs("set title 'throughput'\nset xlabel 'tasks'\nset ylabel 'operations per second'\n"
	      "set format y '%.0s%c'\nset xtics (", f);
	for (k = 0; k < n; k += locks)
		fprintf(f, "%s%u", k ? ", " : "", rows[k].tasks);
	fputs(")\n", f);
	for (i = 0; i < locks; i++)
		start_line(f, i, &rows[i], "");
	for (i = 0; i < locks; i++) {
		for (k = i; k < n; k += locks)
			fprintf(f, "\n%u %f", rows[k].tasks, rows[k].rate);
		fputs("\ne", f);
	}
	fputs("\n", f);
}

static void plot_waits(FILE *f, const struct row *rows, size_t locks)
{
	double total, longer;
	size_t i, bin;

	fprintf(f, "set title 'waits, with %u tasks'\nset xlabel 'wait'\n"
		"set ylabel 'share of waits that long or longer'\nset xtics autofreq 100\n"
		"set format x '%%.0s %%cs'\nset format y '%%g'\n", rows->tasks);
	for (i = 0; i < locks; i++)
		start_line(f, i, &rows[i], "with fsteps");
	for (i = 0; i < locks; i++) {
		const __u32 *waits = rows[i].timed.waits;

		for (total = 0, bin = 0; bin < BENCH_BINS; bin++)
			total += waits[bin];
		for (longer = total, bin = 0; longer > 0; longer -= waits[bin++]) {
			if (waits[bin])
				fprintf(f, "\n%g %g", bench_bin_end(bin) / machine.ticks_per_ns / 1e9,
					longer / total);
		}
		fputs("\ne", f);
	}
	fputs("\n", f);
}

static void write_script(const struct row *rows, size_t n)
{
	const struct scenario *s = rows->scenario;
	size_t locks = 1;
	char name[64], path[80];
	bool both;
	FILE *f;

	while (locks < n && rows[locks].is_peer)
		locks++;
	both = n > locks;
	snprintf(name, sizeof(name), "%s-%s", side_name(s->side), s->name);
	snprintf(path, sizeof(path), "%s.gp", name);
	f = fopen(path, "w");
	if (!f)
		err(1, "%s", path);

	fprintf(f, "set encoding utf8\nset terminal pngcairo size %d,440 font ',10'\n"
		"set output '%s.png'\n%s", both ? 1100 : 600, name, style);
	fprintf(f, "set multiplot layout 1,%d title '%s, %s: %s'\n", 1 + both, s->primitive,
		s->side == KERNEL ? "kthreads" : "processes", s->name);
	if (both)
		plot_rates(f, rows, n, locks);
	plot_waits(f, rows + n - locks, locks);
	fputs("unset multiplot\n", f);
	if (fclose(f))
		err(1, "%s", path);
}

void draw_plots(const struct row *rows, size_t n, const char *dir)
{
	size_t i, end;

	if ((mkdir(dir, 0777) && errno != EEXIST) || chdir(dir))
		err(1, "%s", dir);
	for (i = 0; i < n; i = end) {
		for (end = i; end < n && rows[end].scenario == rows[i].scenario; end++)
			;
		write_script(rows + i, end - i);
	}
	if (!getenv("GOSYNC_GUEST") &&
	    system("for f in kernel-*.gp user-*.gp; do [ ! -e $f ] || gnuplot $f || exit; done"))
		errx(1, "gnuplot failed, or is not installed; its scripts are in %s", dir);
}

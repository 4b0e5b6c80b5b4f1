// SPDX-License-Identifier: GPL-2.0
/*
 * The mean length of a queue is the time lost in it per second, so sampling the
 * list ranks the locks, with no privilege and at no cost to their users.
 */
#include <limits.h>
#include <search.h>
#include <sys/ioctl.h>

#include "proc.h"
#include "snapshot.h"
#include "table.h"

#define SAMPLE_NS	(20 * NSEC_PER_MSEC)

enum { COL_LOCK, COL_TYPE, COL_WAITERS, COL_BUSY, COL_LONGEST, COL_HOLDER, COL_OFFSET, COL_FILE };

static const struct column columns[] = {
	[COL_LOCK] = { "LOCK", SCOLS_JSON_STRING },
	[COL_TYPE] = { "TYPE", SCOLS_JSON_STRING },
	[COL_WAITERS] = { "WAITERS", SCOLS_JSON_NUMBER },
	[COL_BUSY] = { "BUSY%", SCOLS_JSON_NUMBER },
	[COL_LONGEST] = { "LONGEST", SCOLS_JSON_NUMBER },
	[COL_HOLDER] = { "HOLDER", SCOLS_JSON_NUMBER },
	[COL_OFFSET] = { "OFFSET", SCOLS_JSON_NUMBER },
	[COL_FILE] = { "FILE", SCOLS_JSON_STRING },
	{}
};

struct interval {
	void *by_id;
	struct tally **tallies;
	size_t nr_tallies;
	unsigned int samples;
};

struct tally {
	const struct interval *interval;
	struct gosync_info *lock;
	uint64_t waiters, longest_ns;
	unsigned int samples;
	pid_t holder;
};

static int by_id(const void *a, const void *b)
{
	return ORDER(((const struct tally *)a)->lock->id, ((const struct tally *)b)->lock->id);
}

static int by_waiters(const void *a, const void *b)
{
	return ORDER((*(struct tally *const *)b)->waiters, (*(struct tally *const *)a)->waiters);
}

static void free_tally(void *tally)
{
	free(((struct tally *)tally)->lock);
	free(tally);
}

static void count(struct interval *in, const struct lock *l)
{
	struct tally *t = zalloc(1, sizeof(*t)), **found;
	const struct party *p;

	t->interval = in;
	t->lock = memcpy(zalloc(1, l->info->size), l->info, l->info->size);
	found = need_memory(tsearch(t, &in->by_id, by_id));
	if (*found == t) {
		in->tallies = grow(in->tallies, in->nr_tallies, sizeof(t));
		in->tallies[in->nr_tallies++] = t;
	} else {
		free_tally(t);
		t = *found;
	}

	t->samples++;
	t->waiters += l->nr_waiters;
	for_each_party(p, l) {
		if (!is_waiter(p))
			t->holder = p->info->pid;
		else if (p->info->waited_ns > t->longest_ns)
			t->longest_ns = p->info->waited_ns;
	}
}

static void watch(struct interval *in, int64_t ns, pid_t pid)
{
	int64_t end = clock_ns(CLOCK_MONOTONIC) + ns;
	struct snapshot s;
	struct lock *l;

	do {
		/* At random, so as not to keep in step with a periodic program. */
		struct timespec pause = to_timespec(random() % (2 * SAMPLE_NS));

		snapshot_take(&s, NULL, 0);
		for_each_lock(l, &s) {
			if (l->nr_waiters && lock_involves(l, pid))
				count(in, l);
		}
		snapshot_free(&s);
		in->samples++;
		nanosleep(&pause, NULL);
	} while (clock_ns(CLOCK_MONOTONIC) < end);
}

static char *cell(const void *row, int column)
{
	const struct tally *t = row;

	switch (column) {
	case COL_LOCK:
		return format("%016llx", t->lock->id);
	case COL_TYPE:
		return format("%s", type_name(t->lock->type));
	case COL_WAITERS:
		return format("%.2f", (double)t->waiters / t->interval->samples);
	case COL_BUSY:
		return format("%.0f", 100.0 * t->samples / t->interval->samples);
	case COL_LONGEST:
		return format("%.3f", t->longest_ns / 1e9);
	case COL_HOLDER:
		return t->holder ? format("%d", t->holder) : NULL;
	case COL_OFFSET:
		return t->lock->flags & GOSYNC_INFO_KERNEL ? NULL : format("%llu", t->lock->offset);
	default:
		return format("%s", lock_file(t->lock));
	}
}

/* Clear a terminal, and return how many rows fit under the headings. */
static size_t new_screen(const struct interval *in)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) || size.ws_row < 4)
		return SIZE_MAX;
	printf("\033[H\033[J%zu locks had waiters in %u samples\n", in->nr_tallies, in->samples);
	return size.ws_row - 3;
}

static void report(struct interval *in, struct table *t, bool live)
{
	size_t i, rows = live ? new_screen(in) : SIZE_MAX;

	if (in->nr_tallies)
		qsort(in->tallies, in->nr_tallies, sizeof(*in->tallies), by_waiters);
	for (i = 0; i < in->nr_tallies && i < rows; i++)
		table_add(t, in->tallies[i]);
	table_print(t);
	tdestroy(in->by_id, free_tally);
	free(in->tallies);
}

static int top(int argc, char **argv)
{
	static const struct option options[] = {
		{ "pid", required_argument, NULL, 'p' }, { "delay", required_argument, NULL, 'd' },
		{ "count", required_argument, NULL, 'c' }, TABLE_OPTIONS, HELP_OPTION, {}
	};
	struct table t = { columns, "TYPE,WAITERS,BUSY%,LONGEST,HOLDER,OFFSET,FILE", cell };
	int64_t delay = NSEC_PER_SEC;
	uint64_t i, reports = 0;
	pid_t pid = 0;
	int c;

	while ((c = next_option(argc, argv, "p:d:c:h" TABLE_LETTERS, options)) != -1) {
		if (c == 'p')
			pid = parse_number("the PID", optarg, 1, INT_MAX);
		else if (c == 'd')
			delay = parse_duration("the delay", optarg);
		else if (c == 'c')
			reports = parse_number("the count", optarg, 1, INT_MAX);
		table_option(&t, c);
	}
	no_more_arguments(argc, argv);
	need_process(pid);

	for (i = 0; (!reports || i < reports) && !fflush(stdout); i++) {
		struct interval in = {};

		watch(&in, delay, pid);
		report(&in, &t, !reports && !t.json && !t.raw);
	}
	return 0;
}

const struct command top_command = {
	.name = "top",
	.summary = "watch the most contended locks",
	.help = "[OPTION]...\n\n"
		"  -p, --pid PID           only locks that PID holds or waits for\n"
		"  -d, --delay TIME        between reports (default 1s)\n"
		"  -c, --count N           stop after N reports, and do not clear the screen\n"
		TABLE_HELP("                          (LOCK TYPE WAITERS BUSY% LONGEST HOLDER OFFSET FILE)\n"),
	.run = top,
};

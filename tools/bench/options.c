// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

static const char usage[] =
	"usage: gosync-bench [OPTION]...\n"
	"Compare gosync with its peers, on all the CPUs of this machine.\n\n"
	"  -s, --side kernel|user  default: both; kernel needs root and gosync_bench.ko\n"
	"  -p, --primitive LIST    of mutex, rwmutex, cond, waitgroup, sema and select\n"
	"  -S, --shape LIST        see --list; burst stands for every burst-N, and so on\n"
	"  -a, --all               also the shapes that --list marks as extra\n"
	"  -P, --peers LIST        instead of each shape's own; see --list\n"
	"  -t, --tasks LIST        instead of each shape's own; up to 4096\n"
	"  -H, --hold NS           the time inside the lock, instead of each shape's own\n"
	"  -G, --gap NS            the time outside it\n"
	"  -d, --duration MS       of one run (default 100)\n"
	"  -r, --rounds N          of runs (default 3, up to 25)\n"
	"  -m, --memory DIR        put processes' locks in a file on DIR's filesystem\n"
	"  -J, --json FILE         also write the results there\n"
	"  -g, --plot DIR          also draw them there, with gnuplot\n"
	"  -l, --list              list the shapes and their locks\n";

struct options opt = { .ms = 100, .rounds = 3, .hold_ns = -1, .gap_ns = -1 };

static long parse_in_range(const char *option, const char *text, long min, long max)
{
	char *end;
	long n = strtol(text, &end, 10);

	if (end == text || *end || n < min || n > max)
		errx(2, "--%s takes a number from %ld to %ld, not '%s'", option, min, max, text);
	return n;
}

static void split(const char *option, char *list, const char **items, int room)
{
	while (list) {
		if (!--room)
			errx(2, "the list for --%s is too long", option);
		*items++ = strsep(&list, ",");
	}
	*items = NULL;
}

bool guest_is(const char *kind)
{
	return !strcmp(getenv("GOSYNC_GUEST") ?: "", kind);
}

void parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "side", 1, NULL, 's' }, { "primitive", 1, NULL, 'p' }, { "shape", 1, NULL, 'S' },
		{ "all", 0, NULL, 'a' }, { "peers", 1, NULL, 'P' }, { "tasks", 1, NULL, 't' },
		{ "hold", 1, NULL, 'H' }, { "gap", 1, NULL, 'G' }, { "duration", 1, NULL, 'd' },
		{ "rounds", 1, NULL, 'r' }, { "memory", 1, NULL, 'm' }, { "json", 1, NULL, 'J' },
		{ "plot", 1, NULL, 'g' }, { "list", 0, NULL, 'l' }, { "help", 0, NULL, 'h' }, {}
	};
	const char *tasks[MAX_SIZES] = {};
	int c, i;

	/* Counting instructions is slow, and needs no repetition. */
	if (guest_is("counted")) {
		opt.ms = 20;
		opt.rounds = 1;
	}
	while ((c = getopt_long(argc, argv, "s:p:S:aP:t:H:G:d:r:m:J:g:lh", options, NULL)) != -1) {
		switch (c) {
		case 's':
			opt.side = optarg;
			break;
		case 'p':
			opt.primitives = optarg;
			break;
		case 'S':
			opt.shapes = optarg;
			break;
		case 'a':
			opt.all = true;
			break;
		case 'P':
			split("peers", optarg, opt.peers, MAX_PEERS - 1);
			break;
		case 't':
			split("tasks", optarg, tasks, MAX_SIZES);
			break;
		case 'H':
			opt.hold_ns = parse_in_range("hold", optarg, 0, 100000000);
			break;
		case 'G':
			opt.gap_ns = parse_in_range("gap", optarg, 0, 100000000);
			break;
		case 'd':
			opt.ms = parse_in_range("duration", optarg, 1, 20000);
			break;
		case 'r':
			opt.rounds = parse_in_range("rounds", optarg, 1, MAX_ROUNDS);
			break;
		case 'm':
			opt.memory = optarg;
			break;
		case 'J':
			opt.json = optarg;
			break;
		case 'g':
			opt.plot = optarg;
			break;
		case 'l':
			opt.list = true;
			break;
		default:
			fputs(usage, c == 'h' ? stdout : stderr);
			exit(c == 'h' ? 0 : 2);
		}
	}
	if (optind < argc)
		errx(2, "unexpected argument '%s': try --help", argv[optind]);
	for (i = 0; tasks[i]; i++)
		opt.tasks[i] = parse_in_range("tasks", tasks[i], 1, BENCH_MAX_TASKS);
}

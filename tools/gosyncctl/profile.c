// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>

#include "proc.h"
#include "profile.h"
#include "snapshot.h"

/* A process's symbols can be read only while it lives, so samples must not lie for long. */
#define POLL_MS		20

/* pprof cuts each stack at the outermost of these, which leaves the caller of gosync on top. */
#define INTERNALS	"_*gosync_((mutex|rwmutex|cond|sema|shared)_.*|waitgroup_(wait|add|done).*|" \
			"(op|sleep|change|wait)([.].*)?)"

struct recording {
	const char *path;
	int64_t duration_ns;
	unsigned int rate;
	pid_t pid;
	bool mutex, internals, to_stdout;
	uint64_t events;
};

static atomic_bool stopped;

static void stop(int signal)
{
	stopped = true;
}

static void take(const struct sample *s, void *arg)
{
	unsigned int type = s->type == GOSYNC_TYPE_READER ? GOSYNC_TYPE_RWMUTEX : s->type;
	struct recording *r = arg;
	uint64_t frames[MAX_FRAMES];
	size_t nr;

	/* Whoever posts a semaphore or ends a WaitGroup has not been in anybody's way. */
	if ((r->pid && s->pid != r->pid) ||
	    (r->mutex && (type == GOSYNC_TYPE_SEMA || type == GOSYNC_TYPE_WAITGROUP)))
		return;
	nr = stack_of(s, frames);
	pprof_add(frames, nr, command_of(s->pid), type_name(type), r->rate, s->delay_ns * r->rate);
	r->events++;
}

static void parse(struct recording *r, int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "pid", required_argument, NULL, 'p' },
		{ "duration", required_argument, NULL, 'd' },
		{ "rate", required_argument, NULL, 'r' },
		{ "internals", no_argument, NULL, 'i' },
		HELP_OPTION, {}
	};
	const char *kind;
	int c;

	while ((c = next_option(argc, argv, "o:p:d:r:ih", options)) != -1) {
		if (c == 'o')
			r->path = optarg;
		else if (c == 'p')
			r->pid = parse_number("the PID", optarg, 1, INT_MAX);
		else if (c == 'd')
			r->duration_ns = parse_duration("the duration", optarg);
		else if (c == 'r')
			r->rate = parse_number("the rate", optarg, 1, 1000000);
		r->internals |= c == 'i';
	}
	kind = argv[optind++] ?: "";
	r->mutex = !strcmp(kind, "mutex");
	if (!r->mutex && strcmp(kind, "block"))
		usage_error("which profile: mutex or block?");
	no_more_arguments(argc, argv);
	if (!r->path)
		usage_error("which file? Give it with -o");
	r->to_stdout = !strcmp(r->path, "-");
	if (!r->to_stdout)
		return;
	r->path = "standard output";
	if (isatty(STDOUT_FILENO))
		usage_error("a profile is not text: redirect standard output, or name a file");
	/* Its number would go to the next file that is opened. */
	if (errno == EBADF)
		errx(EX_IOERR, "standard output is closed");
}

/* There is a descriptor for each CPU, and for each library of each process. */
static void allow_many_files(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files))
		return;
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

static int profile(int argc, char **argv)
{
	struct recording r = { .duration_ns = INT64_MAX, .rate = 1 };
	int64_t start, elapsed;
	uint64_t lost;
	int fd;

	parse(&r, argc, argv);
	need_process(r.pid);
	need_gosync();
	allow_many_files();
	kallsyms_load();
	sampler_open(r.mutex ? "gosync_wake" : "gosync_wait_end", r.rate);
	start = clock_ns(CLOCK_MONOTONIC);
	signal(SIGINT, stop);
	signal(SIGTERM, stop);
	fd = r.to_stdout ? STDOUT_FILENO :
			   open(r.path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
	if (fd < 0)
		err(EX_CANTCREAT, "cannot create %s", r.path);
	warnx("recording; Ctrl-C ends it");

	do {
		sampler_read(POLL_MS, take, &r);
		elapsed = clock_ns(CLOCK_MONOTONIC) - start;
	} while (!stopped && elapsed < r.duration_ns && !is_gone(r.pid));
	lost = sampler_stop();
	sampler_read(0, take, &r);

	pprof_write(fd, r.path, r.internals ? "" : INTERNALS, elapsed, r.rate);
	warnx("wrote %" PRIu64 " events to %s", r.events, r.path);
	if (lost)
		warnx("%" PRIu64 " events were lost, so the totals are too low: raise --rate", lost);
	return 0;
}

const struct command profile_command = {
	.name = "profile",
	.summary = "record a mutex or block profile, for pprof",
	.help = "mutex|block [OPTION]... -o FILE\n\n"
		"  -o, --output FILE       where to write it; - is standard output\n"
		"  -p, --pid PID           only that process, and until it ends\n"
		"  -d, --duration TIME     default: until Ctrl-C\n"
		"  -r, --rate N            sample one event in N (default 1)\n"
		"  -i, --internals         keep the frames inside gosync and below it\n",
	.run = profile,
};

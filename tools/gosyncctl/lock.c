// SPDX-License-Identifier: GPL-2.0
#include <paths.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "lockfile.h"

#define FOREVER		(-1)
#define DIED_VARIABLE	"GOSYNC_OWNER_DIED"

struct request {
	const char *path;
	char **command;
	char *shell[4];
	int64_t timeout;
	int conflict_status;
	bool shared, recover, verbose;
};

static void use_shell(struct request *r, char *script)
{
	char *shell = getenv("SHELL");

	r->shell[0] = shell && *shell ? shell : _PATH_BSHELL;
	r->shell[1] = "-c";
	r->shell[2] = script;
	r->command = r->shell;
}

/* What follows the options: FILE, and then the command in any of flock's forms. */
static void parse_operands(struct request *r, char **args)
{
	r->path = *args++;
	if (!r->path)
		usage_error("which file?");
	if (r->command) {
		if (*args)
			usage_error("-c takes exactly one command");
	} else if (*args && (!strcmp(*args, "-c") || !strcmp(*args, "--command"))) {
		if (!args[1] || args[2])
			usage_error("-c takes exactly one command");
		use_shell(r, args[1]);
	} else {
		r->command = args + (*args && !strcmp(*args, "--"));
		if (!*r->command)
			usage_error("which command?");
	}
}

static void parse(struct request *r, int argc, char **argv)
{
	static const struct option options[] = {
		{ "shared", no_argument, NULL, 's' },
		{ "exclusive", no_argument, NULL, 'x' },
		{ "nonblocking", no_argument, NULL, 'n' },
		{ "nb", no_argument, NULL, 'n' },
		{ "timeout", required_argument, NULL, 'w' },
		{ "wait", required_argument, NULL, 'w' },
		{ "conflict-exit-code", required_argument, NULL, 'E' },
		{ "command", required_argument, NULL, 'c' },
		{ "close", no_argument, NULL, 'o' },
		{ "recover", no_argument, NULL, 'R' },
		{ "verbose", no_argument, NULL, 'v' },
		HELP_OPTION, {}
	};
	bool nonblocking = false;
	int c;

	while ((c = next_option(argc, argv, "+sxenw:E:c:oh", options)) != -1) {
		if (c == 's' || c == 'x' || c == 'e')
			r->shared = c == 's';
		else if (c == 'w')
			r->timeout = parse_duration("the timeout", optarg);
		else if (c == 'E')
			r->conflict_status = parse_number("the exit code", optarg, 0, 255);
		else if (c == 'c')
			use_shell(r, optarg);
		nonblocking |= c == 'n';
		r->recover |= c == 'R';
		r->verbose |= c == 'v';
	}
	if (nonblocking)
		r->timeout = 0;
	if (r->shared && r->recover)
		usage_error("--recover needs the exclusive lock");
	parse_operands(r, argv + optind);
}

static int acquire(const struct request *r, struct gosync_rwmutex *rw)
{
	struct timespec deadline = to_timespec(clock_ns(CLOCK_MONOTONIC) + r->timeout);

	if (r->timeout == FOREVER)
		return r->shared ? gosync_rwmutex_rlock(rw) : gosync_rwmutex_lock(rw);
	if (!r->timeout)
		return r->shared ? gosync_rwmutex_tryrlock(rw) : gosync_rwmutex_trylock(rw);
	return r->shared ? gosync_rwmutex_rlock_until(rw, &deadline) :
			   gosync_rwmutex_lock_until(rw, &deadline);
}

static void release(const struct request *r, struct gosync_rwmutex *rw)
{
	if (r->shared)
		gosync_rwmutex_runlock(rw);
	else
		gosync_rwmutex_unlock(rw);
}

/* Returns a status as from wait(). */
static int spawn(char **command, bool died)
{
	pid_t child, parent = getpid();
	int status;

	/* If it were ignored, the status would be lost. */
	signal(SIGCHLD, SIG_DFL);
	fflush(stdout);
	child = fork();
	if (child < 0) {
		warn("cannot fork");
		return W_EXITCODE(EX_OSERR, 0);
	}
	if (!child) {
		if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent ||
		    (died ? setenv(DIED_VARIABLE, "1", 1) : unsetenv(DIED_VARIABLE)))
			_exit(EX_OSERR);
		execvp(*command, command);
		err(errno == ENOMEM ? EX_OSERR : EX_UNAVAILABLE, "cannot run %s", *command);
	}
	while (waitpid(child, &status, 0) < 0) {
		if (errno != EINTR)
			err(EX_OSERR, "cannot wait for %s", *command);
	}
	return status;
}

static int hold(const struct request *r, struct gosync_rwmutex *rw, bool died)
{
	int status;

	if (died && !r->recover) {
		release(r, rw);
		errx(EX_DATAERR, "a holder of %s died: repair what it guards, under --recover", r->path);
	}
	status = spawn(r->command, died);
	/* To exit with the lock is to die with it, as the command has. */
	if (WIFSIGNALED(status))
		return 128 + WTERMSIG(status);
	if (died && !status)
		gosync_rwmutex_consistent(rw);
	release(r, rw);
	return WEXITSTATUS(status);
}

static int run_locked(int argc, char **argv)
{
	struct request r = { .timeout = FOREVER, .conflict_status = 1 };
	struct gosync_rwmutex *rw;
	int64_t start;
	int error;

	parse(&r, argc, argv);
	need_gosync();
	rw = open_lockfile(r.path);
	start = clock_ns(CLOCK_MONOTONIC);
	error = gosync_init(rw) ?: acquire(&r, rw);
	if (error == EBUSY || error == ETIMEDOUT) {
		if (r.verbose)
			warnx("%s is locked", r.path);
		return r.conflict_status;
	}
	if (error && error != EOWNERDEAD)
		errx(EX_OSERR, "cannot lock %s: %s", r.path, gosync_strerror(error));
	if (r.verbose)
		warnx("locked %s after %.6f seconds", r.path, (clock_ns(CLOCK_MONOTONIC) - start) / 1e9);
	return hold(&r, rw, error);
}

const struct command lock_command = {
	.name = "lock",
	.summary = "run a command under a lock",
	.help = "[OPTION]... FILE COMMAND [ARG]...\n"
		"       gosyncctl lock [OPTION]... FILE -c SCRIPT\n\n"
		"  -s, --shared            take the lock for reading\n"
		"  -x, --exclusive         take it for writing (the default)\n"
		"  -n, --nonblocking       fail rather than wait\n"
		"  -w, --timeout SECS      wait at most that long\n"
		"  -E, --conflict-exit-code CODE\n"
		"                          the exit status of those failures (default 1)\n"
		"  -c, --command SCRIPT    run SCRIPT with the shell\n"
		"      --recover           run even if a holder died; success clears the mark\n"
		"      --verbose           say how long the wait took, or that it failed\n",
	.run = run_locked,
};

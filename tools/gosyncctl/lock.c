// SPDX-License-Identifier: GPL-2.0
/*
 * "gosyncctl lock" holds two locks on its file. The RWMutex inside it gives the
 * order, the listing and the mark of a death. But it ends with this process, and
 * with the file's content. flock(2) does neither: the command and its children
 * inherit it, and a truncation leaves it alone.
 */
#include <fcntl.h>
#include <paths.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/wait.h>

#include "child.h"
#include "slots.h"
#include "snapshot.h"

#define DIED_VARIABLE	"GOSYNC_OWNER_DIED"

struct request {
	const char *path;
	char **command;
	char *shell[4];
	int64_t timeout;
	int conflict_status;
	unsigned int slots;
	bool shared, close, recover, verbose;
	struct open_lockfile file;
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
		{ "slots", required_argument, NULL, 'S' },
		{ "recover", no_argument, NULL, 'R' },
		{ "verbose", no_argument, NULL, 'v' },
		HELP_OPTION, {}
	};
	bool nonblocking = false, exclusive = false;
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
		else if (c == 'S')
			r->slots = parse_number("the number of slots", optarg, 1, MAX_SLOTS);
		exclusive |= c == 'x' || c == 'e';
		nonblocking |= c == 'n';
		r->close |= c == 'o';
		r->recover |= c == 'R';
		r->verbose |= c == 'v';
	}
	if (nonblocking)
		r->timeout = 0;
	if (r->slots && exclusive)
		usage_error("--slots takes the lock for reading, so it does not go with -x");
	r->shared |= r->slots > 0;
	if (r->shared && r->recover)
		usage_error("--recover needs the exclusive lock");
	parse_operands(r, argv + optind);
}

struct attempt {
	bool shared;
	int64_t deadline;
};

/* The timed calls return an error where the plain ones would end the process. */
static int try_rwmutex(struct gosync_rwmutex *rw, void *attempt)
{
	const struct attempt *a = attempt;
	struct timespec deadline = to_timespec(a->deadline);
	int error = gosync_init(rw);

	if (error)
		return error;
	if (a->deadline <= clock_ns(CLOCK_MONOTONIC))
		return a->shared ? gosync_rwmutex_tryrlock(rw) : gosync_rwmutex_trylock(rw);
	return a->shared ? gosync_rwmutex_rlock_until(rw, &deadline) :
			   gosync_rwmutex_lock_until(rw, &deadline);
}

static int lock_rwmutex(const struct request *r, int64_t deadline)
{
	return with_whole_lockfile(&r->file, try_rwmutex, &(struct attempt){ r->shared, deadline });
}

struct ending {
	bool shared, repaired;
};

/* A truncation takes the hold away, and by now the lock may be another's. */
static int unlock_if_held(struct gosync_rwmutex *rw, void *ending)
{
	const struct ending *e = ending;

	if (!caller_holds(rw, GOSYNC_TYPE_RWMUTEX))
		return 0;
	if (e->repaired)
		gosync_rwmutex_consistent(rw);
	if (e->shared)
		gosync_rwmutex_runlock(rw);
	else
		gosync_rwmutex_unlock(rw);
	return 0;
}

static void unlock_rwmutex(const struct request *r, bool repaired)
{
	with_lockfile(&r->file, unlock_if_held, &(struct ending){ r->shared, repaired });
}

/* Returns 0, EBUSY if it is taken or the wait is interrupted, or another errno. */
static int take_flock(const struct request *r, int flags)
{
	if (!flock(r->file.fd, (r->shared ? LOCK_SH : LOCK_EX) | flags))
		return 0;
	return errno == EWOULDBLOCK || errno == EINTR ? EBUSY : errno;
}

static void interrupt(int signal)
{
}

/* flock() has no timeout. The timer repeats, in case it first fires before the call. */
static int wait_for_flock(const struct request *r, int64_t deadline)
{
	struct itimerspec when = { to_timespec(10 * NSEC_PER_MSEC), to_timespec(deadline) };
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMAX };
	struct sigaction old, action = { .sa_handler = interrupt };
	sigset_t mask, ours;
	timer_t timer;
	int error;

	if (timer_create(CLOCK_MONOTONIC, &event, &timer))
		return errno;
	sigemptyset(&ours);
	sigaddset(&ours, SIGRTMAX);
	sigaction(SIGRTMAX, &action, &old);
	sigprocmask(SIG_UNBLOCK, &ours, &mask);
	error = timer_settime(timer, TIMER_ABSTIME, &when, NULL) ? errno : take_flock(r, 0);
	timer_delete(timer);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	sigaction(SIGRTMAX, &old, NULL);
	return error;
}

/*
 * Take both locks, but never wait for one with the other in hand: to be killed
 * during that wait would count as a holder's death. A wait for the flock goes
 * back to the RWMutex every second, because only that holds up new readers.
 *
 * Returns 0 or EOWNERDEAD with both locks, and with signals held.
 */
static int acquire(const struct request *r, int64_t deadline)
{
	bool flocked = false;

	for (;;) {
		int error, result = lock_rwmutex(r, flocked ? 0 : deadline);
		int64_t now;

		if (result == EBUSY && flocked) {
			flock(r->file.fd, LOCK_UN);
			flocked = false;
			continue;
		}
		if (result && result != EOWNERDEAD)
			return result;
		hold_signals();
		if (result && !r->recover) {
			unlock_rwmutex(r, false);
			errx(EX_DATAERR, "a holder of %s died: repair what it guards, under --recover",
			     r->path);
		}
		error = flocked ? 0 : take_flock(r, LOCK_NB);
		if (!error)
			return result;
		unlock_rwmutex(r, false);
		allow_signals();

		now = clock_ns(CLOCK_MONOTONIC);
		if (error != EBUSY || now >= deadline)
			return error;
		error = wait_for_flock(r, deadline - now < NSEC_PER_SEC ? deadline : now + NSEC_PER_SEC);
		if (error && error != EBUSY)
			return error;
		flocked = !error;
	}
}

static int hold(const struct request *r, bool died)
{
	int status = W_EXITCODE(EX_OSERR, 0);

	if ((died ? setenv(DIED_VARIABLE, "1", 1) : unsetenv(DIED_VARIABLE)) ||
	    (!r->close && fcntl(r->file.fd, F_SETFD, 0)))
		warn("cannot start the command");
	else
		status = run_child(r->command);

	/*
	 * To exit with the RWMutex is to die with it, as the command has. The flock
	 * stays with whatever the command has left running. A shell ends its script
	 * at Ctrl-C only if this process dies of the signal too.
	 */
	if (WIFSIGNALED(status)) {
		die_if_sent(WTERMSIG(status));
		return 128 + WTERMSIG(status);
	}
	/* This takes it from a daemon that the command has started, too. */
	flock(r->file.fd, LOCK_UN);
	unlock_rwmutex(r, died && !status);
	if (r->slots)
		release_slot(&r->file, r->slots);
	return WEXITSTATUS(status);
}

static int run_locked(int argc, char **argv)
{
	struct request r = { .timeout = MAX_DURATION, .conflict_status = 1 };
	int64_t start;
	int error;

	parse(&r, argc, argv);
	/* The unlock needs it, and must not be what fails. */
	inspect_device();
	open_lockfile(&r.file, r.path);
	start = clock_ns(CLOCK_MONOTONIC);
	error = r.slots ? take_slot(&r.file, r.slots, start + r.timeout) : 0;
	error = error ?: acquire(&r, start + r.timeout);
	if (error == EBUSY || error == ETIMEDOUT) {
		if (r.verbose)
			warnx("%s is locked", r.path);
		return r.conflict_status;
	}
	if (error && error != EOWNERDEAD)
		errx(EX_OSERR, "cannot lock %s: %s", r.path, gosync_strerror(error));
	if (r.verbose)
		warnx("locked %s after %.6f seconds", r.path, (clock_ns(CLOCK_MONOTONIC) - start) / 1e9);
	return hold(&r, error);
}

const struct command lock_command = {
	.name = "lock",
	.summary = "run a command under a lock",
	.help = "[OPTION]... FILE COMMAND [ARG]...\n"
		"       gosyncctl lock [OPTION]... FILE -c SCRIPT\n\n"
		"  -s, --shared            take the lock for reading\n"
		"  -x, --exclusive         take it for writing (the default)\n"
		"      --slots N           take it for reading, and run at most N commands at once\n"
		"  -n, --nonblocking       fail rather than wait\n"
		"  -w, --timeout TIME      wait at most that long\n"
		"  -E, --conflict-exit-code CODE\n"
		"                          the exit status of those failures (default 1)\n"
		"  -c, --command SCRIPT    run SCRIPT with the shell\n"
		"  -o, --close             do not let the command inherit the flock(2) on FILE\n"
		"      --recover           run even if a holder died; success clears the mark\n"
		"      --verbose           say how long the wait took, or that it failed\n",
	.run = run_locked,
};

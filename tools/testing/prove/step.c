// SPDX-License-Identifier: GPL-2.0
/*
 * Kill a victim, and stop it, at each instruction of each library call.
 *
 * One run is single-stepped, to learn its path. Each trial then takes a fresh
 * victim to one step of that path with a hardware breakpoint, since stepping
 * there would make the cost quadratic. A loop is tried in its first rounds only.
 *
 * A trial costs a process, and emulation makes that slow. But what others can see
 * changes only at an atomic instruction or a system call. So by default the trials
 * are on both sides of each of those, and at a sample of the steps in between.
 */
#include <error.h>
#include <kselftest.h>
#include <sched.h>
#include <stddef.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "step.h"

#define MAX_STEPS	20000
#define MAX_VISITS	2
#define SAMPLING	16
#define LOCK_PREFIX	0xf0
#define SYSCALL		0x050f
#define ASLEEP		0	/* in place of an address: inside the ioctl that sleeps */
#define DR0_AND_DR1	0x5	/* of DR7: break on executing either address */

static const char usage[] =
	"usage: every-step [-a] [WORD]\n"
	"  -a    at every step in libgosync, even where the others see no change\n"
	"  WORD  only the scenarios with this in their names";

/* The linker's bounds of this program, which has libgosync in it but not the C library. */
extern char __executable_start[], etext[];

struct point {
	unsigned long address;
	unsigned int visit;
	bool changes;	/* the instruction there may change what others see */
};

struct result {
	unsigned int steps, points, held, strayed;
	struct point at;
	bool killing, passed, over;
};

static struct point path[MAX_STEPS];
static unsigned int sampling = SAMPLING;
static pid_t victim;

void __attribute__((__noipa__)) trace_begin(void)
{
	asm volatile("int3" ::: "memory");
}

void __attribute__((__noipa__)) trace_end(void)
{
}

static unsigned long victim_address(void)
{
	return ptrace(PTRACE_PEEKUSER, victim, offsetof(struct user, regs.rip), 0);
}

static void set_debug_register(int n, unsigned long value)
{
	CHECK(!ptrace(PTRACE_POKEUSER, victim, offsetof(struct user, u_debugreg[n]), value));
}

/* Wait until the victim stops or ends, and return true; or until it sleeps, if !@wake. */
static bool await_victim(int *status, bool wake, bool *slept)
{
	for (int polls = 0; waitpid(victim, status, WNOHANG) != victim; polls++) {
		if (victim_sleeps()) {
			if (!wake)
				return false;
			*slept = true;
			wake_victim();
		}
		/* We share a CPU with it. */
		if (polls < 4)
			sched_yield();
		else
			sleep_ns(MS / 10);
	}
	return true;
}

/* Resume the victim until its next trap. Returns whether it slept on the way. */
static bool run_to_trap(int request)
{
	bool slept = false;
	int status;

	CHECK(!ptrace(request, victim, 0, 0));
	await_victim(&status, true, &slept);
	CHECK(WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP);
	return slept;
}

static void start_victim(const struct scenario *s)
{
	int status;

	alarm(3 * PATIENCE / SEC);
	set_stage(s);
	victim = CHILD(CHECK(!ptrace(PTRACE_TRACEME, 0, 0, 0)); play_victim());
	CHECK(waitpid(victim, &status, 0) == victim && WIFSTOPPED(status));
	victim_has_begun();
}

static void finish_victim(void)
{
	bool slept;
	int status;

	await_victim(&status, true, &slept);
	CHECK(WIFEXITED(status) && !WEXITSTATUS(status));
	judge_end();
}

static bool changes_state(unsigned long address)
{
	long text = ptrace(PTRACE_PEEKTEXT, victim, address, 0);

	return address == ASLEEP || (text & 0xff) == LOCK_PREFIX || (text & 0xffff) == SYSCALL;
}

static void add_step(unsigned int *n, unsigned long address)
{
	unsigned int visit = 1;

	/* A repeated string instruction traps many times, but meets a breakpoint once. */
	if (*n && path[*n - 1].address == address)
		return;
	for (unsigned int i = 0; i < *n; i++)
		visit += path[i].address == address;
	CHECK(*n < MAX_STEPS);
	path[(*n)++] = (struct point){ address, visit, changes_state(address) };
}

static unsigned int learn_path(const struct scenario *s)
{
	unsigned int n = 0;

	start_victim(s);
	for (;;) {
		add_step(&n, victim_address());
		if (path[n - 1].address == (unsigned long)trace_end)
			break;
		if (run_to_trap(PTRACE_SINGLESTEP))
			add_step(&n, ASLEEP);
	}
	CHECK(!ptrace(PTRACE_DETACH, victim, 0, 0));
	finish_victim();
	return n;
}

/* Returns false if the victim took another path, and is at the end of its calls instead. */
static bool go_to(struct point p)
{
	int status;

	if (p.address == ASLEEP) {
		CHECK(!ptrace(PTRACE_CONT, victim, 0, 0));
		CHECK(!await_victim(&status, false, NULL));
		return true;
	}
	set_debug_register(0, p.address);
	set_debug_register(1, (unsigned long)trace_end);
	set_debug_register(7, DR0_AND_DR1);
	do
		run_to_trap(PTRACE_CONT);
	while (victim_address() == p.address && --p.visit);
	set_debug_register(7, 0);
	return !p.visit;
}

/* Turn the stop of a tracee, or its sleep, into that of an ordinary process. */
static void stop_victim(bool asleep)
{
	int status;

	CHECK(!kill(victim, SIGSTOP));
	if (asleep)
		CHECK(waitpid(victim, &status, 0) == victim && WSTOPSIG(status) == SIGSTOP);
	CHECK(!ptrace(PTRACE_DETACH, victim, 0, asleep ? SIGSTOP : 0));
	CHECK(waitpid(victim, &status, WUNTRACED) == victim && WIFSTOPPED(status));
}

static void trial(const struct scenario *s, struct result *r)
{
	start_victim(s);
	r->strayed += !go_to(r->at);
	r->held += victim_holds() && r->killing;
	if (r->killing) {
		kill_and_reap(victim);
		judge_death();
	} else {
		stop_victim(r->at.address == ASLEEP);
		judge_stop();
		CHECK(!kill(victim, SIGCONT));
		finish_victim();
	}
}

static bool worth_trying(unsigned int i)
{
	bool ours = path[i].address >= (unsigned long)__executable_start &&
		    path[i].address < (unsigned long)etext;

	return !i || path[i].changes || path[i - 1].changes ||
	       (ours && path[i].visit <= MAX_VISITS && !(i % sampling));
}

static void run_scenario(const struct scenario *s, struct result *r)
{
	CHECK(!prctl(PR_SET_CHILD_SUBREAPER, 1));
	/* Now, so that every victim inherits the same state of the library. */
	CHECK(!gosync_init(NULL));
	r->steps = learn_path(s);
	for (unsigned int i = 0; i < r->steps; i++) {
		if (!worth_trying(i))
			continue;
		r->at = path[i];
		r->points++;
		r->killing = true;
		trial(s, r);
		r->killing = false;
		trial(s, r);
	}
	CHECK(!r->held == !!(s->flags & NEVER_HOLDS));
	CHECK(r->strayed <= r->points);
}

static void run_lane(int cpu, const char *word, unsigned int *next, struct result *results)
{
	unsigned int i;
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	CHECK(!sched_setaffinity(0, sizeof(set), &set));
	while ((i = ADD(*next, 1) - 1) < nr_scenarios) {
		if (strstr(scenarios[i].name, word))
			results[i].passed = !reap(CHILD(run_scenario(&scenarios[i], &results[i])));
		STORE(results[i].over, true);
	}
}

static void report(const char *word, const struct result *results)
{
	unsigned int steps = 0, points = 0, strayed = 0, n = 0;

	for (unsigned int i = 0; i < nr_scenarios; i++)
		n += !!strstr(scenarios[i].name, word);
	ksft_set_plan(n + 1);
	for (unsigned int i = 0; i < nr_scenarios; i++) {
		const struct result *r = &results[i];

		if (!strstr(scenarios[i].name, word))
			continue;
		while (!LOAD(r->over))
			sleep_ns(100 * MS);
		if (!r->passed && r->points)
			ksft_print_msg("last %s at every-step+%#lx, visit %u\n",
				       r->killing ? "killed" : "stopped",
				       r->at.address ? r->at.address - (long)__executable_start : 0,
				       r->at.visit);
		ksft_test_result(r->passed, "%s: %u steps, %u tried, holding at %u, %u strayed\n",
				 scenarios[i].name, r->steps, r->points, r->held, r->strayed);
		steps += r->steps;
		points += r->points;
		strayed += r->strayed;
	}
	/* The module's flags depend on the time, and some branches on them. */
	ksft_test_result(points && strayed <= 2 + points / 10,
			 "%u steps; a kill and a stop at %u of them; %u trials took another path\n",
			 steps, points, strayed);
}

int main(int argc, char **argv)
{
	struct result *results = shared_alloc(nr_scenarios * sizeof(*results));
	unsigned int *next = shared_alloc(sizeof(*next));
	int option, cpus = sysconf(_SC_NPROCESSORS_ONLN);
	const char *word;

	while ((option = getopt(argc, argv, "a")) != -1) {
		if (option != 'a')
			error(2, 0, "%s", usage);
		sampling = 1;
	}
	word = optind < argc ? argv[optind] : "";

	ksft_print_header();
	for (int cpu = 0; cpu < cpus; cpu++)
		CHILD(run_lane(cpu, word, next, results));
	report(word, results);
	ksft_finished();
}

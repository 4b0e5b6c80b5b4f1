// SPDX-License-Identifier: GPL-2.0
/* The supervisor of the torture test. A seed fixes every choice, but not the scheduler's. */
#include <error.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "torture.h"
#include "util.h"

#define AUDIT_PERIOD	(2 * SEC)
#define REPORT_PERIOD	(60 * SEC)
#define MAX_BLOW_GAP_US	10000

/* The nice value of the supervisor, and of a process as it starts and dies: kills must be many. */
#define HURRIED		(-20)

static const char usage[] =
	"usage: torture [-t SECONDS] [-k KILLS] [-s SEED] [-b FAULT] [-p SECONDS]\n"
	"  -k  go on past the time, if need be, until there have been that many kills\n"
	"  -b  break a lock: process-barges, kthread-barges, death-hidden or never-unlocked\n"
	"  -p  after how long an actor counts as stuck\n";

static const char *const fault_names[] = {
	"none", "process-barges", "kthread-barges", "death-hidden", "never-unlocked",
};

static struct arena *arena;
static pid_t processes[NR_PROCESSES], stopped;
static uint64_t random_state;
static unsigned int min_kills = 1;
static int64_t duration = 60 * SEC, patience = 3 * PATIENCE;

static struct counts {
	unsigned long kills, stops, signals, audits, unplugs;
	bool over;
} *counts;

static unsigned int pick(unsigned int n)
{
	return random_below(&random_state, n);
}

static void on_signal(int sig)
{
}

static void *run_actor(void *actor)
{
	CHECK(!setpriority(PRIO_PROCESS, gettid(), 0));
	for (;;)
		act(actor);
	return NULL;
}

static void run_process(int process, unsigned int seed)
{
	struct actor actors[NR_THREADS];
	pthread_t thread;

	CHECK(!gosync_init(NULL));
	for (int i = 0; i < NR_THREADS; i++) {
		actors[i] = (struct actor){ arena, process * NR_THREADS + i, (uint64_t)seed << 8 | i };
		if (i)
			CHECK(!pthread_create(&thread, NULL, run_actor, &actors[i]));
	}
	run_actor(actors);
}

static void spawn(int process)
{
	unsigned int seed = pick(UINT_MAX);

	processes[process] = CHILD(run_process(process, seed));
	CHECK(!setpgid(processes[process], 0));
	for (int i = 0; i < NR_THREADS; i++)
		arena->pids[process * NR_THREADS + i] = processes[process];
}

static void fail(const char *what)
{
	torture_report(arena, "the", "supervisor", what);
}

static void kill_process(int process)
{
	unsigned int actors = ((1U << NR_THREADS) - 1) << process * NR_THREADS;

	if (stopped == processes[process])
		stopped = 0;
	doom(arena, actors);
	CHECK(!kill(processes[process], SIGKILL));
	setpriority(PRIO_PGRP, processes[process], HURRIED);
	if (reap(processes[process]) != -SIGKILL)
		fail("a process ended by itself");
	bury(arena, actors);
}

static void resume(void)
{
	if (stopped)
		CHECK(!kill(stopped, SIGCONT));
	stopped = 0;
}

static void strike(void)
{
	int process = pick(NR_PROCESSES), actor = pick(NR_ACTORS);

	if (!pick(4))
		resume();
	switch (pick(8)) {
	case 0 ... 1:
		kill_process(process);
		spawn(process);
		counts->kills++;
		break;
	case 2:
		resume();
		stopped = processes[process];
		CHECK(!kill(stopped, SIGSTOP));
		counts->stops++;
		break;
	default:
		CHECK(!kill(arena->pids[actor], actor >= FIRST_KTHREAD && pick(2) ? SIGKILL : SIGUSR1));
		counts->signals++;
	}
	/* Every fault is in the mutex, which has the focus at first. */
	if (!pick(16) && !arena->fault)
		PUT(arena->focus, pick(NR_PRIMITIVES));
}

static void dump_words(void)
{
	for (int scope = 0; scope < NR_SCOPES; scope++) {
		struct site *s = &arena->sites[scope];

		ksft_print_msg("%s: mutex %llx, rwmutex %llx, their Conds %llx %llx\n",
			       scope_name(scope), s->mutex.word.bits, s->rwmutex.word.bits,
			       s->conds[MUTEX].word.bits, s->conds[RWMUTEX].word.bits);
		ksft_print_msg("%s: sema %llx, waitgroup %llx\n", scope_name(scope),
			       s->sema.word.bits, s->waitgroup.word.bits);
	}
}

/* Nothing is killed or signalled meanwhile, so nothing rescues an actor that is stuck. */
static void pause_and_audit(void)
{
	unsigned int pause = ++counts->audits;
	/* The first pause lasts until the actors have started. */
	int64_t end = now_ns() + (pause == 1 ? PATIENCE : patience);

	resume();
	PUT(arena->pause, pause);
	for (int i = 0; i < NR_ACTORS; i++) {
		while (GET(arena->parked[i]) != pause && now_ns() < end)
			sleep_ns(2 * MS);
		if (GET(arena->parked[i]) != pause) {
			ksft_print_msg("actor %d, in process %d, is stuck\n", i, arena->pids[i]);
			fail("no progress");
		}
	}
	if (GET(arena->reported))
		return;
	audit(arena);
	PUT(arena->pause, 0);
}

static bool set_online(int cpu, bool online)
{
	char path[64];
	bool done;
	int fd;

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/online", cpu);
	fd = open(path, O_WRONLY);
	if (fd < 0)
		return false;
	done = write(fd, online ? "1" : "0", 1) == 1;
	close(fd);
	return done;
}

/* In a process of its own, as each change takes a while. */
static void hotplug(int cpus)
{
	while (cpus > 1 && !GET(counts->over)) {
		int cpu = 1 + pick(cpus - 1);

		if (set_online(cpu, false)) {
			sleep_ns(pick(300) * MS);
			CHECK(set_online(cpu, true));
			counts->unplugs++;
		}
		for (int i = pick(40); i && !GET(counts->over); i--)
			sleep_ns(100 * MS);
	}
}

static void print_blows(int64_t elapsed)
{
	ksft_print_msg("%lld s: %lu kills, %lu stops, %lu signals, %lu CPUs unplugged, %lu audits\n",
		       elapsed / SEC, counts->kills, counts->stops, counts->signals,
		       counts->unplugs, counts->audits);
}

static void torment(void)
{
	int64_t start = now_ns(), next_report = REPORT_PERIOD, elapsed = 0;

	while ((elapsed < duration || counts->kills < min_kills) && !GET(arena->reported)) {
		int64_t next_audit = now_ns() + AUDIT_PERIOD;

		while (now_ns() < next_audit && !GET(arena->reported)) {
			nap(pick(MAX_BLOW_GAP_US));
			strike();
		}
		if (!GET(arena->reported))
			pause_and_audit();
		elapsed = now_ns() - start;
		if (elapsed >= next_report) {
			print_blows(elapsed);
			next_report += REPORT_PERIOD;
		}
	}
	print_blows(elapsed);
}

/* Returns whether every object was used. */
static bool print_uses(void)
{
	bool all = true;

	ksft_print_msg("%-16s %10s %10s %10s %10s %14s\n", "", "taken", "refused", "waits",
		       "EOWNERDEAD", "holders killed");
	for (int scope = 0; scope < NR_SCOPES; scope++) {
		for (int p = 0; p < NR_PRIMITIVES; p++) {
			struct guard *g = &arena->sites[scope].guards[p];

			ksft_print_msg("%s %-9s %10lu %10lu %10lu %10lu %14lu\n", scope_name(scope),
				       primitive_name(p), g->taken, g->refused, g->waits,
				       g->ownerdead, g->holders_killed);
			all &= g->taken > 0;
		}
	}
	return all;
}

static void load_module(unsigned int seed)
{
	char command[80];
	int fd;

	snprintf(command, sizeof(command), "insmod /modules/gosync_torture.ko seed=%u", seed);
	CHECK(!system(command));
	fd = open("/dev/gosync_torture", O_RDWR);
	arena = mmap(NULL, sizeof(*arena), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	CHECK(arena != MAP_FAILED);
	close(fd);
}

static void run(enum fault fault)
{
	pid_t plugger = CHILD(hotplug(fault ? 1 : sysconf(_SC_NPROCESSORS_ONLN)));

	CHECK(!setpriority(PRIO_PROCESS, 0, HURRIED));
	CHECK(!sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL));
	for (int i = 0; i < NR_PROCESSES; i++)
		spawn(i);
	pause_and_audit();
	PUT(arena->fault, fault);
	torment();
	if (arena->failures)
		dump_words();

	PUT(counts->over, true);
	for (int i = 0; i < NR_PROCESSES; i++)
		kill_process(i);
	if (reap(plugger))
		fail("a CPU did not come back");
}

static unsigned int parse_uint(const char *text)
{
	char *end;
	unsigned long n = strtoul(text, &end, 0);

	if (!*text || *end || n > UINT_MAX)
		error(2, 0, "not a number from 0 to %u: %s", UINT_MAX, text);
	return n;
}

static enum fault fault_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(fault_names); i++) {
		if (!strcmp(name, fault_names[i]))
			return i;
	}
	error(2, 0, "no such fault: %s\n%s", name, usage);
	return NO_FAULT;
}

int main(int argc, char **argv)
{
	unsigned int seed = now_ns();
	enum fault fault = NO_FAULT;
	bool all_used;
	int option;

	while ((option = getopt(argc, argv, "t:k:s:b:p:")) != -1) {
		if (option == 't')
			duration = parse_uint(optarg) * SEC;
		else if (option == 'k')
			min_kills = parse_uint(optarg);
		else if (option == 's')
			seed = parse_uint(optarg);
		else if (option == 'b')
			fault = fault_named(optarg);
		else if (option == 'p')
			patience = parse_uint(optarg) * SEC;
		else
			error(2, 0, "%s", usage);
	}

	ksft_print_header();
	ksft_set_plan(2);
	ksft_print_msg("seed %u\n", seed);
	random_state = seed;
	counts = shared_alloc(sizeof(*counts));
	load_module(seed);
	run(fault);

	all_used = print_uses();
	if (arena->failures)
		ksft_print_msg("failure: %s\n", arena->reported ? arena->reports[arena->reported - 1] :
				"an actor was killed while it reported one");
	ksft_test_result(!arena->failures, "exclusion, EOWNERDEAD and progress\n");
	ksft_test_result(all_used && counts->kills, "every primitive was used, amid kills\n");
	munmap(arena, sizeof(*arena));
	CHECK(!system("rmmod gosync_torture"));
	ksft_finished();
}

// SPDX-License-Identifier: GPL-2.0
/* Runs a cell on processes. */
#include <errno.h>
#include <fcntl.h>
#include <gosync.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"
#include "workload.h"

static __u64 cpu_ns(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &ts);
	return ts.tv_sec * 1000000000ULL + ts.tv_nsec;
}

static void pin(const cpu_set_t *allowed, unsigned int nth)
{
	unsigned int cpu;
	cpu_set_t one;

	for (cpu = 0; !CPU_ISSET(cpu, allowed) || nth--; cpu++)
		;
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	sched_setaffinity(0, sizeof(one), &one);
}

/* Give the calling task the CPU and the priority that the shape asks for. */
static bool place(const struct bench_shape *s, __u32 index, const cpu_set_t *cpus)
{
	if (!(s->flags & BENCH_UNPINNED))
		pin(cpus, bench_cpu(s, index, CPU_COUNT(cpus)));
	if ((s->flags & BENCH_BATCH) && sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){}))
		return false;
	if ((s->flags & BENCH_NICED) && bench_is_laggard(s, index))
		return !setpriority(PRIO_PROCESS, 0, 19);
	if ((s->flags & BENCH_THROTTLED) && index >= s->tasks - 1)
		return !quota_join();
	return true;
}

/* Two pipes are the gates: the first opens the run, the second keeps exits out of it. */
static int task_main(struct bench_task *t, const struct bench_lock *lock, int start, int leave)
{
	__u64 before;
	char c;

	if (lock->attach)
		lock->attach();
	if (!strncmp(lock->name, OURS, strlen(OURS)) && gosync_init(t->run->slots))
		return 1;
	memset(&t->result, 0, sizeof(t->result));
	__atomic_add_fetch(&t->run->ready, 1, __ATOMIC_SEQ_CST);
	if (read(start, &c, 1) || !t->run->end)
		return 1;
	before = cpu_ns();
	bench_run_task(t, lock);
	t->result.cpu_ns = cpu_ns() - before;
	__atomic_sub_fetch(&t->run->ready, 1, __ATOMIC_SEQ_CST);
	return read(leave, &c, 1);
}

/* Fails if a task has ended meanwhile. */
static bool await_ready(const struct bench_run *run, __u32 count, useconds_t poll_us)
{
	siginfo_t info = {};

	while (__atomic_load_n(&run->ready, __ATOMIC_SEQ_CST) != count) {
		if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid)
			return false;
		usleep(poll_us);
	}
	return true;
}

static int run_tasks(struct bench_run *run, const struct bench_lock *lock, __u32 count,
		     const cpu_set_t *cpus)
{
	static pid_t pids[BENCH_MAX_TASKS + CPU_SETSIZE];
	int start[2], leave[2], err = 0;
	__u32 i;

	if (pipe(start) || pipe(leave))
		return -errno;
	for (i = 0; i < count; i++) {
		pids[i] = fork();
		if (pids[i] < 0) {
			err = -errno;
			break;
		}
		if (pids[i])
			continue;
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		close(start[1]);
		close(leave[1]);
		if (!place(&run->shape, i, cpus))
			_exit(1);
		_exit(task_main(&run->tasks[i], lock, start[0], leave[0]));
	}

	if (!err && await_ready(run, count, 1000))
		bench_set_window(run);
	close(start[1]);
	if (!err && (!run->end || !await_ready(run, 0, 20000)))
		err = -ECHILD;
	close(leave[1]);
	while (i--) {
		if (err)
			kill(pids[i], SIGKILL);
		waitpid(pids[i], NULL, 0);
	}
	close(start[0]);
	close(leave[0]);
	return err;
}

static int run_throttled(struct bench_run *run, const struct bench_lock *lock, __u32 count,
			 const cpu_set_t *cpus)
{
	int err = quota_create();

	if (!err) {
		err = run_tasks(run, lock, count, cpus);
		quota_remove();
	}
	return err;
}

/* An unnamed file in @dir, so that nothing of the user's is overwritten. */
static void *map_shared(size_t size, const char *dir)
{
	int fd = dir ? open(dir, O_TMPFILE | O_RDWR, 0600) : -1;
	void *mem = MAP_FAILED;

	if (!dir || (fd >= 0 && !ftruncate(fd, size)))
		mem = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | (dir ? 0 : MAP_ANONYMOUS),
			   fd, 0);
	if (fd >= 0)
		close(fd);
	return mem;
}

int run_processes(struct bench_cell *cell, const char *dir)
{
	const size_t huge_page = 2 << 20;
	const struct bench_shape *s = &cell->shape;
	const struct bench_lock *lock = bench_locks;
	struct bench_run *run;
	cpu_set_t cpus;
	__u32 count;
	size_t size;
	int err;

	while (lock->name && strcmp(lock->name, s->lock))
		lock++;
	if (!lock->name)
		return -ENOENT;
	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return -errno;
	count = bench_task_count(s, CPU_COUNT(&cpus));
	size = (bench_run_size(s, count) + huge_page - 1) / huge_page * huge_page;
	run = map_shared(size, dir);
	if (run == MAP_FAILED)
		return -errno;

	bench_prepare(run, s, count, lock);
	err = lock->begin ? lock->begin(run) : 0;
	if (!err) {
		if (s->flags & BENCH_THROTTLED)
			err = run_throttled(run, lock, count, &cpus);
		else
			err = run_tasks(run, lock, count, &cpus);
		bench_collect(run, &cell->result);
		if (lock->end)
			lock->end(run);
	}
	munmap(run, size);
	return err;
}

// SPDX-License-Identifier: GPL-2.0
/* The benchmark's lock loop on nsync's mutex. See "run" for the arguments. */
#include <err.h>
#include <nsync_mu.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../lock_loops.h"

BENCH_CALL(take, nsync_mu_lock(l))
BENCH_CALL(give, nsync_mu_unlock(l))
BENCH_LOCK(task, take, give)

static pthread_barrier_t gate;

static void *thread_main(void *t)
{
	pthread_barrier_wait(&gate);
	task(t);
	return NULL;
}

int main(int argc, char **argv)
{
	struct bench_shape s = { .tasks = atoi(argv[1]), .hold = atoi(argv[2]), .gap = atoi(argv[3]) };
	struct bench_run *run = aligned_alloc(128, bench_run_size(&s, s.tasks));
	static pthread_t threads[BENCH_MAX_TASKS];
	struct bench_result sum = {};
	__u64 ms_ticks = bench_clock();
	__u32 i;

	usleep(100000);
	ms_ticks = (bench_clock() - ms_ticks) / 100;
	s.batch_ticks = ms_ticks / 50;
	s.warm_ticks = 10 * ms_ticks;
	s.run_ticks = atoi(argv[4]) * ms_ticks;
	__builtin_memset(run, 0, bench_run_size(&s, s.tasks));
	bench_prepare(run, &s, s.tasks, &(struct bench_lock){});

	pthread_barrier_init(&gate, NULL, s.tasks + 1);
	for (i = 0; i < s.tasks; i++) {
		if (pthread_create(&threads[i], NULL, thread_main, &run->tasks[i]))
			errx(1, "cannot start a thread");
	}
	bench_set_window(run);
	pthread_barrier_wait(&gate);
	for (i = 0; i < s.tasks; i++)
		pthread_join(threads[i], NULL);

	bench_collect(run, &sum);
	if (sum.faults)
		errx(1, "exclusion was violated");
	printf("%.0f\n", sum.ops * 1000.0 / atoi(argv[4]));
	return 0;
}

/* SPDX-License-Identifier: GPL-2.0 */
/* What the processes that launch.c starts have in common. Each has its own bench_locks[]. */
#ifndef GOSYNC_BENCH_PROGRAMS_WORKER_H
#define GOSYNC_BENCH_PROGRAMS_WORKER_H

#include "../workload.h"

/* Run the cell on standard input, and return an exit status. */
int serve_cell(void);

/*
 * Do some operations that are not counted, before the run starts. A forked process has
 * to fault in each page that it uses, which in a guest can take longer than the run.
 * prepare_warm_up() comes before the fork.
 */
int prepare_warm_up(struct bench_run *run);
void warm_up(void (*operate)(struct bench_task *t, __u32 n));

/* The loop of a task. @operate does @n operations; in a timed run, each is timed as a whole. */
void repeat(struct bench_task *t, void (*operate)(struct bench_task *t, __u32 n));

#endif

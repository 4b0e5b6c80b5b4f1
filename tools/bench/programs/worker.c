// SPDX-License-Identifier: GPL-2.0
#include <err.h>
#include <string.h>
#include <unistd.h>

#include "../bench.h"
#include "worker.h"

#define WARM_UP_OPERATIONS	512

/* Stands in for the task during warm_up(), which is not told which one it is. */
static struct bench_task rehearsal;

int prepare_warm_up(struct bench_run *run)
{
	rehearsal.run = run;
	return 0;
}

void warm_up(void (*operate)(struct bench_task *t, __u32 n))
{
	operate(&rehearsal, WARM_UP_OPERATIONS);
}

int serve_cell(void)
{
	struct bench_cell cell;
	int error;

	if (pread(STDIN_FILENO, &cell, sizeof(cell), 0) != sizeof(cell))
		errx(2, "this is only for gosync-bench-programs to run");
	error = run_processes(&cell, NULL);
	if (error)
		errx(1, "%s: %s", cell.shape.lock, strerror(-error));
	return pwrite(STDIN_FILENO, &cell, sizeof(cell), 0) != sizeof(cell);
}

void repeat(struct bench_task *t, void (*operate)(struct bench_task *t, __u32 n))
{
	struct bench_pace pace = { bench_clock(), 1 };
	__u64 since;

	t->result.added = rehearsal.result.added;
	do {
		since = bench_since(t);
		if (since)
			pace.batch = 1;
		operate(t, pace.batch);
		if (since)
			bench_waited(t, since);
	} while (bench_goes_on(t, &pace, true));
}

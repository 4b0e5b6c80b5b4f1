// SPDX-License-Identifier: GPL-2.0
/*
 * Every compare-and-swap counts as a write to the lock's cache line, failed or
 * not, and an ioctl as the writes of the steps that it may take. A task is a
 * spinner from its first pause until it has the lock or enters the module.
 */
#include "counting.h"
#include "workload.h"

/* A step writes the word twice and takes a bucket's lock; a wait as a rule takes two. */
#define STEP_WRITES	3

/* Not static, since the header's inline functions are not. */
void count_write(void);
void set_spinning(bool now);
void pause_cpu(void);

static struct bench_task *task;
static bool spinning;

void count_write(void)
{
	task->result.line_writes++;
}

void set_spinning(bool now)
{
	__u32 n;

	if (now == spinning)
		return;
	spinning = now;
	n = __atomic_add_fetch(&task->run->spinners, now ? 1 : -1, __ATOMIC_RELAXED);
	if (n > task->result.spinners)
		task->result.spinners = n;
}

static void *enters_module(int steps, void *arg)
{
	set_spinning(false);
	task->result.line_writes += steps * STEP_WRITES;
	return arg;
}

/* Turn the header's atomic operation and the spin's pause, where they are used, into ours. */
#define __atomic_compare_exchange_n(...) \
	(count_write(), __atomic_compare_exchange_n(__VA_ARGS__))
#include <linux/gosync_fast.h>

void pause_cpu(void)
{
	__gosync_relax();
}

#undef __gosync_relax
#define __gosync_relax()	(set_spinning(true), pause_cpu())
#include "internal.h"

#define gosync_sleep(cmd, args)		gosync_sleep(cmd, enters_module(2, args))
#define gosync_op_surely(cmd, at, ...)	gosync_op_surely(cmd, enters_module(1, at), __VA_ARGS__)
#include "contend.h"

void bench_count_into(struct bench_task *t)
{
	task = t;
}

void bench_counting_lock(void *l)
{
	MUST(gosync_contend(l, 0, GOSYNC_WANT_MUTEX, GOSYNC_IOC_MUTEX_LOCK, WAIT_FOREVER));
	set_spinning(false);
}

void bench_counting_unlock(void *l)
{
	gosync_unlock_word(__func__, l, 0, GOSYNC_IOC_MUTEX_UNLOCK);
}

// SPDX-License-Identifier: GPL-2.0
/* gosync_bench.ko: runs a cell on kthreads, for gosync-bench. */
#include <gosync/gosync.h>
#include <linux/capability.h>
#include <linux/completion.h>
#include <linux/fs.h>
#include <linux/lockdep.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "workload.h"

/* One cell at a time; this guards the rest. */
static DEFINE_MUTEX(running);
static const struct bench_lock *lock;
static DECLARE_COMPLETION(gate);
static DEFINE_GOSYNC_WAITGROUP(starting);
static DEFINE_GOSYNC_WAITGROUP(tasks);

static void task_main(void *arg)
{
	struct bench_task *t = arg;
	const struct bench_shape *s = &t->run->shape;
	unsigned int cpu = cpumask_nth(bench_cpu(s, t->index, num_online_cpus()), cpu_online_mask);
	bool nests = s->loop == BENCH_NESTED || s->loop == BENCH_RELAY;
	u64 cpu_ns;

	if (!(s->flags & BENCH_UNPINNED))
		set_cpus_allowed_ptr(current, cpumask_of(cpu % nr_cpu_ids));
	if (bench_is_laggard(s, t->index))
		set_user_nice(current, MAX_NICE);
	gosync_waitgroup_done(&starting);
	wait_for_completion(&gate);
	if (!t->run->end)
		return;
	cpu_ns = current->se.sum_exec_runtime;
	/* All locks of a run are of one class, so lockdep would take two for one taken twice. */
	if (nests)
		lockdep_off();
	bench_run_task(t, lock);
	if (nests)
		lockdep_on();
	/* The scheduler adds up a task's time when it leaves the CPU. */
	schedule_timeout_idle(1);
	t->result.cpu_ns = current->se.sum_exec_runtime - cpu_ns;
}

static int run_tasks(struct bench_run *run, u32 count)
{
	int err = 0;
	u32 i;

	reinit_completion(&gate);
	for (i = 0; i < count && !err; i++) {
		gosync_waitgroup_add(&starting, 1);
		err = gosync_waitgroup_go(&tasks, task_main, &run->tasks[i]);
	}
	if (err)
		gosync_waitgroup_done(&starting);
	gosync_waitgroup_wait(&starting);
	if (!err)
		bench_set_window(run);
	complete_all(&gate);
	gosync_waitgroup_wait(&tasks);
	return err;
}

static int run_cell(struct bench_cell *cell)
{
	const struct bench_shape *s = &cell->shape;
	u32 count = bench_task_count(s, num_online_cpus());
	struct bench_run *run;
	int err;

	if (!s->tasks || s->tasks > BENCH_MAX_TASKS || s->locks > BENCH_MAX_LOCKS ||
	    s->locks < bench_least_locks(s->loop, s->tasks) || (s->flags & BENCH_THROTTLED))
		return -EINVAL;
	for (lock = bench_locks; lock->name && strncmp(lock->name, s->lock, sizeof(s->lock)); lock++)
		;
	if (!lock->name)
		return -ENOENT;
	run = vzalloc(bench_run_size(s, count));
	if (!run)
		return -ENOMEM;

	bench_prepare(run, s, count, lock);
	err = lock->begin ? lock->begin(run) : 0;
	if (!err) {
		err = run_tasks(run, count);
		memset(&cell->result, 0, sizeof(cell->result));
		bench_collect(run, &cell->result);
		if (lock->end)
			lock->end(run);
	}
	vfree(run);
	return err;
}

static long bench_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct bench_cell *cell;
	int err;

	if (cmd != BENCH_IOC_RUN)
		return -ENOTTY;
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	cell = memdup_user((void __user *)arg, sizeof(*cell));
	if (IS_ERR(cell))
		return PTR_ERR(cell);

	err = mutex_lock_interruptible(&running);
	if (!err) {
		err = run_cell(cell);
		mutex_unlock(&running);
	}
	if (!err && copy_to_user((void __user *)arg, cell, sizeof(*cell)))
		err = -EFAULT;
	kfree(cell);
	return err;
}

static const struct file_operations bench_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = bench_ioctl,
};

static struct miscdevice bench_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = BENCH_DEVICE_NAME,
	.fops = &bench_fops,
};
module_misc_device(bench_device);

MODULE_DESCRIPTION("Compares gosync with the kernel's own locks");
MODULE_LICENSE("GPL");

// SPDX-License-Identifier: GPL-2.0
/* The kthreads of the torture test, and the device through which processes map the arena. */
#include <linux/kthread.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/vmalloc.h>

#include "torture.h"

static unsigned int seed;
module_param(seed, uint, 0444);
MODULE_PARM_DESC(seed, "Of the kthreads' random choices");

static struct arena *arena;
static struct task_struct *kthreads[NR_ACTORS];

static int run_actor(void *index)
{
	struct actor a = { arena, (unsigned long)index };

	a.random = (u64)seed << 32 | a.index;
	/* Neither ends a kthread, but they end its interruptible and killable waits. */
	allow_signal(SIGUSR1);
	allow_signal(SIGKILL);
	PUT(arena->pids[a.index], task_pid_nr(current));
	while (!kthread_should_stop()) {
		act(&a);
		if (signal_pending(current))
			flush_signals(current);
		cond_resched();
	}
	return 0;
}

/* The last to leave could otherwise be waiting on a Cond. */
static void stop_kthreads(void)
{
	int i;

	PUT(arena->pause, UINT_MAX);
	for (i = FIRST_KTHREAD; i < NR_ACTORS && kthreads[i]; i++) {
		while (GET(arena->parked[i]) != UINT_MAX)
			nap(10000);
	}
	for (i = FIRST_KTHREAD; i < NR_ACTORS && kthreads[i]; i++)
		kthread_stop(kthreads[i]);
}

static int start_kthreads(void)
{
	unsigned long i;

	for (i = FIRST_KTHREAD; i < NR_ACTORS; i++) {
		struct task_struct *task = kthread_run(run_actor, (void *)i, "gosync_torture%lu", i);

		if (IS_ERR(task))
			return PTR_ERR(task);
		kthreads[i] = task;
	}
	return 0;
}

static int torture_mmap(struct file *file, struct vm_area_struct *vma)
{
	return remap_vmalloc_range(vma, arena, vma->vm_pgoff);
}

static const struct file_operations torture_fops = {
	.owner = THIS_MODULE,
	.mmap = torture_mmap,
};

/* For root alone: the arena also has objects that are meant for the kernel only. */
static struct miscdevice torture_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "gosync_torture",
	.fops = &torture_fops,
	.mode = 0600,
};

static int __init torture_init(void)
{
	int err;

	arena = vmalloc_user(sizeof(*arena));
	if (!arena)
		return -ENOMEM;
	arena->pause = 1;
	err = start_kthreads() ?: misc_register(&torture_device);
	if (err) {
		stop_kthreads();
		vfree(arena);
	}
	return err;
}
module_init(torture_init);

static void __exit torture_exit(void)
{
	misc_deregister(&torture_device);
	stop_kthreads();
	vfree(arena);
}
module_exit(torture_exit);

MODULE_DESCRIPTION("Kthreads for gosync's torture test");
MODULE_LICENSE("GPL");

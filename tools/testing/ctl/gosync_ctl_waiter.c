// SPDX-License-Identifier: GPL-2.0
/* While this module is loaded, a kthread waits for a lock that has a symbol. */
#include <gosync/mutex.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/sched/task.h>

static DEFINE_GOSYNC_MUTEX(ctl_kernel_lock);
static struct task_struct *waiter;

static int ctl_kernel_waiter(void *unused)
{
	gosync_mutex_lock(&ctl_kernel_lock);
	gosync_mutex_unlock(&ctl_kernel_lock);
	return 0;
}

static int __init ctl_waiter_init(void)
{
	waiter = kthread_create(ctl_kernel_waiter, NULL, "ctl_waiter");
	if (IS_ERR(waiter))
		return PTR_ERR(waiter);
	get_task_struct(waiter);
	gosync_mutex_lock(&ctl_kernel_lock);
	wake_up_process(waiter);
	return 0;
}
module_init(ctl_waiter_init);

static void __exit ctl_waiter_exit(void)
{
	gosync_mutex_unlock(&ctl_kernel_lock);
	kthread_stop(waiter);
	put_task_struct(waiter);
}
module_exit(ctl_waiter_exit);

MODULE_DESCRIPTION("A waiting kthread, for gosyncctl's tests");
MODULE_LICENSE("GPL");

// SPDX-License-Identifier: GPL-2.0
/* A module whose kthreads are in its text until its exit function has begun. */
#include <gosync/gosync.h>
#include <linux/module.h>

#define WORKERS	8

static DEFINE_GOSYNC_WAITGROUP(workers);
static DEFINE_GOSYNC_SEMA(dismissed, 0);
static atomic_t running;

static void work(void *unused)
{
	/* On a CPU that it shares with the waiter, the done is then the last thing to run. */
	set_user_nice(current, MAX_NICE);
	gosync_sema_acquire(&dismissed);
	atomic_dec(&running);
}

static void dismiss(void)
{
	gosync_sema_release(&dismissed, WORKERS);
	gosync_waitgroup_wait(&workers);
}

static int __init unload_init(void)
{
	int i, err = 0;

	atomic_set(&running, WORKERS);
	for (i = 0; i < WORKERS && !err; i++)
		err = gosync_waitgroup_go(&workers, work, NULL);
	if (err)
		dismiss();
	return err;
}
module_init(unload_init);

static void __exit unload_exit(void)
{
	dismiss();
	WARN(atomic_read(&running), "the wait returned before its kthreads\n");
}
module_exit(unload_exit);

MODULE_DESCRIPTION("Test of unloading right after gosync_waitgroup_wait()");
MODULE_LICENSE("GPL");

// SPDX-License-Identifier: GPL-2.0
#include <gosync/gosync.h>
#include <linux/module.h>

static DEFINE_GOSYNC_MUTEX(lock);
static DEFINE_GOSYNC_WAITGROUP(workers);
static int count;

static void work(void *arg)
{
	gosync_mutex_lock(&lock);
	count++;
	gosync_mutex_unlock(&lock);
}

static int __init client_init(void)
{
	int i, err = 0;

	for (i = 0; i < 4 && !err; i++)
		err = gosync_waitgroup_go(&workers, work, NULL);
	gosync_waitgroup_wait(&workers);
	return err ?: count == 4 ? 0 : -EIO;
}
module_init(client_init);

static void __exit client_exit(void)
{
}
module_exit(client_exit);

MODULE_DESCRIPTION("A module that uses an installed gosync");
MODULE_LICENSE("GPL");

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GOSYNC_DEV_DEV_H
#define GOSYNC_DEV_DEV_H

#include <linux/ioctl.h>
#include <linux/ktime.h>
#include <linux/nospec.h>

/* The greatest age that a repeated wait can claim. */
#define GOSYNC_MAX_WAITED	(KTIME_MAX / 4)

/* The entry for @ioctl in a table that is indexed by the ioctls' numbers, or NULL. */
#define GOSYNC_FIND_COMMAND(table, ioctl) ({						\
	size_t nr_ = array_index_nospec(_IOC_NR(ioctl), ARRAY_SIZE(table));		\
											\
	(table)[nr_].class && (table)[nr_].cmd == (ioctl) ? &(table)[nr_] : NULL;	\
})

ktime_t gosync_user_deadline(u32 flags, u64 deadline_ns);

long gosync_ioctl_wait(unsigned int cmd, void __user *arg);
long gosync_ioctl_op(unsigned int cmd, const void __user *arg);
long gosync_ioctl_select(void __user *arg);
long gosync_ioctl_poll_open(const void __user *arg);
long gosync_ioctl_inspect(unsigned int cmd, void __user *arg);

#endif

// SPDX-License-Identifier: GPL-2.0
/* The descriptor that GOSYNC_IOC_POLL_OPEN returns. shared/poll.c has what is behind it. */
#include <linux/anon_inodes.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "dev.h"
#include "shared/cases.h"
#include "shared/poll.h"

static __poll_t poller_poll(struct file *file, poll_table *table)
{
	return gosync_poller_poll(file->private_data, file, table);
}

static long poller_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd == GOSYNC_IOC_POLL_TRY)
		return arg ? -EINVAL : gosync_poller_try(file->private_data);
	if (cmd == GOSYNC_IOC_POLL_END)
		return arg ? -EINVAL : gosync_poller_end(file->private_data);
	return -ENOTTY;
}

static int poller_release(struct inode *inode, struct file *file)
{
	gosync_poller_destroy(file->private_data);
	return 0;
}

static const struct file_operations poller_fops = {
	.owner = THIS_MODULE,
	.poll = poller_poll,
	.unlocked_ioctl = poller_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.release = poller_release,
};

long gosync_ioctl_poll_open(const void __user *arg)
{
	struct gosync_member *member;
	struct gosync_poll_open args;
	struct gosync_cases *cases;
	struct gosync_poller *p;
	int fd;

	if (copy_from_user(&args, arg, sizeof(args)))
		return -EFAULT;
	if (args.flags)
		return -EINVAL;
	member = gosync_member_self();
	if (IS_ERR(member))
		return PTR_ERR(member);
	cases = gosync_cases_read(member, args.cases, args.count, false);
	if (IS_ERR(cases))
		return PTR_ERR(cases);
	if (cases->descriptors) {
		gosync_cases_free(cases);
		return -EINVAL;
	}

	p = gosync_poller_create(cases);
	if (IS_ERR(p))
		return PTR_ERR(p);
	fd = anon_inode_getfd("[gosync]", &poller_fops, p, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		gosync_poller_destroy(p);
	return fd;
}

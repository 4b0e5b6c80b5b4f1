// SPDX-License-Identifier: GPL-2.0
/* To preload: the module seems to be of the next version. */
#include <linux/gosync.h>
#include <sys/syscall.h>
#include <unistd.h>

int ioctl(int fd, unsigned long cmd, void *arg)
{
	int ret = syscall(SYS_ioctl, fd, cmd, arg);

	if (!ret && cmd == GOSYNC_IOC_VERSION)
		++*(__u32 *)arg;
	return ret;
}

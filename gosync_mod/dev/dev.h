/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GOSYNC_DEV_DEV_H
#define GOSYNC_DEV_DEV_H

#include <linux/compiler_types.h>

long gosync_ioctl_wait(unsigned int cmd, void __user *arg);
long gosync_ioctl_op(unsigned int cmd, const void __user *arg);
long gosync_ioctl_inspect(unsigned int cmd, void __user *arg);

#endif

// SPDX-License-Identifier: GPL-2.0
/* The ioctls that take a struct gosync_inspect. */
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#include "dev.h"
#include "shared/handle.h"
#include "shared/inspect.h"

struct answer {
	struct gosync_sink sink;
	char __user *buffer;
	u64 room;
	u64 size;
};

/* What does not fit is still counted, so that the caller learns how much room it needs. */
static int put(struct gosync_sink *sink, struct gosync_info *info, const char *name)
{
	struct answer *a = container_of(sink, struct answer, sink);
	char __user *to = a->buffer + a->size;
	size_t len = strlen(name);

	info->size = sizeof(*info) + ALIGN(len + 1, sizeof(u64));
	a->size += info->size;
	if (a->size > a->room)
		return 0;
	if (copy_to_user(to, info, sizeof(*info)) || copy_to_user(to + sizeof(*info), name, len) ||
	    clear_user(to + sizeof(*info) + len, info->size - sizeof(*info) - len))
		return -EFAULT;
	return 0;
}

static bool is_valid(unsigned int cmd, const struct gosync_inspect *args)
{
	if (cmd == GOSYNC_IOC_LIST)
		return !args->flags && !args->addr && !args->type;
	if (args->type == GOSYNC_TYPE_RWMUTEX)
		return !(args->flags & ~GOSYNC_FLAGS_SHAPE) && gosync_shape_of(args->flags) >= 0;
	return !args->flags && args->type <= GOSYNC_TYPE_CHAN && args->type != GOSYNC_TYPE_READER &&
	       args->type != GOSYNC_TYPE_REPAIR;
}

long gosync_ioctl_inspect(unsigned int cmd, void __user *arg)
{
	struct gosync_inspect __user *uargs = arg;
	struct gosync_inspect args;
	struct answer a;
	int err;

	if (copy_from_user(&args, uargs, sizeof(args)))
		return -EFAULT;
	if (!is_valid(cmd, &args))
		return -EINVAL;

	a = (struct answer){ { put }, u64_to_user_ptr(args.buffer), args.size };
	if (cmd == GOSYNC_IOC_LIST)
		err = gosync_inspect_all(&a.sink);
	else
		err = gosync_inspect_one(&a.sink, args.addr, args.type, gosync_shape_of(args.flags));
	return err ?: put_user(a.size, &uargs->size) ?: a.size > a.room ? -ENOSPC : 0;
}

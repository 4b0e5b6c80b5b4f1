// SPDX-License-Identifier: MIT
/* The arguments of the ioctls. */
#include "internal.h"

#define NSEC_PER_SEC	1000000000

int gosync_op(unsigned long cmd, void *object, int value, unsigned int flags)
{
	struct gosync_op op = { .addr = (uintptr_t)object, .value = value, .flags = flags };

	return gosync_ioctl(cmd, &op, &value);
}

int gosync_sleep(unsigned long cmd, struct gosync_wait *args)
{
	int value;

	return gosync_ioctl(cmd, args, &value);
}

int gosync_deadline(struct gosync_wait *args, int64_t sec, long nsec)
{
	if (nsec < 0 || nsec >= NSEC_PER_SEC)
		return EINVAL;
	args->flags |= GOSYNC_WAIT_DEADLINE;
	if (sec >= INT64_MAX / NSEC_PER_SEC)
		args->deadline_ns = UINT64_MAX;
	else if (sec >= 0)
		args->deadline_ns = sec * NSEC_PER_SEC + nsec;
	return 0;
}

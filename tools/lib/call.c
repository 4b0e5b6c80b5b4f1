// SPDX-License-Identifier: MIT
/* The arguments of the ioctls. */
#include "internal.h"

#include <sys/syscall.h>
#include <unistd.h>

#define NSEC_PER_SEC	1000000000

/*
 * If @err is a shortage of memory or of descriptors, wait a little and return true.
 * A call that cannot report it has to get past it. This is no cancellation point.
 */
bool gosync_outwait(int err)
{
	/* In the kernel's own layout, which does not follow time_t. */
	const long millisecond[] = { 0, NSEC_PER_SEC / 1000 };
	int saved = errno;

	if (err != ENOMEM && err != EMFILE && err != ENFILE)
		return false;
	syscall(SYS_nanosleep, millisecond, NULL);
	errno = saved;
	return true;
}

struct gosync_spin_context gosync_spin_context(void)
{
	static __thread struct gosync_spin_history history;

	return (struct gosync_spin_context){ gosync_pause_ns, gosync_cpus, &history };
}

int gosync_op(unsigned long cmd, void *object, int value, unsigned int flags)
{
	struct gosync_op op = { .addr = (uintptr_t)object, .value = value, .flags = flags };

	return gosync_ioctl(cmd, &op, &value);
}

int gosync_op_surely(unsigned long cmd, void *object, int value, unsigned int flags)
{
	return PERSIST(gosync_op(cmd, object, value, flags));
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

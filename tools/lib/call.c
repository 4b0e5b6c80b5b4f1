// SPDX-License-Identifier: MIT
/* The arguments of the ioctls. */
#include "internal.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NSEC_PER_SEC	1000000000
#define FUTILE_TRIES	16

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

/*
 * A loop of tries would spend its whole time slice behind a holder that it has
 * preempted. So it yields, once in so many that find the very same hold; but not
 * under SCHED_DEADLINE, where that is a sleep until the next period.
 */
int gosync_try(unsigned long cmd, struct gosync_word *word, struct gosync_wait *args)
{
	static __thread unsigned int last, tries;
	unsigned int hold = (uintptr_t)word ^ __gosync_peek(word);
	int err = gosync_sleep(cmd, args);

	tries = err == EBUSY && hold == last ? tries + 1 : 1;
	last = hold;
	if (tries % FUTILE_TRIES == 0 &&
	    (syscall(SYS_sched_getscheduler, 0) & ~SCHED_RESET_ON_FORK) != SCHED_DEADLINE)
		sched_yield();
	return err;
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

// SPDX-License-Identifier: MIT
/* What is the same for every kind of object. */
#include "common.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

const struct limit gosync_limit_try = { .is_try = true };

static bool takes_private;

/*
 * Whether the module knows the newest of the ioctls that we need, and can use the
 * memory at @word. That is zeroed, so the ioctl has nothing to wait for.
 */
static bool is_usable(struct gosync_word *word, unsigned int shape)
{
	struct gosync_wait args = { .addr = (uintptr_t)word, .flags = GOSYNC_WAIT_TRY | SHAPE_FLAGS(shape) };

	return !gosync_sleep(GOSYNC_IOC_REPAIR_WAIT, &args);
}

static void __attribute__((__constructor__(102))) read_environment(void)
{
	const char *mode = secure_getenv("GOSYNC_PTHREAD");
	struct gosync_word word = {};

	takes_private = mode && !strcmp(mode, "all") && is_usable(&word, 0);
}

/* Whether to take over an object that glibc has just initialised, and would have its word there. */
bool gosync_takes_over(struct gosync_word *word, unsigned int shape, int pshared)
{
	/* Programs make private objects by the million, so those get no system call each. */
	return pshared == PTHREAD_PROCESS_SHARED ? is_usable(word, shape) : takes_private;
}

/* Start the arguments of a wait. Returns EINVAL if @limit is no valid time. */
int gosync_limit_args(struct gosync_wait *args, const struct limit *limit)
{
	*args = (struct gosync_wait){ .flags = limit && limit->is_try ? GOSYNC_WAIT_TRY : 0 };
	if (!limit || limit->is_try)
		return 0;
	args->flags = limit->clock == CLOCK_REALTIME ? GOSYNC_WAIT_REALTIME : 0;
	return gosync_deadline(args, limit->sec, limit->nsec);
}

/*
 * Returns @err if a wait may end that way. Any other error ends the process, since
 * programs do not check what a lock call returns, and would go on without the lock.
 */
int gosync_expect(const char *call, int err)
{
	return err == EBUSY || err == ETIMEDOUT ? err : gosync_must_hold(call, err);
}

/* Without stdio, which may allocate memory and act on a cancellation. */
static void report_dead_holder(unsigned int shape)
{
	int length, saved = errno;
	char line[256];

	length = snprintf(line, sizeof(line),
			  "gosync: %.64s[%d] waits for %s whose %s died: it is not robust, and stays locked\n",
			  program_invocation_short_name, (int)gettid(), shape ? "an rwlock" : "a mutex",
			  shape ? "writer" : "holder");
	syscall(SYS_write, STDERR_FILENO, line, length);
	errno = saved;
}

/* Wait until a lock that was LEFT_LOCKED is unlocked or initialised again; then it can be tried. */
int gosync_await_repair(struct gosync_word *word, unsigned int shape, const struct limit *limit)
{
	static __thread pid_t reported_by;
	struct gosync_wait args;

	if (gosync_limit_args(&args, limit))
		return EINVAL;
	if (args.flags & GOSYNC_WAIT_TRY)
		return EBUSY;
	if (reported_by != gettid())
		report_dead_holder(shape);
	reported_by = gettid();
	args.addr = (uintptr_t)word;
	args.flags |= SHAPE_FLAGS(shape);
	return gosync_expect("libgosync-pthread", PERSIST(gosync_sleep(GOSYNC_IOC_REPAIR_WAIT, &args)));
}

/* A daemon that has closed all its descriptors could not open the device again afterwards. */
int chroot(const char *path)
{
	gosync_connect();
	return syscall(SYS_chroot, path);
}

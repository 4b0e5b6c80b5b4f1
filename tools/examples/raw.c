// SPDX-License-Identifier: MIT
/*
 * A mutex without libgosync. Every operation here is an ioctl, which is always
 * correct; <linux/gosync_fast.h> has the steps that may do without one.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/gosync.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORKERS	3
#define ROUNDS	500

static int fd;
static struct {
	struct gosync_mutex lock;
	long count;
} *shared;

/* Returns whether a holder has died. */
static int lock(void)
{
	struct gosync_wait args = { .addr = (uintptr_t)&shared->lock };

	while (ioctl(fd, GOSYNC_IOC_MUTEX_LOCK, &args)) {
		if (errno == EOWNERDEAD)
			return 1;
		if (errno != EINTR && errno != EAGAIN)
			err(1, "lock");
	}
	return 0;
}

static void unlock(void)
{
	struct gosync_op args = { .addr = (uintptr_t)&shared->lock };

	while (ioctl(fd, GOSYNC_IOC_MUTEX_UNLOCK, &args)) {
		if (errno != EINTR && errno != EAGAIN)
			err(1, "unlock");
	}
}

static void count(void)
{
	for (int i = 0; i < ROUNDS; i++) {
		lock();
		shared->count++;
		unlock();
	}
}

static void die_inside(void)
{
	lock();
}

static void run(int processes, void (*fn)(void))
{
	while (processes--) {
		struct gosync_enrol enrol = { 0 };
		pid_t pid = fork();

		if (pid < 0)
			err(1, "fork");
		if (pid)
			continue;
		if (ioctl(fd, GOSYNC_IOC_ENROL, &enrol))
			err(1, "enrol");
		fn();
		_exit(0);
	}
	while (wait(NULL) > 0)
		;
}

int main(void)
{
	struct gosync_enrol enrol = { 0 };
	__u32 version;

	fd = open(GOSYNC_DEVICE, O_RDWR | O_CLOEXEC);
	if (fd < 0 || ioctl(fd, GOSYNC_IOC_VERSION, &version))
		err(1, GOSYNC_DEVICE);
	if (version != GOSYNC_ABI_VERSION)
		errx(1, "the module speaks version %u, not %u", version, GOSYNC_ABI_VERSION);
	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (shared == MAP_FAILED || ioctl(fd, GOSYNC_IOC_ENROL, &enrol))
		err(1, GOSYNC_DEVICE);

	run(WORKERS, count);
	run(1, die_inside);
	printf("count %ld, %s\n", shared->count, lock() ? "a holder died" : "no holder died");
	unlock();
	return 0;
}

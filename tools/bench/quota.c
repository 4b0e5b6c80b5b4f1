// SPDX-License-Identifier: GPL-2.0
/* A cgroup with a small CPU quota, which exists for the length of one run. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bench.h"

/* Microseconds of CPU time, in each period of so many. */
#define QUOTA		"5000 50000"

static char group[64];
static bool enabled_controller;
static sigset_t old_mask;

static int write_file(const char *dir, const char *name, const char *text)
{
	char path[128];
	int fd, error;

	snprintf(path, sizeof(path), "%s/%s", dir, name);
	fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	error = write(fd, text, strlen(text)) < 0 ? -errno : 0;
	close(fd);
	return error;
}

/*
 * Returns 0 or minus an errno. Signals that would end the program wait until
 * quota_remove(), so that an interrupted run leaves no cgroup behind.
 */
int quota_create(void)
{
	sigset_t fatal;
	int error;

	sigemptyset(&fatal);
	sigaddset(&fatal, SIGHUP);
	sigaddset(&fatal, SIGINT);
	sigaddset(&fatal, SIGTERM);
	sigprocmask(SIG_BLOCK, &fatal, &old_mask);

	snprintf(group, sizeof(group), CGROUP_ROOT "/gosync-bench.%d", getpid());
	if (mkdir(group, 0755)) {
		error = -errno;
		sigprocmask(SIG_SETMASK, &old_mask, NULL);
		return error;
	}
	error = write_file(group, "cpu.max", QUOTA);
	/* The file is missing while the CPU controller is off for the root's children. */
	enabled_controller = error == -ENOENT &&
			     !write_file(CGROUP_ROOT, "cgroup.subtree_control", "+cpu");
	if (enabled_controller)
		error = write_file(group, "cpu.max", QUOTA);
	if (error)
		quota_remove();
	return error;
}

/* For a child of the creator. An interrupt kills it, which ends the run early. */
int quota_join(void)
{
	sigprocmask(SIG_SETMASK, &old_mask, NULL);
	return write_file(group, "cgroup.procs", "0");
}

/* All who joined must have been waited for. */
void quota_remove(void)
{
	if (rmdir(group))
		warn("cannot remove %s", group);
	if (enabled_controller)
		write_file(CGROUP_ROOT, "cgroup.subtree_control", "-cpu");
	sigprocmask(SIG_SETMASK, &old_mask, NULL);
}

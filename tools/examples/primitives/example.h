/* SPDX-License-Identifier: MIT */
/* What the examples share. */
#ifndef GOSYNC_EXAMPLE_H
#define GOSYNC_EXAMPLE_H

#include <err.h>
#include <gosync.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* The examples have nothing to repair after EOWNERDEAD, so any error ends them. */
static inline void check(int error)
{
	if (error)
		errx(1, "%s", gosync_strerror(error));
}

/* Zeroed memory that forked children share. Objects in it are ready for use. */
static inline void *share(size_t size)
{
	void *mem = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (mem == MAP_FAILED)
		err(1, "mmap");
	check(gosync_init(mem));
	return mem;
}

/* Run @work in each of @n new processes. */
static inline void spawn(int n, void (*work)(void))
{
	while (n--) {
		pid_t pid = fork();

		if (pid < 0)
			err(1, "fork");
		if (!pid) {
			work();
			_exit(0);
		}
	}
}

static inline void reap_children(void)
{
	int status;

	while (wait(&status) > 0) {
		if (status)
			errx(1, "a child failed");
	}
}

#endif

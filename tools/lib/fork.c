// SPDX-License-Identifier: MIT
/* Forking with a lock, which passes to the child without ever being free. */
#include "internal.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/*
 * The parent gives the hold away, and the child must not run on before that. So it
 * waits for a mutex, the gate, that the parent has meanwhile. If the parent dies
 * there, the child cannot know whether it has the lock, and dies with it.
 */
static pid_t fork_behind(struct gosync_mutex *gate, unsigned long cmd, void *lock)
{
	pid_t pid = fork();
	int err;

	if (!pid && gosync_mutex_lock(gate))
		_exit(128 + SIGKILL);
	if (pid <= 0)
		return pid;

	err = gosync_op(cmd, lock, pid, 0);
	if (!err) {
		gosync_mutex_unlock(gate);
		return pid;
	}
	kill(pid, SIGKILL);
	while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
		;
	errno = err;
	return -1;
}

static pid_t fork_with(unsigned long cmd, void *lock)
{
	struct gosync_mutex *gate = mmap(NULL, sizeof(*gate), PROT_READ | PROT_WRITE,
					 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t pid = -1;
	int err;

	if (gate == MAP_FAILED)
		return -1;
	err = gosync_mutex_trylock(gate);
	if (err)
		errno = err;
	else
		pid = fork_behind(gate, cmd, lock);
	munmap(gate, sizeof(*gate));
	return pid;
}

pid_t gosync_mutex_fork(struct gosync_mutex *m)
{
	return fork_with(GOSYNC_IOC_MUTEX_GIVE, m);
}

pid_t gosync_rwmutex_fork(struct gosync_rwmutex *rw)
{
	return fork_with(GOSYNC_IOC_RWMUTEX_GIVE, rw);
}

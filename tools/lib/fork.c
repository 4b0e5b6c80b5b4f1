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
static pid_t fork_behind(void *gate, void *lock, unsigned long cmd)
{
	int err = gosync_mutex_trylock(gate);
	pid_t pid = err ? -1 : fork();

	if (err)
		errno = err;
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

/* Returns what @forker does with a zeroed word that the child will share. Both unmap it afterwards. */
pid_t gosync_fork_sharing(pid_t (*forker)(void *word, void *object, unsigned long cmd), void *object,
			  unsigned long cmd)
{
	void *word = mmap(NULL, sizeof(struct gosync_word), PROT_READ | PROT_WRITE,
			  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t pid;

	if (word == MAP_FAILED)
		return -1;
	pid = forker(word, object, cmd);
	munmap(word, sizeof(struct gosync_word));
	return pid;
}

pid_t gosync_mutex_fork(struct gosync_mutex *m)
{
	return gosync_fork_sharing(fork_behind, m, GOSYNC_IOC_MUTEX_GIVE);
}

pid_t gosync_rwmutex_fork(struct gosync_rwmutex *rw)
{
	return gosync_fork_sharing(fork_behind, rw, GOSYNC_IOC_RWMUTEX_GIVE);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Runs a cell in a new process, since the library can only be preloaded at an exec.
 * That process has the cell in a file on its standard input, and adds the result there.
 */
#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../bench.h"

/* Both start with the two words that a stock run leaves out. */
static char *const worker[] = { "gosyncctl", "run", "gosync-bench-worker", NULL };

/* The time of the request saves APCu a look at the clock, which is a system call in UML. */
static char *const php[] = {
	"gosyncctl", "run", "php", "-d", "apc.enable_cli=1", "-d", "apc.use_request_time=1",
	"/usr/local/lib/bench/apcu.php", NULL
};

static int run_command(char *const *argv, int input, const char *dir)
{
	posix_spawn_file_actions_t actions;
	int error, status;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	posix_spawn_file_actions_addchdir_np(&actions, dir);
	error = posix_spawnp(&pid, argv[0], &actions, NULL, argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	if (error)
		return -error;
	return waitpid(pid, &status, 0) < 0 || status ? -ECHILD : 0;
}

int run_processes(struct bench_cell *cell, const char *dir)
{
	char *name = cell->shape.lock;
	size_t prefix = strncmp(name, OURS, strlen(OURS)) ? 0 : strlen(OURS);
	int error, fd = memfd_create("cell", MFD_CLOEXEC);
	char *const *argv;

	if (fd < 0)
		return -errno;
	memmove(name, name + prefix, sizeof(cell->shape.lock) - prefix);
	argv = strcmp(name, "apcu") ? worker : php;
	error = pwrite(fd, cell, sizeof(*cell), 0) == sizeof(*cell) ? 0 : -EIO;
	error = error ?: run_command(prefix ? argv : argv + 2, fd, dir ?: "/dev/shm");
	if (!error && pread(fd, cell, sizeof(*cell), 0) != sizeof(*cell))
		error = -EIO;
	close(fd);
	return error;
}

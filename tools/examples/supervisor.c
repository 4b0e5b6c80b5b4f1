// SPDX-License-Identifier: MIT
/* Run each job in a process of its own, and run again those whose process died. */
#include <err.h>
#include <errno.h>
#include <gosync.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define JOBS	6

static struct {
	struct gosync_waitgroup workers;
	int results[JOBS];
} *shared;

static void start(int job, int round)
{
	pid_t pid = gosync_waitgroup_fork(&shared->workers);

	if (pid < 0)
		errx(1, "no worker: %s", gosync_strerror(errno));
	if (pid)
		return;
	if (round == 1 && job % 3 == 2)
		raise(SIGKILL);	/* as the OOM killer might */
	shared->results[job] = job + 1;
	gosync_waitgroup_done(&shared->workers);
	_exit(0);
}

int main(void)
{
	int round = 0, sum = 0, died;

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (shared == MAP_FAILED)
		err(1, "mmap");
	signal(SIGCHLD, SIG_IGN);	/* no zombies */

	do {
		int started = 0;

		round++;
		for (int job = 0; job < JOBS; job++) {
			if (!shared->results[job]) {
				start(job, round);
				started++;
			}
		}
		died = gosync_waitgroup_wait(&shared->workers) == EOWNERDEAD;
		printf("round %d: %d started, %s\n", round, started, died ? "some died" : "all done");
		gosync_waitgroup_consistent(&shared->workers);
	} while (died);

	for (int job = 0; job < JOBS; job++)
		sum += shared->results[job];
	printf("sum %d\n", sum);
	return 0;
}

// SPDX-License-Identifier: MIT
/* A job queue that loses no job, although every tenth one kills the first worker to take it. */
#include <err.h>
#include <gosync.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define JOBS	100
#define WORKERS	3

static void work(struct gosync_chan *jobs, char *done)
{
	struct gosync_msg m;

	while (!gosync_chan_take(jobs, &m)) {
		int job = *(int *)m.data;

		if (job % 10 == 0 && m.deliveries == 1)
			raise(SIGKILL);
		done[job] = 1;
		gosync_chan_ack(jobs, &m);
	}
}

static void start_worker(struct gosync_chan *jobs, char *done)
{
	pid_t pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (!pid) {
		work(jobs, done);
		_exit(0);
	}
}

static void *share(size_t size)
{
	void *mem = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (mem == MAP_FAILED)
		err(1, "mmap");
	return mem;
}

int main(void)
{
	struct gosync_chan *jobs = share(gosync_chan_size(JOBS, sizeof(int)));
	int i, status, killed = 0, finished = 0, error = gosync_chan_init(jobs, JOBS, sizeof(int));
	char *done = share(JOBS);

	for (i = 0; !error && i < JOBS; i++)
		error = gosync_chan_send(jobs, &i, sizeof(i));
	if (error)
		errx(1, "%s", gosync_strerror(error));
	gosync_chan_close(jobs);

	for (i = 0; i < WORKERS; i++)
		start_worker(jobs, done);
	while (wait(&status) > 0) {
		if (WIFSIGNALED(status)) {
			killed++;
			start_worker(jobs, done);
		}
	}
	for (i = 0; i < JOBS; i++)
		finished += done[i];
	printf("%d jobs sent, %d workers killed in the middle of one, %d jobs done\n", JOBS, killed, finished);
	return finished != JOBS;
}

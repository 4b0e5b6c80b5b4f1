// SPDX-License-Identifier: MIT
/* Fan work out to three processes, and wait for their results. */
#include "example.h"

static struct {
	struct gosync_waitgroup workers;
	int square[3];
} *shared;

int main(void)
{
	shared = share(sizeof(*shared));
	for (int i = 0; i < 3; i++) {
		pid_t pid = gosync_waitgroup_fork(&shared->workers);

		if (pid < 0)
			err(1, "fork");
		if (!pid) {
			shared->square[i] = (i + 1) * (i + 1);
			gosync_waitgroup_done(&shared->workers);
			_exit(0);
		}
	}

	/* EOWNERDEAD, if a worker died before its done. */
	check(gosync_waitgroup_wait(&shared->workers));
	printf("squares: %d %d %d\n", shared->square[0], shared->square[1], shared->square[2]);
	reap_children();
	return 0;
}

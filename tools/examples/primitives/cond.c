// SPDX-License-Identifier: MIT
/* A barrier: no process goes on until all four have arrived. */
#include "example.h"

static struct {
	struct gosync_mutex lock;
	struct gosync_cond all_here;
	int arrived, seen;
} *shared;

static void meet(void)
{
	check(gosync_mutex_lock(&shared->lock));
	if (++shared->arrived == 4)
		gosync_cond_broadcast(&shared->all_here);
	while (shared->arrived < 4)
		check(gosync_cond_wait(&shared->all_here, &shared->lock));
	shared->seen += shared->arrived;
	gosync_mutex_unlock(&shared->lock);
}

int main(void)
{
	shared = share(sizeof(*shared));
	spawn(4, meet);
	reap_children();
	printf("each saw: %g\n", shared->seen / 4.0);
	return 0;
}

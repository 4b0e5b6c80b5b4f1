// SPDX-License-Identifier: MIT
/* Four processes add to one counter. */
#include "example.h"

static struct {
	struct gosync_mutex lock;
	long count;
} *shared;

static void count(void)
{
	for (int i = 0; i < 10000; i++) {
		check(gosync_mutex_lock(&shared->lock));
		shared->count++;
		gosync_mutex_unlock(&shared->lock);
	}
}

int main(void)
{
	shared = share(sizeof(*shared));
	spawn(4, count);
	reap_children();
	printf("count: %ld\n", shared->count);
	return 0;
}

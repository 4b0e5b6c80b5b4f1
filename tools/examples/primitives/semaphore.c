// SPDX-License-Identifier: MIT
/* One process passes numbers to another, through a ring with room for four. */
#include "example.h"

static struct {
	struct gosync_sema empty, full;
	int ring[4];
} *shared;

static void produce(void)
{
	for (int i = 0; i < 100; i++) {
		gosync_sema_acquire(&shared->empty);
		shared->ring[i % 4] = i + 1;
		gosync_sema_release(&shared->full, 1);
	}
}

int main(void)
{
	int sum = 0;

	shared = share(sizeof(*shared));
	gosync_sema_release(&shared->empty, 4);
	spawn(1, produce);
	for (int i = 0; i < 100; i++) {
		gosync_sema_acquire(&shared->full);
		sum += shared->ring[i % 4];
		gosync_sema_release(&shared->empty, 1);
	}
	reap_children();
	printf("sum: %d\n", sum);
	return 0;
}

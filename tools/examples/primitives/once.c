// SPDX-License-Identifier: MIT
/* Four processes need a table, and whichever comes first fills it. */
#include "example.h"

static struct {
	struct gosync_once once;
	int fills, table[16];
} *shared;

static int fill(void *unused)
{
	for (int i = 0; i < 16; i++)
		shared->table[i] = 1 << i;
	shared->fills++;
	return 0;
}

static void look_up(void)
{
	check(gosync_once_do(&shared->once, fill, NULL));
	if (shared->table[10] != 1024)
		errx(1, "the table is not ready");
}

int main(void)
{
	shared = share(sizeof(*shared));
	spawn(4, look_up);
	reap_children();
	printf("fills: %d\n", shared->fills);
	return 0;
}

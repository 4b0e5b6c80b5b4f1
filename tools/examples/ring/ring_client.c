// SPDX-License-Identifier: MIT
/*
 * Send the numbers on standard input to the sample driver, which adds them up:
 *
 *	insmod /modules/gosync_ring.ko
 *	seq 100 | ring_client
 *	cat /sys/module/gosync_ring/parameters/sum
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <gosync.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ring.h"

static struct gosync_chan *map_ring(void)
{
	int error, fd = open(RING_DEVICE, O_RDWR);
	struct gosync_chan *ring;

	if (fd < 0)
		err(1, "%s (is gosync_ring loaded?)", RING_DEVICE);
	ring = mmap(NULL, RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ring == MAP_FAILED)
		err(1, "cannot map %s", RING_DEVICE);
	close(fd);
	error = gosync_init(ring);
	if (error)
		errx(1, "%s", gosync_strerror(error));
	return ring;
}

int main(void)
{
	struct gosync_chan *ring = map_ring();
	unsigned long long number;
	char word[32], *end;
	int error;

	while (scanf("%31s", word) == 1) {
		number = strtoull(word, &end, 10);
		if (*end || number != (__u32)number)
			errx(1, "'%s' is no number from 0 to 4294967295", word);
		error = gosync_chan_send(ring, &(__u32){ number }, sizeof(__u32));
		if (error)
			errx(1, "cannot send: %s", gosync_strerror(error));
	}
	return 0;
}

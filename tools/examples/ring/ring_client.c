// SPDX-License-Identifier: MIT
/*
 * Send the numbers on standard input to the sample driver, and print its sum:
 *
 *	insmod /modules/gosync_ring.ko
 *	seq 100 | ring_client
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

static struct ring *map_ring(void)
{
	int error, fd = open(RING_DEVICE, O_RDWR);
	struct ring *ring;

	if (fd < 0)
		err(1, "%s (is gosync_ring loaded?)", RING_DEVICE);
	ring = mmap(NULL, sizeof(*ring), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ring == MAP_FAILED)
		err(1, "cannot map %s", RING_DEVICE);
	close(fd);
	error = gosync_init(ring);
	if (error)
		errx(1, "%s", gosync_strerror(error));
	return ring;
}

/* Returns with the lock, once no more than @most slots are filled. */
static void lock_with_room(struct ring *ring, unsigned int most)
{
	for (;;) {
		if (gosync_mutex_lock(&ring->lock) == EOWNERDEAD)
			gosync_mutex_consistent(&ring->lock);
		if (ring->head - ring->tail <= most)
			return;
		gosync_mutex_unlock(&ring->lock);
		usleep(1000);
	}
}

static void put(struct ring *ring, __u32 number)
{
	int was_empty;

	lock_with_room(ring, RING_SLOTS - 1);
	was_empty = ring->head == ring->tail;
	ring->slots[ring->head % RING_SLOTS] = number;
	/* After the slot, for the compiler too: we may die between the two. */
	__atomic_store_n(&ring->head, ring->head + 1, __ATOMIC_RELEASE);
	gosync_mutex_unlock(&ring->lock);
	if (was_empty)
		gosync_sema_release(&ring->doorbell, 1);
}

int main(void)
{
	struct ring *ring = map_ring();
	unsigned long long number, sum;
	char word[32], *end;

	while (scanf("%31s", word) == 1) {
		number = strtoull(word, &end, 10);
		if (*end || number != (__u32)number)
			errx(1, "'%s' is no number from 0 to 4294967295", word);
		put(ring, number);
	}
	lock_with_room(ring, 0);
	sum = ring->sum;
	gosync_mutex_unlock(&ring->lock);
	printf("%llu\n", sum);
	return 0;
}

/* SPDX-License-Identifier: MIT */
/*
 * A bounded queue of bytes in a region, which is all that producer.c and
 * consumer.c have in common. Either may come first: a new region is an empty queue.
 */
#ifndef QUEUE_H
#define QUEUE_H

#include <err.h>
#include <errno.h>
#include <gosync.h>
#include <string.h>

#define CAPACITY	256
#define LAYOUT		1	/* goes up whenever struct queue changes */

struct queue {
	struct gosync_mutex lock;
	struct gosync_cond not_empty, not_full;
	unsigned int head, tail, closed;
	unsigned char bytes[CAPACITY];
};

static inline struct queue *queue_open(const char *path)
{
	void *q;
	int error = gosync_region_open(path, sizeof(struct queue), LAYOUT, &q);

	if (error == EPROTO)
		errx(1, "%s holds something else than a queue", path);
	if (error)
		errx(1, "%s: %s", path, strerror(error));
	error = gosync_init(q);
	if (error)
		errx(1, "%s", gosync_strerror(error));
	return q;
}

/* For the result of a lock or a wait. */
static inline void queue_check(int error)
{
	if (error == EOWNERDEAD)
		errx(1, "the other side died inside the queue: remove the file");
}

#endif

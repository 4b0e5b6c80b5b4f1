/* SPDX-License-Identifier: MIT */
/*
 * A bounded queue of bytes in a file, which is all that producer.c and
 * consumer.c have in common. Either may come first: a new file is an empty queue.
 */
#ifndef QUEUE_H
#define QUEUE_H

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <gosync.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define CAPACITY	256

struct queue {
	struct gosync_mutex lock;
	struct gosync_cond not_empty, not_full;
	unsigned int head, tail, closed;
	unsigned char bytes[CAPACITY];
};

static inline struct queue *queue_open(const char *path)
{
	int error, fd = open(path, O_RDWR | O_CREAT, 0660);
	struct queue *q;
	struct stat st;

	if (fd < 0 || fstat(fd, &st))
		err(1, "%s", path);
	if (st.st_size && st.st_size != sizeof(*q))
		errx(1, "%s holds something else than a queue", path);
	if (ftruncate(fd, sizeof(*q)))
		err(1, "%s", path);
	q = mmap(NULL, sizeof(*q), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (q == MAP_FAILED)
		err(1, "%s", path);
	close(fd);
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

/* SPDX-License-Identifier: GPL-2.0 */
/* What a queue's adapter provides. A program is linked with one adapter, and exits on any error. */
#ifndef BENCH_QUEUE_H
#define BENCH_QUEUE_H

#include <err.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#define MAX_QUEUES	128
#define MAX_SIDE	64

/* The file "shapes" explains these. */
struct shape {
	int senders, receivers, capacity, len, mixed, burst, channels, echo;
};

extern struct shape shape;

/* Make queue @q, before the processes are forked. Files go in the current directory. */
void queue_create(int q);
/* Make this process the sender or the receiver of @q that has the number @index. */
void queue_attach(int q, bool sender, int index);
void queue_send(int q, const void *msg, size_t len);
/* Copy a message to @buf, which has room for shape.len bytes, and return its length. */
size_t queue_recv(int q, void *buf);
/* The same from any of shape.channels queues. An adapter may leave it out. */
size_t queue_select(void *buf) __attribute__((weak));

#define must(ok) ((ok) ? (void)0 : err(1, "%s", #ok))

/* Say why the queue cannot have this shape, in place of a result. */
static inline void decline(const char *why)
{
	printf("- %s\n", why);
	exit(0);
}

static inline void *map_shared(size_t size)
{
	void *mem = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	must(mem != MAP_FAILED);
	return mem;
}

/* Take this process's page faults before the clock starts. */
static inline void touch(void *mem, size_t size)
{
	for (size_t at = 0; at < size; at += 4096)
		__atomic_fetch_add((char *)mem + at, 0, __ATOMIC_RELAXED);
}

static inline uint64_t now_ns(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000ULL + t.tv_nsec;
}

#endif

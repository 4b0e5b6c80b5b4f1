// SPDX-License-Identifier: MIT
/* Copy standard input to a queue, which consumer.c reads, perhaps in another container. */
#include <stdio.h>

#include "queue.h"

static void put(struct queue *q, int c)
{
	queue_check(gosync_mutex_lock(&q->lock));
	while (q->tail - q->head == CAPACITY)
		queue_check(gosync_cond_wait(&q->not_full, &q->lock));
	if (c == EOF)
		q->closed = 1;
	else
		q->bytes[q->tail++ % CAPACITY] = c;
	gosync_cond_signal(&q->not_empty);
	gosync_mutex_unlock(&q->lock);
}

int main(int argc, char **argv)
{
	struct queue *q;
	int c;

	if (argc != 2)
		errx(2, "usage: producer FILE");
	q = queue_open(argv[1]);
	do {
		c = getchar();
		put(q, c);
	} while (c != EOF);
	return !!ferror(stdin);
}

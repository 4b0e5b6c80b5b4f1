// SPDX-License-Identifier: MIT
/* Copy a queue to standard output, until producer.c has closed it. */
#include <stdio.h>

#include "queue.h"

static int get(struct queue *q)
{
	int c;

	queue_check(gosync_mutex_lock(&q->lock));
	while (q->head == q->tail && !q->closed)
		queue_check(gosync_cond_wait(&q->not_empty, &q->lock));
	c = q->head == q->tail ? EOF : q->bytes[q->head++ % CAPACITY];
	gosync_cond_signal(&q->not_full);
	gosync_mutex_unlock(&q->lock);
	return c;
}

int main(int argc, char **argv)
{
	struct queue *q;
	int c;

	if (argc != 2)
		errx(2, "usage: consumer FILE");
	q = queue_open(argv[1]);
	while ((c = get(q)) != EOF)
		putchar(c);
	return fflush(stdout) || ferror(stdout);
}

// SPDX-License-Identifier: GPL-2.0
/* A POSIX message queue, as deep as the machine's limits allow. */
#include <errno.h>
#include <fcntl.h>
#include <mqueue.h>
#include <unistd.h>

#include "queue.h"

static mqd_t queues[MAX_QUEUES];

void queue_create(int q)
{
	struct mq_attr attr = { .mq_maxmsg = shape.capacity, .mq_msgsize = shape.len };
	char name[64];

	snprintf(name, sizeof(name), "/gosync-bench-%d", getpid());
	while ((queues[q] = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600, &attr)) < 0) {
		must(errno == EINVAL || errno == EMFILE);
		if (!--attr.mq_maxmsg)
			decline("the message exceeds fs.mqueue.msgsize_max or RLIMIT_MSGQUEUE");
	}
	must(!mq_unlink(name));
	if (attr.mq_maxmsg < shape.capacity)
		warnx("the capacity is only %ld", attr.mq_maxmsg);
}

void queue_attach(int q, bool sender, int index)
{
}

void queue_send(int q, const void *msg, size_t len)
{
	must(!mq_send(queues[q], msg, len, 0));
}

size_t queue_recv(int q, void *buf)
{
	ssize_t len = mq_receive(queues[q], buf, shape.len, NULL);

	must(len > 0);
	return len;
}

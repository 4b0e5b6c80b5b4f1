// SPDX-License-Identifier: GPL-2.0
/* A pair of Unix SEQPACKET sockets, whose ends the senders and the receivers share. */
#include <poll.h>
#include <sys/socket.h>

#include "queue.h"

/* About what the kernel charges for a message beside its bytes. */
#define OVERHEAD 720

static int inputs[MAX_QUEUES];
static struct pollfd outputs[MAX_QUEUES];

void queue_create(int q)
{
	/* The kernel doubles this. */
	int ends[2], size = (long long)shape.capacity * (shape.len + OVERHEAD) / 2;
	socklen_t len = sizeof(size);

	must(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
	must(!setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &size, len));
	must(!getsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &size, &len));
	if (size < shape.len + OVERHEAD)
		decline("the message exceeds net.core.wmem_max");
	inputs[q] = ends[0];
	outputs[q] = (struct pollfd){ ends[1], POLLIN };
}

void queue_attach(int q, bool sender, int index)
{
}

void queue_send(int q, const void *msg, size_t len)
{
	must(send(inputs[q], msg, len, 0) == (ssize_t)len);
}

size_t queue_recv(int q, void *buf)
{
	ssize_t len = recv(outputs[q].fd, buf, shape.len, 0);

	must(len > 0);
	return len;
}

/* As in an event loop, one poll serves every socket that it found ready. */
size_t queue_select(void *buf)
{
	static int next;

	for (;;) {
		while (next < shape.channels)
			if (outputs[next++].revents)
				return queue_recv(next - 1, buf);
		must(poll(outputs, shape.channels, -1) > 0);
		next = 0;
	}
}

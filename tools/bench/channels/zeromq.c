// SPDX-License-Identifier: GPL-2.0
/* ZeroMQ's PUSH and PULL over ipc. Each sender deals its messages out to all the receivers. */
#include <zmq.h>

#include "queue.h"

static void *context, *sockets[MAX_QUEUES];

void queue_create(int q)
{
	if (shape.senders * shape.receivers > 512)
		decline("it would need a connection for each of over 512 pairs");
}

static void set(int q, int option, int value)
{
	must(!zmq_setsockopt(sockets[q], option, &value, sizeof(value)));
}

static const char *address(int q, int receiver)
{
	static char text[64];

	snprintf(text, sizeof(text), "ipc://zeromq-%d-%d", q, receiver);
	return text;
}

void queue_attach(int q, bool sender, int index)
{
	context = context ?: zmq_ctx_new();
	sockets[q] = zmq_socket(context, sender ? ZMQ_PUSH : ZMQ_PULL);
	must(sockets[q]);
	set(q, sender ? ZMQ_SNDHWM : ZMQ_RCVHWM, shape.capacity);
	set(q, ZMQ_RECONNECT_IVL, 5);
	if (!sender)
		must(!zmq_bind(sockets[q], address(q, index)));
	for (int r = 0; sender && r < shape.receivers; r++)
		must(!zmq_connect(sockets[q], address(q, r)));
}

void queue_send(int q, const void *msg, size_t len)
{
	must(zmq_send(sockets[q], msg, len, 0) == (int)len);
}

size_t queue_recv(int q, void *buf)
{
	int len = zmq_recv(sockets[q], buf, shape.len, 0);

	must(len > 0);
	return len;
}

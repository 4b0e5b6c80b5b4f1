// SPDX-License-Identifier: GPL-2.0
/* Boost's interprocess message_queue. */
#include <boost/interprocess/ipc/message_queue.hpp>
#include <string>

extern "C" {
#include "queue.h"
}

using namespace boost::interprocess;

static message_queue *queues[MAX_QUEUES];

void queue_create(int q)
{
	auto name = "gosync-bench-" + std::to_string(getpid());

	queues[q] = new message_queue(create_only, name.c_str(), shape.capacity, shape.len);
	message_queue::remove(name.c_str());
}

void queue_attach(int q, bool sender, int index)
{
}

void queue_send(int q, const void *msg, size_t len)
{
	queues[q]->send(msg, len, 0);
}

size_t queue_recv(int q, void *buf)
{
	unsigned int priority;
	size_t len;

	queues[q]->receive(buf, shape.len, len, priority);
	return len;
}

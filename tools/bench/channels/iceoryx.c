// SPDX-License-Identifier: GPL-2.0
/*
 * iceoryx, set to lose nothing. It gives every subscriber every message, so each receiver has a
 * topic, and a sender deals its messages out to them. A receiver sleeps in a wait set.
 */
#include <iceoryx_binding_c/api.h>
#include <string.h>
#include <unistd.h>

#include "queue.h"

#define MAX_CAPACITY 256

struct chunk {
	size_t len;
	char data[];
};

/* A process sends to at most one queue, and receives from at most one. */
static iox_pub_t publishers[MAX_SIDE];
static iox_sub_t subscriber;
static iox_ws_t waitset;

void queue_create(int q)
{
	if (shape.senders * shape.receivers > 256)
		decline("it would need more publishers than it allows");
}

static const char *name(int a, int b)
{
	static char text[32];

	snprintf(text, sizeof(text), "bench-%d-%d", a, b);
	return text;
}

static void publish(int q, int receiver)
{
	static iox_pub_storage_t storage[MAX_SIDE];
	iox_pub_options_t options;

	iox_pub_options_init(&options);
	options.subscriberTooSlowPolicy = ConsumerTooSlowPolicy_WAIT_FOR_CONSUMER;
	publishers[receiver] = iox_pub_init(&storage[receiver], "a", "b", name(q, receiver),
					    &options);
}

static void subscribe(int q, int receiver)
{
	static iox_sub_storage_t storage;
	static iox_ws_storage_t ws_storage;
	iox_sub_options_t options;

	iox_sub_options_init(&options);
	options.queueCapacity = shape.capacity < MAX_CAPACITY ? shape.capacity : MAX_CAPACITY;
	options.queueFullPolicy = QueueFullPolicy_BLOCK_PRODUCER;
	subscriber = iox_sub_init(&storage, "a", "b", name(q, receiver), &options);
	waitset = iox_ws_init(&ws_storage);
	must(iox_ws_attach_subscriber_state(waitset, subscriber, SubscriberState_HAS_DATA, 0,
					    NULL) == WaitSetResult_SUCCESS);
}

void queue_attach(int q, bool sender, int index)
{
	if (q == 0) {
		iox_set_loglevel(Iceoryx_LogLevel_Error);
		iox_runtime_init(name(sender, index));
	}
	if (!sender)
		subscribe(q, index);
	for (int r = 0; sender && r < shape.receivers; r++)
		publish(q, r);
}

void queue_send(int q, const void *msg, size_t len)
{
	static unsigned int turn;
	iox_pub_t to = publishers[turn++ % shape.receivers];
	struct chunk *c;

	must(iox_pub_loan_chunk(to, (void **)&c, sizeof(*c) + len) == AllocationResult_SUCCESS);
	c->len = len;
	memcpy(c->data, msg, len);
	iox_pub_publish_chunk(to, c);
}

size_t queue_recv(int q, void *buf)
{
	iox_notification_info_t event;
	const struct chunk *c;
	uint64_t missed;
	size_t len;

	while (iox_sub_take_chunk(subscriber, (const void **)&c) != ChunkReceiveResult_SUCCESS)
		iox_ws_wait(waitset, &event, 1, &missed);
	len = c->len;
	memcpy(buf, c->data, len);
	iox_sub_release_chunk(subscriber, c);
	return len;
}

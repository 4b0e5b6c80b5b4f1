// SPDX-License-Identifier: GPL-2.0
/* A channel, with recv; or with take and ack if TAKE is 1. Both copy the message out. */
#include <gosync.h>
#include <string.h>

#include "queue.h"

#ifndef TAKE
#define TAKE 0
#endif

static struct gosync_chan *chans[MAX_QUEUES];
static struct gosync_case cases[MAX_QUEUES];
static struct gosync_msg taken;

static void check(int error)
{
	if (error)
		errx(1, "%s", strerror(error));
}

void queue_create(int q)
{
	chans[q] = map_shared(gosync_chan_size(shape.capacity, shape.len));
	check(gosync_chan_init(chans[q], shape.capacity, shape.len));
}

void queue_attach(int q, bool sender, int index)
{
	check(gosync_init(NULL));
	touch(chans[q], gosync_chan_size(shape.capacity, shape.len));
}

void queue_send(int q, const void *msg, size_t len)
{
	check(gosync_chan_send(chans[q], msg, len));
}

static size_t copy_and_ack(int q, void *buf)
{
	size_t len = taken.len;

	memcpy(buf, taken.data, len);
	gosync_chan_ack(chans[q], &taken);
	return len;
}

size_t queue_recv(int q, void *buf)
{
	size_t len;

	if (TAKE) {
		check(gosync_chan_take(chans[q], &taken));
		return copy_and_ack(q, buf);
	}
	check(gosync_chan_recv(chans[q], buf, shape.len, &len));
	return len;
}

size_t queue_select(void *buf)
{
	int chosen;

	if (cases[0].buffer != buf) {
		for (int q = 0; q < shape.channels; q++)
			cases[q] = (struct gosync_case){
				TAKE ? GOSYNC_CASE_TAKE : GOSYNC_CASE_RECV, chans[q],
				.buffer = buf, .size = shape.len, .msg = &taken,
			};
	}
	check(gosync_select(cases, shape.channels, &chosen));
	return TAKE ? copy_and_ack(chosen, buf) : taken.len;
}

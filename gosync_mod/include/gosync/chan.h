/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A driver's end of a channel that it shares with processes. The memory is as for
 * gosync/shared.h, and so are the timeouts, in jiffies, and the errors: -EBUSY from a
 * try, -ETIMEDOUT and -EINTR. -EPROTO means that a client has damaged the channel.
 *
 * A client can change a message while the driver has it. So gosync_shared_chan_recv(),
 * which copies it, is the safe way to read one.
 */
#ifndef GOSYNC_CHAN_H
#define GOSYNC_CHAN_H

#include <gosync/base.h>
#include <linux/gosync_chan.h>

/**
 * struct gosync_shared_chan - a driver's handle on a channel, in its private memory
 * @chan: the channel
 * @capacity: what the driver has asked for, whatever the channel says by now
 * @max_len: likewise
 */
struct gosync_shared_chan {
	struct gosync_chan *chan;
	unsigned int capacity;
	unsigned int max_len;
};

/**
 * gosync_shared_chan_init() - make a channel, or join one
 * @c: the handle to set
 * @mem: GOSYNC_CHAN_SIZE(@capacity, @max_len) bytes, zeroed unless they are this channel already
 * @capacity: how many messages it holds
 * @max_len: of a message
 *
 * Return: 0; -EINVAL if a size is out of range or @mem misaligned; or -EPROTO.
 */
int __must_check gosync_shared_chan_init(struct gosync_shared_chan *c, void *mem, size_t capacity,
					 size_t max_len);

/**
 * gosync_shared_chan_send() - send a message
 * @c: the channel
 * @msg: its bytes
 * @len: how many
 * @timeout: of the wait for room
 *
 * Return: 0, -EMSGSIZE, -EPIPE after a close, or an error as above.
 */
int __must_check gosync_shared_chan_send(const struct gosync_shared_chan *c, const void *msg,
					 size_t len, long timeout);

/**
 * gosync_shared_chan_recv() - receive a message
 * @c: the channel
 * @buf: receives its bytes
 * @size: of @buf
 * @len: receives its length, also with -EMSGSIZE
 * @timeout: of the wait for one
 *
 * Return: 0; -EMSGSIZE, and the message stays; -EPIPE once the channel is closed
 * and drained; or an error as above.
 */
int __must_check gosync_shared_chan_recv(const struct gosync_shared_chan *c, void *buf, size_t size,
					 size_t *len, long timeout);

/**
 * gosync_shared_chan_reserve() - get room for a message, to be written in place
 * @c: the channel
 * @m: receives the room
 * @timeout: of the wait for it
 *
 * Return: as gosync_shared_chan_send().
 */
int __must_check gosync_shared_chan_reserve(const struct gosync_shared_chan *c, struct gosync_msg *m,
					    long timeout);

/**
 * gosync_shared_chan_commit() - send a reserved message
 * @c: the channel
 * @m: the message, with its len set
 *
 * Return: 0, -EMSGSIZE, or -EPROTO.
 */
int __must_check gosync_shared_chan_commit(const struct gosync_shared_chan *c, struct gosync_msg *m);

/**
 * gosync_shared_chan_take() - get a message, and leave it in the channel until its ack
 * @c: the channel
 * @m: receives it
 * @timeout: of the wait for one
 *
 * Return: as gosync_shared_chan_recv().
 */
int __must_check gosync_shared_chan_take(const struct gosync_shared_chan *c, struct gosync_msg *m,
					 long timeout);

/**
 * gosync_shared_chan_ack() - remove a message that was taken
 * @c: the channel
 * @m: the message
 *
 * Return: 0 or -EPROTO.
 */
int gosync_shared_chan_ack(const struct gosync_shared_chan *c, struct gosync_msg *m);

/**
 * gosync_shared_chan_nack() - give back a message that was taken, or drop a reservation
 * @c: the channel
 * @m: the message
 *
 * Return: 0 or -EPROTO.
 */
int gosync_shared_chan_nack(const struct gosync_shared_chan *c, struct gosync_msg *m);

/**
 * gosync_shared_chan_close() - say that nothing more will be sent
 * @c: the channel
 */
void gosync_shared_chan_close(const struct gosync_shared_chan *c);

#endif

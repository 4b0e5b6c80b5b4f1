// SPDX-License-Identifier: GPL-2.0
/* A driver's end of a channel: gosync_channel.h, with the kernel's way to sleep and to wake. */
#include <gosync/chan.h>
#include <gosync_channel.h>
#include <linux/export.h>

#include "epoch.h"
#include "kernel.h"
#include "sync/contend.h"

static inline unsigned int __gosync_chan_deaths(void)
{
	return gosync_epoch_deaths();
}

static int __gosync_chan_alive(unsigned int id)
{
	return gosync_member_alive(id);
}

static const struct gosync_class *class_of(struct gosync_chan *chan, struct gosync_word *event)
{
	return event == &chan->readable ? &gosync_receiver_class : &gosync_sender_class;
}

/* gosync_shared_chan_init() has checked the address. */
static void __gosync_chan_wake(struct gosync_chan *chan, struct gosync_word *event)
{
	WITH_REF(event, gosync_release(class_of(chan, event), ref));
}

/* @limit is a deadline. Without a ticket a client keeps changing the channel, and we back off. */
static int __gosync_chan_sleep(struct gosync_chan *chan, struct gosync_word *event, unsigned int ticket,
			       int before, const void *limit)
{
	struct gosync_terms terms = GOSYNC_TERMS(TASK_INTERRUPTIBLE, *(const ktime_t *)limit);

	/* A client could otherwise end every sleep at once, for ever. */
	if (signal_pending(current))
		return EINTR;
	if (before && gosync_is_late(&terms.sleeper, ktime_get()))
		return ETIMEDOUT;
	cond_resched();
	if (!ticket) {
		__gosync_chan_wake(chan, event);
		schedule_timeout_interruptible(1);
		return 0;
	}
	terms.arg = ticket;
	terms.lifo = before;
	return -WITH_REF(event, gosync_wait(class_of(chan, event), ref, &terms));
}

static struct gosync_ring ring_of(const struct gosync_shared_chan *c)
{
	gosync_might_sleep();
	return (struct gosync_ring){ c->chan, c->capacity, c->max_len, gosync_kernel_id };
}

static int run(const struct gosync_shared_chan *c, struct gosync_chan_call call, long timeout)
{
	int err = __gosync_chan_try(ring_of(c), call);
	ktime_t deadline;

	if (err != EBUSY && err != EAGAIN)
		return -err;
	if (timeout <= 0)
		return -EBUSY;
	deadline = gosync_deadline(timeout);
	return -__gosync_chan_wait(ring_of(c), call, gosync_spin_context(timeout), &deadline);
}

int gosync_shared_chan_init(struct gosync_shared_chan *c, void *mem, size_t capacity, size_t max_len)
{
	int err = __gosync_chan_fits(capacity, max_len) ? gosync_check_address(mem) : -EINVAL;

	*c = (struct gosync_shared_chan){ mem, capacity, max_len };
	return err ?: -__gosync_chan_init(mem, capacity, max_len);
}
EXPORT_SYMBOL_GPL(gosync_shared_chan_init);

int gosync_shared_chan_send(const struct gosync_shared_chan *c, const void *msg, size_t len,
			    long timeout)
{
	return run(c, (struct gosync_chan_call){ GOSYNC_CHAN_SEND, (void *)msg, len }, timeout);
}
EXPORT_SYMBOL_GPL(gosync_shared_chan_send);

int gosync_shared_chan_recv(const struct gosync_shared_chan *c, void *buf, size_t size, size_t *len,
			    long timeout)
{
	struct gosync_msg m = {};
	int err = run(c, (struct gosync_chan_call){ GOSYNC_CHAN_RECV, buf, size, &m }, timeout);

	*len = m.len;
	return err;
}
EXPORT_SYMBOL_GPL(gosync_shared_chan_recv);

int gosync_shared_chan_reserve(const struct gosync_shared_chan *c, struct gosync_msg *m, long timeout)
{
	return run(c, (struct gosync_chan_call){ GOSYNC_CHAN_RESERVE, .msg = m }, timeout);
}
EXPORT_SYMBOL_GPL(gosync_shared_chan_reserve);

int gosync_shared_chan_take(const struct gosync_shared_chan *c, struct gosync_msg *m, long timeout)
{
	return run(c, (struct gosync_chan_call){ GOSYNC_CHAN_TAKE, .msg = m }, timeout);
}
EXPORT_SYMBOL_GPL(gosync_shared_chan_take);

int gosync_shared_chan_commit(const struct gosync_shared_chan *c, struct gosync_msg *m)
{
	struct gosync_ring r = ring_of(c);
	int err = __gosync_chan_commit(&r, m->slot, m->len);

	return err && err != EMSGSIZE ? -EPROTO : -err;
}
EXPORT_SYMBOL_GPL(gosync_shared_chan_commit);

static int end(const struct gosync_shared_chan *c, struct gosync_msg *m, enum gosync_chan_ending how)
{
	struct gosync_ring r = ring_of(c);

	return __gosync_chan_end(&r, m->slot, how) ? -EPROTO : 0;
}

int gosync_shared_chan_ack(const struct gosync_shared_chan *c, struct gosync_msg *m)
{
	return end(c, m, GOSYNC_CHAN_ACK);
}
EXPORT_SYMBOL_GPL(gosync_shared_chan_ack);

int gosync_shared_chan_nack(const struct gosync_shared_chan *c, struct gosync_msg *m)
{
	return end(c, m, GOSYNC_CHAN_NACK);
}
EXPORT_SYMBOL_GPL(gosync_shared_chan_nack);

void gosync_shared_chan_close(const struct gosync_shared_chan *c)
{
	__gosync_chan_close(ring_of(c).chan);
}
EXPORT_SYMBOL_GPL(gosync_shared_chan_close);

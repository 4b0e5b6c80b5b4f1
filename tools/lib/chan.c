// SPDX-License-Identifier: MIT
/* A process's end of a channel: gosync_channel.h, with ioctls to sleep and to wake. */
#include "chan.h"

#include <gosync_channel.h>

static inline unsigned int __gosync_chan_deaths(void)
{
	return __atomic_load_n(gosync_epoch + GOSYNC_EPOCH_DEATHS / sizeof(*gosync_epoch), __ATOMIC_ACQUIRE);
}

/* A member that we took for dead by mistake would lose its slot while it works on it. */
static int __gosync_chan_alive(unsigned int id)
{
	int alive;

	gosync_must_hold("gosync_chan", PERSIST(gosync_ioctl(GOSYNC_IOC_ALIVE, (void *)(uintptr_t)id, &alive)));
	return alive;
}

static void __gosync_chan_wake(struct gosync_chan *chan, struct gosync_word *event)
{
	unsigned long cmd = event == &chan->readable ? GOSYNC_IOC_RECEIVER_WAKE : GOSYNC_IOC_SENDER_WAKE;

	gosync_must_hold("gosync_chan", gosync_op_surely(cmd, event, 0, 0));
}

/* @limit is a struct gosync_wait with the deadline. */
static int __gosync_chan_sleep(struct gosync_chan *chan, struct gosync_word *event, unsigned int ticket,
			       int before, const void *limit)
{
	unsigned long cmd = event == &chan->readable ? GOSYNC_IOC_RECEIVER_WAIT : GOSYNC_IOC_SENDER_WAIT;
	struct gosync_wait args = *(const struct gosync_wait *)limit;

	if (!ticket) {
		__gosync_chan_wake(chan, event);
		return 0;
	}
	args.addr = (uintptr_t)event;
	args.ticket = ticket;
	args.flags |= before ? GOSYNC_WAIT_LIFO : 0;
	return PERSIST(gosync_sleep(cmd, &args));
}

static __attribute__((__noinline__, __cold__)) int enrol(void)
{
	return gosync_enrol() ?: __atomic_load_n(&gosync_epoch, __ATOMIC_ACQUIRE) ? 0 : ENOMEM;
}

SPECIALISED int open_ring(struct gosync_ring *r, struct gosync_chan *c)
{
	unsigned long long config = __gosync_peek(&c->config);
	int err = __gosync_usual(__gosync_self() && gosync_epoch) ? 0 : enrol();

	*r = (struct gosync_ring){ c, GOSYNC_GET(GOSYNC_CONFIG_CAPACITY, config),
				   GOSYNC_GET(GOSYNC_CONFIG_MAX_LEN, config), __gosync_self() };
	if (__gosync_rare((config & GOSYNC_CONFIG_MARK) != GOSYNC_CHAN_MARK || !r->capacity))
		return EPROTO;
	return err;
}

size_t gosync_chan_size(size_t capacity, size_t max_len)
{
	unsigned long long size = GOSYNC_CHAN_SIZE((unsigned long long)capacity, max_len);

	return __gosync_chan_fits(capacity, max_len) && size <= PTRDIFF_MAX ? size : 0;
}

int gosync_chan_init(struct gosync_chan *c, size_t capacity, size_t max_len)
{
	int err = c && gosync_chan_size(capacity, max_len) ? gosync_init(c) : EINVAL;
	struct gosync_ring r;

	err = err ?: __gosync_chan_init(c, capacity, max_len) ?: open_ring(&r, c);
	/* Now, so that the first receive does not have to. */
	if (!err)
		__gosync_chan_check(&r);
	return err;
}

/* Whether the region of @size bytes at @c is one whole channel. */
static int check_size(struct gosync_chan *c, size_t size)
{
	struct gosync_ring r;
	int err = size < sizeof(*c) ? EPROTO : open_ring(&r, c);

	return err ?: gosync_chan_size(r.capacity, r.max_len) == size ? 0 : EPROTO;
}

int gosync_chan_open(const char *path, size_t capacity, size_t max_len, struct gosync_chan **c)
{
	size_t size = gosync_chan_size(capacity, max_len);
	void *mem = NULL;
	int err;

	/* gosync_init() comes first, so that no file is made for a channel that cannot work. */
	if (!capacity && !max_len)
		err = gosync_region_find(path, &size, GOSYNC_CHAN_LAYOUT, &mem) ?: check_size(mem, size);
	else if (size)
		err = gosync_init(NULL) ?: gosync_region_open(path, size, GOSYNC_CHAN_LAYOUT, &mem) ?:
		      gosync_chan_init(mem, capacity, max_len);
	else
		err = EINVAL;
	if (err)
		gosync_region_close(mem);
	*c = err ? NULL : mem;
	return err;
}

/* ThreadSanitizer cannot see which message orders what, so it is told that all of them do. */
SPECIALISED int run(struct gosync_chan *c, struct gosync_chan_call call, const struct gosync_wait *limit)
{
	struct gosync_ring r;
	int err = open_ring(&r, c);

	if (__gosync_rare(err))
		return err;
	gosync_releasing(c);
	err = __gosync_chan_attempt(&r, call);
	if (__gosync_rare(err == EAGAIN))
		err = __gosync_chan_try(r, call);
	if (__gosync_rare(err == EBUSY) && !(limit->flags & GOSYNC_WAIT_TRY))
		err = __gosync_chan_wait(r, call, gosync_spin_context(), limit);
	gosync_acquired(c, err == EPIPE ? 0 : err);
	return err;
}

static int send(struct gosync_chan *c, const void *msg, size_t len, const struct gosync_wait *limit)
{
	return run(c, (struct gosync_chan_call){ GOSYNC_CHAN_SEND, (void *)msg, len }, limit);
}

static int receive(struct gosync_chan *c, void *buf, size_t size, struct gosync_msg *m,
		   const struct gosync_wait *limit)
{
	return run(c, (struct gosync_chan_call){ GOSYNC_CHAN_RECV, buf, size, m }, limit);
}

SPECIALISED int recv(struct gosync_chan *c, void *buf, size_t size, size_t *len,
		     const struct gosync_wait *limit)
{
	struct gosync_msg m = { 0 };
	int err = receive(c, buf, size, &m, limit);

	if (len)
		*len = m.len;
	return err;
}

static int reserve(struct gosync_chan *c, struct gosync_msg *m, const struct gosync_wait *limit)
{
	return run(c, (struct gosync_chan_call){ GOSYNC_CHAN_RESERVE, .msg = m }, limit);
}

static int take(struct gosync_chan *c, struct gosync_msg *m, const struct gosync_wait *limit)
{
	return run(c, (struct gosync_chan_call){ GOSYNC_CHAN_TAKE, .msg = m }, limit);
}

static const struct gosync_wait for_ever, not_at_all = { .flags = GOSYNC_WAIT_TRY };

#define ARGUMENTS(...)	__VA_ARGS__

/* The plain call, the try and the _until form of @name, which passes @names on. */
#define DEFINE_FORMS(name, names, ...)					\
	int gosync_chan_##name(__VA_ARGS__)				\
	{								\
		return name(ARGUMENTS names, &for_ever);		\
	}								\
									\
	int gosync_chan_try##name(__VA_ARGS__)				\
	{								\
		return name(ARGUMENTS names, &not_at_all);		\
	}								\
									\
	DEFINE_UNTIL(gosync_chan_##name##_until, name(ARGUMENTS names, &args), __VA_ARGS__)

DEFINE_FORMS(send, (c, msg, len), struct gosync_chan *c, const void *msg, size_t len)
DEFINE_FORMS(recv, (c, buf, size, len), struct gosync_chan *c, void *buf, size_t size, size_t *len)
DEFINE_FORMS(reserve, (c, m), struct gosync_chan *c, struct gosync_msg *m)
DEFINE_FORMS(take, (c, m), struct gosync_chan *c, struct gosync_msg *m)

/* Clearing its data keeps a message from being ended twice, when its slot may be another's. */
SPECIALISED int end(struct gosync_chan *c, struct gosync_msg *m, enum gosync_chan_ending how)
{
	struct gosync_ring r;
	int err = open_ring(&r, c);

	if (__gosync_rare(err || m->data != __gosync_slot_at(&r, m->slot) + 1))
		return err ?: EPERM;
	gosync_releasing(c);
	err = how == GOSYNC_CHAN_COMMIT ? __gosync_chan_commit(&r, m->slot, m->len) :
					  __gosync_chan_end(&r, m->slot, how);
	if (__gosync_usual(!err))
		m->data = NULL;
	return err;
}

int gosync_chan_commit(struct gosync_chan *c, struct gosync_msg *m)
{
	return end(c, m, GOSYNC_CHAN_COMMIT);
}

void gosync_chan_ack(struct gosync_chan *c, struct gosync_msg *m)
{
	MUST(end(c, m, GOSYNC_CHAN_ACK));
}

void gosync_chan_nack(struct gosync_chan *c, struct gosync_msg *m)
{
	MUST(end(c, m, GOSYNC_CHAN_NACK));
}

void gosync_chan_close(struct gosync_chan *c)
{
	gosync_releasing(c);
	__gosync_chan_close(c);
}

int gosync_chan_try_case(const struct gosync_case *c)
{
	if (c->op == GOSYNC_CASE_SEND)
		return send(c->object, c->buffer, c->size, &not_at_all);
	if (c->op == GOSYNC_CASE_RECV)
		return receive(c->object, c->buffer, c->size, c->msg ?: &(struct gosync_msg){ 0 }, &not_at_all);
	return take(c->object, c->msg, &not_at_all);
}

unsigned int gosync_chan_arm_case(const struct gosync_case *c)
{
	unsigned int ticket;

	while (!(ticket = __gosync_arm(gosync_case_event(c))))
		__gosync_chan_wake(c->object, gosync_case_event(c));
	return ticket;
}

int gosync_chan_offer_case(const struct gosync_case *c)
{
	struct gosync_found f;
	struct gosync_ring r;
	int err = open_ring(&r, c->object);

	if (err)
		return err;
	/* The caller has just queued. A waker has seen that, or we see its change. */
	__gosync_fence();
	__gosync_chan_check(&r);
	err = c->op == GOSYNC_CASE_SEND ? __gosync_find_room(&r, &f) : __gosync_find_message(&r, &f);
	if (err != EBUSY || __gosync_is_closed(&r))
		__gosync_chan_wake(c->object, gosync_case_event(c));
	return 0;
}

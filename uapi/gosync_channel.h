/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * The calls of a channel, in the kernel and in libgosync alike: gosync_slots.h, and on
 * top of it closing, waiting and waking. This is no part of the interface, and is not
 * installed. Whoever includes it defines the four functions that are declared below.
 *
 * The module knows nothing of slots. A side that has to wait sleeps on an event:
 *
 *	waiter					waker
 *	cas(event): ARMED, and read COUNT (A)	cas(slot)			(B)
 *	look at the slots again			load(event)
 *	sleep, unless COUNT has changed		if ARMED or WAITERS: advance COUNT,
 *						and have the first waiter woken
 *
 * A and B are ordered before the loads below them, so the waiter sees the slot or the
 * waker sees the event. One waiter is woken at a time. Whoever gets a slot wakes the next
 * if there is more to get. A death advances every event, since the dead may have owed that.
 */
#ifndef GOSYNC_CHANNEL_H
#define GOSYNC_CHANNEL_H

#include <gosync_slots.h>
#include <gosync_spin.h>

/* A spinner that looks too often takes each slot's cache line away from the task that fills it. */
#define GOSYNC_CHAN_FIRST_PAUSE_NS	200
#define GOSYNC_CHAN_LONGEST_PAUSE_NS	1600

/* How many slots ahead to fetch, so that a stream of messages does not wait for each cache line. */
#define GOSYNC_CHAN_PREFETCH		4

enum gosync_chan_op {
	GOSYNC_CHAN_SEND,
	GOSYNC_CHAN_RESERVE,
	GOSYNC_CHAN_RECV,
	GOSYNC_CHAN_TAKE,
};

/**
 * struct gosync_chan_call - a call that may have to wait
 * @op: which
 * @buffer: the bytes to send, or the room to receive them in
 * @size: of @buffer
 * @msg: receives what was reserved or taken, or the length and deliveries of what was received
 */
struct gosync_chan_call {
	enum gosync_chan_op op;
	void *buffer;
	__SIZE_TYPE__ size;
	struct gosync_msg *msg;
};

/* The module's count of deaths, by an acquiring load; and whether a member lives. */
static inline unsigned int __gosync_chan_deaths(void);
static int __gosync_chan_alive(unsigned int id);

/* Advance an event of @chan in a step. */
static void __gosync_chan_wake(struct gosync_chan *chan, struct gosync_word *event);

/* Sleep until the event's ticket is another, within @limit. A caller that has slept @before goes first. */
static int __gosync_chan_sleep(struct gosync_chan *chan, struct gosync_word *event, unsigned int ticket,
			       int before, const void *limit);

GOSYNC_HOT int __gosync_chan_fits(unsigned long long capacity, unsigned long long max_len)
{
	return capacity && capacity <= GOSYNC_CHAN_MAX_CAPACITY && max_len <= GOSYNC_CHAN_MAX_LEN;
}

/* The sizes fit. */
GOSYNC_HOT int __gosync_chan_init(struct gosync_chan *chan, unsigned long long capacity,
				  unsigned long long max_len)
{
	unsigned long long config = GOSYNC_CHAN_MARK | capacity * GOSYNC_ONE(GOSYNC_CONFIG_CAPACITY) | max_len;
	unsigned long long old = 0;

	return __gosync_cas(&chan->config, &old, config) || old == config ? 0 : EPROTO;
}

GOSYNC_HOT int __gosync_is_wanted(unsigned long long event)
{
	return (event & GOSYNC_EVENT_ARMED) || ((event & GOSYNC_WAITERS) && !(event & GOSYNC_EVENT_PENDING));
}

GOSYNC_COLD void __gosync_advance(struct gosync_chan *chan, struct gosync_word *event)
{
	unsigned long long v = __gosync_peek(event);

	if ((v & GOSYNC_BUSY) || ((v & GOSYNC_WAITERS) && !(v & GOSYNC_EVENT_PENDING)) ||
	    !__gosync_cas(event, &v, (v + GOSYNC_ONE(GOSYNC_EVENT_COUNT)) & ~GOSYNC_EVENT_ARMED))
		__gosync_chan_wake(chan, event);
}

GOSYNC_HOT void __gosync_notify(struct gosync_chan *chan, struct gosync_word *event)
{
	if (__gosync_rare(__gosync_is_wanted(__gosync_load(event))))
		__gosync_advance(chan, event);
}

/* A. Returns the ticket to sleep with, or 0 if the caller should take a step and try again. */
GOSYNC_HOT unsigned int __gosync_arm(struct gosync_word *event)
{
	unsigned long long v = __gosync_load(event);
	int tries;

	for (tries = 0; tries < 1000; tries++, v = __gosync_load(event)) {
		if (!(v & GOSYNC_BUSY) && __gosync_cas(event, &v, v | GOSYNC_EVENT_ARMED))
			return GOSYNC_EVENT_TICKET(v, __gosync_chan_deaths());
		__gosync_relax();
	}
	return 0;
}

GOSYNC_COLD void __gosync_chan_recover(struct gosync_ring r)
{
	/* First, so that a death during the search causes another. */
	unsigned int deaths = __gosync_chan_deaths();
	unsigned long long old = __gosync_peek(&r.chan->recovered);

	__gosync_reap_slots(&r, __gosync_chan_alive);
	/* A cas, as B is. If it fails, another search has ended meanwhile. */
	(void)__gosync_cas(&r.chan->recovered, &old, 1ULL << 32 | deaths);
	__gosync_notify(r.chan, &r.chan->readable);
	__gosync_notify(r.chan, &r.chan->writable);
}

/* Returns whether there has been a death to recover from. */
GOSYNC_HOT int __gosync_chan_check(const struct gosync_ring *r)
{
	if (__gosync_usual(__gosync_load(&r->chan->recovered) == (1ULL << 32 | __gosync_chan_deaths())))
		return 0;
	__gosync_chan_recover(*r);
	return 1;
}

GOSYNC_HOT int __gosync_is_closed(const struct gosync_ring *r)
{
	return __gosync_rare(__gosync_load(&r->chan->closed));
}

enum gosync_chan_ending {
	GOSYNC_CHAN_COMMIT,
	GOSYNC_CHAN_ACK,
	GOSYNC_CHAN_NACK,
};

/* What @how makes of a slot in @state, or @state itself if the caller may not do that. */
GOSYNC_HOT unsigned long long __gosync_ended(const struct gosync_ring *r, unsigned long long state,
					     enum gosync_chan_ending how)
{
	unsigned int phase = __gosync_phase(state);

	if (!__gosync_has_owner(state) || state >> 32 != r->id)
		return state;
	if (how == GOSYNC_CHAN_NACK)
		return __gosync_given_up(r, state);
	if (how == GOSYNC_CHAN_ACK)
		return phase >= GOSYNC_PHASE_READING ? __gosync_freed(state) : state;
	if (phase == GOSYNC_PHASE_RESERVED)
		return __gosync_in_phase(state, GOSYNC_PHASE_FULL, 0);
	return phase == GOSYNC_PHASE_PASSED ? __gosync_made_late(r, state) : state;
}

/* End the caller's use of slot @i. EPERM: it has no such use. */
GOSYNC_HOT int __gosync_chan_end(const struct gosync_ring *r, unsigned int i, enum gosync_chan_ending how)
{
	struct gosync_chan *chan = r->chan;
	struct gosync_found f = __gosync_look_at(r, i);
	unsigned long long next;
	int failures = 0;

	for (;;) {
		next = __gosync_ended(r, f.state, how);
		if (__gosync_rare(next == f.state))
			return EPERM;
		if (__gosync_usual(__gosync_cas(&f.slot->state, &f.state, next))) /* B */
			break;
		if (!__gosync_retry(failures))
			return EAGAIN;
	}
	if (__gosync_rare(__gosync_phase(next) == GOSYNC_PHASE_LATE))
		__gosync_announce_late(*r, i);
	if (__gosync_phase(next) == GOSYNC_PHASE_FREE)
		__gosync_notify(chan, &chan->writable);
	/* After a close, receivers also wait for the last slot to come free. */
	if (__gosync_phase(next) != GOSYNC_PHASE_FREE || __gosync_is_closed(r))
		__gosync_notify(chan, &chan->readable);
	return 0;
}

GOSYNC_HOT int __gosync_chan_commit(const struct gosync_ring *r, unsigned int i, __SIZE_TYPE__ len)
{
	struct gosync_chan_slot *slot = __gosync_slot_at(r, i);
	unsigned long long state = __gosync_peek(&slot->state);

	if (__gosync_rare(len > r->max_len))
		return EMSGSIZE;
	/* A message that is not the caller's must keep its length. */
	if (__gosync_rare(__gosync_ended(r, state, GOSYNC_CHAN_COMMIT) == state))
		return EPERM;
	__gosync_write_once(slot->len, len);
	__gosync_write_once(slot->deliveries, 0);
	return __gosync_chan_end(r, i, GOSYNC_CHAN_COMMIT);
}

/* The caller has got the slot of @f, which was in line: move its side's @hint on. */
GOSYNC_HOT void __gosync_move_on(const struct gosync_ring *r, struct gosync_word *hint,
				 struct gosync_found f)
{
	__gosync_store(hint, __gosync_next_pos(r, f.pos));
	if (r->capacity > 2 * GOSYNC_CHAN_PREFETCH)
		__gosync_will_write(&__gosync_slot_at(r, f.pos + GOSYNC_CHAN_PREFETCH)->state);
}

/* The caller leaves with @err, and may have been woken for what others wait for too. */
GOSYNC_HOT int __gosync_pass_on(struct gosync_chan *chan, struct gosync_word *event, int err)
{
	__gosync_notify(chan, event);
	return err;
}

/* Wake a sender, unless the slot behind @f shows that there is no room. */
GOSYNC_HOT void __gosync_offer_room(const struct gosync_ring *r, struct gosync_found f)
{
	if (__gosync_rare(__gosync_is_wanted(__gosync_load(&r->chan->writable))) &&
	    __gosync_phase(__gosync_look_behind(r, f).state) != GOSYNC_PHASE_FULL)
		__gosync_advance(r->chan, &r->chan->writable);
}

GOSYNC_HOT int __gosync_chan_reserve(const struct gosync_ring *r, struct gosync_msg *msg)
{
	struct gosync_chan *chan = r->chan;
	struct gosync_found f;
	int err;

	if (__gosync_is_closed(r))
		return __gosync_pass_on(chan, &chan->writable, EPIPE);
	err = __gosync_find_room(r, &f);
	if (__gosync_rare(err))
		return err == EBUSY && __gosync_chan_check(r) ? EAGAIN : err;
	if (!__gosync_cas(&f.slot->state, &f.state, __gosync_in_phase(f.state, GOSYNC_PHASE_RESERVED, r->id)))
		return EAGAIN;
	__gosync_move_on(r, chan->tail, f);
	*msg = (struct gosync_msg){ f.slot + 1, r->max_len, 0, __gosync_index(r, f.pos) };

	/* A receiver that sees the close and then no reservation is right: we see the close too. */
	if (__gosync_is_closed(r)) {
		__gosync_chan_end(r, msg->slot, GOSYNC_CHAN_NACK);
		return EPIPE;
	}
	__gosync_offer_room(r, f);
	return 0;
}

/* Put the next message in @phase, unless it is longer than @room. */
GOSYNC_HOT int __gosync_chan_claim(const struct gosync_ring *r, unsigned int phase, __SIZE_TYPE__ room,
				   struct gosync_msg *msg)
{
	struct gosync_chan *chan = r->chan;
	struct gosync_found f;
	unsigned int len;
	int err, in_line;

	__gosync_chan_check(r);
	err = __gosync_find_message(r, &f);
	if (__gosync_rare(err))
		return err == EBUSY && __gosync_is_closed(r) && __gosync_is_drained(*r) ?
		       __gosync_pass_on(chan, &chan->readable, EPIPE) : err;

	/* The length is this message's if the state is still the same afterwards. */
	len = __gosync_read_once(f.slot->len);
	if (__gosync_rare(len > room && len <= r->max_len)) {
		msg->len = len;
		return __gosync_cas(&f.slot->state, &f.state, f.state) ?
		       __gosync_pass_on(chan, &chan->readable, EMSGSIZE) : EAGAIN;
	}
	in_line = __gosync_phase(f.state) == GOSYNC_PHASE_FULL;
	if (!__gosync_cas(&f.slot->state, &f.state, __gosync_in_phase(f.state, phase, r->id)))
		return EAGAIN;
	if (in_line)
		__gosync_move_on(r, chan->head, f);
	*msg = (struct gosync_msg){ f.slot + 1, len, __gosync_read_once(f.slot->deliveries),
				    __gosync_index(r, f.pos) };
	msg->deliveries += !!~msg->deliveries;

	if (__gosync_rare(__gosync_is_wanted(__gosync_load(&chan->readable))) &&
	    (!in_line || !__gosync_is_end(__gosync_look_behind(r, f)) ||
	     (__gosync_load(&chan->late) & GOSYNC_LATE_LENGTH)))
		__gosync_advance(chan, &chan->readable);
	/* The message is damaged. It is dropped, so that those behind it still arrive. */
	if (__gosync_rare(len > r->max_len))
		return __gosync_chan_end(r, msg->slot, GOSYNC_CHAN_ACK) ?: EPROTO;
	if (phase == GOSYNC_PHASE_TAKEN) {
		__gosync_write_once(f.slot->deliveries, msg->deliveries);
		__gosync_offer_room(r, f);
	}
	return 0;
}

/* One attempt at @call. EBUSY: it would have to wait. */
GOSYNC_HOT int __gosync_chan_attempt(const struct gosync_ring *r, struct gosync_chan_call call)
{
	struct gosync_msg msg = { 0 };
	int err;

	if (call.op == GOSYNC_CHAN_RESERVE)
		return __gosync_chan_reserve(r, call.msg);
	if (call.op == GOSYNC_CHAN_TAKE)
		return __gosync_chan_claim(r, GOSYNC_PHASE_TAKEN, r->max_len, call.msg);

	if (call.op == GOSYNC_CHAN_SEND) {
		if (__gosync_rare(call.size > r->max_len))
			return __gosync_pass_on(r->chan, &r->chan->writable, EMSGSIZE);
		err = __gosync_chan_reserve(r, &msg);
		if (err)
			return err;
		if (call.size)
			__builtin_memcpy(msg.data, call.buffer, call.size);
		return __gosync_chan_commit(r, msg.slot, call.size) ? EPROTO : 0;
	}

	err = __gosync_chan_claim(r, GOSYNC_PHASE_READING, call.size, &msg);
	if (!err || err == EMSGSIZE)
		call.msg->len = msg.len;
	if (err)
		return err;
	call.msg->deliveries = msg.deliveries;
	if (msg.len)
		__builtin_memcpy(call.buffer, msg.data, msg.len);
	return __gosync_chan_end(r, msg.slot, GOSYNC_CHAN_ACK) ? EPROTO : 0;
}

/* The same, again for as long as it loses a race. In the kernel that too is bounded. */
GOSYNC_COLD int __gosync_chan_try(struct gosync_ring r, struct gosync_chan_call call)
{
	int err, failures = 0;

	do
		err = __gosync_chan_attempt(&r, call);
	while (err == EAGAIN && __gosync_retry(failures));
	return err;
}

GOSYNC_HOT struct gosync_word *__gosync_event_of(struct gosync_chan *chan, enum gosync_chan_op op)
{
	return op == GOSYNC_CHAN_SEND || op == GOSYNC_CHAN_RESERVE ? &chan->writable : &chan->readable;
}

GOSYNC_HOT int __gosync_chan_spin(const struct gosync_ring *r, struct gosync_chan_call call,
				  struct gosync_spin_context cx)
{
	int err = EBUSY, ns = GOSYNC_CHAN_FIRST_PAUSE_NS;
	struct gosync_spinner sp;

	if (!__gosync_spin_pays(cx))
		return err;
	__gosync_spin_init(&sp, NULL, 0, cx.pause_ns, GOSYNC_SPIN_NS);
	while (err == EBUSY && sp.left_ns > 0 && !__gosync_should_yield()) {
		__gosync_pause(&sp, ns);
		ns += ns < GOSYNC_CHAN_LONGEST_PAUSE_NS ? ns : 0;
		err = __gosync_chan_try(*r, call);
	}
	__gosync_spin_learn(cx, err == EBUSY);
	return err;
}

/* Go on with @call, whose first attempt has failed, until it is done or a sleep fails. */
GOSYNC_COLD int __gosync_chan_wait(struct gosync_ring r, struct gosync_chan_call call,
				   struct gosync_spin_context cx, const void *limit)
{
	struct gosync_word *event = __gosync_event_of(r.chan, call.op);
	int slept = 0, err = __gosync_chan_spin(&r, call, cx);
	unsigned int ticket;

	while (err == EBUSY || err == EAGAIN) {
		ticket = __gosync_arm(event);
		err = __gosync_chan_try(r, call);
		if (err != EBUSY && err != EAGAIN)
			break;
		err = __gosync_chan_sleep(r.chan, event, err == EBUSY ? ticket : 0, slept++, limit) ?:
		      __gosync_chan_try(r, call);
	}
	return err;
}

GOSYNC_HOT void __gosync_chan_close(struct gosync_chan *chan)
{
	unsigned long long open = 0;

	(void)__gosync_cas(&chan->closed, &open, 1); /* B */
	__gosync_notify(chan, &chan->writable);
	__gosync_notify(chan, &chan->readable);
}

#endif /* GOSYNC_CHANNEL_H */

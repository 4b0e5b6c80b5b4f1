/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * How the slots of a channel change hands, in the kernel and in libgosync alike. This
 * is no part of the interface, and is not installed. linux/gosync_chan.h has the phases:
 *
 *	          reserve              commit           take, recv
 *	FREE ---------------> RESERVED -------> FULL --------------> TAKEN, READING
 *	 ^                       |                                     |   ^    |
 *	 |        another passes v     commit           nack, a death  v   |    | ack
 *	 |                    PASSED --------------------------------> LATE     |
 *	 +----------------------------------------------------------------------+
 *
 * Each arrow is one compare-and-swap on the slot's state, which names the process that
 * has the slot. So a process may die at any instruction, and whoever next hears of a
 * death finds what it had. Nobody waits for a process that is stopped with a slot: the
 * others go past that slot, lap after lap.
 *
 * Senders use the positions in order, and so do receivers. The tail and the head only
 * say where to start looking. They are plain stores that may be missing or old, which
 * costs the next task a longer walk.
 *
 * A driver's client can write anything here. So each field is read once and checked,
 * and each loop is bounded. Functions return 0 or a positive errno; EAGAIN means that
 * a loop has reached its bound, and the call has to be made again.
 */
#ifndef GOSYNC_SLOTS_H
#define GOSYNC_SLOTS_H

#include <linux/gosync_chan.h>
#include <linux/gosync_fast.h>

#ifdef __KERNEL__
#include <linux/nospec.h>
#include <linux/sched.h>
#define __gosync_store(w, v)		smp_store_release(&(w)->bits, v) /* pairs with load */
#define __gosync_fence()		smp_mb() /* in place of that of a cas */
#define __gosync_read_once(x)		READ_ONCE(x)
#define __gosync_write_once(x, v)	WRITE_ONCE(x, v)
#define __gosync_below(i, n)		array_index_nospec(i, n)
#define __gosync_long_loop()		cond_resched()
#else
#include <errno.h>
#define __gosync_store(w, v)		__atomic_store_n(&(w)->bits, v, __ATOMIC_RELEASE)
#define __gosync_fence()		__atomic_thread_fence(__ATOMIC_SEQ_CST)
#define __gosync_read_once(x)		__atomic_load_n(&(x), __ATOMIC_RELAXED)
#define __gosync_write_once(x, v)	__atomic_store_n(&(x), v, __ATOMIC_RELAXED)
#define __gosync_below(i, n)		(i)
#define __gosync_long_loop()		((void)0)
#endif

#define GOSYNC_HOT	static inline __attribute__((__always_inline__))
#define GOSYNC_COLD	static __attribute__((__noinline__, __unused__))

/* What __gosync_lead() gives for a slot that is still in the lap before. */
#define GOSYNC_LAP_BEHIND	GOSYNC_GET(GOSYNC_STATE_LAP, ~0ULL)

/* How many pauses a receiver gives a sender to commit, before it passes. */
#define GOSYNC_PASS_PAUSES	64

/**
 * struct gosync_ring - what a caller knows of a channel, and has checked
 * @chan: the channel
 * @capacity: how many slots it has
 * @max_len: of a message
 * @id: the caller's member id
 */
struct gosync_ring {
	struct gosync_chan *chan;
	unsigned int capacity;
	unsigned int max_len;
	unsigned int id;
};

/* A slot, with the state that it had when it was found at position @pos. */
struct gosync_found {
	struct gosync_chan_slot *slot;
	unsigned long long state;
	unsigned long long pos;
};

GOSYNC_HOT unsigned int __gosync_index(const struct gosync_ring *r, unsigned long long pos)
{
	unsigned int i = pos & GOSYNC_POS_INDEX;

	return i < r->capacity ? __gosync_below(i, r->capacity) : 0;
}

GOSYNC_HOT struct gosync_chan_slot *__gosync_slot_at(const struct gosync_ring *r,
						     unsigned long long pos)
{
	return (void *)(r->chan + 1) + __gosync_index(r, pos) * GOSYNC_CHAN_STRIDE(r->max_len);
}

GOSYNC_HOT unsigned long long __gosync_next_pos(const struct gosync_ring *r, unsigned long long pos)
{
	return (pos & GOSYNC_POS_INDEX) + 1 < r->capacity ? pos + 1 : (pos | GOSYNC_POS_INDEX) + 1;
}

GOSYNC_HOT struct gosync_found __gosync_look_at(const struct gosync_ring *r, unsigned long long pos)
{
	struct gosync_chan_slot *slot = __gosync_slot_at(r, pos);

	return (struct gosync_found){ slot, __gosync_load(&slot->state), pos };
}

GOSYNC_HOT struct gosync_found __gosync_look_behind(const struct gosync_ring *r, struct gosync_found f)
{
	return __gosync_look_at(r, __gosync_next_pos(r, f.pos));
}

GOSYNC_HOT unsigned int __gosync_phase(unsigned long long state)
{
	return state & GOSYNC_STATE_PHASE;
}

/* By how many laps the slot is ahead of the position at which it was found. */
GOSYNC_HOT unsigned int __gosync_lead(struct gosync_found f)
{
	return (GOSYNC_GET(GOSYNC_STATE_LAP, f.state) - GOSYNC_GET(GOSYNC_POS_LAP, f.pos)) &
	       GOSYNC_LAP_BEHIND;
}

GOSYNC_HOT int __gosync_is_at(struct gosync_found f, unsigned int phase)
{
	return !__gosync_lead(f) && __gosync_phase(f.state) == phase;
}

/* @state in another phase, and with another owner. */
GOSYNC_HOT unsigned long long __gosync_in_phase(unsigned long long state, unsigned int phase,
						unsigned long long owner)
{
	return (state & GOSYNC_STATE_LAP) | phase | owner << 32;
}

GOSYNC_HOT unsigned long long __gosync_in_next_lap(unsigned long long state)
{
	return (state & ~GOSYNC_STATE_LAP) | ((state + GOSYNC_ONE(GOSYNC_STATE_LAP)) & GOSYNC_STATE_LAP);
}

/* @state, once the others have gone past its slot. */
GOSYNC_HOT unsigned long long __gosync_passed(unsigned long long state)
{
	return __gosync_phase(state) == GOSYNC_PHASE_RESERVED ?
	       (state & ~GOSYNC_STATE_PHASE) | GOSYNC_PHASE_PASSED : state;
}

GOSYNC_HOT unsigned long long __gosync_freed(unsigned long long state)
{
	return __gosync_in_next_lap(state) & GOSYNC_STATE_LAP;
}

/* The longest walk that an old head or tail can cause, unless other tasks keep moving on. */
GOSYNC_HOT unsigned int __gosync_longest_walk(const struct gosync_ring *r)
{
	return 4 * r->capacity + 16;
}

/*
 * The slot of @f is still in use from the lap before. Returns how many such slots lie
 * from there to a free one, or 0 if a message that is in line comes first.
 */
GOSYNC_HOT unsigned int __gosync_slots_to_skip(const struct gosync_ring *r, struct gosync_found f)
{
	unsigned int n;

	for (n = 1; n < r->capacity && __gosync_phase(f.state) != GOSYNC_PHASE_FULL; n++) {
		f = __gosync_look_behind(r, f);
		if (__gosync_lead(f) != GOSYNC_LAP_BEHIND)
			return n;
		__gosync_long_loop();
	}
	return 0;
}

/* Walk from position @start to the slot that a sender should use next. EBUSY: there is none. */
GOSYNC_COLD int __gosync_walk_to_room(struct gosync_ring r, unsigned long long start,
				      struct gosync_found *room)
{
	unsigned int lead, steps, skips = 0;
	unsigned long long pos = start;
	struct gosync_found f;

	for (steps = __gosync_longest_walk(&r); steps; steps--) {
		f = __gosync_look_at(&r, pos);
		lead = __gosync_lead(f);
		if (__gosync_is_at(f, GOSYNC_PHASE_FREE)) {
			*room = f;
			return 0;
		}
		if (lead == GOSYNC_LAP_BEHIND) {
			if (__gosync_phase(f.state) == GOSYNC_PHASE_FREE)
				return EPROTO;
			skips = skips ?: __gosync_slots_to_skip(&r, f);
			if (!skips || __gosync_phase(f.state) == GOSYNC_PHASE_FULL)
				return EBUSY;
			if (!__gosync_cas(&f.slot->state, &f.state,
					  __gosync_in_next_lap(__gosync_passed(f.state))))
				continue;
		} else if (lead) {
			/* A sender has used this slot in the lap before its own, and so all earlier ones. */
			pos += (lead - 1) * GOSYNC_ONE(GOSYNC_POS_LAP);
		}
		pos = __gosync_next_pos(&r, pos);
		skips -= !!skips;
		__gosync_long_loop();
	}
	return __gosync_peek(r.chan->tail) == start ? EPROTO : EAGAIN;
}

GOSYNC_HOT int __gosync_find_room(const struct gosync_ring *r, struct gosync_found *room)
{
	*room = __gosync_look_at(r, __gosync_load(r->chan->tail));
	if (__gosync_usual(__gosync_is_at(*room, GOSYNC_PHASE_FREE)))
		return 0;
	return __gosync_walk_to_room(*r, room->pos, room);
}

/* Whether a slot that is found at a receiver's position shows that no sender has come so far. */
GOSYNC_HOT int __gosync_is_end(struct gosync_found f)
{
	return __gosync_lead(f) == GOSYNC_LAP_BEHIND || __gosync_is_at(f, GOSYNC_PHASE_FREE);
}

/* How many slots lie from that of @f to the next message in line, or 0 if there is none. */
GOSYNC_HOT unsigned int __gosync_slots_to_pass(const struct gosync_ring *r, struct gosync_found f)
{
	unsigned int n;

	for (n = 1; n < r->capacity; n++) {
		f = __gosync_look_behind(r, f);
		if (__gosync_is_end(f))
			break;
		if (__gosync_phase(f.state) == GOSYNC_PHASE_FULL)
			return n;
		__gosync_long_loop();
	}
	return 0;
}

/* The slot of @f is reserved, and holds up a message. Returns whether it has been passed. */
GOSYNC_HOT int __gosync_pass(struct gosync_found f)
{
	int n;

	for (n = 0; n < GOSYNC_PASS_PAUSES && __gosync_peek(&f.slot->state) == f.state; n++)
		__gosync_relax();
	return n == GOSYNC_PASS_PAUSES && __gosync_cas(&f.slot->state, &f.state, __gosync_passed(f.state));
}

/* Walk from position @start to the first message in line. EBUSY: there is none. */
GOSYNC_COLD int __gosync_walk_to_message(struct gosync_ring r, unsigned long long start,
					 struct gosync_found *message)
{
	unsigned long long pos = start, tail = __gosync_peek(r.chan->tail);
	unsigned int lead, steps, passes = 0;
	struct gosync_found f;
	int err = EBUSY;

	for (steps = __gosync_longest_walk(&r); steps; steps--) {
		f = __gosync_look_at(&r, pos);
		lead = __gosync_lead(f);
		if (__gosync_is_at(f, GOSYNC_PHASE_FULL))
			err = 0;
		if (!err || __gosync_is_end(f))
			break;
		if (__gosync_is_at(f, GOSYNC_PHASE_RESERVED)) {
			passes = passes ?: __gosync_slots_to_pass(&r, f);
			if (!passes)
				break;
			if (!__gosync_pass(f))
				continue;
		} else if (lead > 2) {
			/* Senders have used or skipped every slot since, and they skip no message. */
			pos += (lead - 2) * GOSYNC_ONE(GOSYNC_POS_LAP);
		}
		pos = __gosync_next_pos(&r, pos);
		passes -= !!passes;
		__gosync_long_loop();
	}
	/* Reservations that are dropped move the tail alone. */
	if (!steps && __gosync_peek(r.chan->head) == start && __gosync_peek(r.chan->tail) == tail)
		return EPROTO;
	if (pos != start)
		__gosync_store(r.chan->head, pos);
	*message = f;
	return steps ? err : EAGAIN;
}

/* The value that follows @late, with that range. */
GOSYNC_HOT unsigned long long __gosync_with_range(unsigned long long late, unsigned long long start,
						  unsigned long long length)
{
	return ((late & GOSYNC_LATE_STAMP) + GOSYNC_ONE(GOSYNC_LATE_STAMP)) | start |
	       length * GOSYNC_ONE(GOSYNC_LATE_LENGTH);
}

/*
 * Tell receivers that slot @i has become late, by widening the range the shorter way.
 * If the caller dies before this, the search for its slots does it.
 */
GOSYNC_COLD void __gosync_announce_late(struct gosync_ring r, unsigned int i)
{
	unsigned long long late = __gosync_peek(&r.chan->late);
	unsigned int start, length, ahead;
	int failures = 0;

	do {
		length = GOSYNC_GET(GOSYNC_LATE_LENGTH, late);
		start = length ? __gosync_index(&r, late) : i;
		ahead = (i + r.capacity - start) % r.capacity;
		if (ahead >= length && ahead + 1 - length <= r.capacity - ahead) {
			length = ahead + 1;
		} else if (ahead >= length) {
			length += r.capacity - ahead;
			start = i;
		}
		if (__gosync_cas(&r.chan->late, &late, __gosync_with_range(late, start, length)))
			return;
	} while (__gosync_retry(failures));

	/* Only the kernel gives up. The whole ring is never the wrong answer. */
	__gosync_store(&r.chan->late, __gosync_with_range(late, 0, r.capacity));
	__gosync_fence();
}

GOSYNC_HOT unsigned long long __gosync_made_late(const struct gosync_ring *r, unsigned long long state)
{
	return __gosync_in_phase(state, GOSYNC_PHASE_LATE,
				 GOSYNC_GET(GOSYNC_LATE_STAMP, __gosync_load(&r->chan->late)));
}

/*
 * Find the oldest late message, and narrow the range to those that there are. EBUSY: none.
 * A sender announces one message before it commits the next. So if the range's word stays
 * the same meanwhile, we cannot have seen the second and missed the first.
 */
GOSYNC_COLD int __gosync_find_late(struct gosync_ring r, struct gosync_found *oldest)
{
	unsigned long long age, most = 0, late = __gosync_load(&r.chan->late), pos = late & GOSYNC_POS_INDEX;
	unsigned int n, first = 0, start = 0, length = 0;
	struct gosync_found f;

	for (n = 0; n < GOSYNC_GET(GOSYNC_LATE_LENGTH, late) && n < r.capacity; n++) {
		f = __gosync_look_at(&r, pos);
		if (__gosync_phase(f.state) == GOSYNC_PHASE_LATE) {
			age = (late & GOSYNC_LATE_STAMP) - (f.state >> 32) * GOSYNC_ONE(GOSYNC_LATE_STAMP);
			if (!length || age > most) {
				*oldest = f;
				most = age;
			}
			start = length ? start : __gosync_index(&r, pos);
			first = length ? first : n;
			length = n - first + 1;
		}
		pos = __gosync_next_pos(&r, pos);
		__gosync_long_loop();
	}
	if (length == GOSYNC_GET(GOSYNC_LATE_LENGTH, late) ? __gosync_load(&r.chan->late) != late :
	    !__gosync_cas(&r.chan->late, &late, __gosync_with_range(late, start, length)))
		return EAGAIN;
	return length ? 0 : EBUSY;
}

/*
 * The message that a receiver should get next. The late ones are looked for last: the
 * sender of the one in line may have committed one of those just before.
 */
GOSYNC_HOT int __gosync_find_message(const struct gosync_ring *r, struct gosync_found *message)
{
	struct gosync_found late;
	int err = 0, other;

	*message = __gosync_look_at(r, __gosync_load(r->chan->head));
	if (__gosync_rare(!__gosync_is_at(*message, GOSYNC_PHASE_FULL)))
		err = __gosync_is_end(*message) ? EBUSY :
						  __gosync_walk_to_message(*r, message->pos, message);
	if (__gosync_usual(!(__gosync_load(&r->chan->late) & GOSYNC_LATE_LENGTH)))
		return err;
	other = __gosync_find_late(*r, &late);
	if (!other)
		*message = late;
	return other == EBUSY ? err : other;
}

/* Whether nothing is queued, reserved or taken. What is taken is just behind the head, as a rule. */
GOSYNC_COLD int __gosync_is_drained(struct gosync_ring r)
{
	unsigned int n, phase, i = __gosync_index(&r, __gosync_peek(r.chan->head));

	for (n = 0; n < r.capacity; n++, i = (i ?: r.capacity) - 1) {
		phase = __gosync_phase(__gosync_look_at(&r, i).state);
		if (phase != GOSYNC_PHASE_FREE && phase != GOSYNC_PHASE_READING)
			return 0;
		__gosync_long_loop();
	}
	return 1;
}

GOSYNC_HOT int __gosync_has_owner(unsigned long long state)
{
	return __gosync_phase(state) != GOSYNC_PHASE_FREE && __gosync_phase(state) != GOSYNC_PHASE_FULL &&
	       __gosync_phase(state) != GOSYNC_PHASE_LATE;
}

/* What becomes of a slot whose owner gives it up, or dies: only a taken message is kept. */
GOSYNC_HOT unsigned long long __gosync_given_up(const struct gosync_ring *r, unsigned long long state)
{
	return __gosync_phase(state) == GOSYNC_PHASE_TAKEN ? __gosync_made_late(r, state) :
							     __gosync_freed(state);
}

/* Take the slots of the dead away from them, the oldest first. */
GOSYNC_HOT void __gosync_reap_slots(const struct gosync_ring *r, int (*alive)(unsigned int id))
{
	struct gosync_found f = __gosync_look_at(r, __gosync_peek(r->chan->head));
	unsigned int n, id, living = r->id;
	unsigned long long next;
	int failures;

	for (n = 0; n < r->capacity; n++, f = __gosync_look_behind(r, f)) {
		for (failures = 0; __gosync_has_owner(f.state) && __gosync_retry(failures);) {
			id = GOSYNC_GET(GOSYNC_OWNER, f.state);
			if (id == living || alive(id)) {
				living = id;
				break;
			}
			next = __gosync_given_up(r, f.state);
			if (__gosync_cas(&f.slot->state, &f.state, next))
				f.state = next;
		}
		/* Its owner may have made it late just before dying, too. */
		if (__gosync_phase(f.state) == GOSYNC_PHASE_LATE ||
		    __gosync_phase(__gosync_load(&f.slot->state)) == GOSYNC_PHASE_LATE)
			__gosync_announce_late(*r, __gosync_index(r, f.pos));
		__gosync_long_loop();
	}
}

#endif /* GOSYNC_SLOTS_H */

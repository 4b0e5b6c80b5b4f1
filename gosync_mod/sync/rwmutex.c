// SPDX-License-Identifier: GPL-2.0
/*
 * Writers and readers wait in a queue each. The older of the two heads is the
 * first waiter, and is treated as a mutex's is: woken to compete, and offered the
 * lock in starvation mode if it keeps losing. Two rules come on top.
 *
 * A writer that is first and finds readers inside reserves the lock at once. That
 * bars new readers, and the last one out offers it the lock.
 *
 * Readers starve together. When their turn comes, all that are queued by then are
 * admitted: no writer gets the lock until each has taken its hold, left or lapsed.
 * A reader counts itself, so no step has to deal with all of them.
 *
 * A program that was written for a lock which prefers readers may depend on that:
 * a reader that is inside takes the lock again, or waits for another to take it.
 * So a reader can ask to pass the writers that wait, at once or after PASS_NS.
 */
#include <gosync/rwmutex.h>
#include <linux/nospec.h>
#include <linux/sched/debug.h>

#include "contend.h"
#include "owner.h"
#include "record.h"
#include "slots.h"
#include "wait/policy.h"

#define PASS_NS		(100 * NSEC_PER_MSEC)

struct heads {
	struct gosync_waiter *reader, *writer, *first;
};

static struct heads heads_of(struct gosync_step *s)
{
	struct heads h = { gosync_head(s, GOSYNC_TYPE_READER), gosync_head(s, GOSYNC_TYPE_RWMUTEX) };

	h.first = !h.writer || (h.reader && h.reader->since <= h.writer->since) ? h.reader : h.writer;
	return h;
}

static bool is_admitted(const struct heads *h, const struct gosync_waiter *reader)
{
	return reader && reader->since <= h->reader->queue.admitted;
}

/* Whether the step's own waiter is a reader that has asked to pass late, and that time has come. */
static bool has_waited_to_pass(struct gosync_step *s)
{
	return gosync_self(s) && (s->terms->flags & GOSYNC_WAIT_PASS_LATE) &&
	       s->now - s->self->since >= PASS_NS;
}

static void admit_readers(struct gosync_step *s, const struct heads *h)
{
	struct gosync_queue *q = &h->reader->queue;
	bool after_writer = s->released && s->class == &gosync_writer_class;

	if (q->offers || ((after_writer || !h->writer) && s->now >= gosync_due(h->reader)) ||
	    (has_waited_to_pass(s) && !is_admitted(h, s->self))) {
		q->admitted = s->now;
		q->offers = 0;
		q->starving = false;
	}
}

/* A newcomer may overtake a first waiter that competes, but not admitted readers and a writer. */
static bool may_read(struct gosync_step *s, const struct heads *h)
{
	const struct gosync_waiter *w = gosync_self(s);

	if (!w || w->class != &gosync_reader_class || s->claim < GOSYNC_IN_TURN)
		return false;
	return !h->writer || is_admitted(h, w) || w->since <= h->writer->since ||
	       (s->terms->flags & GOSYNC_WAIT_PASS) ||
	       (gosync_is_awake(h->first) && !is_admitted(h, h->reader) &&
		!gosync_is_reserved(h->writer));
}

static bool may_write(struct gosync_step *s, const struct heads *h)
{
	if (is_admitted(h, h->reader) || (gosync_is_reserved(h->writer) && h->first != h->writer))
		return false;
	return gosync_may_take(s, h->writer, 1);
}

/* Let the step's own waiter have the lock, which no writer holds, if it may. */
static void serve_self(struct gosync_step *s, struct heads *h)
{
	u32 id;

	if (may_read(s, h)) {
		if (!gosync_reader_add(s)) {
			s->again = true;
			return;
		}
		gosync_serve(s, gosync_died(s->state));
	} else if (may_write(s, h) && !gosync_reader_find(s, &id)) {
		s->state &= ~GOSYNC_RWMUTEX_CROWDED;
		gosync_serve(s, gosync_take(s));
	} else {
		return;
	}
	*h = heads_of(s);
}

/* Each of them does this in turn, so the admitted readers wake as a tree. */
static void wake_admitted(struct gosync_step *s, const struct heads *h)
{
	struct gosync_waiter *w = h->reader;
	unsigned int n;

	for (n = 0; n < GOSYNC_BATCH && is_admitted(h, w); n++)
		w = gosync_behind(h->reader, w);
	gosync_wake_first(s, h->reader, n, WAITER_OFFERED);
	gosync_watch_head(s, h->reader, 0);
}

static void update_first(struct gosync_step *s, const struct heads *h)
{
	struct gosync_waiter *first = h->first;
	bool locked = s->state & GOSYNC_LOCKED;
	u32 id = gosync_owner(s->state);

	if (!locked && first == h->writer && !gosync_is_awake(first) &&
	    !(first == s->self && s->claim == GOSYNC_BACKS_OFF) && gosync_reader_find(s, &id))
		first->queue.offers = 1;
	else
		gosync_update_head(s, first, !locked);
	gosync_watch_head(s, first, id);

	/* Only a head gets the tick, which a reader needs to pass late. So a placeholder has to lapse. */
	if (!locked && h->reader && h->reader != first && !h->reader->sleeper && gosync_count(h->reader))
		gosync_watch_head(s, h->reader, 0);
}

static void rwmutex_settle(struct gosync_step *s)
{
	bool admitted, barred;
	struct heads h;

	gosync_reap(s);
	h = heads_of(s);
	if (!(s->state & GOSYNC_LOCKED)) {
		if (h.reader)
			admit_readers(s, &h);
		serve_self(s, &h);
	}
	if (s->terms)
		s->terms->ages = (s->terms->flags & GOSYNC_WAIT_PASS_LATE) && !(s->state & GOSYNC_LOCKED);

	admitted = !(s->state & GOSYNC_LOCKED) && is_admitted(&h, h.reader);
	if (admitted)
		wake_admitted(s, &h);
	else if (h.first)
		update_first(s, &h);
	barred = gosync_is_reserved(h.reader) || gosync_is_reserved(h.writer) || (admitted && h.writer);

	s->state &= ~(GOSYNC_RWMUTEX_HIDDEN | GOSYNC_RWMUTEX_INTENT);
	if (admitted || gosync_record_holder(s, GOSYNC_Q_READ_HOLD))
		s->state |= GOSYNC_RWMUTEX_HIDDEN;
	gosync_set_lock_flags(s, gosync_count(h.reader) + gosync_count(h.writer),
			      gosync_is_awake(h.first), barred);
}

/*
 * If the caller has inherited the write lock at a fork, any reader in its copy was
 * about to back off, in a thread that the child does not have.
 */
static int unlock(struct gosync_step *s, long set_bits)
{
	if (s->ref->private && (s->state & GOSYNC_LOCKED) && gosync_owner(s->state) != s->ref->id)
		gosync_drop_inherited_readers(s);
	return gosync_give_up(s, set_bits);
}

static int runlock_at(struct gosync_step *s, long slot)
{
	return gosync_reader_remove(s, s->ref->id, slot);
}

static int runlock(struct gosync_step *s, long unused)
{
	return runlock_at(s, gosync_home_slot(s->ref));
}

static int make_record(struct gosync_waiter *w)
{
	if (!w->ref->needs_spare || w->ref->spare)
		return 0;
	return w->ref->ops ? w->ref->ops->make_spare(w->ref) : -EOVERFLOW;
}

const struct gosync_class gosync_writer_class = {
	.type = GOSYNC_TYPE_RWMUTEX,
	.size = sizeof(struct gosync_rwmutex),
	.settle = rwmutex_settle,
	.release = unlock,
	.peer = &gosync_reader_class,
	.held = GOSYNC_HELD_BITS(GOSYNC_WANT_WRITE),
	.spins = true,
};

const struct gosync_class gosync_reader_class = {
	.type = GOSYNC_TYPE_READER,
	.size = sizeof(struct gosync_rwmutex),
	.settle = rwmutex_settle,
	.release = runlock,
	.prepare = make_record,
	.peer = &gosync_writer_class,
	.held = GOSYNC_HELD_BITS(GOSYNC_WANT_READ),
	.spins = true,
	.together = true,
};

int gosync_ref_runlock(struct gosync_ref *ref, unsigned int slot)
{
	unsigned int slots = GOSYNC_SHAPE_SLOTS(ref->shape);

	if (slot >= slots)
		return -EINVAL;
	return gosync_change(&gosync_reader_class, ref, runlock_at, array_index_nospec(slot, slots));
}

static int take_over(struct gosync_step *s, long from)
{
	int err;

	/* If it seems to hold both sides, one of its threads is about to back off from one. */
	if (gosync_owner(s->state) == from)
		return gosync_has_slot(s, from) ? -EAGAIN : gosync_take_over(s, from);
	err = gosync_reader_remove(s, from, __gosync_first_slot(s->ref->shape, from));
	s->released = false;
	if (!err)
		gosync_reader_add(s);
	return err;
}

/* With a spare record, adding a reader cannot fail. */
int gosync_ref_rwmutex_take_over(struct gosync_ref *ref, u32 from)
{
	return ref->ops->make_spare(ref) ?: gosync_change(&gosync_reader_class, ref, take_over, from);
}

int __sched __gosync_rwmutex_lock(struct gosync_rwmutex *rw, unsigned int state, long timeout)
{
	if (__gosync_fast_take(gosync_kthread(&rw->word, GOSYNC_WANT_WRITE), true))
		return 0;
	return gosync_contend(&gosync_writer_class, GOSYNC_WANT_WRITE, &rw->word, state, timeout);
}
EXPORT_SYMBOL_GPL(__gosync_rwmutex_lock);

void __gosync_rwmutex_unlock(struct gosync_rwmutex *rw)
{
	WARN(gosync_release(&gosync_writer_class, GOSYNC_REF(&rw->word)),
	     "gosync: unlock of an unlocked rwmutex\n");
}
EXPORT_SYMBOL_GPL(__gosync_rwmutex_unlock);

int __sched __gosync_rwmutex_rlock(struct gosync_rwmutex *rw, unsigned int state, long timeout)
{
	return gosync_contend(&gosync_reader_class, GOSYNC_WANT_READ, &rw->word, state, timeout);
}
EXPORT_SYMBOL_GPL(__gosync_rwmutex_rlock);

void __gosync_rwmutex_runlock(struct gosync_rwmutex *rw, unsigned int slot)
{
	WARN(gosync_ref_runlock(GOSYNC_REF(&rw->word), slot),
	     "gosync: runlock of an rwmutex with no reader\n");
}
EXPORT_SYMBOL_GPL(__gosync_rwmutex_runlock);

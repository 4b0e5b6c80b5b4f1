// SPDX-License-Identifier: GPL-2.0
/*
 * Writers and readers wait in a queue each. The older of the two heads is the
 * first waiter, and is treated as a mutex's is: woken to compete, and served by
 * starvation mode if it keeps losing. Two rules come on top.
 *
 * A writer that is first and finds readers inside goes into starvation mode at
 * once. That bars new readers, and the last one out hands it the lock.
 *
 * Readers starve together. When their turn comes, all that are queued by then
 * are admitted: no writer gets the lock until each has woken and taken its hold,
 * or left. A reader counts itself, so no step has to deal with all of them.
 */
#include <gosync/rwmutex.h>
#include <linux/sched/debug.h>

#include "caller.h"
#include "owner.h"
#include "record.h"
#include "slots.h"

struct heads {
	struct gosync_waiter *reader, *writer, *first;
};

static struct heads heads_of(struct gosync_step *s)
{
	struct heads h = { gosync_head(s, GOSYNC_Q_READER), gosync_head(s, GOSYNC_Q_WRITER) };

	h.first = !h.writer || (h.reader && h.reader->since <= h.writer->since) ? h.reader : h.writer;
	return h;
}

static bool admitted(const struct heads *h, const struct gosync_waiter *reader)
{
	return reader && reader->entry.seq < h->reader->entry.queue.admitted;
}

static void admit_readers(struct gosync_step *s, const struct heads *h)
{
	struct gosync_queue *q = &h->reader->entry.queue;
	bool after_writer = s->released && s->class->type == GOSYNC_Q_WRITER;

	if (q->starving || ((after_writer || !h->writer) && s->now >= gosync_due(h->reader))) {
		q->admitted = s->bucket->seq;
		q->starving = false;
	}
}

/* A newcomer may overtake a first waiter that competes, but not admitted readers and a writer. */
static bool may_read(const struct heads *h, const struct gosync_waiter *w)
{
	return !h->writer || admitted(h, w) || w->since <= h->writer->since ||
	       (h->first->awake && !admitted(h, h->reader) && !gosync_starving(h->writer));
}

static void serve_reader(struct gosync_step *s, struct gosync_waiter *w)
{
	if (gosync_reader_add(s))
		gosync_serve(s, w, gosync_died(s->state));
	else
		w->again = true;
}

/* The writer that gets the lock if no reader is inside. */
static struct gosync_waiter *next_writer(struct gosync_step *s, const struct heads *h)
{
	if (admitted(h, h->reader))
		return NULL;
	if (gosync_starving(h->writer))
		return h->first == h->writer ? h->writer : NULL;
	return gosync_self_wants(s, GOSYNC_Q_WRITER) ? s->self : NULL;
}

/* Each of them does this in turn, so the admitted readers wake as a tree. */
static void wake_admitted(struct gosync_step *s, const struct heads *h)
{
	struct gosync_waiter *w = h->reader;
	unsigned int n = min_t(unsigned int, gosync_count(w), GOSYNC_BATCH);

	for (; n && admitted(h, w); n--, w = list_next_entry(w, entry.ring)) {
		if (w->awake)
			continue;
		WRITE_ONCE(w->due, 0);
		WRITE_ONCE(w->awake, true);
		if (w != s->self)
			gosync_step_kick(s, w);
	}
}

static void tend_first(struct gosync_step *s, const struct heads *h)
{
	struct gosync_waiter *first = h->first;
	bool locked = s->state & GOSYNC_LOCKED;
	u32 id = gosync_owner(s->state);

	if (!locked && first == h->writer && !first->awake && !(first == s->self && first->polite) &&
	    gosync_reader_find(s, &id)) {
		first->entry.queue.starving = true;
		first->entry.queue.handoffs = GOSYNC_EPISODE;
	} else if (!first->again) {
		gosync_tend(s, first, !locked);
	}
	if (!first->awake)
		gosync_attend(first, id);
}

static void rwmutex_settle(struct gosync_step *s)
{
	struct gosync_waiter *w;
	bool hidden, barred;
	struct heads h;
	u32 id;

	gosync_reap(s);
	h = heads_of(s);

	if (!(s->state & GOSYNC_LOCKED) && h.reader) {
		admit_readers(s, &h);
		if (gosync_self_wants(s, GOSYNC_Q_READER) && may_read(&h, s->self)) {
			serve_reader(s, s->self);
			h = heads_of(s);
		}
	}
	w = s->state & GOSYNC_LOCKED ? NULL : next_writer(s, &h);
	if (w && gosync_may_serve(s, w) && !gosync_reader_find(s, &id)) {
		s->state &= ~GOSYNC_RWMUTEX_CROWDED;
		gosync_serve(s, w, gosync_take(s, w));
		h = heads_of(s);
	}

	hidden = !(s->state & GOSYNC_LOCKED) && admitted(&h, h.reader);
	if (hidden)
		wake_admitted(s, &h);
	else if (h.first)
		tend_first(s, &h);
	barred = gosync_starving(h.reader) || gosync_starving(h.writer) || (hidden && h.writer);

	s->state &= ~(GOSYNC_RWMUTEX_HIDDEN | GOSYNC_RWMUTEX_INTENT);
	if (hidden || gosync_record_holder(s, GOSYNC_Q_READ_HOLD))
		s->state |= GOSYNC_RWMUTEX_HIDDEN;
	gosync_set_lock_flags(s, gosync_count(h.reader) + gosync_count(h.writer),
			      h.first && h.first->awake, barred);
}

static int writer_release(struct gosync_ref *ref)
{
	return gosync_change(&gosync_writer_class, ref, gosync_give_up, 0);
}

int gosync_ref_runlock(struct gosync_ref *ref, unsigned int slot)
{
	return gosync_change(&gosync_reader_class, ref, gosync_reader_remove, slot);
}

static int reader_release(struct gosync_ref *ref)
{
	return gosync_ref_runlock(ref, gosync_home_slot(ref));
}

static int reader_prepare(struct gosync_waiter *w)
{
	if (!w->again || w->ref->spare)
		return 0;
	return w->ref->ops ? w->ref->ops->make_spare(w->ref) : -EOVERFLOW;
}

const struct gosync_class gosync_writer_class = {
	.type = GOSYNC_Q_WRITER,
	.size = sizeof(struct gosync_rwmutex),
	.settle = rwmutex_settle,
	.release = writer_release,
	.peer = &gosync_reader_class,
	.spins = true,
	.want = GOSYNC_WANT_WRITE,
};

const struct gosync_class gosync_reader_class = {
	.type = GOSYNC_Q_READER,
	.size = sizeof(struct gosync_rwmutex),
	.settle = rwmutex_settle,
	.release = reader_release,
	.prepare = reader_prepare,
	.peer = &gosync_writer_class,
	.spins = true,
	.want = GOSYNC_WANT_READ,
};

int __sched __gosync_rwmutex_lock(struct gosync_rwmutex *rw, unsigned int state, long timeout)
{
	int got = __gosync_fast_wlock(rw, 0);

	if (got > 0)
		return 0;
	if (got)
		gosync_rwmutex_unlock(rw);
	return gosync_contend(&gosync_writer_class, GOSYNC_WANT_WRITE, GOSYNC_REF(&rw->word), state,
			      timeout);
}
EXPORT_SYMBOL_GPL(__gosync_rwmutex_lock);

void __gosync_rwmutex_unlock(struct gosync_rwmutex *rw)
{
	WARN(writer_release(GOSYNC_REF(&rw->word)), "gosync: unlock of an unlocked rwmutex\n");
}
EXPORT_SYMBOL_GPL(__gosync_rwmutex_unlock);

int __sched __gosync_rwmutex_rlock(struct gosync_rwmutex *rw, unsigned int state, long timeout)
{
	return gosync_contend(&gosync_reader_class, GOSYNC_WANT_READ, GOSYNC_REF(&rw->word), state,
			      timeout);
}
EXPORT_SYMBOL_GPL(__gosync_rwmutex_rlock);

void __gosync_rwmutex_runlock(struct gosync_rwmutex *rw, unsigned int slot)
{
	WARN(gosync_ref_runlock(GOSYNC_REF(&rw->word), slot),
	     "gosync: runlock of an rwmutex with no reader\n");
}
EXPORT_SYMBOL_GPL(__gosync_rwmutex_runlock);

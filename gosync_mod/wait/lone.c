// SPDX-License-Identifier: GPL-2.0
/*
 * Most of a set's waiters are the only one in their queue, and are never woken. There
 * is nothing to settle when such a waiter comes or goes, and a step would cost several
 * times what is needed. These two do the job under the bucket lock alone, or return
 * false and leave it to a step.
 */
#include "lone.h"
#include "step.h"

/*
 * One compare-and-swap stands for both A and B of step.c: a release that comes before
 * it makes it fail, and one that comes after it finds WAITERS.
 */
static bool count_in_word(struct gosync_waiter *w)
{
	struct gosync_ref *ref = w->ref;
	u64 state = __gosync_peek(ref->word);
	u32 id = 0;

	if (state & (GOSYNC_BUSY | GOSYNC_STARVING) || !w->class->blocks(ref, state, &id) ||
	    (ref->ops && !ref->ops->watch(w, id)))
		return false;
	ref->last = (state & ~(GOSYNC_WAITERS | GOSYNC_WOKEN)) | GOSYNC_ONE(GOSYNC_WAITERS);
	return __gosync_cas(ref->word, &state, ref->last);
}

/* Put @w, which is new, to sleep in a queue of its own. */
bool gosync_join_alone(struct gosync_waiter *w, ktime_t now)
{
	const struct gosync_place *place = &w->ref->place;
	struct gosync_bucket *b = gosync_bucket_of(place);
	unsigned long flags;
	bool joined;

	if (!w->class->blocks || gosync_enter(w->ref))
		return false;
	raw_spin_lock_irqsave(&b->lock, flags);
	joined = !gosync_queue_find(b, place, w->class->type, GOSYNC_OPEN) && count_in_word(w);
	if (joined) {
		w->since = now;
		gosync_start_queue(b, w, place, w->class->type, now);
		gosync_set_state(w, WAITER_ASLEEP);
	}
	raw_spin_unlock_irqrestore(&b->lock, flags);
	gosync_exit(w->ref);
	return joined;
}

/* Do as gosync_cancel(), which says why the word may stay as it is. */
bool gosync_leave_alone(struct gosync_waiter *w)
{
	struct gosync_bucket *b = gosync_bucket_of(&w->ref->place);
	unsigned long flags;
	bool alone;

	raw_spin_lock_irqsave(&b->lock, flags);
	alone = w->state == WAITER_ASLEEP && w->entry.count == 1 && gosync_queue_is_open(&w->entry) &&
		!w->queue.offers && !w->class->peer && !timerqueue_node_queued(&w->timer);
	if (alone) {
		gosync_queue_remove(b, &w->entry, &w->entry);
		w->result = -ECANCELED;
		gosync_set_state(w, WAITER_DONE);
	}
	raw_spin_unlock_irqrestore(&b->lock, flags);
	return alone;
}

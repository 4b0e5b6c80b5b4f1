// SPDX-License-Identifier: GPL-2.0
/*
 * The events that the two sides of a channel sleep on; gosync_channel.h has the callers'
 * half. A wait takes nothing. It ends so that its task can look at the channel.
 *
 * The argument of a wait is the ticket that the caller got before it last looked, or 0
 * if it will look again in any case. A wake-up changes the ticket, and so does a death.
 * Only the first waiter is woken, though. The others find their tickets out of date if
 * they are first at a tick, which makes up for a task that was stopped on its way to
 * the channel. So an idle channel's waiters stay in the kernel.
 */
#include <linux/gosync_chan.h>

#include "primitives.h"
#include "wait/policy.h"

/* Returns whether @w is about to look at the channel, or has done so since the last news. */
static bool serve_self(struct gosync_step *s, struct gosync_waiter *w, u32 deaths)
{
	u32 ticket = GOSYNC_EVENT_TICKET(s->state, deaths);
	struct gosync_waiter *head = gosync_head_of(s, w);
	/* While a descriptor's waiter has lapsed, nothing asks for COUNT to advance. */
	bool is_stale = (s->terms->arg && s->terms->arg != ticket) || (w->lapses && !gosync_task_of(w));

	s->terms->arg = s->terms->arg ?: ticket;
	if (s->claim == GOSYNC_NO_CLAIM)
		return !is_stale;
	if ((s->state & GOSYNC_EVENT_PENDING) && head == w)
		s->state &= ~GOSYNC_EVENT_PENDING;
	else if (!is_stale || gosync_is_late(w->sleeper, s->now))
		return !is_stale;
	head->queue.in_doubt = true;
	gosync_serve(s, 0);
	return true;
}

/* PENDING stays until a first waiter has acted on it, so one that gives up passes it on. */
static void event_settle(struct gosync_step *s)
{
	u32 deaths = s->ref->ops->deaths();
	u64 told = (u64)deaths * GOSYNC_ONE(GOSYNC_EVENT_DEATHS) & GOSYNC_EVENT_DEATHS;
	struct gosync_waiter *head;

	if (!(gosync_self(s) && serve_self(s, s->self, deaths)) && (s->state & GOSYNC_EVENT_DEATHS) != told)
		s->state |= GOSYNC_EVENT_PENDING;
	s->state = (s->state & ~GOSYNC_EVENT_DEATHS) | told;
	head = gosync_head(s, s->class->type);
	if (!head)
		s->state &= ~GOSYNC_EVENT_PENDING;
	else if (s->state & GOSYNC_EVENT_PENDING)
		gosync_wake(s, head, WAITER_WOKEN);
	gosync_watch_head(s, head, 0);
	gosync_set_waiters(s, gosync_count(head));
}

static int advance(struct gosync_step *s, long unused)
{
	s->state += GOSYNC_ONE(GOSYNC_EVENT_COUNT);
	s->state = (s->state & ~GOSYNC_EVENT_ARMED) | GOSYNC_EVENT_PENDING;
	s->released = true;
	return 0;
}

const struct gosync_class gosync_receiver_class = {
	.type = GOSYNC_TYPE_RECEIVER,
	.size = sizeof(struct gosync_word),
	.max_arg = U32_MAX,
	.settle = event_settle,
	.release = advance,
	.watches_all = true,
};

const struct gosync_class gosync_sender_class = {
	.type = GOSYNC_TYPE_SENDER,
	.size = sizeof(struct gosync_word),
	.max_arg = U32_MAX,
	.settle = event_settle,
	.release = advance,
	.watches_all = true,
};

// SPDX-License-Identifier: GPL-2.0
/* The semaphore is contested as the mutex is, starvation mode included, but for a token. */
#include <gosync/sema.h>
#include <linux/sched/debug.h>

#include "contend.h"
#include "loan.h"
#include "wait/policy.h"

/* A caller that brings a spare record wants to borrow. */
static int take_token(struct gosync_step *s)
{
	if (s->ref->spare)
		gosync_loan_add(s);
	else
		s->state -= GOSYNC_ONE(GOSYNC_SEMA_TOKENS);
	return 0;
}

static unsigned int free_tokens(struct gosync_step *s)
{
	unsigned int tokens = GOSYNC_GET(GOSYNC_SEMA_TOKENS, s->state);

	return s->state & GOSYNC_SEMA_LENT ? tokens - min(tokens, gosync_loan_count(s)) : tokens;
}

static void sema_settle(struct gosync_step *s)
{
	if (s->state & GOSYNC_SEMA_LENT) {
		s->state &= ~GOSYNC_STARVING;
		if (gosync_self(s) && s->ref->ops && !free_tokens(s))
			gosync_loan_reap(s);
	}
	gosync_contest(s, free_tokens(s), take_token, NULL);
	if (s->state & GOSYNC_SEMA_LENT)
		s->state = gosync_loan_count(s) ? s->state | GOSYNC_STARVING : s->state & ~GOSYNC_SEMA_LENT;
}

static int add_tokens(struct gosync_step *s, long n)
{
	u64 state = __gosync_add_tokens(s->state, n);

	if (!state)
		return -EOVERFLOW;
	s->state = state;
	s->released = true;
	return 0;
}

/* Add a token, and reserve it for the first waiter that has none reserved yet. */
static int offer_token(struct gosync_step *s, long unused)
{
	struct gosync_waiter *head = gosync_head(s, GOSYNC_TYPE_SEMA);
	int err = add_tokens(s, 1);

	if (!err && head && head->queue.offers < head->entry.count) {
		head->queue.offers++;
		head->queue.starving = false;
	}
	return err;
}

static bool is_empty(const struct gosync_ref *ref, u64 state, u32 *id)
{
	return !(state & GOSYNC_SEMA_TOKENS);
}

const struct gosync_class gosync_sema_class = {
	.type = GOSYNC_TYPE_SEMA,
	.size = sizeof(struct gosync_sema),
	.settle = sema_settle,
	.release = gosync_loan_end,
	.blocks = is_empty,
	.held = GOSYNC_HELD_BITS(GOSYNC_WANT_TOKEN),
	.spins = true,
};

/* A @handoff is of one token. */
int gosync_ref_release(struct gosync_ref *ref, unsigned int n, bool handoff)
{
	return n ? gosync_change(&gosync_sema_class, ref, handoff ? offer_token : add_tokens, n) : 0;
}

int __sched __gosync_sema_acquire(struct gosync_sema *sema, unsigned int state, long timeout)
{
	return gosync_contend(&gosync_sema_class, GOSYNC_WANT_TOKEN, &sema->word, state, timeout);
}
EXPORT_SYMBOL_GPL(__gosync_sema_acquire);

void __sched gosync_sema_acquire_lifo(struct gosync_sema *sema)
{
	struct gosync_terms terms = GOSYNC_TERMS(TASK_IDLE, GOSYNC_FOREVER);

	might_sleep();
	terms.lifo = true;
	if (!__gosync_fast_acquire(&sema->word))
		WARN_ON(gosync_wait(&gosync_sema_class, GOSYNC_REF(&sema->word), &terms));
}
EXPORT_SYMBOL_GPL(gosync_sema_acquire_lifo);

void __gosync_sema_release(struct gosync_sema *sema, unsigned int n, bool handoff)
{
	WARN(gosync_ref_release(GOSYNC_REF(&sema->word), n, handoff),
	     "gosync: too many tokens in a semaphore\n");
}
EXPORT_SYMBOL_GPL(__gosync_sema_release);

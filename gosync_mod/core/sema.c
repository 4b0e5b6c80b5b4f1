// SPDX-License-Identifier: GPL-2.0
/* The semaphore is contested as the mutex is, starvation mode included, but for a token. */
#include <gosync/sema.h>
#include <linux/sched/debug.h>

#include "caller.h"

static bool has_token(u64 state)
{
	return state & GOSYNC_SEMA_TOKENS;
}

static int take_token(struct gosync_step *s, const struct gosync_waiter *w)
{
	s->state -= GOSYNC_ONE(GOSYNC_SEMA_TOKENS);
	return 0;
}

static void sema_settle(struct gosync_step *s)
{
	gosync_contest(s, has_token, take_token);
	if (s->ref->ops)
		gosync_attend(gosync_head(s, GOSYNC_Q_SEMA), 0);
}

/*
 * A woken waiter wakes the next if it leaves tokens behind. So that several
 * need not wake one after the other, all tokens but one are handed over.
 */
static int add_tokens(struct gosync_step *s, long n)
{
	u64 state = __gosync_add_tokens(s->state, n);

	if (!state)
		return -EOVERFLOW;
	s->state = state;
	s->handoffs = n - 1;
	s->released = true;
	return 0;
}

static int hand_token(struct gosync_step *s, long unused)
{
	int err = add_tokens(s, 1);

	s->handoffs = 1;
	return err;
}

static int sema_release(struct gosync_ref *ref)
{
	return gosync_ref_release(ref, 1, false);
}

const struct gosync_class gosync_sema_class = {
	.type = GOSYNC_Q_SEMA,
	.size = sizeof(struct gosync_sema),
	.settle = sema_settle,
	.release = sema_release,
	.spins = true,
	.want = GOSYNC_WANT_TOKEN,
};

/* A @handoff is of one token. */
int gosync_ref_release(struct gosync_ref *ref, unsigned int n, bool handoff)
{
	return n ? gosync_change(&gosync_sema_class, ref, handoff ? hand_token : add_tokens, n) : 0;
}

int __sched __gosync_sema_acquire(struct gosync_sema *sema, unsigned int state, long timeout)
{
	return gosync_contend(&gosync_sema_class, GOSYNC_WANT_TOKEN, GOSYNC_REF(&sema->word), state,
			      timeout);
}
EXPORT_SYMBOL_GPL(__gosync_sema_acquire);

void __sched gosync_sema_acquire_lifo(struct gosync_sema *sema)
{
	struct gosync_terms terms = { .state = TASK_IDLE, .deadline = GOSYNC_FOREVER, .lifo = true };

	might_sleep();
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

/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The first pass of a select, for kthreads and for libgosync: look at every case
 * without writing to it, and try those that seem ready in a random order. So each
 * of them is as likely to be chosen as any other, wherever it stands in the set.
 */
#ifndef GOSYNC_LOOK_H
#define GOSYNC_LOOK_H

#include <linux/gosync_case.h>
#include <linux/gosync_fast.h>

/* The indexes of the cases that have yet to be tried. */
struct gosync_candidates {
	unsigned int count;
	unsigned char index[GOSYNC_MAX_CASES];
};

/* A bit for each op whose object is a lock, a semaphore or a group. */
#define GOSYNC_CASES_WITH_WORD	(((1U << GOSYNC_CASE_SEND) - 1) &	\
	~(1U << GOSYNC_CASE_NONE | 1U << GOSYNC_CASE_READABLE | 1U << GOSYNC_CASE_WRITABLE))

/* Whether a try is likely to succeed. It is false for an @op that has no object. @op is valid. */
GOSYNC_FAST int __gosync_looks_ready(unsigned int op, void *object)
{
	struct gosync_word *word = object;
	unsigned long long v;

	/* The try of a channel's case costs no more than a look would. */
	if (!(GOSYNC_CASES_WITH_WORD >> op & 1))
		return op >= GOSYNC_CASE_SEND;
	v = __gosync_peek(word);
	/* Only the module knows how many tokens are lent. */
	if (op == GOSYNC_CASE_ACQUIRE || op == GOSYNC_CASE_BORROW)
		return (v & GOSYNC_SEMA_TOKENS) && (!(v & GOSYNC_STARVING) || (v & GOSYNC_SEMA_LENT));
	if (op == GOSYNC_CASE_WAIT)
		return !(v & (GOSYNC_WAITGROUP_COUNT | GOSYNC_WAITGROUP_CLAIMS));
	if (v & (GOSYNC_LOCKED | GOSYNC_STARVING))
		return 0;
	if (op == GOSYNC_CASE_SMALL_WLOCK)
		return !__gosync_slots_in_use(word, GOSYNC_SMALL_SHAPE, v);
	return op != GOSYNC_CASE_WLOCK || !__gosync_slots_in_use(word, 0, v);
}

/* Remove one of the candidates, of which there are some, and return it. @random has 32 bits. */
GOSYNC_FAST unsigned int __gosync_draw(struct gosync_candidates *c, unsigned long long random)
{
	unsigned int at = random * c->count >> 32, index = c->index[at];

	c->index[at] = c->index[--c->count];
	return index;
}

#endif

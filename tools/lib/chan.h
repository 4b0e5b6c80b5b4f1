/* SPDX-License-Identifier: MIT */
/* What chan.c has for selects and pollable sets. These return 0 or a positive errno. */
#ifndef GOSYNC_LIB_CHAN_H
#define GOSYNC_LIB_CHAN_H

#include "internal.h"

static inline bool gosync_is_chan_case(const struct gosync_case *c)
{
	return c->op >= GOSYNC_CASE_SEND && c->op <= GOSYNC_CASE_TAKE;
}

static inline struct gosync_word *gosync_case_event(const struct gosync_case *c)
{
	struct gosync_chan *chan = c->object;

	return c->op == GOSYNC_CASE_SEND ? &chan->writable : &chan->readable;
}

#pragma GCC visibility push(hidden)

/* Do the case, or return EBUSY. */
int gosync_chan_try_case(const struct gosync_case *c);

/* Get the ticket with which the module is to wait for the case. It has to be tried again afterwards. */
unsigned int gosync_chan_arm_case(const struct gosync_case *c);

/* Wake the first of those who wait for what the case does, if it could be done now. */
int gosync_chan_offer_case(const struct gosync_case *c);

#pragma GCC visibility pop

#endif

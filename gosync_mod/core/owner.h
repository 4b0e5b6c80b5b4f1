/* SPDX-License-Identifier: GPL-2.0 */
/* What Mutex, Once and the write side of RWMutex share: a word that names its owner. */
#ifndef GOSYNC_CORE_OWNER_H
#define GOSYNC_CORE_OWNER_H

#include "step.h"

void gosync_reap(struct gosync_step *s);
int gosync_take(struct gosync_step *s, const struct gosync_waiter *w);
int gosync_give_up(struct gosync_step *s, long set_bits);
int gosync_mark_consistent(struct gosync_step *s, long unused);
void gosync_mutex_settle(struct gosync_step *s);

static inline u32 gosync_owner(u64 state)
{
	return state & GOSYNC_LOCKED ? GOSYNC_GET(GOSYNC_OWNER, state) : 0;
}

static inline int gosync_died(u64 state)
{
	return state & GOSYNC_DIED ? -EOWNERDEAD : 0;
}

#endif

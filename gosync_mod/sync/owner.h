/* SPDX-License-Identifier: GPL-2.0 */
/* What Mutex, Once and the write side of RWMutex share: a word that names its owner. */
#ifndef GOSYNC_SYNC_OWNER_H
#define GOSYNC_SYNC_OWNER_H

#include "wait/step.h"

void gosync_reap(struct gosync_step *s);
int gosync_take(struct gosync_step *s);
int gosync_give_up(struct gosync_step *s, long set_bits);
int gosync_take_over(struct gosync_step *s, long from);
int gosync_mark_consistent(struct gosync_step *s, long force);
int gosync_force_release(struct gosync_step *s, long unused);

static inline u32 gosync_owner(u64 state)
{
	return state & GOSYNC_LOCKED ? GOSYNC_GET(GOSYNC_OWNER, state) : 0;
}

static inline int gosync_died(u64 state)
{
	return state & GOSYNC_DIED ? -EOWNERDEAD : 0;
}

/*
 * Whether a hold under @id is the caller's. In private memory every hold is: a
 * forked child finds its parent's id there, but has its own copy of the lock.
 */
static inline bool gosync_is_ours(const struct gosync_ref *ref, u32 id)
{
	return id == ref->id || ref->private;
}

/* Whether a hold under @id still counts. */
static inline bool gosync_alive(const struct gosync_ref *ref, u32 id)
{
	return !ref->ops || gosync_is_ours(ref, id) || ref->ops->alive(id);
}

#endif

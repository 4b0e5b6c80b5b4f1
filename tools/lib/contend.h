/* SPDX-License-Identifier: MIT */
/* Taking a lock or a token: the fast path, a spin, and then a sleep in the module. */
#ifndef GOSYNC_CONTEND_H
#define GOSYNC_CONTEND_H

#include "try.h"

/* Here and below, @shape is that of an RWMutex, and otherwise 0. */
SPECIALISED void gosync_unlock_word(const char *call, struct gosync_word *word, unsigned int shape,
				    unsigned long cmd)
{
	if (!__gosync_fast_unlock(word, __gosync_self()))
		gosync_must_hold(call, gosync_op_surely(cmd, word, 0, SHAPE_FLAGS(shape)));
}

/* Returns 0, or the module's error. */
SPECIALISED int gosync_runlock_at(struct gosync_word *word, unsigned int shape, unsigned int id,
				  unsigned int slot)
{
	if (__gosync_runlock_slot(word, shape, id, slot))
		return 0;
	return gosync_op_surely(GOSYNC_IOC_RWMUTEX_RUNLOCK, word, slot, SHAPE_FLAGS(shape));
}

static inline void gosync_undo(struct gosync_word *word, unsigned int shape, enum gosync_want want,
			       unsigned int slot)
{
	if (want == GOSYNC_WANT_READ)
		gosync_must_hold("gosync_rwmutex_rlock", gosync_runlock_at(word, shape, __gosync_self(), slot));
	else
		gosync_unlock_word("gosync_rwmutex_lock", word, shape, GOSYNC_IOC_RWMUTEX_UNLOCK);
}

SPECIALISED int gosync_contend(struct gosync_word *word, unsigned int shape, enum gosync_want want,
			       unsigned long cmd, struct gosync_wait *args)
{
	struct gosync_contender c = { word, want, __gosync_self(), 0, gosync_undo, shape };
	bool is_try = args->flags & GOSYNC_WAIT_TRY;
	enum gosync_spin_result spin;
	int err;

	if (!c.id) {
		err = gosync_enrol();
		if (err)
			return err;
		c.id = __gosync_self();
	}
	c.slot = __gosync_first_slot(shape, c.id);
	if (__gosync_fast_take(c, !is_try))
		return 0;
	if (is_try)
		return gosync_try(cmd, word, args->flags | SHAPE_FLAGS(shape));

	spin = __gosync_spin_for(c, gosync_spin_context());
	if (spin == GOSYNC_SPIN_GOT)
		return 0;
	args->addr = (uintptr_t)word;
	args->flags |= SHAPE_FLAGS(shape) | (spin == GOSYNC_SPIN_HOT ? GOSYNC_WAIT_HOT : 0);
	return gosync_sleep(cmd, args);
}

#endif

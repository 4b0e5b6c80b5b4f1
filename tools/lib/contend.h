/* SPDX-License-Identifier: MIT */
/* Taking a lock or a token: the fast path, a spin, and then a sleep in the module. */
#ifndef GOSYNC_CONTEND_H
#define GOSYNC_CONTEND_H

#include "internal.h"

/* All inline, so that each primitive's copy holds only its own branches. */
#define SPECIALISED	static inline __attribute__((__always_inline__))

SPECIALISED void gosync_unlock_word(const char *call, struct gosync_word *word, unsigned long cmd)
{
	if (!__gosync_fast_unlock(word, __gosync_self()))
		gosync_must_hold(call, gosync_op(cmd, word, 0, 0));
}

SPECIALISED void gosync_runlock_at(struct gosync_rwmutex *rw, unsigned int id, unsigned int slot)
{
	if (!__gosync_fast_runlock(rw, id, slot))
		gosync_must_hold("gosync_rwmutex_runlock",
				 gosync_op(GOSYNC_IOC_RWMUTEX_RUNLOCK, rw, slot, 0));
}

static inline void gosync_undo(struct gosync_rwmutex *rw, enum gosync_want want, unsigned int slot)
{
	if (want == GOSYNC_WANT_READ)
		gosync_runlock_at(rw, __gosync_self(), slot);
	else
		gosync_unlock_word("gosync_rwmutex_lock", &rw->word, GOSYNC_IOC_RWMUTEX_UNLOCK);
}

SPECIALISED bool gosync_at_once(struct gosync_word *word, enum gosync_want want, unsigned int id)
{
	unsigned int slot = __gosync_home_slot(id);
	int got = __gosync_fast_take(word, want, id, &slot);

	if (__gosync_rare(got == GOSYNC_FAST_UNDO))
		gosync_undo((struct gosync_rwmutex *)word, want, slot);
	return got > 0;
}

SPECIALISED int gosync_contend(struct gosync_word *word, enum gosync_want want, unsigned long cmd,
			       struct gosync_wait *args)
{
	bool is_try = args->flags & GOSYNC_WAIT_TRY;
	unsigned int id = __gosync_self();
	struct gosync_spinner sp;
	int err;

	err = id ? 0 : gosync_enrol(&id);
	if (err)
		return err;
	if ((is_try || !(__gosync_peek(word) & GOSYNC_RWMUTEX_INTENT)) &&
	    gosync_at_once(word, want, id))
		return 0;

	args->addr = (uintptr_t)word;
	if (is_try)
		return gosync_try(cmd, word, args);

	__gosync_spin_begin(&sp, word, __gosync_held_bits(want), gosync_pause_ns, gosync_cpus);
	if (__gosync_spin_for(&sp, want, id, __gosync_home_slot(id), gosync_undo))
		return 0;
	args->flags |= __gosync_spin_is_hot(&sp) ? GOSYNC_WAIT_HOT : 0;
	return gosync_sleep(cmd, args);
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What lies between a kernel caller's failed fast path and the wait loop. */
#ifndef GOSYNC_CORE_CALLER_H
#define GOSYNC_CORE_CALLER_H

#include <gosync/rwmutex.h>

#include "policy.h"
#include "primitives.h"

/* Spin as a newcomer, then wait. Inline, so that each primitive has only its own spin. */
static __always_inline int gosync_contend(const struct gosync_class *class, enum gosync_want want,
					  struct gosync_ref *ref, unsigned int state, long timeout)
{
	struct gosync_terms terms = { .state = state };
	struct gosync_spinner sp;
	unsigned int slot;
	int got;

	__gosync_spin_begin(&sp, ref->word, __gosync_held_bits(want), gosync_pause_ns,
			    timeout > 0 ? num_online_cpus() : 0);
	do {
		slot = __gosync_home_slot(raw_smp_processor_id());
		got = __gosync_spin_for(&sp, want, ref->id, &slot);
		if (got == GOSYNC_FAST_UNDO && want == GOSYNC_WANT_READ)
			__gosync_rwmutex_runlock_at((struct gosync_rwmutex *)ref->word, slot);
		else if (got == GOSYNC_FAST_UNDO)
			gosync_rwmutex_unlock((struct gosync_rwmutex *)ref->word);
	} while (got == GOSYNC_FAST_UNDO);
	__gosync_spin_end(&sp);
	if (got)
		return 0;

	terms.hot = __gosync_spin_is_hot(&sp);
	terms.deadline = gosync_deadline(timeout);
	return gosync_wait(class, ref, &terms);
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What lies between a kernel caller's failed fast path and the wait loop. */
#ifndef GOSYNC_CORE_CALLER_H
#define GOSYNC_CORE_CALLER_H

#include <gosync/rwmutex.h>

#include "policy.h"
#include "primitives.h"

static inline void gosync_undo(struct gosync_rwmutex *rw, enum gosync_want want, unsigned int slot)
{
	if (want == GOSYNC_WANT_READ)
		__gosync_rwmutex_runlock_at(rw, slot);
	else
		gosync_rwmutex_unlock(rw);
}

/* Spin as a newcomer, then wait. Inline, so that each primitive has only its own spin. */
static __always_inline int gosync_contend(const struct gosync_class *class, enum gosync_want want,
					  struct gosync_ref *ref, unsigned int state, long timeout)
{
	struct gosync_terms terms = { .state = state };
	struct gosync_spinner sp;

	__gosync_spin_begin(&sp, ref->word, __gosync_held_bits(want), gosync_pause_ns,
			    timeout > 0 ? num_online_cpus() : 0);
	if (__gosync_spin_for(&sp, want, 0, __gosync_home_slot(raw_smp_processor_id()), gosync_undo))
		return 0;

	terms.hot = __gosync_spin_is_hot(&sp);
	terms.deadline = gosync_deadline(timeout);
	return gosync_wait(class, ref, &terms);
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What lies between a kernel caller's failed fast path and the wait loop. */
#ifndef GOSYNC_SYNC_CONTEND_H
#define GOSYNC_SYNC_CONTEND_H

#include <gosync/rwmutex.h>
#include <gosync_spin.h>
#include <linux/percpu.h>

#include "primitives.h"
#include "wait/sleep.h"

DECLARE_PER_CPU(struct gosync_spin_history, gosync_spin_history);

int __must_check gosync_kthread_wait(const struct gosync_class *class, struct gosync_word *word,
				     unsigned int state, long timeout, bool hot);

/* For a call with that timeout. It does no harm if the task moves to another CPU. */
static inline struct gosync_spin_context gosync_spin_context(long timeout)
{
	return (struct gosync_spin_context){
		.pause_ns = gosync_pause_ns,
		.cpus = timeout > 0 ? num_online_cpus() : 0,
		.history = raw_cpu_ptr(&gosync_spin_history),
	};
}

static inline void gosync_undo(struct gosync_word *word, unsigned int shape, enum gosync_want want,
			       unsigned int slot)
{
	struct gosync_rwmutex *rw = container_of(word, struct gosync_rwmutex, word);

	if (want == GOSYNC_WANT_READ)
		__gosync_rwmutex_runlock_at(rw, slot);
	else
		gosync_rwmutex_unlock(rw);
}

/* A kthread that wants an object of the kernel's own. */
static __always_inline struct gosync_contender gosync_kthread(struct gosync_word *word,
							      enum gosync_want want)
{
	return (struct gosync_contender){
		word, want, 0, __gosync_home_slot(raw_smp_processor_id()), gosync_undo
	};
}

/* Spin as a newcomer, then wait. Inline, so that each primitive has only its own spin. */
static __always_inline int gosync_contend(const struct gosync_class *class, enum gosync_want want,
					  struct gosync_word *word, unsigned int state, long timeout)
{
	enum gosync_spin_result spin;

	spin = __gosync_spin_for(gosync_kthread(word, want), gosync_spin_context(timeout));
	if (spin == GOSYNC_SPIN_GOT)
		return 0;
	return gosync_kthread_wait(class, word, state, timeout, spin == GOSYNC_SPIN_HOT);
}

#endif

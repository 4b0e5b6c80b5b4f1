// SPDX-License-Identifier: GPL-2.0
#include <linux/sched/debug.h>

#include "contend.h"

DEFINE_PER_CPU(struct gosync_spin_history, gosync_spin_history);

/* Out of line, so that a spin that succeeds does not pay for setting up a wait. */
int __sched gosync_kthread_wait(const struct gosync_class *class, struct gosync_word *word,
				unsigned int state, long timeout, bool hot)
{
	struct gosync_terms terms = GOSYNC_TERMS(state, gosync_deadline(timeout));

	terms.hot = hot;
	return gosync_wait(class, GOSYNC_REF(word), &terms);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * A wait for a lock's DIED to be cleared. It is for a task that must not have the
 * lock after a holder's death, because it has no code to repair the data. It has a
 * queue of its own, so the lock stays free for a task that has such code.
 */
#include "primitives.h"
#include "wait/policy.h"

/* Marking the lock consistent ends these waits. The tick finds a lock that was overwritten. */
static void repair_settle(struct gosync_step *s)
{
	if (!(s->state & GOSYNC_DIED))
		gosync_finish_all(s, GOSYNC_TYPE_REPAIR, 0);
	gosync_watch_head(s, gosync_head(s, GOSYNC_TYPE_REPAIR), 0);
}

const struct gosync_class gosync_repair_class = {
	.type = GOSYNC_TYPE_REPAIR,
	.size = sizeof(struct gosync_word),
	.settle = repair_settle,
	.passive = true,
};

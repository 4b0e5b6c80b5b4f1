/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GOSYNC_WAIT_LAPSE_H
#define GOSYNC_WAIT_LAPSE_H

#include "step.h"

void gosync_lapse_init(void);
void gosync_lapse_exit(void);
s64 gosync_lapse_ns(unsigned int lapses);
void gosync_lapse_start(struct gosync_step *s, struct gosync_waiter *w, ktime_t at);
void gosync_lapse_cancel(struct gosync_step *s, struct gosync_waiter *w);

/* @w should be running by @time. It may say so itself, without the bucket lock. */
static inline void gosync_lapse_extend(struct gosync_waiter *w, ktime_t time)
{
	WRITE_ONCE(w->expires, time + gosync_lapse_ns(w->lapses));
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GOSYNC_WAIT_SLEEP_H
#define GOSYNC_WAIT_SLEEP_H

#include "waiter.h"

/* How long the processor's pause instruction takes. */
extern unsigned int gosync_pause_ns;

void gosync_sleep_init(void);
bool gosync_will_poll(void);
void gosync_poll(const struct gosync_sleeper *sleeper, struct gosync_word *word, u64 value);
void gosync_sleep(struct gosync_waiter *w, bool first);
void gosync_compete(struct gosync_waiter *w, bool hot, unsigned int *losses);

/* Have @sleeper look at its objects. From any context, by a caller that keeps it from returning. */
static inline void gosync_kick(struct gosync_sleeper *sleeper)
{
	WRITE_ONCE(sleeper->kicked, true);
	wake_up_process(sleeper->task);
}

#endif

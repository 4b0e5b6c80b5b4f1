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
void gosync_sleep_on_set(struct gosync_sleeper *sleeper);
void gosync_compete(struct gosync_waiter *w, bool hot, unsigned int *losses);

/* Have the task that blocks on @w look at its objects. Under the lock of the bucket that @w is in. */
static inline void gosync_kick(struct gosync_waiter *w)
{
	gosync_notify(NULL, w);
	WRITE_ONCE(w->sleeper->kicked, true);
	wake_up_process(w->sleeper->task);
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GOSYNC_SHARED_TICK_H
#define GOSYNC_SHARED_TICK_H

void gosync_tick_start(void);
void gosync_tick_for_death(void);
void gosync_tick_exit(void);

#endif

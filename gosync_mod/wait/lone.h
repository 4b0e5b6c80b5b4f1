/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GOSYNC_WAIT_LONE_H
#define GOSYNC_WAIT_LONE_H

#include "waiter.h"

bool gosync_join_alone(struct gosync_waiter *w, ktime_t now);
bool gosync_leave_alone(struct gosync_waiter *w);

#endif

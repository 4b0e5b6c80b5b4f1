/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GOSYNC_QUEUE_CURSOR_H
#define GOSYNC_QUEUE_CURSOR_H

#include "semtable.h"

unsigned int gosync_queue_length(const struct gosync_place *place, unsigned int type, u64 *tag);
int __must_check gosync_queue_walk(const struct gosync_place *place, unsigned int type,
				   unsigned int limit,
				   bool (*visit)(struct gosync_entry *e, void *arg), void *arg);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GOSYNC_SHARED_PLACEHOLDER_H
#define GOSYNC_SHARED_PLACEHOLDER_H

#include "handle.h"

void gosync_placeholder_make(struct gosync_handle *h);
struct gosync_waiter *gosync_placeholder_find(struct gosync_member *m,
					      const struct gosync_class *class, u64 addr);
void gosync_placeholder_free(struct gosync_member *m);
void gosync_placeholders_free_all(struct gosync_member *m);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* The memory behind core/record.h's records. */
#ifndef GOSYNC_SHARED_RECORD_H
#define GOSYNC_SHARED_RECORD_H

#include "core/semtable.h"

struct gosync_member;
struct gosync_memory;

struct gosync_entry *gosync_record_alloc(struct gosync_member *m, const struct gosync_memory *at);
void gosync_record_free(struct gosync_member *m, struct gosync_entry *entry);
void gosync_records_free_all(struct gosync_member *m);

#endif

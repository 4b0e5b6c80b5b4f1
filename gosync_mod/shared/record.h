/* SPDX-License-Identifier: GPL-2.0 */
/* The memory behind sync/record.h's records. */
#ifndef GOSYNC_SHARED_RECORD_H
#define GOSYNC_SHARED_RECORD_H

#include "queue/semtable.h"

struct gosync_handle;
struct gosync_member;

int __must_check gosync_record_make(struct gosync_handle *h, bool capped);
bool gosync_record_give(struct gosync_handle *h, struct gosync_member *to);
void gosync_record_free(struct gosync_member *m, struct gosync_entry *entry);
void gosync_records_free_all(struct gosync_member *m);

#endif

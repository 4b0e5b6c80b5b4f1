/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A record is an entry of the semtable which says that a member has one read
 * hold, or one claim, on an object. Its memory is the ref's business: the core
 * only puts records in the table and takes them out.
 */
#ifndef GOSYNC_CORE_RECORD_H
#define GOSYNC_CORE_RECORD_H

#include "step.h"

/* No member's id, and so a dead one: whoever attends it is kicked at once. */
#define GOSYNC_ID_UNSURE	U32_MAX

void gosync_record_add(struct gosync_step *s, enum gosync_queue_type type);
bool gosync_record_spend(struct gosync_step *s, enum gosync_queue_type type);
u32 gosync_record_holder(struct gosync_step *s, enum gosync_queue_type type);
void gosync_record_withdraw(struct gosync_entry *record);

#endif

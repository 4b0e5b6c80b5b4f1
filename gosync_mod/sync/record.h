/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A record is an entry of the semtable which says that a member has one read
 * hold, or one claim, on an object. Its memory is the ref's business: this
 * file only puts records in the table and takes them out.
 */
#ifndef GOSYNC_SYNC_RECORD_H
#define GOSYNC_SYNC_RECORD_H

#include "wait/step.h"

/* The types of the queues of records. Each member has its own, tagged with its id. */
#define GOSYNC_Q_READ_HOLD	GOSYNC_Q_RECORDS
#define GOSYNC_Q_CLAIM		(GOSYNC_Q_RECORDS + 1)

/* No member's id, and so a dead one: whoever watches it is woken at once. */
#define GOSYNC_ID_UNSURE	U32_MAX

void gosync_record_add(struct gosync_step *s, unsigned int type, u32 id);
bool gosync_record_spend(struct gosync_step *s, unsigned int type, u32 id);
u32 gosync_record_holder(struct gosync_step *s, unsigned int type);
void gosync_record_withdraw(struct gosync_entry *record);

#endif

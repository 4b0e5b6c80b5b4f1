/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A record is an entry of the semtable which says that a member has one read
 * hold, one claim or one loan on an object. Its memory is the ref's business:
 * this file only puts records in the table and takes them out.
 */
#ifndef GOSYNC_SYNC_RECORD_H
#define GOSYNC_SYNC_RECORD_H

#include "wait/step.h"

/* The types of the queues of records. Each member has its own, tagged with its id. */
#define GOSYNC_Q_READ_HOLD	GOSYNC_Q_RECORDS
#define GOSYNC_Q_CLAIM		(GOSYNC_Q_RECORDS + 1)
#define GOSYNC_Q_LOAN		(GOSYNC_Q_RECORDS + 2)

/* The one queue of all members' loans on an object. It is the last type there is. */
#define GOSYNC_Q_ALL_LOANS	(GOSYNC_Q_RECORDS + 3)

/**
 * struct gosync_record - what a ref's spare is part of
 * @entry: in its member's queue
 * @loan: of a loan: in GOSYNC_Q_ALL_LOANS
 */
struct gosync_record {
	struct gosync_entry entry;
	struct gosync_entry loan;
};

/* No member's id, and so a dead one: whoever watches it is woken at once. */
#define GOSYNC_ID_UNSURE	U32_MAX

void gosync_record_add(struct gosync_step *s, unsigned int type, u32 id);
bool gosync_record_spend(struct gosync_step *s, unsigned int type, u32 id);
u32 gosync_record_holder(struct gosync_step *s, unsigned int type);
void gosync_record_withdraw(struct gosync_entry *record);

#endif

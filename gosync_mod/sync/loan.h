/* SPDX-License-Identifier: GPL-2.0 */
/* The tokens of a semaphore that processes have borrowed. */
#ifndef GOSYNC_SYNC_LOAN_H
#define GOSYNC_SYNC_LOAN_H

#include "record.h"

unsigned int gosync_loan_count(struct gosync_step *s);
void gosync_loan_add(struct gosync_step *s);
int gosync_loan_end(struct gosync_step *s, long unused);
void gosync_loan_reap(struct gosync_step *s);
void gosync_loan_withdraw(struct gosync_record *record);

#endif

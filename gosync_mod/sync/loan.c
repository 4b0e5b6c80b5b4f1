// SPDX-License-Identifier: GPL-2.0
/*
 * A borrowed token stays in the word's count, and a record says that it is out. So a
 * death gives it back by taking the record away, and need not write to memory that
 * may serve another purpose by then. A reboot gives it back in the same way.
 *
 * The record is in two queues: its member's, where a return finds it, and one of all
 * the semaphore's loans, whose length says how many tokens are out.
 */
#include "loan.h"
#include "primitives.h"
#include "wait/policy.h"

static struct gosync_entry *first_loan(struct gosync_step *s)
{
	return gosync_queue_find(s->bucket, s->place, GOSYNC_Q_ALL_LOANS, 0);
}

unsigned int gosync_loan_count(struct gosync_step *s)
{
	struct gosync_entry *first = first_loan(s);

	return first ? first->count : 0;
}

/* Lend a token to the caller, whose ref has a spare record. */
void gosync_loan_add(struct gosync_step *s)
{
	struct gosync_record *record = container_of(s->ref->spare, struct gosync_record, entry);

	record->loan.node.key = (struct gosync_key){ *s->place, GOSYNC_Q_ALL_LOANS };
	gosync_queue_add(s->bucket, first_loan(s), &record->loan, NULL);
	gosync_record_add(s, GOSYNC_Q_LOAN, s->ref->id);
	s->state |= GOSYNC_SEMA_LENT;
}

/* A forked child's copy of a private semaphore has no loans, and so has the token already. */
int gosync_loan_end(struct gosync_step *s, long unused)
{
	if (!gosync_record_spend(s, GOSYNC_Q_LOAN, s->ref->id))
		return s->ref->private ? 0 : -EPERM;
	gosync_queue_remove(s->bucket, first_loan(s),
			    &container_of(s->ref->spare, struct gosync_record, entry)->loan);
	s->released = true;
	return 0;
}

static void remove_loan(struct gosync_step *s, struct gosync_record *record)
{
	gosync_queue_remove(s->bucket, gosync_queue_of(s->bucket, &record->entry), &record->entry);
	gosync_queue_remove(s->bucket, first_loan(s), &record->loan);
}

/*
 * The step's own waiter has found no token, so look for deaths that have not been
 * reported yet. Each step checks a batch of loans, and moves them to the back. A
 * waiter that is about to give up takes as many steps as it needs to check them all.
 */
void gosync_loan_reap(struct gosync_step *s)
{
	unsigned int n, count = gosync_loan_count(s);
	struct gosync_record *record;
	struct gosync_entry *first;

	for (n = 0; n < min_t(unsigned int, count, GOSYNC_BATCH); n++) {
		first = first_loan(s);
		record = container_of(first, struct gosync_record, loan);
		if (s->ref->ops->alive(record->entry.seq))
			gosync_queue_add(s->bucket, gosync_queue_remove(s->bucket, first, first), first, NULL);
		else
			remove_loan(s, record);
	}
	if (gosync_is_late(s->self->sleeper, s->now)) {
		s->terms->arg += n;
		s->again = s->terms->arg < count;
	}
}

/* The borrower is dead. The semaphore is not touched: its first waiter settles it. */
void gosync_loan_withdraw(struct gosync_record *record)
{
	struct gosync_place place = record->entry.node.key.place;
	struct gosync_step s;

	gosync_step_begin(&s, &gosync_sema_class, &place);
	if (record->entry.queued) {
		remove_loan(&s, record);
		gosync_wake_heads(&s);
	}
	gosync_step_end(&s);
}

// SPDX-License-Identifier: GPL-2.0
#include "record.h"

/* Put the ref's spare in the table, in the name of member @id, whose it is. */
void gosync_record_add(struct gosync_step *s, unsigned int type, u32 id)
{
	struct gosync_entry *first, *record = s->ref->spare;

	record->node.key = (struct gosync_key){ *s->place, type, id };
	first = gosync_queue_find(s->bucket, s->place, type, id);
	gosync_queue_add(s->bucket, first && first->seq == id ? first : NULL, record, NULL);
	s->ref->spare = NULL;
}

/*
 * Take one of member @id's records out of the table, if it has any. The caller's
 * own becomes the ref's spare, unless there is one; others are freed with their member.
 */
bool gosync_record_spend(struct gosync_step *s, unsigned int type, u32 id)
{
	struct gosync_entry *record = gosync_queue_find(s->bucket, s->place, type, id);

	if (!record || record->seq != id)
		return false;
	gosync_queue_remove(s->bucket, record, record);
	if (id == s->ref->id && !s->ref->spare)
		s->ref->spare = record;
	return true;
}

/*
 * A live member with a record on the object, or 0 if there is none. Records of
 * the dead are taken out on the way; after a batch of them it is
 * GOSYNC_ID_UNSURE.
 */
u32 gosync_record_holder(struct gosync_step *s, unsigned int type)
{
	struct gosync_entry *record;
	int n;

	for (n = 0; n < GOSYNC_BATCH; n++) {
		record = s->ref->ops ? gosync_queue_find(s->bucket, s->place, type, 0) : NULL;
		if (!record)
			return 0;
		if (s->ref->ops->alive(record->seq))
			return record->seq;
		gosync_queue_remove(s->bucket, record, record);
	}
	s->again = true;
	return GOSYNC_ID_UNSURE;
}

/* Make sure that a record is out of the table. The object is not touched: it may be gone. */
void gosync_record_withdraw(struct gosync_entry *record)
{
	struct gosync_bucket *b = gosync_bucket_of(&record->node.key.place);
	unsigned long flags;

	raw_spin_lock_irqsave(&b->lock, flags);
	if (record->queued)
		gosync_queue_remove(b, gosync_queue_of(b, record), record);
	raw_spin_unlock_irqrestore(&b->lock, flags);
}

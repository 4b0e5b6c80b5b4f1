// SPDX-License-Identifier: GPL-2.0
/*
 * A record is always on the list of the member whose it is. It is freed by the call
 * that spends it or finds no use for it, which has a reference to the member, or
 * else with the member. Others may take it out of the semtable, but no more.
 */
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "handle.h"
#include "quota.h"
#include "record.h"
#include "sync/loan.h"

struct record {
	struct gosync_record in_table;
	struct list_head list;
	struct gosync_quota *quota;
	/* One of these keeps the name of shared memory its own, even if nobody has it mapped. */
	struct file *file;
	struct page *page;
};

/* Give @h a spare record. Unless it is @capped, it counts against the user's cap but ignores it. */
int gosync_record_make(struct gosync_handle *h, bool capped)
{
	struct record *r = kzalloc(sizeof(*r), GFP_KERNEL_ACCOUNT);
	struct gosync_member *m = h->member;
	u64 offset;

	if (r)
		r->quota = gosync_quota_get(capped);
	if (!r || !r->quota) {
		kfree(r);
		return -ENOMEM;
	}
	r->page = h->name;
	if (r->page)
		get_page(r->page);
	else if (!h->ref.private)
		r->file = gosync_mapped_file(current->mm, h->memory.addr, &offset);
	r->in_table.entry.node.key.place = h->ref.place;
	raw_spin_lock_irq(&m->records_lock);
	list_add(&r->list, &m->records);
	raw_spin_unlock_irq(&m->records_lock);
	h->ref.spare = &r->in_table.entry;
	return 0;
}

/*
 * Move the spare of @h to the list of @to, unless that is dead or another user's: the caller may
 * have forged its id, and the record stays until it dies. Under a bucket's lock and RCU.
 */
bool gosync_record_give(struct gosync_handle *h, struct gosync_member *to)
{
	struct record *r = container_of(h->ref.spare, struct record, in_table.entry);
	struct gosync_member *m = h->member;
	bool alive;

	if (to->quota != r->quota)
		return false;
	raw_spin_lock(&m->records_lock);
	list_del(&r->list);
	raw_spin_unlock(&m->records_lock);

	raw_spin_lock(&to->records_lock);
	alive = !READ_ONCE(to->dead);
	if (alive)
		list_add(&r->list, &to->records);
	raw_spin_unlock(&to->records_lock);
	if (alive)
		return true;

	raw_spin_lock(&m->records_lock);
	list_add(&r->list, &m->records);
	raw_spin_unlock(&m->records_lock);
	return false;
}

/* @entry is not in the semtable. */
void gosync_record_free(struct gosync_member *m, struct gosync_entry *entry)
{
	struct record *r = container_of(entry, struct record, in_table.entry);

	raw_spin_lock_irq(&m->records_lock);
	list_del(&r->list);
	raw_spin_unlock_irq(&m->records_lock);
	if (r->file)
		fput(r->file);
	if (r->page)
		put_page(r->page);
	gosync_quota_put(r->quota);
	kfree(r);
}

/* @m has no references left. */
void gosync_records_free_all(struct gosync_member *m)
{
	struct record *r, *next;

	/* It is dead, so once we have had this lock nobody gives it another. */
	raw_spin_lock_irq(&m->records_lock);
	raw_spin_unlock_irq(&m->records_lock);
	list_for_each_entry_safe(r, next, &m->records, list) {
		if (r->in_table.entry.node.key.type == GOSYNC_Q_LOAN)
			gosync_loan_withdraw(&r->in_table);
		else
			gosync_record_withdraw(&r->in_table.entry);
		gosync_record_free(m, &r->in_table.entry);
		cond_resched();
	}
}

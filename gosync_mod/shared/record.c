// SPDX-License-Identifier: GPL-2.0
/*
 * A record is on its member's list from start to end. It is freed by the call
 * that spends it or finds no use for it, which has a reference to the member, or
 * else with the member. Others may take it out of the semtable, but no more.
 */
#include <linux/slab.h>

#include "core/record.h"
#include "member.h"
#include "memory.h"
#include "quota.h"
#include "record.h"

struct record {
	struct gosync_entry entry;
	struct list_head list;
	struct gosync_quota *quota;
	struct gosync_memory memory;	/* keeps the entry's key valid */
};

struct gosync_entry *gosync_record_alloc(struct gosync_member *m, const struct gosync_memory *at)
{
	struct record *r = kzalloc(sizeof(*r), GFP_KERNEL_ACCOUNT);
	int err = -ENOMEM;

	if (!r)
		goto fail;
	r->quota = gosync_quota_get();
	if (!r->quota)
		goto free;
	err = gosync_memory_get(&r->memory, at->addr, sizeof(u64));
	if (err)
		goto uncharge;
	err = -EAGAIN;
	if (!gosync_same_place(&r->memory.place, &at->place))
		goto put;

	r->entry.node.key.place = at->place;
	spin_lock(&m->records_lock);
	list_add(&r->list, &m->records);
	spin_unlock(&m->records_lock);
	return &r->entry;

put:
	gosync_memory_put(&r->memory);
uncharge:
	gosync_quota_put(r->quota);
free:
	kfree(r);
fail:
	return ERR_PTR(err);
}

/* @entry is not in the semtable. */
void gosync_record_free(struct gosync_member *m, struct gosync_entry *entry)
{
	struct record *r = container_of(entry, struct record, entry);

	spin_lock(&m->records_lock);
	list_del(&r->list);
	spin_unlock(&m->records_lock);
	gosync_memory_put(&r->memory);
	gosync_quota_put(r->quota);
	kfree(r);
}

/* @m has no references left. */
void gosync_records_free_all(struct gosync_member *m)
{
	struct record *r, *next;

	list_for_each_entry_safe(r, next, &m->records, list) {
		gosync_record_withdraw(&r->entry);
		gosync_record_free(m, &r->entry);
		cond_resched();
	}
}

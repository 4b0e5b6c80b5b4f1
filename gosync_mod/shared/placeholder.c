// SPDX-License-Identifier: GPL-2.0
/*
 * The memory of the placeholders that interrupted waits leave in their queues: see
 * wait/wait.c. A thread has at most one, which its member finds by the thread's id.
 * It is freed when that wait ends, when another of the thread's is interrupted, or
 * with the member. Other tasks reach it only through its queue, so it is taken out of
 * that first.
 */
#include <linux/slab.h>

#include "placeholder.h"
#include "quota.h"
#include "wait/wait.h"

struct placeholder {
	struct gosync_waiter waiter;
	unsigned long addr;	/* of the object */
	struct gosync_quota *quota;
};

static void free_placeholder(struct placeholder *p)
{
	if (!p)
		return;
	if (READ_ONCE(p->waiter.state) != WAITER_NEW)
		gosync_withdraw(&p->waiter, 0);
	if (p->quota)
		gosync_quota_put(p->quota);
	kfree(p);
}

/* Free the current thread's. */
void gosync_placeholder_free(struct gosync_member *m)
{
	free_placeholder(xa_erase(&m->placeholders, current->pid));
}

/* Give @h a placeholder. If that fails, the wait keeps its age but may lose its place. */
void gosync_placeholder_make(struct gosync_handle *h)
{
	struct placeholder *p = kzalloc(sizeof(*p), GFP_KERNEL_ACCOUNT);
	struct gosync_member *m = h->member;

	if (!p)
		return;
	gosync_placeholder_free(m);
	p->addr = h->memory.addr;
	p->quota = gosync_quota_get(true);
	if (p->quota && !xa_insert(&m->placeholders, current->pid, p, GFP_KERNEL_ACCOUNT))
		h->ref.placeholder = &p->waiter;
	else
		free_placeholder(p);
}

/* What the current thread has left behind in a wait of @class for the object at @addr, or NULL. */
struct gosync_waiter *gosync_placeholder_find(struct gosync_member *m,
					      const struct gosync_class *class, u64 addr)
{
	struct placeholder *p = xa_load(&m->placeholders, current->pid);

	if (!p || p->addr != untagged_addr(addr) || p->waiter.class != class)
		return NULL;
	return &p->waiter;
}

/* @m has no references left. */
void gosync_placeholders_free_all(struct gosync_member *m)
{
	struct placeholder *p;
	unsigned long tid;

	xa_for_each(&m->placeholders, tid, p) {
		free_placeholder(p);
		cond_resched();
	}
	xa_destroy(&m->placeholders);
}

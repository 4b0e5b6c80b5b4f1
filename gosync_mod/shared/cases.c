// SPDX-License-Identifier: GPL-2.0
/*
 * Cases are too large for the stack. Each counts as one object against its user's
 * cap. Allocating and charging them would cost more than a short select does, so a
 * member keeps the memory of its last select for the next.
 */
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "cases.h"
#include "quota.h"
#include "record.h"
#include "sync/primitives.h"

static struct gosync_cases *allocate(struct gosync_member *m, unsigned int room)
{
	struct gosync_quota *quota = gosync_quota_get_many(room, true);
	struct gosync_cases *cases;

	if (!quota)
		return NULL;
	cases = kvmalloc(struct_size(cases, at, room), GFP_KERNEL_ACCOUNT);
	if (cases)
		*cases = (struct gosync_cases){ .member = m, .quota = quota, .room = room };
	else
		gosync_quota_put_many(quota, room);
	return cases;
}

/* @cases is NULL, or none of them is open. */
void gosync_cases_free(struct gosync_cases *cases)
{
	if (!cases)
		return;
	gosync_quota_put_many(cases->quota, cases->room);
	kvfree(cases);
}

/* The same, but their member may use the memory again. */
void gosync_cases_put(struct gosync_cases *cases)
{
	gosync_cases_free(xchg(&cases->member->spare_cases, cases));
}

static bool is_valid(const struct gosync_user_case *c)
{
	const struct gosync_select_case *args = &c->args;

	if (args->flags || args->reserved)
		return false;
	if (c->class)
		return args->value <= c->class->max_arg;
	return !args->addr && (gosync_case_has_fd(c) || (!args->op && !args->value));
}

static int copy_in(struct gosync_cases *cases, const struct gosync_select_case __user *from)
{
	struct gosync_user_case *c;

	cases->descriptors = 0;
	for (c = cases->at; c < cases->at + cases->count; c++) {
		if (copy_from_user(&c->args, from++, sizeof(c->args)))
			return -EFAULT;
		c->class = gosync_case_class(c->args.op);
		c->choice.arg = c->args.value;
		c->is_open = false;
		if (!is_valid(c))
			return -EINVAL;
		cases->descriptors += gosync_case_has_fd(c);
	}
	return 0;
}

/* Copy @count cases from the caller. If it needs them @briefly, it ends with gosync_cases_put(). */
struct gosync_cases *gosync_cases_read(struct gosync_member *m, u64 addr, u32 count, bool briefly)
{
	struct gosync_cases *cases = NULL;
	int err;

	if (count > GOSYNC_MAX_CASES)
		return ERR_PTR(-EINVAL);
	if (briefly)
		cases = xchg(&m->spare_cases, NULL);
	if (!cases || cases->room < count) {
		gosync_cases_free(cases);
		cases = allocate(m, max(count, 1U));
		if (!cases)
			return ERR_PTR(-ENOMEM);
	}
	cases->count = count;
	err = copy_in(cases, u64_to_user_ptr(addr));
	if (!err)
		return cases;
	gosync_cases_free(cases);
	return ERR_PTR(err);
}

/*
 * Open the handle of @c, and keep its page pinned from step to step until
 * gosync_memory_let_go(). @last is NULL, or the case that was opened before: its
 * pin is used if it is of the same page, and otherwise dropped.
 */
int gosync_case_open(struct gosync_cases *cases, struct gosync_user_case *c,
		     struct gosync_user_case *last)
{
	struct gosync_handle *h = &c->handle, *before = last ? &last->handle : NULL;
	bool small = c->args.op == GOSYNC_CASE_SMALL_RLOCK || c->args.op == GOSYNC_CASE_SMALL_WLOCK;
	size_t size = small ? sizeof(struct gosync_small_rwmutex) : c->class->size;
	int err = gosync_handle_open_after(h, cases->member, c->args.addr, size, before);

	c->is_open = !err;
	h->ref.shape = small ? GOSYNC_SMALL_SHAPE : 0;
	if (!err)
		gosync_memory_keep(&h->memory, &h->ref);
	return err;
}

/* Get what a new wait of @c, which is open, needs: a loan takes a record. */
int gosync_case_prepare(struct gosync_user_case *c)
{
	if (c->args.op != GOSYNC_CASE_BORROW || c->handle.ref.spare)
		return 0;
	return gosync_record_make(&c->handle, true);
}

/* Its waiter is in no queue. */
void gosync_case_close(struct gosync_user_case *c)
{
	if (c->is_open)
		gosync_handle_close(&c->handle);
	c->is_open = false;
}

void gosync_cases_close(struct gosync_cases *cases)
{
	unsigned int i;

	for (i = 0; i < cases->count; i++)
		gosync_case_close(&cases->at[i]);
}

// SPDX-License-Identifier: GPL-2.0
/* For copied_lock.cocci, which is to report the marked lines and no others. */
#include <gosync.h>
#include <string.h>

struct account {
	struct gosync_mutex lock;
	int balance;
};

struct bank {
	struct account accounts[4];
};

struct view {
	struct account *account;
	struct gosync_mutex *lock;
};

void by_value(struct gosync_rwmutex rw)			/* copy */
{
}

struct account returned(struct account *a)
{
	return *a;					/* copy */
}

void copies(struct account *a, struct account *b, struct bank *x, struct bank *y)
{
	struct gosync_mutex m = a->lock;		/* copy */

	b->lock = m;					/* copy */
	*b = *a;					/* copy */
	*x = *y;					/* copy */
	x->accounts[0] = y->accounts[1];		/* copy */
	memcpy(b, a, sizeof(*a));			/* copy */
	memmove(&b->lock, &a->lock, sizeof(a->lock));	/* copy */
	pass(1, a->lock);				/* copy */
}

void no_copies(struct account *a, struct account *b, struct view *v, struct view *w)
{
	struct gosync_mutex m = {}, *p = &a->lock;

	*v = *w;
	a = b;
	*a = (struct account){ .balance = 1 };
	b->balance = a->balance;
	memset(a, 0, sizeof(*a));
	memcpy(&b->balance, &a->balance, sizeof(int));
	pass(&m, p);
}

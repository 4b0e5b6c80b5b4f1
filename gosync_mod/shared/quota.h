/* SPDX-License-Identifier: GPL-2.0 */
/* A cap on what one user can make the module keep. */
#ifndef GOSYNC_SHARED_QUOTA_H
#define GOSYNC_SHARED_QUOTA_H

#include <linux/types.h>

struct gosync_quota;

/* Charge the current user for @n objects. Returns NULL without memory, or if @capped past the cap. */
struct gosync_quota *gosync_quota_get_many(unsigned int n, bool capped);
void gosync_quota_put_many(struct gosync_quota *quota, unsigned int n);

static inline struct gosync_quota *gosync_quota_get(bool capped)
{
	return gosync_quota_get_many(1, capped);
}

static inline void gosync_quota_put(struct gosync_quota *quota)
{
	gosync_quota_put_many(quota, 1);
}

/* Count one of the user's waiters in pass number @pass of the tick. Returns the last pass's count. */
unsigned int gosync_quota_count_tick(struct gosync_quota *quota, unsigned int pass);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* A cap on the members and records that one user can make the module keep. */
#ifndef GOSYNC_SHARED_QUOTA_H
#define GOSYNC_SHARED_QUOTA_H

struct gosync_quota;

/* Charge the current user for one object. Returns NULL past the cap, or without memory. */
struct gosync_quota *gosync_quota_get(void);
void gosync_quota_put(struct gosync_quota *quota);

/* Change, and return, the number of the user's waiters that wake now and then. Any context. */
int gosync_quota_tickers(struct gosync_quota *quota, int change);

#endif

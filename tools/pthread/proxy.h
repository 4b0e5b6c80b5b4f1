/* SPDX-License-Identifier: MIT */
#ifndef GOSYNC_PTHREAD_PROXY_H
#define GOSYNC_PTHREAD_PROXY_H

#include "common.h"

#pragma GCC visibility push(hidden)

/* Set, for good, by the process's first wait through a proxy. */
extern bool gosync_proxies_used;

int gosync_proxy_wait(pthread_cond_t *cond, pthread_mutex_t *m, const struct limit *limit);
int gosync_proxy_notify(pthread_cond_t *cond, bool all);
clockid_t gosync_glibc_cond_clock(pthread_cond_t *cond);

#pragma GCC visibility pop

/* A waiter sets it before it unlocks its mutex, so whoever has had that mutex since sees it. */
SPECIALISED bool proxies_in_use(void)
{
	return __gosync_rare(GET(&gosync_proxies_used));
}

#endif

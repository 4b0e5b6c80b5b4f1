/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GOSYNC_TESTING_PTHREAD_WHOSE_H
#define GOSYNC_TESTING_PTHREAD_WHOSE_H

#include <pthread.h>

int wanted_kind(void);
const char *plugin_whose(void);

/* Make a mutex, use it, and say whose it is. */
static inline const char *whose(int pshared)
{
	pthread_mutexattr_t attr;
	pthread_mutex_t m;

	if (pthread_mutexattr_init(&attr) || pthread_mutexattr_setpshared(&attr, pshared) ||
	    pthread_mutex_init(&m, &attr) || pthread_mutex_lock(&m) || pthread_mutex_unlock(&m))
		return "broken";
	/* To glibc, one that has been taken over looks held. */
	return m.__data.__lock ? "gosync" : "glibc";
}

#endif

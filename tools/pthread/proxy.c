// SPDX-License-Identifier: MIT
/*
 * A wait on one of glibc's condition variables with a mutex of ours, which glibc cannot
 * unlock. It happens when the first has a static initialiser. The waiter locks a proxy,
 * which is a mutex of glibc's, unlocks its own, and waits with the proxy. A signal first
 * waits for the proxy, so it cannot fall in between.
 *
 * Another process has other proxies, so its signal can. If the mutex is process-shared,
 * the wait therefore ends after SLICE_NS, as a spurious wake-up.
 */
#include "proxy.h"

#include <string.h>

#define NSEC_PER_SEC	1000000000
#define SLICE_NS	(NSEC_PER_SEC / 20)
#define PROXIES		31

bool gosync_proxies_used;

static struct proxy {
	pthread_mutex_t lock;
} __attribute__((__aligned__(64))) proxies[PROXIES];

struct wait {
	pthread_mutex_t *proxy;
	pthread_mutex_t *mutex;
	int err;
};

static pthread_mutex_t *proxy_of(pthread_cond_t *cond)
{
	return &proxies[(uintptr_t)cond / sizeof(long) % PROXIES].lock;
}

static void reset_proxies(void)
{
	memset(proxies, 0, sizeof(proxies));
}

/* A forked child does not have the threads that may have held them. */
static void __attribute__((__constructor__(102))) follow_forks(void)
{
	pthread_atfork(NULL, NULL, reset_proxies);
}

/* glibc has moved the bit that says so, even within a release. So we have it show us where. */
clockid_t gosync_glibc_cond_clock(pthread_cond_t *cond)
{
	pthread_condattr_t attr;
	pthread_cond_t sample;
	unsigned int at;

	pthread_condattr_init(&attr);
	pthread_condattr_setclock(&attr, CLOCK_MONOTONIC);
	GLIBC(pthread_cond_init)(&sample, &attr);
	for (at = 0; at < sizeof(sample); at += sizeof(field_t)) {
		if (GET((field_t *)part_of(&sample, at)) & GET((field_t *)part_of(cond, at)))
			return CLOCK_MONOTONIC;
	}
	return CLOCK_REALTIME;
}

static int glibc_wait(pthread_cond_t *cond, pthread_mutex_t *proxy, const struct limit *limit)
{
	if (!limit)
		return GLIBC(pthread_cond_wait)(cond, proxy);
#if __TIMESIZE == 32
	return GLIBC(__pthread_cond_clockwait64)(cond, proxy, limit->clock,
						 &(struct gosync_timespec64){ limit->sec, limit->nsec });
#else
	return GLIBC(pthread_cond_clockwait)(cond, proxy, limit->clock,
					     &(struct timespec){ limit->sec, limit->nsec });
#endif
}

static int wait_a_slice(pthread_cond_t *cond, pthread_mutex_t *proxy, const struct limit *limit)
{
	struct limit slice = { .clock = CLOCK_MONOTONIC };
	struct timespec now;
	int err;

	if (limit && !clock_gettime(limit->clock, &now) && limit->sec <= (int64_t)now.tv_sec + 1 &&
	    (limit->sec < now.tv_sec ||
	     (limit->sec - now.tv_sec) * NSEC_PER_SEC + limit->nsec - now.tv_nsec <= SLICE_NS))
		return glibc_wait(cond, proxy, limit);

	clock_gettime(CLOCK_MONOTONIC, &now);
	slice.sec = now.tv_sec + (now.tv_nsec + SLICE_NS) / NSEC_PER_SEC;
	slice.nsec = (now.tv_nsec + SLICE_NS) % NSEC_PER_SEC;
	err = glibc_wait(cond, proxy, &slice);
	return err == ETIMEDOUT ? 0 : err;
}

/* Also after a cancellation, for which glibc has locked the proxy again. */
static void finish(void *wait)
{
	struct wait *w = wait;

	GLIBC(pthread_mutex_unlock)(w->proxy);
	w->err = gosync_pthread_lock(w->mutex) ?: w->err;
	gosync_pthread_count_waiter(w->mutex, -1);
}

int gosync_proxy_wait(pthread_cond_t *cond, pthread_mutex_t *m, const struct limit *limit)
{
	bool is_private = GET(mutex_kind(m)) & MUTEX_PRIVATE;
	struct wait w = { proxy_of(cond), m };

	if (limit && (limit->nsec < 0 || limit->nsec >= NSEC_PER_SEC))
		return EINVAL;
	if (!proxies_in_use())
		SET(&gosync_proxies_used, true);
	gosync_pthread_count_waiter(m, 1);
	GLIBC(pthread_mutex_lock)(w.proxy);
	w.err = gosync_pthread_unlock(m);
	if (w.err) {
		GLIBC(pthread_mutex_unlock)(w.proxy);
		gosync_pthread_count_waiter(m, -1);
		return w.err;
	}

	pthread_cleanup_push(finish, &w);
	w.err = is_private ? glibc_wait(cond, w.proxy, limit) : wait_a_slice(cond, w.proxy, limit);
	pthread_cleanup_pop(1);
	return w.err;
}

/* A waiter that has unlocked its mutex has the proxy still, or glibc knows of it. */
int gosync_proxy_notify(pthread_cond_t *cond, bool all)
{
	pthread_mutex_t *proxy = proxy_of(cond);

	if (__atomic_load_n(&proxy->__data.__lock, __ATOMIC_ACQUIRE)) {
		GLIBC(pthread_mutex_lock)(proxy);
		GLIBC(pthread_mutex_unlock)(proxy);
	}
	return all ? GLIBC(pthread_cond_broadcast)(cond) : GLIBC(pthread_cond_signal)(cond);
}

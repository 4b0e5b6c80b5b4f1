/* SPDX-License-Identifier: MIT */
/*
 * libgosync-pthread.so is loaded ahead of glibc, and defines its functions for
 * mutexes, rwlocks and condition variables. An init call decides whether the object
 * is taken over, and marks it: see objects.h. Every other call looks for that mark,
 * and passes an object without it on to glibc.
 */
#ifndef GOSYNC_PTHREAD_COMMON_H
#define GOSYNC_PTHREAD_COMMON_H

#include "glibc.h"
#include "objects.h"

/* No errno: the lock's holder has died, and the program has no way of being told. */
#define LEFT_LOCKED	(-1)

/* How long a call may wait. A NULL pointer to one means for ever. */
struct limit {
	bool is_try;
	clockid_t clock;
	int64_t sec;
	long nsec;
};

#define LIMIT_AT(id, t)		(&(const struct limit){ false, id, (t)->tv_sec, (t)->tv_nsec })

static inline bool is_good_clock(clockid_t clock)
{
	return clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC;
}

#define DEFINE_TIMED_AS(timed, clocked, spec, object_t, is_ours, lock)			\
	int timed(object_t *object, const struct spec *t)				\
	{										\
		return is_ours(object) ? lock(object, LIMIT_AT(CLOCK_REALTIME, t)) :	\
					 GLIBC(timed)(object, t);			\
	}										\
											\
	int clocked(object_t *object, clockid_t clock, const struct spec *t)		\
	{										\
		if (!is_ours(object))							\
			return GLIBC(clocked)(object, clock, t);			\
		return is_good_clock(clock) ? lock(object, LIMIT_AT(clock, t)) : EINVAL; \
	}

/* Expand @define for the pair of timed functions, once for each struct timespec there is. */
#if __TIMESIZE == 32
#define FOR_EACH_TIME(define, timed, clocked, ...)					\
	define(pthread_##timed, pthread_##clocked, timespec, ##__VA_ARGS__)		\
	define(__pthread_##timed##64, __pthread_##clocked##64, gosync_timespec64, ##__VA_ARGS__)
#else
#define FOR_EACH_TIME(define, timed, clocked, ...) \
	define(pthread_##timed, pthread_##clocked, timespec, ##__VA_ARGS__)
#endif

#pragma GCC visibility push(hidden)

/* common.c */
extern const struct limit gosync_limit_try;

bool gosync_takes_over(struct gosync_word *word, unsigned int shape, int pshared);
int gosync_limit_args(struct gosync_wait *args, const struct limit *limit);
int gosync_expect(const char *call, int err);
int gosync_await_repair(struct gosync_word *word, unsigned int shape, const struct limit *limit);

/* mutex.c */
int gosync_pthread_lock(pthread_mutex_t *m);
int gosync_pthread_unlock(pthread_mutex_t *m);
bool gosync_pthread_disown(pthread_mutex_t *m);
int gosync_pthread_reown(pthread_mutex_t *m, int err);
void gosync_pthread_count_waiter(pthread_mutex_t *m, int delta);
void gosync_pthread_abandon(pthread_mutex_t *m);

#pragma GCC visibility pop

#endif

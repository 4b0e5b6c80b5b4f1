/* SPDX-License-Identifier: MIT */
/* glibc's own functions, which ours hide from the program. */
#ifndef GOSYNC_PTHREAD_GLIBC_H
#define GOSYNC_PTHREAD_GLIBC_H

#include "internal.h"

#include <pthread.h>

/* A 32-bit program with a 64-bit time_t calls these in place of the timed functions. */
#if __TIMESIZE == 32
#define DECLARE_TIME64(timed, clocked, ...)						\
	int __pthread_##timed##64(__VA_ARGS__, const struct gosync_timespec64 *t);	\
	int __pthread_##clocked##64(__VA_ARGS__, clockid_t clock, const struct gosync_timespec64 *t)

DECLARE_TIME64(mutex_timedlock, mutex_clocklock, pthread_mutex_t *m);
DECLARE_TIME64(rwlock_timedrdlock, rwlock_clockrdlock, pthread_rwlock_t *rw);
DECLARE_TIME64(rwlock_timedwrlock, rwlock_clockwrlock, pthread_rwlock_t *rw);
DECLARE_TIME64(cond_timedwait, cond_clockwait, pthread_cond_t *cond, pthread_mutex_t *m);

#define WITH_TIME64(X, name)	X(pthread_##name) X(__pthread_##name##64)
#else
#define WITH_TIME64(X, name)	X(pthread_##name)
#endif

#define GLIBC_FUNCTIONS(X)								\
	X(pthread_mutex_init) X(pthread_mutex_destroy) X(pthread_mutex_lock)		\
	X(pthread_mutex_trylock) X(pthread_mutex_unlock) X(pthread_mutex_consistent)	\
	WITH_TIME64(X, mutex_timedlock) WITH_TIME64(X, mutex_clocklock)			\
	X(pthread_rwlock_init) X(pthread_rwlock_unlock)					\
	X(pthread_rwlock_rdlock) X(pthread_rwlock_tryrdlock)				\
	X(pthread_rwlock_wrlock) X(pthread_rwlock_trywrlock)				\
	WITH_TIME64(X, rwlock_timedrdlock) WITH_TIME64(X, rwlock_clockrdlock)		\
	WITH_TIME64(X, rwlock_timedwrlock) WITH_TIME64(X, rwlock_clockwrlock)		\
	X(pthread_cond_init) X(pthread_cond_destroy) X(pthread_cond_wait)		\
	X(pthread_cond_signal) X(pthread_cond_broadcast)				\
	WITH_TIME64(X, cond_timedwait) WITH_TIME64(X, cond_clockwait)

#pragma GCC visibility push(hidden)

#define GLIBC_POINTER(name)	extern void *gosync_glibc_##name;
GLIBC_FUNCTIONS(GLIBC_POINTER)
GLIBC_POINTER(dlopen)

void __attribute__((__cold__)) gosync_find_glibc(void);

#pragma GCC visibility pop

/* Another library's constructor may call us before ours has run. */
SPECIALISED void *gosync_glibc(void **pointer)
{
	void *function = __atomic_load_n(pointer, __ATOMIC_RELAXED);

	if (__gosync_usual(function))
		return function;
	gosync_find_glibc();
	return __atomic_load_n(pointer, __ATOMIC_RELAXED);
}

#define GLIBC(name)	((__typeof__(&name))gosync_glibc(&gosync_glibc_##name))

/* Programs that were linked with glibc before 2.34 may know a function by another name. */
#define OLD_NAME(old, name)	__asm__(".globl " #old "; .type " #old ", STT_FUNC; .set " #old ", " #name)

#endif

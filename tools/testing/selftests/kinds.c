// SPDX-License-Identifier: GPL-2.0
#include "kinds.h"

/* Only to give the library's calls one type. */
#define DEFINE_LOCK(name, lock, trylock, unlock)				\
	static void name##_take(void *object)					\
	{									\
		CHECK(!lock(object));						\
	}									\
	static void name##_give(void *object)					\
	{									\
		unlock(object);							\
	}									\
	static void name##_pass(void *object)					\
	{									\
		name##_take(object);						\
		name##_give(object);						\
	}									\
	static int name##_try(void *object)					\
	{									\
		return trylock(object);						\
	}									\
	static int name##_until(void *object, const struct timespec *deadline)	\
	{									\
		return lock##_until(object, deadline);				\
	}

#define WAITS_AS(name)	name##_pass, name##_give, name##_try, name##_until

DEFINE_LOCK(mutex, gosync_mutex_lock, gosync_mutex_trylock, gosync_mutex_unlock)
DEFINE_LOCK(writer, gosync_rwmutex_lock, gosync_rwmutex_trylock, gosync_rwmutex_unlock)
DEFINE_LOCK(reader, gosync_rwmutex_rlock, gosync_rwmutex_tryrlock, gosync_rwmutex_runlock)

const struct kind mutex_kind = { GOSYNC_IOC_MUTEX_LOCK, mutex_take, mutex_give, WAITS_AS(mutex) };

const struct kind writer_kind = {
	GOSYNC_IOC_RWMUTEX_LOCK, writer_take, writer_give, WAITS_AS(writer)
};

const struct kind writer_behind_reader_kind = {
	GOSYNC_IOC_RWMUTEX_LOCK, reader_take, reader_give, WAITS_AS(writer)
};

const struct kind reader_kind = {
	GOSYNC_IOC_RWMUTEX_RLOCK, writer_take, writer_give, WAITS_AS(reader)
};

static void nothing(void *object)
{
}

static void sema_give(void *sema)
{
	gosync_sema_release(sema, 1);
}

static void sema_pass(void *sema)
{
	gosync_sema_acquire(sema);
	sema_give(sema);
}

static int sema_try(void *sema)
{
	return gosync_sema_tryacquire(sema);
}

static int sema_until(void *sema, const struct timespec *deadline)
{
	return gosync_sema_acquire_until(sema, deadline);
}

const struct kind sema_kind = { GOSYNC_IOC_SEMA_ACQUIRE, nothing, sema_give, WAITS_AS(sema) };

static void waitgroup_add(void *wg)
{
	gosync_waitgroup_add(wg, 1);
}

static void waitgroup_done(void *wg)
{
	gosync_waitgroup_done(wg);
}

static void waitgroup_pass(void *wg)
{
	CHECK(!gosync_waitgroup_wait(wg));
}

static int waitgroup_until(void *wg, const struct timespec *deadline)
{
	return gosync_waitgroup_wait_until(wg, deadline);
}

const struct kind waitgroup_kind = {
	GOSYNC_IOC_WAITGROUP_WAIT, waitgroup_add, waitgroup_done, waitgroup_pass, nothing,
	.until = waitgroup_until,
};

static int fail(void *arg)
{
	return EDOM;
}

static void once_begin(void *once)
{
	CHECK(!raw_wait(GOSYNC_IOC_ONCE_BEGIN, once, 0));
}

static void once_fail(void *once)
{
	CHECK(!raw_op(GOSYNC_IOC_ONCE_FAIL, once, 0, 0));
}

static void once_pass(void *once)
{
	CHECK(gosync_once_do(once, fail, NULL) == EDOM);
}

const struct kind once_kind = { GOSYNC_IOC_ONCE_BEGIN, once_begin, once_fail, once_pass, once_fail };

static void once_done(void *once)
{
	CHECK(!raw_op(GOSYNC_IOC_ONCE_DONE, once, 0, 0));
}

static void once_pass_done(void *once)
{
	CHECK(!gosync_once_do(once, fail, NULL));
}

const struct kind once_done_kind = {
	GOSYNC_IOC_ONCE_BEGIN, once_begin, once_done, once_pass_done, nothing
};

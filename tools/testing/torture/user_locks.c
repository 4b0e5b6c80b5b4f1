// SPDX-License-Identifier: GPL-2.0
/* The library's calls, as the actors in processes make them. */
#include "torture.h"
#include "util.h"

void nap(unsigned int us)
{
	sleep_ns(us * 1000LL);
}

/* A call with a deadline @us from now, which must not time out any sooner. */
#define UNTIL(call, us, ...) ({						\
	int64_t end_ = now_ns() + (us) * 1000LL;			\
	struct timespec deadline_ = { end_ / SEC, end_ % SEC };		\
	int err_ = call##_until(__VA_ARGS__, &deadline_);		\
									\
	err_ == ETIMEDOUT && now_ns() < end_ ? ETIME : err_;		\
})

#define DEFINE_TAKE(name, object, forever, try, timed)			\
	static int name(struct site *s, enum manner how, unsigned int us) \
	{								\
		return how == TRY ? try(&s->object) :			\
		       how == TIMED ? UNTIL(timed, us, &s->object) : forever(&s->object); \
	}

#define DEFINE_WAIT(name, call, ...)					\
	static int name(struct site *s, enum manner how, unsigned int us) \
	{								\
		return how == TIMED ? UNTIL(call, us, __VA_ARGS__) : call(__VA_ARGS__); \
	}

static int acquire(struct gosync_sema *sema)
{
	gosync_sema_acquire(sema);
	return 0;
}

DEFINE_TAKE(take_mutex, mutex, gosync_mutex_lock, gosync_mutex_trylock, gosync_mutex_lock)
DEFINE_TAKE(take_write, rwmutex, gosync_rwmutex_lock, gosync_rwmutex_trylock, gosync_rwmutex_lock)
DEFINE_TAKE(take_read, rwmutex, gosync_rwmutex_rlock, gosync_rwmutex_tryrlock, gosync_rwmutex_rlock)
DEFINE_TAKE(take_token, sema, acquire, gosync_sema_tryacquire, gosync_sema_acquire)

DEFINE_WAIT(wait_mutex, gosync_cond_wait, &s->conds[MUTEX], &s->mutex)
DEFINE_WAIT(wait_write, gosync_cond_wait_write, &s->conds[RWMUTEX], &s->rwmutex)
DEFINE_WAIT(wait_read, gosync_cond_wait_read, &s->conds[RWMUTEX], &s->rwmutex)
DEFINE_WAIT(wait_group, gosync_waitgroup_wait, &s->waitgroup)

DEFINE_VOID(repair_mutex, gosync_mutex_consistent(&s->mutex))
DEFINE_VOID(repair_write, gosync_rwmutex_consistent(&s->rwmutex))

static int claim(struct site *s, enum manner how, unsigned int us)
{
	return gosync_waitgroup_claim(&s->waitgroup);
}

const struct lock_type lock_types[] = {
	{ exercise_lock, SHARED, MUTEX, ALONE, take_mutex, put_mutex, wait_mutex, repair_mutex },
	{ exercise_lock, SHARED, RWMUTEX, ALONE, take_write, put_write, wait_write, repair_write },
	{ exercise_lock, SHARED, RWMUTEX, SHARING, take_read, put_read, wait_read },
	{ exercise_lock, SHARED, SEMA, SHARING, take_token, put_token },
	{ exercise_waitgroup, SHARED, WAITGROUP, SHARING, claim, put_count, wait_group },
	{ exercise_once, SHARED, ONCE, ALONE },
};

const unsigned int nr_lock_types = ARRAY_SIZE(lock_types);

// SPDX-License-Identifier: GPL-2.0
/* The kernel's calls, as the kthreads make them. */
#include <linux/delay.h>
#include <linux/jiffies.h>

#include "torture.h"

void nap(unsigned int us)
{
	usleep_range(us, us + 50);
}

/* @call and its variants, for any @how but TRY. */
#define VARIANT(call, ...)								\
	(how == TIMED ? -call##_timeout(__VA_ARGS__, usecs_to_jiffies(us)) :		\
	 how == INTERRUPTIBLE ? -call##_interruptible(__VA_ARGS__) :			\
	 how == KILLABLE ? -call##_killable(__VA_ARGS__) : (call(__VA_ARGS__), 0))

#define DEFINE_TAKE(name, object, call, try)						\
	static int name(struct site *s, enum manner how, unsigned int us)		\
	{										\
		return how != TRY ? VARIANT(call, &s->object) : try(&s->object) ? 0 : EBUSY; \
	}

#define DEFINE_COND(name, call, ...)							\
	static int name(struct site *s, enum manner how, unsigned int us)		\
	{										\
		return VARIANT(call, __VA_ARGS__);					\
	}

DEFINE_TAKE(take_mutex, mutex, gosync_mutex_lock, gosync_mutex_trylock)
DEFINE_TAKE(take_write, rwmutex, gosync_rwmutex_lock, gosync_rwmutex_trylock)
DEFINE_TAKE(take_read, rwmutex, gosync_rwmutex_rlock, gosync_rwmutex_tryrlock)
DEFINE_TAKE(take_token, sema, gosync_sema_acquire, gosync_sema_tryacquire)

DEFINE_COND(wait_mutex, gosync_cond_wait, &s->conds[MUTEX], &s->mutex)
DEFINE_COND(wait_write, gosync_cond_wait_write, &s->conds[RWMUTEX], &s->rwmutex)
DEFINE_COND(wait_read, gosync_cond_wait_read, &s->conds[RWMUTEX], &s->rwmutex)
DEFINE_COND(wait_group, gosync_waitgroup_wait, &s->waitgroup)

DEFINE_VOID(hand_token, gosync_sema_handoff(&s->sema))

static int take_lifo(struct site *s, enum manner how, unsigned int us)
{
	gosync_sema_acquire_lifo(&s->sema);
	return 0;
}

/* Beside its object a set has a case that is never ready, and the object once more. */
static int by_select(struct site *s, unsigned int op, void *object, enum manner how, unsigned int us)
{
	const struct gosync_case cases[] = {
		{ op, object }, { GOSYNC_CASE_ACQUIRE, &s->empty }, { op, object }
	};
	int err, chosen, n = ARRAY_SIZE(cases);

	if (how == TRY)
		err = gosync_tryselect(cases, n, &chosen);
	else if (how == TIMED)
		err = gosync_select_timeout(cases, n, &chosen, usecs_to_jiffies(us));
	else if (how == FOREVER)
		err = gosync_select(cases, n, &chosen);
	else
		err = gosync_select_interruptible(cases, n, &chosen);
	return chosen == 1 ? EPROTO : -err;
}

#define DEFINE_CHOICE(name, op, object)						\
	static int name(struct site *s, enum manner how, unsigned int us)	\
	{									\
		return by_select(s, op, &s->object, how, us);			\
	}

DEFINE_CHOICE(choose_mutex, GOSYNC_CASE_LOCK, mutex)
DEFINE_CHOICE(choose_write, GOSYNC_CASE_WLOCK, rwmutex)
DEFINE_CHOICE(choose_read, GOSYNC_CASE_RLOCK, rwmutex)
DEFINE_CHOICE(choose_token, GOSYNC_CASE_ACQUIRE, sema)
DEFINE_CHOICE(choose_group, GOSYNC_CASE_WAIT, waitgroup)

static int count(struct site *s, enum manner how, unsigned int us)
{
	gosync_waitgroup_add(&s->waitgroup, 1);
	return 0;
}

static long timeout_of(enum manner how, unsigned int us)
{
	return how == TRY ? 0 : how == TIMED ? usecs_to_jiffies(us + 1) : MAX_SCHEDULE_TIMEOUT;
}

/* The two sites have one layout, so this one's objects have to be given their true types. */
static struct gosync_shared_mutex *shared_mutex(struct site *s)
{
	return (struct gosync_shared_mutex *)&s->mutex;
}

static struct gosync_shared_sema *shared_sema(struct site *s)
{
	return (struct gosync_shared_sema *)&s->sema;
}

static int take_shared(struct site *s, enum manner how, unsigned int us)
{
	return -gosync_shared_mutex_lock(shared_mutex(s), timeout_of(how, us));
}

static int put_shared(struct site *s)
{
	return -gosync_shared_mutex_unlock(shared_mutex(s));
}

static int repair_shared(struct site *s)
{
	return -gosync_shared_mutex_consistent(shared_mutex(s));
}

static int take_shared_token(struct site *s, enum manner how, unsigned int us)
{
	return -gosync_shared_sema_acquire(shared_sema(s), timeout_of(how, us));
}

static int put_shared_token(struct site *s)
{
	return -gosync_shared_sema_release(shared_sema(s), 1);
}

const struct lock_type lock_types[] = {
	{ exercise_lock, KERNEL, MUTEX, ALONE, take_mutex, put_mutex, wait_mutex },
	{ exercise_lock, KERNEL, RWMUTEX, ALONE, take_write, put_write, wait_write },
	{ exercise_lock, KERNEL, RWMUTEX, SHARING, take_read, put_read, wait_read },
	{ exercise_lock, KERNEL, SEMA, SHARING, take_token, put_token },
	{ exercise_lock, KERNEL, SEMA, SHARING, take_lifo, hand_token },
	{ exercise_waitgroup, KERNEL, WAITGROUP, SHARING, count, put_count, wait_group },
	{ exercise_once, KERNEL, ONCE, ALONE },
	{ exercise_lock, KERNEL, MUTEX, ALONE, choose_mutex, put_mutex },
	{ exercise_lock, KERNEL, RWMUTEX, ALONE, choose_write, put_write },
	{ exercise_lock, KERNEL, RWMUTEX, SHARING, choose_read, put_read },
	{ exercise_lock, KERNEL, SEMA, SHARING, choose_token, put_token },
	{ exercise_waitgroup, KERNEL, WAITGROUP, SHARING, count, put_count, choose_group },
	{ exercise_lock, SHARED, MUTEX, ALONE, take_shared, put_shared, NULL, repair_shared },
	{ exercise_lock, SHARED, SEMA, SHARING, take_shared_token, put_shared_token },
};

const unsigned int nr_lock_types = ARRAY_SIZE(lock_types);

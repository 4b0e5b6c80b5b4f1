// SPDX-License-Identifier: GPL-2.0
/* The library's calls, as the actors in processes make them. */
#include <poll.h>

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
DEFINE_TAKE(take_loan, sema, gosync_sema_borrow, gosync_sema_tryborrow, gosync_sema_borrow)

DEFINE_WAIT(wait_mutex, gosync_cond_wait, &s->conds[MUTEX], &s->mutex)
DEFINE_WAIT(wait_write, gosync_cond_wait_write, &s->conds[RWMUTEX], &s->rwmutex)
DEFINE_WAIT(wait_read, gosync_cond_wait_read, &s->conds[RWMUTEX], &s->rwmutex)
DEFINE_WAIT(wait_group, gosync_waitgroup_wait, &s->waitgroup)

DEFINE_VOID(put_loan, gosync_sema_return(&s->sema))
DEFINE_VOID(repair_mutex, gosync_mutex_consistent(&s->mutex))
DEFINE_VOID(repair_write, gosync_rwmutex_consistent(&s->rwmutex))

/* Beside its object a set has a case that is never ready, and the object once more. */
#define SET_OF(s, op, object) \
	((struct gosync_case[]){ { op, object }, { GOSYNC_CASE_ACQUIRE, &(s)->empty }, { op, object } })
#define SET_SIZE	3

/* The supervisor's signals end a select, but a plain wait goes on. */
static int by_select(const struct gosync_case *cases, enum manner how, unsigned int us)
{
	int err, chosen;

	do {
		if (how == TRY)
			err = gosync_tryselect(cases, SET_SIZE, &chosen);
		else if (how == TIMED)
			err = UNTIL(gosync_select, us, cases, SET_SIZE, &chosen);
		else
			err = gosync_select(cases, SET_SIZE, &chosen);
	} while (err == EINTR);
	return chosen == 1 ? EPROTO : err;
}

/* An event loop that at times is slow to look. Only a wait with no deadline shows a lost wake-up. */
static int by_poll(const struct gosync_case *cases, enum manner how, unsigned int us)
{
	int64_t end = now_ns() + us * 1000LL;
	struct gosync_poll *p;
	int chosen = -1, err = gosync_poll_open(cases, SET_SIZE, &p);

	while (!err && (err = gosync_poll_try(p, &chosen)) == EBUSY && how != TRY) {
		err = how == TIMED && now_ns() >= end ? ETIMEDOUT : 0;
		if (!err)
			poll(&(struct pollfd){ gosync_poll_fd(p), POLLIN }, 1, how == TIMED ? 1 : -1);
		if (us % 4 == 0)
			nap(us / 4);
	}
	gosync_poll_close(p);
	return chosen == 1 ? EPROTO : err;
}

#define DEFINE_CHOICE(name, op, object)							\
	static int name(struct site *s, enum manner how, unsigned int us)		\
	{										\
		return (us % 3 ? by_select : by_poll)(SET_OF(s, op, &s->object), how, us); \
	}

DEFINE_CHOICE(choose_mutex, GOSYNC_CASE_LOCK, mutex)
DEFINE_CHOICE(choose_write, GOSYNC_CASE_WLOCK, rwmutex)
DEFINE_CHOICE(choose_read, GOSYNC_CASE_RLOCK, rwmutex)
DEFINE_CHOICE(choose_token, GOSYNC_CASE_ACQUIRE, sema)
DEFINE_CHOICE(choose_loan, GOSYNC_CASE_BORROW, sema)
DEFINE_CHOICE(choose_group, GOSYNC_CASE_WAIT, waitgroup)

static int claim(struct site *s, enum manner how, unsigned int us)
{
	return gosync_waitgroup_claim(&s->waitgroup);
}

const struct lock_type lock_types[] = {
	{ exercise_lock, SHARED, MUTEX, ALONE, take_mutex, put_mutex, wait_mutex, repair_mutex },
	{ exercise_lock, SHARED, RWMUTEX, ALONE, take_write, put_write, wait_write, repair_write },
	{ exercise_lock, SHARED, RWMUTEX, SHARING, take_read, put_read, wait_read },
	{ exercise_lock, SHARED, SEMA, SHARING, take_token, put_token },
	{ exercise_lock, SHARED, SEMA, SHARING, take_loan, put_loan, .lent = true },
	{ exercise_waitgroup, SHARED, WAITGROUP, SHARING, claim, put_count, wait_group },
	{ exercise_once, SHARED, ONCE, ALONE },
	{ exercise_lock, SHARED, MUTEX, ALONE, choose_mutex, put_mutex, NULL, repair_mutex },
	{ exercise_lock, SHARED, RWMUTEX, ALONE, choose_write, put_write, NULL, repair_write },
	{ exercise_lock, SHARED, RWMUTEX, SHARING, choose_read, put_read },
	{ exercise_lock, SHARED, SEMA, SHARING, choose_token, put_token },
	{ exercise_lock, SHARED, SEMA, SHARING, choose_loan, put_loan, .lent = true },
	{ exercise_waitgroup, SHARED, WAITGROUP, SHARING, claim, put_count, choose_group },
};

const unsigned int nr_lock_types = ARRAY_SIZE(lock_types);

// SPDX-License-Identifier: MIT
/*
 * A condition variable that has been taken over is a gosync Cond. A waiter has to be
 * in its queue before it releases the mutex, and as a rule one ioctl does both.
 *
 * The module cannot release a mutex that is glibc's, or that takes more than a release
 * to unlock. The waiter then locks the gate, a mutex inside the condition variable,
 * unlocks its own, and has the module release the gate. A signal first waits for the
 * gate, so it cannot fall in between.
 */
#include "common.h"
#include "proxy.h"

struct wait {
	pthread_cond_t *cond;
	pthread_mutex_t *mutex;
	struct gosync_wait args;
};

/* The gate guards no data, so a holder's death needs no repair. */
static void lock_gate(pthread_cond_t *cond)
{
	if (gosync_mutex_lock(cond_gate(cond)))
		gosync_mutex_consistent(cond_gate(cond));
}

/* Take the mutex back, as far as the wait has got. */
static int finish(struct wait *w)
{
	unsigned int outcome = w->args.outcome;
	bool gated = w->args.flags & GOSYNC_WAIT_LEAVE;
	int err;

	if (gated && !outcome)
		gosync_mutex_unlock(cond_gate(w->cond));
	if (gated || (outcome & GOSYNC_COND_UNLOCKED))
		err = gosync_pthread_lock(w->mutex);
	else
		err = gosync_pthread_reown(w->mutex, outcome & GOSYNC_COND_OWNERDEAD ? EOWNERDEAD : 0);
	gosync_pthread_count_waiter(w->mutex, -1);
	return err ?: outcome & GOSYNC_COND_TIMEDOUT ? ETIMEDOUT : 0;
}

/* A thread that is cancelled must not use up a signal, and it may have got one. */
static void cancelled(void *wait)
{
	struct wait *w = wait;

	if (w->args.outcome && !(w->args.outcome & GOSYNC_COND_TIMEDOUT))
		gosync_op_surely(GOSYNC_IOC_COND_SIGNAL, cond_word(w->cond), 0, GOSYNC_OP_FORWARD);
	finish(w);
}

/*
 * glibc interrupts a thread only if it can be cancelled at any instruction. That may be
 * right after the ioctl, so it is the module that stores the outcome. The compiler runs
 * a clean-up handler only for a cancellation inside a call, so this must stay one.
 */
static __attribute__((__noinline__)) void sleep_cancellably(struct gosync_wait *args)
{
	int type;

	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
	gosync_must_hold("pthread_cond_wait", PERSIST(gosync_sleep(GOSYNC_IOC_COND_WAIT, args)));
	pthread_setcanceltype(type, NULL);
}

static int wait_on_ours(pthread_cond_t *cond, pthread_mutex_t *m, const struct limit *limit)
{
	struct wait w = { cond, m };
	int err = gosync_limit_args(&w.args, limit);

	if (err)
		return err;
	w.args.addr = (uintptr_t)cond_word(cond);
	w.args.lock = (uintptr_t)mutex_word(m);
	w.args.flags |= GOSYNC_WAIT_OUTCOME;
	gosync_pthread_count_waiter(m, 1);
	if (!gosync_pthread_disown(m)) {
		lock_gate(cond);
		w.args.lock = (uintptr_t)cond_gate(cond);
		w.args.flags |= GOSYNC_WAIT_LEAVE;
		err = gosync_pthread_unlock(m);
	}
	if (err) {
		gosync_mutex_unlock(cond_gate(cond));
		gosync_pthread_count_waiter(m, -1);
		return err;
	}

	pthread_cleanup_push(cancelled, &w);
	sleep_cancellably(&w.args);
	pthread_cleanup_pop(0);
	return finish(&w);
}

/* The Cond, the mutex or both are ours. */
static int wait(pthread_cond_t *cond, pthread_mutex_t *m, const struct limit *limit)
{
	return cond_is_ours(cond) ? wait_on_ours(cond, m, limit) : gosync_proxy_wait(cond, m, limit);
}

static clockid_t clock_of(pthread_cond_t *cond)
{
	if (!cond_is_ours(cond))
		return gosync_glibc_cond_clock(cond);
	return GET(cond_kind(cond)) & COND_MONOTONIC ? CLOCK_MONOTONIC : CLOCK_REALTIME;
}

SPECIALISED bool either_is_ours(pthread_cond_t *cond, pthread_mutex_t *m)
{
	return cond_is_ours(cond) || mutex_is_ours(m);
}

int pthread_cond_wait(pthread_cond_t *cond, pthread_mutex_t *m)
{
	return either_is_ours(cond, m) ? wait(cond, m, NULL) : GLIBC(pthread_cond_wait)(cond, m);
}

#define DEFINE_WAITS(timed, clocked, spec)							\
	int timed(pthread_cond_t *cond, pthread_mutex_t *m, const struct spec *t)		\
	{											\
		return either_is_ours(cond, m) ? wait(cond, m, LIMIT_AT(clock_of(cond), t)) :	\
						 GLIBC(timed)(cond, m, t);			\
	}											\
												\
	int clocked(pthread_cond_t *cond, pthread_mutex_t *m, clockid_t clock, const struct spec *t) \
	{											\
		if (!either_is_ours(cond, m))							\
			return GLIBC(clocked)(cond, m, clock, t);				\
		return is_good_clock(clock) ? wait(cond, m, LIMIT_AT(clock, t)) : EINVAL;	\
	}

FOR_EACH_TIME(DEFINE_WAITS, cond_timedwait, cond_clockwait)

static __attribute__((__noinline__)) int notify(pthread_cond_t *cond, bool all)
{
	/* If the gate is free, this load comes after the step in which the waiter queued. */
	if (__gosync_load(&cond_gate(cond)->word) & GOSYNC_LOCKED) {
		lock_gate(cond);
		gosync_mutex_unlock(cond_gate(cond));
	}
	if (all)
		gosync_cond_broadcast(cond_word(cond));
	else
		gosync_cond_signal(cond_word(cond));
	return 0;
}

int pthread_cond_signal(pthread_cond_t *cond)
{
	if (cond_is_ours(cond))
		return notify(cond, false);
	return proxies_in_use() ? gosync_proxy_notify(cond, false) : GLIBC(pthread_cond_signal)(cond);
}

int pthread_cond_broadcast(pthread_cond_t *cond)
{
	if (cond_is_ours(cond))
		return notify(cond, true);
	return proxies_in_use() ? gosync_proxy_notify(cond, true) : GLIBC(pthread_cond_broadcast)(cond);
}

int pthread_cond_init(pthread_cond_t *cond, const pthread_condattr_t *attr)
{
	int pshared = PTHREAD_PROCESS_PRIVATE, err = GLIBC(pthread_cond_init)(cond, attr);
	clockid_t clock = CLOCK_REALTIME;

	if (attr) {
		pthread_condattr_getpshared(attr, &pshared);
		pthread_condattr_getclock(attr, &clock);
	}
	if (err || !gosync_takes_over(&cond_word(cond)->word, 0, pshared))
		return err;

	*cond = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
	SET(cond_kind(cond), COND_MARK | (clock == CLOCK_MONOTONIC ? COND_MONOTONIC : 0));
	return 0;
}

/* A waiter that has been woken never looks at a Cond again, so there is nobody to wait for. */
int pthread_cond_destroy(pthread_cond_t *cond)
{
	return cond_is_ours(cond) ? 0 : GLIBC(pthread_cond_destroy)(cond);
}

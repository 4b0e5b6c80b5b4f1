// SPDX-License-Identifier: MIT
/*
 * A pthread mutex is a gosync mutex, and beside it the id of the thread that holds
 * it. That id also says what a death has interrupted: if it is not set, the process
 * died inside a lock or an unlock call, and the data is whole.
 */
#include "thread.h"

#include <contend.h>

SPECIALISED bool is_owner(pthread_mutex_t *m, const struct thread *me)
{
	return GET(mutex_owner(m)) == (MUTEX_OWNED | me->tid) &&
	       is_locked_by(__gosync_peek(mutex_word(m)), me);
}

SPECIALISED void own(pthread_mutex_t *m, unsigned int kind, struct thread *me)
{
	SET(mutex_owner(m), MUTEX_OWNED | me->tid);
	if (kind & MUTEX_ROBUST)
		me->robust[me->nr_robust++] = m;
}

SPECIALISED void disown(pthread_mutex_t *m, unsigned int kind, struct thread *me)
{
	if (kind & MUTEX_ROBUST)
		remove_robust(me, m);
	SET(mutex_owner(m), 0);
}

static __attribute__((__noinline__)) int release(pthread_mutex_t *m)
{
	gosync_unlock_word("pthread_mutex_unlock", mutex_word(m), 0, GOSYNC_IOC_MUTEX_UNLOCK);
	return 0;
}

/* The word has been locked, with @err. Returns 0 or EOWNERDEAD with the mutex, or else without. */
static int accept_lock(pthread_mutex_t *m, int err)
{
	unsigned int kind = GET(mutex_kind(m));

	if (kind & MUTEX_UNRECOVERABLE)
		return release(m) ?: ENOTRECOVERABLE;
	if (err && !GET(mutex_owner(m))) {
		gosync_mutex_consistent((struct gosync_mutex *)mutex_word(m));
		err = 0;
	}
	if (err && !(kind & MUTEX_ROBUST))
		return release(m) ?: LEFT_LOCKED;
	SET(mutex_depth(m), 0);
	if (lacks_room(this_thread(), kind))
		gosync_thread_grow();
	own(m, kind, &gosync_thread);
	return err;
}

/* As glibc does, this finds fault with a deadline only if it would have to wait. */
static int take_word(pthread_mutex_t *m, const struct limit *limit)
{
	struct gosync_wait args;
	int err, invalid = gosync_limit_args(&args, limit);

	if (invalid)
		gosync_limit_args(&args, &gosync_limit_try);
	err = PERSIST(gosync_contend(mutex_word(m), 0, GOSYNC_WANT_MUTEX, GOSYNC_IOC_MUTEX_LOCK, &args));
	/*
	 * A try may go by an answer that is 1 ms old, but one that follows a waitpid() has to
	 * see the death. A loop that keeps finding the same hold can do without that.
	 */
	if (err == EBUSY && (GET(mutex_kind(m)) & MUTEX_ROBUST) && gosync_failures.tries < FIRST_YIELD)
		err = PERSIST(gosync_try_in_module(GOSYNC_IOC_MUTEX_LOCK, mutex_word(m), 0,
						   GOSYNC_GET(GOSYNC_OWNER, __gosync_peek(mutex_word(m)))));
	return gosync_expect("pthread_mutex_lock", err) == EBUSY && invalid ? invalid : err;
}

static int lock_again(pthread_mutex_t *m, unsigned int kind, const struct limit *limit)
{
	unsigned int depth = GET(mutex_depth(m)) + 1;

	if (kind & MUTEX_ERRORCHECK)
		return limit && limit->is_try && !(kind & MUTEX_ROBUST) ? EBUSY : EDEADLK;
	if (!~depth)
		return EAGAIN;
	SET(mutex_depth(m), depth);
	return 0;
}

static __attribute__((__noinline__)) int lock_slowly(pthread_mutex_t *m, const struct limit *limit)
{
	unsigned int kind = GET(mutex_kind(m));
	int err;

	if (is_owner(m, this_thread()) && (kind & (MUTEX_RECURSIVE | MUTEX_ERRORCHECK)))
		return lock_again(m, kind, limit);
	if (kind & MUTEX_UNRECOVERABLE)
		return ENOTRECOVERABLE;
	for (;;) {
		err = take_word(m, limit);
		if (!err || err == EOWNERDEAD)
			err = accept_lock(m, err);
		if (err != LEFT_LOCKED)
			return err;
		err = gosync_await_repair(mutex_word(m), 0, limit);
		if (err)
			return err;
	}
}

SPECIALISED int lock(pthread_mutex_t *m, const struct limit *limit)
{
	unsigned int kind = GET(mutex_kind(m));
	struct thread *me = &gosync_thread;

	if (__gosync_rare(!thread_is_ready() || lacks_room(me, kind) ||
			  !__gosync_fast_lock(mutex_word(m), me->id)))
		return lock_slowly(m, limit);
	own(m, kind, me);
	return 0;
}

int gosync_pthread_lock(pthread_mutex_t *m)
{
	return mutex_is_ours(m) ? lock(m, NULL) : GLIBC(pthread_mutex_lock)(m);
}

int pthread_mutex_lock(pthread_mutex_t *m) __attribute__((__alias__("gosync_pthread_lock")));

int pthread_mutex_trylock(pthread_mutex_t *m)
{
	return mutex_is_ours(m) ? lock(m, &gosync_limit_try) : GLIBC(pthread_mutex_trylock)(m);
}

FOR_EACH_TIME(DEFINE_TIMED_AS, mutex_timedlock, mutex_clocklock, pthread_mutex_t, mutex_is_ours, lock)

/* Whether the caller holds @m just once, and no death is pending: an unlock only has to release it. */
SPECIALISED bool is_plain_hold(pthread_mutex_t *m, unsigned int kind, const struct thread *me)
{
	unsigned long long v = __gosync_peek_to_write(mutex_word(m));

	if (v >> 32 != me->id || !(v & GOSYNC_LOCKED))
		return false;
	return !(kind & (MUTEX_RECURSIVE | MUTEX_ERRORCHECK | MUTEX_ROBUST)) ||
	       (GET(mutex_owner(m)) == (MUTEX_OWNED | me->tid) && !GET(mutex_depth(m)));
}

static __attribute__((__noinline__)) int unlock_slowly(pthread_mutex_t *m, unsigned int kind)
{
	struct thread *me = this_thread();
	unsigned int depth = GET(mutex_depth(m));

	if (is_plain_hold(m, kind, me)) {
		disown(m, kind, me);
		return release(m);
	}
	/* glibc lets anyone unlock a normal mutex, and programs use that after a fork or a death. */
	if (!(kind & (MUTEX_RECURSIVE | MUTEX_ERRORCHECK | MUTEX_ROBUST)))
		return gosync_must_hold("pthread_mutex_unlock",
					gosync_op_surely(GOSYNC_IOC_MUTEX_UNLOCK, mutex_word(m), 0,
							 GOSYNC_OP_FORCE));
	if (!is_owner(m, me))
		return EPERM;
	if (depth) {
		SET(mutex_depth(m), depth - 1);
		return __gosync_peek(mutex_word(m)) & GOSYNC_DIED ? ENOTRECOVERABLE : 0;
	}

	/* The caller got EOWNERDEAD, and has not made the mutex consistent. */
	__atomic_fetch_or(mutex_kind(m), MUTEX_UNRECOVERABLE, __ATOMIC_RELAXED);
	disown(m, kind, me);
	return release(m);
}

int gosync_pthread_unlock(pthread_mutex_t *m)
{
	unsigned int kind = GET(mutex_kind(m));
	struct thread *me = &gosync_thread;

	if (!mutex_is_ours(m))
		return GLIBC(pthread_mutex_unlock)(m);
	if (__gosync_rare(!thread_is_ready() || !is_plain_hold(m, kind, me)))
		return unlock_slowly(m, kind);
	disown(m, kind, me);
	return __gosync_usual(__gosync_fast_unlock(mutex_word(m), me->id)) ? 0 : release(m);
}

int pthread_mutex_unlock(pthread_mutex_t *m) __attribute__((__alias__("gosync_pthread_unlock")));

/* If the module can release @m for a wait on a Cond, do the rest of an unlock and return true. */
bool gosync_pthread_disown(pthread_mutex_t *m)
{
	unsigned int kind = GET(mutex_kind(m));

	if (!mutex_is_ours(m) || !is_plain_hold(m, kind, this_thread()))
		return false;
	disown(m, kind, this_thread());
	return true;
}

/* The rest of a lock, after the module has locked the word again with @err. */
int gosync_pthread_reown(pthread_mutex_t *m, int err)
{
	err = accept_lock(m, err);
	return err == LEFT_LOCKED ? lock_slowly(m, NULL) : err;
}

/* For pthread_mutex_destroy(). A shared one of ours has no count, which a death would leave wrong. */
void gosync_pthread_count_waiter(pthread_mutex_t *m, int delta)
{
	if (mutex_is_ours(m) && (GET(mutex_kind(m)) & MUTEX_PRIVATE))
		__atomic_fetch_add(mutex_kind(m), delta * GOSYNC_ONE(MUTEX_COND_WAITERS), __ATOMIC_RELAXED);
	else if (!mutex_is_ours(m))
		__atomic_fetch_add(&m->__data.__nusers, delta, __ATOMIC_RELAXED);
}

/* The calling thread is ending, and had locked a robust mutex at @m. It may have unmapped that. */
void gosync_pthread_abandon(pthread_mutex_t *m)
{
	if (!PERSIST(gosync_init(mutex_word(m))) && mutex_is_ours(m) && is_owner(m, this_thread()))
		gosync_mutex_abandon((struct gosync_mutex *)mutex_word(m));
}

int pthread_mutex_consistent(pthread_mutex_t *m)
{
	unsigned long long v;

	if (!mutex_is_ours(m))
		return GLIBC(pthread_mutex_consistent)(m);
	v = __gosync_peek(mutex_word(m));
	if ((GET(mutex_kind(m)) & (MUTEX_ROBUST | MUTEX_UNRECOVERABLE)) != MUTEX_ROBUST ||
	    !(v & GOSYNC_DIED) || !is_locked_by(v, this_thread()))
		return EINVAL;
	gosync_mutex_consistent((struct gosync_mutex *)mutex_word(m));
	return 0;
}

int pthread_mutex_init(pthread_mutex_t *m, const pthread_mutexattr_t *attr)
{
	int pshared = PTHREAD_PROCESS_PRIVATE, protocol = PTHREAD_PRIO_NONE;
	int type = PTHREAD_MUTEX_NORMAL, robust = PTHREAD_MUTEX_STALLED;
	int err = GLIBC(pthread_mutex_init)(m, attr);

	if (attr) {
		pthread_mutexattr_getpshared(attr, &pshared);
		pthread_mutexattr_getprotocol(attr, &protocol);
		pthread_mutexattr_gettype(attr, &type);
		pthread_mutexattr_getrobust(attr, &robust);
	}
	if (err || protocol != PTHREAD_PRIO_NONE || !gosync_takes_over(mutex_word(m), 0, pshared))
		return err;

	m->__data.__lock = GLIBC_CONTENDED;
	/* Where we can spare the field, glibc refuses to destroy it too. */
	m->__data.__nusers = IS_64_BIT;
	SET(mutex_kind(m), MUTEX_MARK | GLIBC_KIND |
			   (type == PTHREAD_MUTEX_RECURSIVE ? MUTEX_RECURSIVE : 0) |
			   (type == PTHREAD_MUTEX_ERRORCHECK ? MUTEX_ERRORCHECK : 0) |
			   (robust == PTHREAD_MUTEX_ROBUST ? MUTEX_ROBUST : 0) |
			   (pshared == PTHREAD_PROCESS_PRIVATE ? MUTEX_PRIVATE : 0));
	return 0;
}

static bool is_in_use(pthread_mutex_t *m)
{
	unsigned int kind = GET(mutex_kind(m));

	return !(kind & MUTEX_ROBUST) &&
	       ((kind & MUTEX_COND_WAITERS) ||
		(GET(mutex_owner(m)) && (__gosync_peek(mutex_word(m)) & (GOSYNC_LOCKED | GOSYNC_DIED))));
}

/* It becomes what glibc makes of a destroyed mutex. */
int pthread_mutex_destroy(pthread_mutex_t *m)
{
	if (mutex_is_ours(m)) {
		if (is_in_use(m))
			return EBUSY;
		GLIBC(pthread_mutex_init)(m, NULL);
	}
	return GLIBC(pthread_mutex_destroy)(m);
}

OLD_NAME(__pthread_mutex_init, pthread_mutex_init);
OLD_NAME(__pthread_mutex_destroy, pthread_mutex_destroy);
OLD_NAME(__pthread_mutex_lock, pthread_mutex_lock);
OLD_NAME(__pthread_mutex_trylock, pthread_mutex_trylock);
OLD_NAME(__pthread_mutex_unlock, pthread_mutex_unlock);
OLD_NAME(pthread_mutex_consistent_np, pthread_mutex_consistent);

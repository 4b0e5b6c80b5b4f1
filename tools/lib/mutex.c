// SPDX-License-Identifier: MIT
#include "contend.h"

static __attribute__((__noinline__)) int lock(struct gosync_mutex *m, struct gosync_wait *args)
{
	return gosync_acquired(m, gosync_contend(&m->word, 0, GOSYNC_WANT_MUTEX, GOSYNC_IOC_MUTEX_LOCK,
						 args));
}

/* A process that has not enrolled must not write its id, which is 0. */
SPECIALISED bool lock_at_once(struct gosync_mutex *m)
{
	unsigned int id = __gosync_self();

	return id && __gosync_fast_lock(&m->word, id);
}

int gosync_mutex_lock(struct gosync_mutex *m)
{
	return lock_at_once(m) ? gosync_acquired(m, 0) :
				 gosync_must_hold(__func__, PERSIST(lock(m, WAIT_FOREVER)));
}

int __gosync_mutex_lock(struct gosync_mutex *m) __attribute__((__alias__("gosync_mutex_lock")));

static __attribute__((__noinline__, __cold__)) int enrol_and_try(struct gosync_mutex *m)
{
	return lock(m, WAIT_TRY);
}

int gosync_mutex_trylock(struct gosync_mutex *m)
{
	if (!__gosync_self())
		return enrol_and_try(m);
	return gosync_acquired(m, lock_at_once(m) ? 0 : gosync_try(GOSYNC_IOC_MUTEX_LOCK, &m->word, 0));
}

DEFINE_UNTIL(gosync_mutex_lock_until, lock(m, &args), struct gosync_mutex *m)

void gosync_mutex_unlock(struct gosync_mutex *m)
{
	gosync_releasing(m);
	gosync_unlock_word(__func__, &m->word, 0, GOSYNC_IOC_MUTEX_UNLOCK);
}

void __gosync_mutex_unlock(struct gosync_mutex *m)
	__attribute__((__alias__("gosync_mutex_unlock")));

void gosync_mutex_consistent(struct gosync_mutex *m)
{
	MUST(gosync_op_surely(GOSYNC_IOC_MUTEX_CONSISTENT, m, 0, 0));
}

void gosync_mutex_abandon(struct gosync_mutex *m)
{
	gosync_releasing(m);
	MUST(gosync_op_surely(GOSYNC_IOC_MUTEX_UNLOCK, m, 0, GOSYNC_OP_ABANDON));
}

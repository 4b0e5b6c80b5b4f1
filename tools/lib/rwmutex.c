// SPDX-License-Identifier: MIT
#include "contend.h"

static int lock(struct gosync_rwmutex *rw, struct gosync_wait *args)
{
	return gosync_write_acquired(rw, gosync_contend(&rw->word, GOSYNC_WANT_WRITE,
							GOSYNC_IOC_RWMUTEX_LOCK, args));
}

int gosync_rwmutex_lock(struct gosync_rwmutex *rw)
{
	return gosync_must_hold(__func__, PERSIST(lock(rw, WAIT_FOREVER)));
}

int gosync_rwmutex_trylock(struct gosync_rwmutex *rw)
{
	return lock(rw, WAIT_TRY);
}

DEFINE_UNTIL(gosync_rwmutex_lock_until, lock(rw, &args), struct gosync_rwmutex *rw)

void gosync_rwmutex_unlock(struct gosync_rwmutex *rw)
{
	gosync_releasing(rw);
	gosync_unlock_word(__func__, &rw->word, GOSYNC_IOC_RWMUTEX_UNLOCK);
}

void gosync_rwmutex_consistent(struct gosync_rwmutex *rw)
{
	MUST(gosync_op_surely(GOSYNC_IOC_RWMUTEX_CONSISTENT, rw, 0, 0));
}

static int rlock(struct gosync_rwmutex *rw, struct gosync_wait *args)
{
	return gosync_acquired(rw, gosync_contend(&rw->word, GOSYNC_WANT_READ,
						  GOSYNC_IOC_RWMUTEX_RLOCK, args));
}

int gosync_rwmutex_rlock(struct gosync_rwmutex *rw)
{
	int err;

	/* Past the user's cap on records the caller is told, and can do better than to wait. */
	do
		err = rlock(rw, WAIT_FOREVER);
	while (err && err != ENOMEM && gosync_outwait(err));
	return err == ENOMEM ? err : gosync_must_hold(__func__, err);
}

int __gosync_rwmutex_rlock(struct gosync_rwmutex *rw)
	__attribute__((__alias__("gosync_rwmutex_rlock")));

int gosync_rwmutex_tryrlock(struct gosync_rwmutex *rw)
{
	return rlock(rw, WAIT_TRY);
}

DEFINE_UNTIL(gosync_rwmutex_rlock_until, rlock(rw, &args), struct gosync_rwmutex *rw)

void gosync_rwmutex_runlock(struct gosync_rwmutex *rw)
{
	unsigned int id = __gosync_self();

	gosync_releasing(gosync_readers_of(rw));
	gosync_runlock_at(rw, id, __gosync_home_slot(id));
}

void __gosync_rwmutex_runlock(struct gosync_rwmutex *rw, unsigned int slot)
{
	gosync_runlock_at(rw, __gosync_self(), slot);
}

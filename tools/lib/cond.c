// SPDX-License-Identifier: MIT
#include "internal.h"

/* A wait may not fail for want of a record, and a slot comes free when any reader leaves. */
static int lock_again(void *lock, unsigned int side)
{
	if (side == GOSYNC_WAIT_READER)
		return PERSIST(gosync_rwmutex_rlock(lock));
	return side == GOSYNC_WAIT_WRITER ? gosync_rwmutex_lock(lock) : gosync_mutex_lock(lock);
}

static int await(struct gosync_cond *cond, void *lock, unsigned int side, struct gosync_wait *args)
{
	int outcome, err;

	args->addr = (uintptr_t)cond;
	args->lock = (uintptr_t)lock;
	args->flags |= side;
	gosync_releasing(side == GOSYNC_WAIT_READER ? gosync_readers_of(lock) : lock);
	gosync_must_hold("gosync_cond_wait", PERSIST(gosync_ioctl(GOSYNC_IOC_COND_WAIT, args, &outcome)));

	if (outcome & GOSYNC_COND_UNLOCKED)
		err = lock_again(lock, side);
	else
		err = outcome & GOSYNC_COND_OWNERDEAD ? EOWNERDEAD : 0;
	if (side == GOSYNC_WAIT_WRITER)
		gosync_write_acquired(lock, err);
	gosync_acquired(cond, gosync_acquired(lock, err));
	return err ?: outcome & GOSYNC_COND_TIMEDOUT ? ETIMEDOUT : 0;
}

int gosync_cond_wait(struct gosync_cond *cond, struct gosync_mutex *m)
{
	return await(cond, m, 0, WAIT_FOREVER);
}

int gosync_cond_wait_read(struct gosync_cond *cond, struct gosync_rwmutex *rw)
{
	return await(cond, rw, GOSYNC_WAIT_READER, WAIT_FOREVER);
}

int gosync_cond_wait_write(struct gosync_cond *cond, struct gosync_rwmutex *rw)
{
	return await(cond, rw, GOSYNC_WAIT_WRITER, WAIT_FOREVER);
}

DEFINE_UNTIL(gosync_cond_wait_until, await(cond, m, 0, &args),
	     struct gosync_cond *cond, struct gosync_mutex *m)
DEFINE_UNTIL(gosync_cond_wait_read_until, await(cond, rw, GOSYNC_WAIT_READER, &args),
	     struct gosync_cond *cond, struct gosync_rwmutex *rw)
DEFINE_UNTIL(gosync_cond_wait_write_until, await(cond, rw, GOSYNC_WAIT_WRITER, &args),
	     struct gosync_cond *cond, struct gosync_rwmutex *rw)

void gosync_cond_signal(struct gosync_cond *cond)
{
	gosync_releasing(cond);
	if (!__gosync_fast_notify(&cond->word) && !__gosync_fast_signal(&cond->word))
		MUST(gosync_op_surely(GOSYNC_IOC_COND_SIGNAL, cond, 0, 0));
}

void gosync_cond_broadcast(struct gosync_cond *cond)
{
	gosync_releasing(cond);
	if (!__gosync_fast_notify(&cond->word))
		MUST(gosync_op_surely(GOSYNC_IOC_COND_BROADCAST, cond, 0, 0));
}

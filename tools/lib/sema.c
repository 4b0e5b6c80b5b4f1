// SPDX-License-Identifier: MIT
#include "contend.h"

#include <limits.h>

static int acquire(struct gosync_sema *sema, struct gosync_wait *args)
{
	return gosync_acquired(sema, gosync_contend(&sema->word, 0, GOSYNC_WANT_TOKEN,
						    GOSYNC_IOC_SEMA_ACQUIRE, args));
}

void gosync_sema_acquire(struct gosync_sema *sema)
{
	MUST(__gosync_fast_acquire(&sema->word) ? gosync_acquired(sema, 0) :
						  PERSIST(acquire(sema, WAIT_FOREVER)));
}

/* With no holder that could be dead, an empty semaphore needs no second opinion. */
int gosync_sema_tryacquire(struct gosync_sema *sema)
{
	if (__gosync_fast_acquire(&sema->word))
		return gosync_acquired(sema, 0);
	return __gosync_peek(&sema->word) & GOSYNC_SEMA_TOKENS ? acquire(sema, WAIT_TRY) : EBUSY;
}

DEFINE_UNTIL(gosync_sema_acquire_until, acquire(sema, &args), struct gosync_sema *sema)

void gosync_sema_release(struct gosync_sema *sema, unsigned int n)
{
	MUST(n > INT_MAX ? EINVAL : 0);
	gosync_releasing(sema);
	if (n && !__gosync_fast_release(&sema->word, n))
		MUST(gosync_op_surely(GOSYNC_IOC_SEMA_RELEASE, sema, n, 0));
}

/* The module has to know of a loan, so there is no fast path. */
static int borrow(struct gosync_sema *sema, struct gosync_wait *args)
{
	args->addr = (uintptr_t)sema;
	args->flags |= GOSYNC_WAIT_BORROW;
	return gosync_acquired(sema, gosync_sleep(GOSYNC_IOC_SEMA_ACQUIRE, args));
}

int gosync_sema_borrow(struct gosync_sema *sema)
{
	return borrow(sema, WAIT_FOREVER);
}

int gosync_sema_tryborrow(struct gosync_sema *sema)
{
	return borrow(sema, WAIT_TRY);
}

DEFINE_UNTIL(gosync_sema_borrow_until, borrow(sema, &args), struct gosync_sema *sema)

void gosync_sema_return(struct gosync_sema *sema)
{
	gosync_releasing(sema);
	MUST(gosync_op_surely(GOSYNC_IOC_SEMA_RETURN, sema, 0, 0));
}

// SPDX-License-Identifier: MIT
#include "contend.h"

#include <pthread.h>

static void give_up(void *once)
{
	gosync_releasing(once);
	gosync_unlock_word("gosync_once_do", once, 0, GOSYNC_IOC_ONCE_FAIL);
}

/* With -fexceptions, the clean-up handler also runs when a C++ exception passes. */
static int run(struct gosync_once *once, int (*fn)(void *arg), void *arg)
{
	int err;

	pthread_cleanup_push(give_up, once);
	err = fn(arg);
	pthread_cleanup_pop(err != 0);
	return err;
}

int gosync_once_do(struct gosync_once *once, int (*fn)(void *arg), void *arg)
{
	struct gosync_wait args = { .addr = (uintptr_t)once };
	int err = 0;

	if (__gosync_load(&once->word) & GOSYNC_ONCE_DONE)
		return gosync_acquired(once, 0);

	MUST(PERSIST(gosync_enrol()));
	if (!__gosync_fast_lock(&once->word, __gosync_self()))
		err = PERSIST(gosync_sleep(GOSYNC_IOC_ONCE_BEGIN, &args));
	gosync_acquired(once, 0);
	if (err == EALREADY)
		return 0;
	gosync_must_hold(__func__, err);

	err = run(once, fn, arg);
	if (err)
		return err;
	gosync_releasing(once);
	if (!__gosync_fast_once_done(&once->word, __gosync_self()))
		MUST(gosync_op_surely(GOSYNC_IOC_ONCE_DONE, once, 0, 0));
	return 0;
}

int __gosync_once_do(struct gosync_once *once, int (*fn)(void *arg), void *arg)
	__attribute__((__alias__("gosync_once_do")));

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GOSYNC_ONCE_H
#define GOSYNC_ONCE_H

#include <gosync/base.h>

#define DEFINE_GOSYNC_ONCE(name)	struct gosync_once name = {}

int __gosync_once_do(struct gosync_once *once, int (*fn)(void *arg), void *arg);

/**
 * gosync_once_do() - call a function, unless a call through this Once has succeeded
 * @once: the Once
 * @fn: returns 0 or a negative errno; after a failure the next caller runs its own
 * @arg: @fn's argument
 *
 * Other callers wait while @fn runs. After a success this is one load.
 *
 * Context: May sleep.
 * Return: 0 once some caller's @fn has succeeded, or the error of this caller's.
 */
static inline int __must_check
gosync_once_do(struct gosync_once *once, int (*fn)(void *arg), void *arg)
{
	gosync_might_sleep();
	if (likely(__gosync_load(&once->word) & GOSYNC_ONCE_DONE))
		return 0;
	return __gosync_once_do(once, fn, arg);
}

#endif

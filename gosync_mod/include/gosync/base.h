/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GOSYNC_BASE_H
#define GOSYNC_BASE_H

#include <linux/gosync_fast.h>
#include <linux/kernel.h>
#include <linux/mutex.h>
#include <linux/sched.h>

/* The check of might_sleep(), without the call that voluntary preemption makes of it. */
#define gosync_might_sleep()					\
	do {							\
		if (IS_ENABLED(CONFIG_DEBUG_ATOMIC_SLEEP))	\
			might_sleep();				\
	} while (0)

/*
 * Guards, on kernels that have them: <linux/mutex.h> then includes <linux/cleanup.h>.
 * The tests are here because other modules are built without compat.h.
 */
#ifdef DEFINE_GUARD
#define __GOSYNC_GUARD(name, type, lock, unlock) \
	DEFINE_GUARD(name, type *, lock(_T), unlock(_T));
#else
#define __GOSYNC_GUARD(name, type, lock, unlock)
#endif

#ifdef DEFINE_GUARD_COND
#define __GOSYNC_GUARD_TRY(name, trylock)	DEFINE_GUARD_COND(name, _try, trylock(_T));
#else
#define __GOSYNC_GUARD_TRY(name, trylock)
#endif

/* For a @lock that returns 0 or an errno. Newer kernels keep that for ACQUIRE_ERR(). */
#if defined(DEFINE_GUARD_COND_4)
#define __GOSYNC_GUARD_ERR(name, ext, lock)	DEFINE_GUARD_COND(name, ext, lock(_T), !_RET);
#elif defined(DEFINE_GUARD_COND)
#define __GOSYNC_GUARD_ERR(name, ext, lock)	DEFINE_GUARD_COND(name, ext, !lock(_T));
#else
#define __GOSYNC_GUARD_ERR(name, ext, lock)
#endif

/* The guard @name, and its forms _try, _intr and _kill, for one side of a lock. */
#define __GOSYNC_GUARDS(name, type, lock, trylock, unlock)		\
	__GOSYNC_GUARD(name, type, lock, unlock)			\
	__GOSYNC_GUARD_TRY(name, trylock)				\
	__GOSYNC_GUARD_ERR(name, _intr, lock##_interruptible)		\
	__GOSYNC_GUARD_ERR(name, _kill, lock##_killable)

#endif

/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GOSYNC_BASE_H
#define GOSYNC_BASE_H

#include <linux/gosync_fast.h>
#include <linux/kernel.h>
#include <linux/sched.h>

/* The check of might_sleep(), without the call that voluntary preemption makes of it. */
#define gosync_might_sleep()					\
	do {							\
		if (IS_ENABLED(CONFIG_DEBUG_ATOMIC_SLEEP))	\
			might_sleep();				\
	} while (0)

#endif

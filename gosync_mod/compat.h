/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The only place that tests the kernel's version. Kbuild puts it in front of
 * every file, and the rest of the code is written for the newest kernel.
 */
#ifndef GOSYNC_COMPAT_H
#define GOSYNC_COMPAT_H

#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 84)
#error "gosync needs Linux 6.1.84 or later"
#endif

#ifndef CONFIG_64BIT
#error "gosync needs a 64-bit kernel"
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
#define hrtimer_setup_on_stack(timer, fn, clock, mode)		\
	do {							\
		hrtimer_init_on_stack(timer, clock, mode);	\
		(timer)->function = fn;				\
	} while (0)
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 16, 0)
#define timer_destroy_on_stack	destroy_timer_on_stack
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 17, 0)
#define vfs_mmap		call_mmap
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(7, 0, 0)
#define GOSYNC_NORESERVE	VM_NORESERVE
#else
#define GOSYNC_NORESERVE	mk_vma_flags(VMA_NORESERVE_BIT)
#endif

#endif

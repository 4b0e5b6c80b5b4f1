/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What older kernels lack. Kbuild puts this in front of every file, and the rest
 * of the code is written for the newest kernel.
 *
 * Distributions backport, so a version number does not tell what a kernel has.
 * Kbuild looks in its headers, and defines HAVE_name for each name that it finds.
 */
#ifndef GOSYNC_COMPAT_H
#define GOSYNC_COMPAT_H

#include <linux/version.h>

/* tools/packaging/dkms.conf skips the same kernels. 6.1 brought the VMA iterator. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "gosync needs Linux 6.1 or later"
#endif

#ifndef CONFIG_64BIT
#error "gosync needs a 64-bit kernel"
#endif

#ifndef HAVE_timer_delete_sync
#define timer_delete_sync	del_timer_sync
#endif

#ifndef HAVE_timer_destroy_on_stack
#define timer_destroy_on_stack	destroy_timer_on_stack
#endif

#ifndef HAVE_hrtimer_setup_on_stack
#define hrtimer_setup_on_stack(timer, fn, clock, mode)		\
	do {							\
		hrtimer_init_on_stack(timer, clock, mode);	\
		(timer)->function = fn;				\
	} while (0)
#endif

#ifndef HAVE_vfs_mmap
#define vfs_mmap		call_mmap
#endif

/* Without it, overlayfs gives the file that it maps the overlay's own path. */
#ifndef HAVE_file_user_path
#define file_user_path(file)	(&(file)->f_path)
#endif

/* The flags of shmem_file_setup(). */
#ifdef HAVE_vma_flags_t
#define GOSYNC_NORESERVE	mk_vma_flags(VMA_NORESERVE_BIT)
#else
#define GOSYNC_NORESERVE	VM_NORESERVE
#endif

#endif

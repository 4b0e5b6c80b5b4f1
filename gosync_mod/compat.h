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

/* Spares a variable the zeroing of CONFIG_INIT_STACK_ALL_ZERO. */
#ifndef __uninitialized
#define __uninitialized
#endif

#ifndef HAVE_hrtimer_setup
#define hrtimer_setup(timer, fn, clock, mode)		\
	do {						\
		hrtimer_init(timer, clock, mode);	\
		(timer)->function = fn;			\
	} while (0)
#endif

#ifndef HAVE_vm_flags_clear
#define vm_flags_clear(vma, flags)	((vma)->vm_flags &= ~(flags))
#endif

/* This helper came when get_user_pages_remote() lost its argument for VMAs. */
#ifndef HAVE_get_user_page_vma_remote
#include <linux/mm.h>
#define get_user_pages_remote(mm, start, nr, flags, pages, locked) \
	get_user_pages_remote(mm, start, nr, flags, pages, NULL, locked)
#endif

#ifndef HAVE_vfs_mmap
#define vfs_mmap		call_mmap
#endif

/* Without it, overlayfs gives the file that it maps the overlay's own path. */
#ifndef HAVE_file_user_path
#define file_user_path(file)	(&(file)->f_path)
#endif

/*
 * Whether the current task will be throttled when it returns to user space. Older
 * kernels stop running it wherever it is. The work points to itself while it is idle.
 */
#if defined(HAVE_sched_throttle_work) && defined(CONFIG_CFS_BANDWIDTH)
#define gosync_throttle_pending() \
	(READ_ONCE(current->sched_throttle_work.next) != &current->sched_throttle_work)
#else
#define gosync_throttle_pending()	false
#endif

/* The flags of shmem_file_setup(). */
#ifdef HAVE_vma_flags_t
#define GOSYNC_NORESERVE	mk_vma_flags(VMA_NORESERVE_BIT)
#else
#define GOSYNC_NORESERVE	VM_NORESERVE
#endif

#endif

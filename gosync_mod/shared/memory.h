/* SPDX-License-Identifier: GPL-2.0 */
/* From a process's address to a name for the memory, and to a way of changing it. */
#ifndef GOSYNC_SHARED_MEMORY_H
#define GOSYNC_SHARED_MEMORY_H

#include <linux/mm_types.h>

#include "core/treap.h"

/**
 * struct gosync_memory - an object in the current process's memory
 * @place: its name, which stays valid until gosync_memory_put()
 * @addr: its address
 * @size: its size
 * @nr: the pages that it touches: 1 or 2
 * @pages: pinned: all the time in RAM, and between lock and unlock on a disk
 * @file: NULL in RAM
 */
struct gosync_memory {
	struct gosync_place place;
	unsigned long addr;
	unsigned int size;
	int nr;
	struct page *pages[2];
	struct file *file;
};

int __must_check gosync_memory_get(struct gosync_memory *m, u64 addr, size_t size);
void gosync_memory_put(struct gosync_memory *m);
int __must_check gosync_memory_verify(const struct gosync_memory *m);
bool gosync_memory_read_file(const struct gosync_memory *m, u64 *word);
int __must_check gosync_memory_lock_file(struct gosync_memory *m);
void gosync_memory_unlock_file(struct gosync_memory *m);
int __must_check gosync_kernel_place(const void *addr, struct gosync_place *place);

static inline u64 gosync_file_offset(const struct vm_area_struct *vma, unsigned long addr)
{
	return ((u64)vma->vm_pgoff << PAGE_SHIFT) + addr - vma->vm_start;
}

#endif

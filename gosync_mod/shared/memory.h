/* SPDX-License-Identifier: GPL-2.0 */
/* From a process's address to a name for the memory, and to a way of changing it. */
#ifndef GOSYNC_SHARED_MEMORY_H
#define GOSYNC_SHARED_MEMORY_H

#include <linux/mm.h>

#include "wait/ref.h"

/**
 * struct gosync_memory - an object in the current process's memory
 * @addr: its address
 * @size: its size
 * @pinned: how many of @pages are: those that the object touches, or none
 * @kept: the pages stay pinned between steps
 * @pages: see @pinned
 */
struct gosync_memory {
	unsigned long addr;
	unsigned int size;
	short pinned;
	bool kept;
	struct page *pages[2];
};

int __must_check gosync_name_page(struct page *page, struct mm_struct *mm, unsigned long addr,
				  struct gosync_ref *ref);
int __must_check gosync_memory_find(struct gosync_memory *m, u64 addr, size_t size,
				    struct gosync_ref *ref);
bool gosync_memory_find_beside(struct gosync_memory *m, u64 addr, size_t size, struct gosync_ref *ref,
			       struct gosync_memory *other, const struct gosync_ref *other_ref);
int __must_check gosync_memory_enter(struct gosync_memory *m, struct gosync_ref *ref);
void gosync_memory_exit(struct gosync_memory *m, const struct gosync_ref *ref);
void gosync_memory_unpin(struct gosync_memory *m);
bool gosync_memory_has(const struct gosync_memory *m, const struct gosync_place *place, u64 word);
struct file *gosync_mapped_file(struct mm_struct *mm, unsigned long addr, u64 *offset);

/*
 * For a caller with several steps to take and no sleep between them: pin once, until
 * gosync_memory_let_go(). A disk file's page has to be faulted in anew for each.
 */
static inline void gosync_memory_keep(struct gosync_memory *m, const struct gosync_ref *ref)
{
	m->kept = !ref->on_disk;
}

/* End what gosync_memory_keep() began, if anything. */
static inline void gosync_memory_let_go(struct gosync_memory *m)
{
	if (!m->kept)
		return;
	unpin_user_pages_dirty_lock(m->pages, m->pinned, true);
	m->pinned = 0;
	m->kept = false;
}

/* A slab uses the field that marks anonymous memory for something else. */
static inline bool gosync_is_private(struct folio *folio)
{
	return !folio_test_slab(folio) && folio_test_anon(folio);
}

static inline u64 gosync_file_offset(const struct vm_area_struct *vma, unsigned long addr)
{
	return ((u64)vma->vm_pgoff << PAGE_SHIFT) + addr - vma->vm_start;
}

#endif

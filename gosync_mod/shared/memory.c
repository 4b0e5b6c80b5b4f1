// SPDX-License-Identifier: GPL-2.0
/*
 * A page of RAM stays pinned for the whole call, and is its own name: nothing
 * moves or reclaims a pinned page, and a driver finds the same name from its
 * kernel address.
 *
 * A page of a disk file must not stay pinned, nor be written to behind the
 * filesystem's back. It is named by file and offset, and each step faults it in
 * for writing and keeps it locked, so that it stays dirty until the step is over.
 */
#include <linux/backing-dev.h>
#include <linux/file.h>
#include <linux/mm.h>
#include <linux/pagemap.h>
#include <linux/sched/signal.h>
#include <linux/vmalloc.h>

#include "memory.h"

/* Against a page that writeback keeps cleaning, or that others keep from being moved. */
#define TRIES	16

static int pin(const struct gosync_memory *m, struct page **pages, unsigned int flags)
{
	int got = pin_user_pages_fast(m->addr & PAGE_MASK, m->nr, FOLL_WRITE | flags, pages);

	if (got == m->nr)
		return 0;
	if (got > 0)
		unpin_user_pages(pages, got);
	return got < 0 ? got : -EFAULT;
}

/* Returns 0 for RAM, and -EFAULT, as a long-term pin of it may, for a disk file. */
static int classify(struct page *page)
{
	struct folio *folio = page_folio(page);

	if (is_zone_device_page(page))
		return -EOPNOTSUPP;
	if (folio_test_anon(folio) || folio_test_swapbacked(folio) || folio_test_hugetlb(folio))
		return 0;
	if (folio_mapping(folio))
		return -EFAULT;
	/* A driver's page, or one that a file has lost since we pinned it. */
	return folio_mapped(folio) ? 0 : -EAGAIN;
}

static int get_ram(struct gosync_memory *m)
{
	int tries, err = pin(m, m->pages, FOLL_LONGTERM);

	/* A page in a movable zone is moved first, which any passing reference makes fail. */
	for (tries = 1; err == -ENOMEM && tries < TRIES; tries++) {
		schedule_timeout_killable(1);
		err = pin(m, m->pages, FOLL_LONGTERM);
	}
	if (err)
		return err;
	err = classify(m->pages[0]) ?: classify(m->pages[m->nr - 1]);
	if (err)
		unpin_user_pages(m->pages, m->nr);
	else
		m->place = (struct gosync_place){ m->pages[0], offset_in_page(m->addr) };
	return err;
}

/* The reference to the file keeps its mapping's address from becoming another's name. */
static int get_disk(struct gosync_memory *m)
{
	struct vm_area_struct *vma;
	int err = -EFAULT;

	if (mmap_read_lock_killable(current->mm))
		return -EINTR;
	vma = vma_lookup(current->mm, m->addr);
	if (vma && (vma->vm_flags & (VM_IO | VM_PFNMAP) || vma_is_dax(vma))) {
		err = -EOPNOTSUPP;
	} else if (vma && vma->vm_file && vma->vm_flags & VM_SHARED) {
		m->file = get_file(vma->vm_file);
		m->place.object = m->file->f_mapping;
		m->place.offset = gosync_file_offset(vma, m->addr);
		err = 0;
	}
	mmap_read_unlock(current->mm);
	return err;
}

int gosync_memory_get(struct gosync_memory *m, u64 addr, size_t size)
{
	int err;

	/* An atomic operation across two cache lines is an oops on some machines. */
	if (!IS_ALIGNED(addr, sizeof(u64)))
		return -EINVAL;
	/* Pinning would log a warning for an address just below the stack. */
	if (fault_in_readable(u64_to_user_ptr(addr), size))
		return fatal_signal_pending(current) ? -EINTR : -EFAULT;

	m->addr = untagged_addr(addr);
	m->size = size;
	m->nr = offset_in_page(addr) + size > PAGE_SIZE ? 2 : 1;
	m->file = NULL;
	err = get_ram(m);
	return err == -EFAULT ? get_disk(m) : err;
}

void gosync_memory_put(struct gosync_memory *m)
{
	if (m->file)
		fput(m->file);
	else
		unpin_user_pages_dirty_lock(m->pages, m->nr, true);
}

/* Of RAM: -EAGAIN if a hole was punched or another mapping made there; -EFAULT if none is. */
int gosync_memory_verify(const struct gosync_memory *m)
{
	struct page *pages[ARRAY_SIZE(m->pages)];
	int err = pin(m, pages, 0);

	if (err)
		return err;
	if (memcmp(pages, m->pages, m->nr * sizeof(*pages)))
		err = -EAGAIN;
	unpin_user_pages(pages, m->nr);
	return err;
}

/* Read a disk file's word without dirtying it. Fails if the address names another by now. */
bool gosync_memory_read_file(const struct gosync_memory *m, u64 *word)
{
	struct gosync_memory now = { .addr = m->addr };

	if (get_disk(&now))
		return false;
	fput(now.file);
	return gosync_same_place(&now.place, &m->place) && !get_user(*word, (u64 __user *)m->addr);
}

/* Whether page @i is the one that the name says. Certain only while it is locked. */
static bool is_named(const struct gosync_memory *m, int i)
{
	struct folio *folio = page_folio(m->pages[i]);

	return READ_ONCE(folio->mapping) == m->place.object &&
	       folio->index + folio_page_idx(folio, m->pages[i]) == (m->place.offset >> PAGE_SHIFT) + i;
}

static bool repeats_folio(const struct gosync_memory *m, int i)
{
	return i && page_folio(m->pages[i]) == page_folio(m->pages[0]);
}

static void unlock_pages(struct gosync_memory *m, int nr, bool dirty)
{
	while (nr--) {
		if (repeats_folio(m, nr))
			continue;
		if (dirty)
			folio_mark_dirty(page_folio(m->pages[nr]));
		folio_unlock(page_folio(m->pages[nr]));
	}
	unpin_user_pages(m->pages, m->nr);
}

static int lock_page_of(struct gosync_memory *m, int i)
{
	struct folio *folio = page_folio(m->pages[i]);

	/* Only pages of one file, in their order, may be locked together. */
	if (!is_named(m, i) || !classify(m->pages[i]))
		return -EAGAIN;
	if (repeats_folio(m, i))
		return 0;
	if (folio_lock_killable(folio))
		return -EINTR;
	if (is_named(m, i) && (folio_test_dirty(folio) || !mapping_can_writeback(folio->mapping))) {
		folio_wait_stable(folio);
		return 0;
	}
	folio_unlock(folio);
	return -EBUSY;
}

/* The pages are not those of the name. Unless the mapping has changed, they never will be. */
static int explain_mismatch(const struct gosync_memory *m)
{
	struct gosync_memory now;
	int err = gosync_memory_get(&now, m->addr, m->size);

	if (err)
		return err;
	err = gosync_same_place(&now.place, &m->place) && now.file ? -EOPNOTSUPP : -EAGAIN;
	gosync_memory_put(&now);
	return err;
}

/* Make a disk file's pages safe to write to. -EAGAIN if the address names others by now. */
int gosync_memory_lock_file(struct gosync_memory *m)
{
	int tries, i, err;

	for (tries = 0; tries < TRIES; tries++) {
		err = pin(m, m->pages, 0);
		if (err)
			return err;
		for (i = 0; i < m->nr && !err; i++)
			err = lock_page_of(m, i);
		if (!err)
			return 0;
		unlock_pages(m, i - 1, false);
		if (err == -EINTR)
			return err;
		cond_resched();
	}
	return err == -EBUSY ? -EAGAIN : explain_mismatch(m);
}

void gosync_memory_unlock_file(struct gosync_memory *m)
{
	unlock_pages(m, m->nr, true);
}

/* The name that a process finds for the RAM that the kernel has at @addr, which is checked. */
int gosync_kernel_place(const void *addr, struct gosync_place *place)
{
	struct page *page = is_vmalloc_addr(addr) ? vmalloc_to_page(addr) : virt_to_page(addr);

	*place = (struct gosync_place){ page, offset_in_page(addr) };
	return page ? 0 : -EFAULT;
}

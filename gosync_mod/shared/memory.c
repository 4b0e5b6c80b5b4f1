// SPDX-License-Identifier: GPL-2.0
/*
 * Memory is named as a futex's is, by something that stays the same when its page
 * is moved or paged out: shared memory by its file and offset, and private memory
 * by its address space and address. A page that a driver has allocated belongs to
 * neither and never moves, so it is its own name. A driver finds the same names
 * from its kernel addresses.
 *
 * So a sleeper holds no page. Each step faults the page in for writing, pins it,
 * and checks that it still has the name. A page of a disk file is also locked for
 * the step, since it may be written to only while the filesystem has it as dirty.
 */
#include <linux/backing-dev.h>
#include <linux/file.h>
#include <linux/magic.h>
#include <linux/mm.h>
#include <linux/pagemap.h>
#include <linux/sched/signal.h>

#include "memory.h"

/* Against a page that writeback keeps cleaning, or that its file keeps losing. */
#define TRIES	16

/* Under RCU, which keeps the inode from being freed if the file has lost the page by now. */
static int name_file_page(struct page *page, struct address_space *mapping, struct gosync_ref *ref)
{
	struct folio *folio = page_folio(page);
	const struct inode *inode = READ_ONCE(mapping->host);
	/* Older kernels count a hugetlb file's index in huge pages. Either way this is unique. */
	u64 unit = folio_test_hugetlb(folio) ? folio_size(folio) : PAGE_SIZE;

	if (!inode)
		return -EAGAIN;
	ref->place.object = mapping;
	ref->place.offset += folio->index * unit + folio_page_idx(folio, page) * PAGE_SIZE;
	ref->place.serial = inode->i_ino ^ (u64)inode->i_generation << 32;
	ref->on_disk = !folio_test_swapbacked(folio) && !folio_test_hugetlb(folio);
	/* What we read counts only if the file has the page still; it never gets it back. */
	smp_rmb();
	return READ_ONCE(folio->mapping) == mapping ? 0 : -EAGAIN;
}

/*
 * Set the place and the kind of memory in @ref, for @addr in @page, which the
 * caller keeps from being freed. @mm maps it there; it is NULL for a driver.
 * Returns -EAGAIN if the page has just been cut from its file.
 */
int gosync_name_page(struct page *page, struct mm_struct *mm, unsigned long addr,
		     struct gosync_ref *ref)
{
	struct folio *folio = page_folio(page);
	struct address_space *mapping;
	int err = 0;

	ref->place = (struct gosync_place){ page, offset_in_page(addr) };
	ref->on_disk = false;
	ref->private = gosync_is_private(folio);
	if (is_zone_device_page(page) || (ref->private && !mm))
		return -EOPNOTSUPP;
	if (ref->private) {
		ref->place = (struct gosync_place){ mm, addr };
		return 0;
	}

	rcu_read_lock();
	mapping = folio_mapping(folio);
	if (mapping)
		err = name_file_page(page, mapping, ref);
	else if (mm && !folio_mapped(folio))
		err = -EAGAIN;
	rcu_read_unlock();
	return err;
}

/* The file that @mm maps at @addr, with a reference, and the offset in it; or NULL. */
struct file *gosync_mapped_file(struct mm_struct *mm, unsigned long addr, u64 *offset)
{
	struct vm_area_struct *vma;
	struct file *file = NULL;

	if (mmap_read_lock_killable(mm))
		return NULL;
	vma = vma_lookup(mm, addr);
	if (vma && vma->vm_file) {
		file = get_file(vma->vm_file);
		*offset = gosync_file_offset(vma, addr);
	}
	mmap_read_unlock(mm);
	return file;
}

/* Pinning gives -EFAULT also for memory that is there, but that the kernel may not touch. */
static int explain_fault(unsigned long addr)
{
	struct vm_area_struct *vma;
	int err = -EFAULT;

	if (mmap_read_lock_killable(current->mm))
		return -EINTR;
	vma = vma_lookup(current->mm, addr);
	if (vma && vma->vm_flags & (VM_IO | VM_PFNMAP))
		err = -EOPNOTSUPP;
	else if (vma && vma->vm_file && file_inode(vma->vm_file)->i_sb->s_magic == SECRETMEM_MAGIC)
		err = -EMEDIUMTYPE;
	mmap_read_unlock(current->mm);
	return err;
}

void gosync_memory_unpin(struct gosync_memory *m)
{
	while (m->pinned)
		unpin_user_page(m->pages[--m->pinned]);
}

/* Name the pinned pages. Two are locked together only if they are neighbours in one disk file. */
static int name_pages(const struct gosync_memory *m, struct gosync_ref *ref)
{
	int err = gosync_name_page(m->pages[0], current->mm, m->addr, ref);

	if (!err && m->pinned > 1) {
		struct gosync_ref second __uninitialized;

		err = gosync_name_page(m->pages[1], current->mm, m->addr + PAGE_SIZE, &second);
		second.place.offset -= PAGE_SIZE;
		if (!err && (ref->on_disk || second.on_disk) &&
		    !gosync_same_place(&ref->place, &second.place))
			err = -EOPNOTSUPP;
	}
	return err;
}

static int pin_and_name(struct gosync_memory *m, struct gosync_ref *ref)
{
	int got, err, nr = offset_in_page(m->addr) + m->size > PAGE_SIZE ? 2 : 1;

	/* Pinning would log a warning for an address just below the stack. */
	if (fault_in_readable((const char __user *)m->addr, m->size))
		return fatal_signal_pending(current) ? -EINTR : -EFAULT;

	/* One page at a time, since a call that pins only some does not say why. */
	do {
		got = pin_user_pages_fast((m->addr & PAGE_MASK) + m->pinned * PAGE_SIZE, 1, FOLL_WRITE,
					  &m->pages[m->pinned]);
	} while (got == 1 && ++m->pinned < nr);
	if (got == 1)
		err = name_pages(m, ref);
	else
		err = !got || got == -EFAULT ? explain_fault(m->addr + m->pinned * PAGE_SIZE) : got;
	if (err)
		gosync_memory_unpin(m);
	return err;
}

/* Name the object at @addr in @ref. It stays pinned for the first step. */
int gosync_memory_find(struct gosync_memory *m, u64 addr, size_t size, struct gosync_ref *ref)
{
	/* An atomic operation across two cache lines is an oops on some machines. */
	if (!IS_ALIGNED(addr, sizeof(u64)))
		return -EINVAL;
	*m = (struct gosync_memory){ .addr = untagged_addr(addr), .size = size };
	return pin_and_name(m, ref);
}

/* The same, if @other has kept the one page that the object is in: take over its pin. */
bool gosync_memory_find_beside(struct gosync_memory *m, u64 addr, size_t size, struct gosync_ref *ref,
			       struct gosync_memory *other, const struct gosync_ref *other_ref)
{
	if (!other->kept || other->pinned != 1 || !IS_ALIGNED(addr, sizeof(u64)) ||
	    addr - (other->addr & PAGE_MASK) > PAGE_SIZE - size)
		return false;
	*m = (struct gosync_memory){ .addr = addr, .size = size, .pinned = 1, .pages[0] = other->pages[0] };
	ref->place = other_ref->place;
	ref->place.offset += addr - other->addr;
	ref->private = other_ref->private;
	other->pinned = 0;
	other->kept = false;
	return true;
}

/* Pin it again, unless the address has come to name other memory than @place. */
static int repin(struct gosync_memory *m, const struct gosync_place *place)
{
	struct gosync_ref now __uninitialized;
	int err = pin_and_name(m, &now);

	if (err || gosync_same_place(&now.place, place))
		return err;
	gosync_memory_unpin(m);
	return -EAGAIN;
}

/* The folio of page @i, unless the page before has the same. */
static struct folio *new_folio(const struct gosync_memory *m, int i)
{
	struct folio *folio = page_folio(m->pages[i]);

	return i && folio == page_folio(m->pages[0]) ? NULL : folio;
}

static void unlock_pages(const struct gosync_memory *m, int nr)
{
	while (nr--) {
		if (new_folio(m, nr))
			folio_unlock(new_folio(m, nr));
	}
}

/* -EAGAIN if the folio has left @mapping, or has been cleaned, since it was faulted in. */
static int lock_dirty_folio(struct folio *folio, const void *mapping)
{
	if (folio_lock_killable(folio))
		return -EINTR;
	if (folio->mapping == mapping &&
	    (folio_test_dirty(folio) || !mapping_can_writeback(folio->mapping))) {
		folio_wait_stable(folio);
		return 0;
	}
	folio_unlock(folio);
	return -EAGAIN;
}

static int lock_pages(struct gosync_memory *m, const struct gosync_place *place)
{
	int i, err;

	for (i = 0; i < m->pinned; i++) {
		err = new_folio(m, i) ? lock_dirty_folio(new_folio(m, i), place->object) : 0;
		if (err) {
			unlock_pages(m, i);
			gosync_memory_unpin(m);
			return err;
		}
	}
	return 0;
}

static noinline int make_writable(struct gosync_memory *m, const struct gosync_ref *ref)
{
	int err, tries = 0;

	do {
		err = m->pinned ? 0 : repin(m, &ref->place);
		if (!err && ref->on_disk)
			err = lock_pages(m, &ref->place);
	} while (err == -EAGAIN && ++tries < TRIES);
	return err;
}

/* Point @ref at the object, which is safe to write to until gosync_memory_exit(). */
int gosync_memory_enter(struct gosync_memory *m, struct gosync_ref *ref)
{
	int err = m->pinned && !ref->on_disk ? 0 : make_writable(m, ref);

	if (err)
		return err;

	ref->page = m->pages[0];
	ref->word = page_address(m->pages[0]) + offset_in_page(m->addr);
	ref->rest = m->pinned > 1 ? page_address(m->pages[1]) : NULL;
	ref->split = PAGE_SIZE - offset_in_page(m->addr);
	return 0;
}

/* Our store did not go through a page table, so nothing else would mark the page dirty. */
void gosync_memory_exit(struct gosync_memory *m, const struct gosync_ref *ref)
{
	int i;

	if (m->kept)
		return;
	/* On a disk that has to come before writeback can clean the folio. */
	if (ref->on_disk) {
		for (i = 0; i < m->pinned; i++)
			folio_mark_dirty(page_folio(m->pages[i]));
		unlock_pages(m, m->pinned);
	}
	unpin_user_pages_dirty_lock(m->pages, m->pinned, !ref->on_disk);
	m->pinned = 0;
}

/* Whether the address still names @place, and the word there is @word. It dirties no page. */
bool gosync_memory_has(const struct gosync_memory *m, const struct gosync_place *place, u64 word)
{
	struct gosync_ref now;
	struct page *page;
	bool same;
	u64 value;

	if (get_user(value, (u64 __user *)m->addr) || value != word ||
	    get_user_pages_fast(m->addr & PAGE_MASK, 1, 0, &page) != 1)
		return false;
	same = !gosync_name_page(page, current->mm, m->addr, &now) &&
	       gosync_same_place(&now.place, place);
	put_page(page);
	return same;
}

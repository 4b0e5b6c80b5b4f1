// SPDX-License-Identifier: GPL-2.0
/*
 * Count the messages in a channel, and find who has its slots. The channel is in a
 * process's memory, and anybody may be writing it.
 */
#include <linux/gosync_chan.h>
#include <linux/gosync_inspect.h>
#include <linux/pagemap.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/sort.h>
#include <linux/uaccess.h>

#include "handle.h"
#include "survey.h"

/* Where the channel is; see gosync_survey_channel(). */
struct source {
	struct mm_struct *mm;
	const struct file *file;
	unsigned long addr;
};

/* The page at @addr if it is in memory, even if its process has never touched it. Under the mmap lock. */
static struct page *resident_page(const struct source *from, unsigned long addr)
{
	struct vm_area_struct *vma = vma_lookup(from->mm, addr);
	struct page *page;

	/* False sizes must not lead us into the rest of another process's memory. */
	if (!vma || vma->vm_file != from->file)
		return NULL;
	if (get_user_pages_remote(from->mm, addr, 1, FOLL_NOFAULT, &page, NULL) == 1)
		return page;
	if (!vma->vm_file || (vma->vm_flags & (VM_SHARED | VM_READ | VM_HUGETLB | VM_IO | VM_PFNMAP)) !=
			     (VM_SHARED | VM_READ) || !S_ISREG(file_inode(vma->vm_file)->i_mode))
		return NULL;
	page = find_get_page(vma->vm_file->f_mapping, gosync_file_offset(vma, addr) >> PAGE_SHIFT);
	if (page && !folio_test_uptodate(page_folio(page))) {
		put_page(page);
		return NULL;
	}
	return page;
}

/* The word at @offset in the channel. One that cannot be read is 0, as a free slot is. */
static u64 word_at(const struct source *from, u64 offset)
{
	unsigned long addr = from->addr + offset;
	struct page *page;
	u64 word = 0;

	if (!from->mm)
		return copy_from_user(&word, (void __user *)addr, sizeof(word)) ? 0 : word;
	if (mmap_read_lock_killable(from->mm))
		return 0;
	page = resident_page(from, addr);
	if (page) {
		word = READ_ONCE(*(u64 *)(page_address(page) + offset_in_page(addr)));
		put_page(page);
	}
	mmap_read_unlock(from->mm);
	return word;
}

static void count_slot(struct gosync_survey *survey, u64 state)
{
	switch (state & GOSYNC_STATE_PHASE) {
	case GOSYNC_PHASE_FULL:
	case GOSYNC_PHASE_LATE:
		survey->length++;
		break;
	case GOSYNC_PHASE_RESERVED:
	case GOSYNC_PHASE_PASSED:
		survey->owners[survey->nr_owners++] = (state & GOSYNC_OWNER) | GOSYNC_TYPE_SENDER;
		break;
	case GOSYNC_PHASE_READING:
	case GOSYNC_PHASE_TAKEN:
		survey->owners[survey->nr_owners++] = (state & GOSYNC_OWNER) | GOSYNC_TYPE_RECEIVER;
	}
}

static int by_value(const void *a, const void *b)
{
	return (*(const u64 *)a > *(const u64 *)b) - (*(const u64 *)a < *(const u64 *)b);
}

/**
 * gosync_survey_channel() - look at each slot of a channel
 * @survey: zeroed by the caller, and filled in here
 * @mm: the address space, of which only pages that are in memory are read; or NULL for
 *	the caller's own, whose pages are faulted in
 * @file: what @mm maps at @addr, if anything
 * @addr: of the channel
 *
 * Return: 0, -ENOMEM or -EINTR.
 */
int gosync_survey_channel(struct gosync_survey *survey, struct mm_struct *mm, const struct file *file,
			  unsigned long addr)
{
	const struct source from = { mm, file, addr };
	u64 config = word_at(&from, offsetof(struct gosync_chan, config));
	u64 i, capacity = GOSYNC_GET(GOSYNC_CONFIG_CAPACITY, config);
	u64 max_len = GOSYNC_GET(GOSYNC_CONFIG_MAX_LEN, config);

	if ((config & GOSYNC_CONFIG_MARK) != GOSYNC_CHAN_MARK || !capacity ||
	    capacity > GOSYNC_CHAN_MAX_CAPACITY || max_len > GOSYNC_CHAN_MAX_LEN)
		return 0;
	survey->config = config;
	survey->closed = word_at(&from, offsetof(struct gosync_chan, closed));
	survey->owners = kvmalloc_array(capacity, sizeof(*survey->owners), GFP_KERNEL_ACCOUNT);
	if (!survey->owners)
		return -ENOMEM;
	for (i = 0; i < capacity; i++) {
		if (fatal_signal_pending(current))
			return -EINTR;
		count_slot(survey, word_at(&from, GOSYNC_CHAN_SIZE(i, max_len)));
		cond_resched();
	}
	sort(survey->owners, survey->nr_owners, sizeof(*survey->owners), by_value, NULL);
	return 0;
}

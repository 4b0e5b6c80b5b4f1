// SPDX-License-Identifier: GPL-2.0
/*
 * A try that finds a lock held has to know that the holder lives. So that a loop
 * of tries need not ask each time, processes can map a counter, the epoch. The
 * answer that a member lives is good for as long as the epoch stays the same.
 *
 * The epoch advances at each death that the module notices. It does not notice
 * all of them unless it is asked, so the epoch also advances a millisecond after
 * any such question. For channels, the same page has a count of the deaths alone.
 */
#include <linux/gosync.h>
#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/random.h>

#include "epoch.h"

static atomic_t *epoch __ro_after_init;
static struct hrtimer timer;
static atomic_t timer_started;

static atomic_t *deaths(void)
{
	return (void *)epoch + GOSYNC_EPOCH_DEATHS;
}

static void advance(atomic_t *counter)
{
	/* Whoever sees the new value and then asks, hears of the death. Pairs with its acquire. */
	smp_mb__before_atomic();
	atomic_inc(counter);
}

/* From any context, after the member has been marked dead. */
void gosync_epoch_count_death(void)
{
	advance(epoch);
	advance(deaths());
}

u32 gosync_epoch_deaths(void)
{
	return atomic_read_acquire(deaths());
}

static enum hrtimer_restart expire(struct hrtimer *unused)
{
	/* In this order: a question that finds the timer started has this advance still to come. */
	atomic_set(&timer_started, 0);
	advance(epoch);
	return HRTIMER_NORESTART;
}

/* The caller has read the epoch, and is about to be told that a member lives. */
void gosync_epoch_expire_soon(void)
{
	if (!atomic_xchg(&timer_started, 1))
		hrtimer_start(&timer, NSEC_PER_MSEC, HRTIMER_MODE_REL);
}

int gosync_epoch_mmap(struct vm_area_struct *vma)
{
	if (vma_pages(vma) != 1 || (vma->vm_flags & (VM_WRITE | VM_MAYSHARE)) != VM_MAYSHARE)
		return -EINVAL;
	vm_flags_clear(vma, VM_MAYWRITE);
	return vm_insert_page(vma, vma->vm_start, virt_to_page(epoch));
}

int __init gosync_epoch_init(void)
{
	hrtimer_setup(&timer, expire, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	epoch = (atomic_t *)get_zeroed_page(GFP_KERNEL);
	if (!epoch)
		return -ENOMEM;
	/* A channel in a file remembers the count, and must not take that of another load for this. */
	atomic_set(deaths(), get_random_u32());
	return 0;
}

void gosync_epoch_exit(void)
{
	hrtimer_cancel(&timer);
	free_page((unsigned long)epoch);
}

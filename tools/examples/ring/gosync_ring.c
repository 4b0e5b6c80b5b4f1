// SPDX-License-Identifier: GPL-2.0
/*
 * A sample driver: a kthread empties a ring that processes fill.
 *
 * A client can write to any part of the page at any time, lock or no lock. So
 * the lock only keeps order among those that behave: the driver reads each field
 * once, bounds every index and loop, and waits for nothing without a timeout.
 */
#include <gosync/gosync.h>
#include <linux/kthread.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>

#include "ring.h"

#define LOCK_TIMEOUT	(HZ / 10)
/* A client may die between filling a slot and ringing. */
#define BELL_TIMEOUT	HZ

static struct ring *ring;
static struct task_struct *consumer;

/* Returns whether there was anything to take. */
static bool empty_ring(void)
{
	u32 head = READ_ONCE(ring->head), tail = READ_ONCE(ring->tail);
	u32 i, filled = head - tail;
	u64 sum = READ_ONCE(ring->sum);

	/* Nobody who behaves overfills the ring: drop what it holds. */
	if (filled > RING_SLOTS)
		filled = 0;
	for (i = 0; i < filled; i++)
		sum += READ_ONCE(ring->slots[(tail + i) % RING_SLOTS]);
	WRITE_ONCE(ring->sum, sum);
	WRITE_ONCE(ring->tail, head);
	return filled;
}

static bool serve(void)
{
	int err = gosync_shared_mutex_lock(&ring->lock, LOCK_TIMEOUT);
	bool served;

	if (err == -EOWNERDEAD) {
		WRITE_ONCE(ring->deaths, READ_ONCE(ring->deaths) + 1);
		err = gosync_shared_mutex_consistent(&ring->lock);
	} else if (err == -ETIMEDOUT) {
		WRITE_ONCE(ring->timeouts, READ_ONCE(ring->timeouts) + 1);
	}
	served = !err && empty_ring();

	/*
	 * Even after a failure. A client may have written the kernel's id into the
	 * word, and we are the lock's only user in the kernel. If the word names
	 * anyone else, this changes nothing.
	 */
	return !gosync_shared_mutex_unlock(&ring->lock) && served;
}

static int consume(void *unused)
{
	while (!kthread_should_stop()) {
		if (gosync_shared_sema_acquire(&ring->doorbell, BELL_TIMEOUT) == -EINTR)
			continue;
		/* Forged tokens must not keep a CPU busy. */
		if (!serve())
			schedule_timeout_idle(1);
		cond_resched();
	}
	return 0;
}

static int ring_mmap(struct file *file, struct vm_area_struct *vma)
{
	if (!(vma->vm_flags & VM_SHARED) || vma->vm_pgoff || vma_pages(vma) != 1)
		return -EINVAL;
	/* Not remap_pfn_range(): gosync has to pin the page. */
	return vm_insert_page(vma, vma->vm_start, virt_to_page(ring));
}

static const struct file_operations ring_fops = {
	.owner = THIS_MODULE,
	.mmap = ring_mmap,
};

static struct miscdevice ring_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "gosync_ring",
	.fops = &ring_fops,
};

static int __init ring_init(void)
{
	int err;

	ring = (struct ring *)get_zeroed_page(GFP_KERNEL);
	if (!ring)
		return -ENOMEM;
	consumer = kthread_run(consume, NULL, "gosync_ring");
	err = PTR_ERR_OR_ZERO(consumer);
	if (err)
		goto free;
	err = misc_register(&ring_device);
	if (!err)
		return 0;
	kthread_stop(consumer);
free:
	free_page((unsigned long)ring);
	return err;
}
module_init(ring_init);

static void __exit ring_exit(void)
{
	misc_deregister(&ring_device);
	kthread_stop(consumer);
	free_page((unsigned long)ring);
}
module_exit(ring_exit);

MODULE_DESCRIPTION("A sample driver that shares a gosync mutex with processes");
MODULE_LICENSE("GPL");

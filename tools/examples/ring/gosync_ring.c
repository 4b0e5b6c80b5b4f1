// SPDX-License-Identifier: GPL-2.0
/*
 * A sample driver: a kthread adds up the numbers that processes send it through a channel.
 *
 * A client can die at any time, or write to any part of the page. The channel's calls
 * survive both. What is left to the driver is to check the message that it has copied
 * out, and not to spin on an error.
 */
#include <gosync/chan.h>
#include <linux/kthread.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>

#include "ring.h"

static void *ring;
static struct gosync_shared_chan numbers;
static struct task_struct *consumer;

static unsigned long sum;
module_param(sum, ulong, 0444);
MODULE_PARM_DESC(sum, "of the numbers received so far");

static int consume(void *unused)
{
	u32 number;
	size_t len;
	int err;

	while (!kthread_should_stop()) {
		/* With a timeout, since a client can wipe out the sign that we are waiting. */
		err = gosync_shared_chan_recv(&numbers, &number, sizeof(number), &len, HZ);
		if (!err && len == sizeof(number))
			WRITE_ONCE(sum, sum + number);
		/* A channel that is closed or damaged fails at once, every time. */
		if (err && err != -ETIMEDOUT)
			schedule_timeout_idle(HZ / 100);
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

	BUILD_BUG_ON(RING_SIZE > PAGE_SIZE);
	ring = (void *)get_zeroed_page(GFP_KERNEL);
	if (!ring)
		return -ENOMEM;
	err = gosync_shared_chan_init(&numbers, ring, RING_SLOTS, sizeof(u32));
	if (err)
		goto free;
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

MODULE_DESCRIPTION("A sample driver that shares a gosync channel with processes");
MODULE_LICENSE("GPL");

// SPDX-License-Identifier: GPL-2.0
/* /dev/gosync_pfnmap: a writable page, mapped as device registers are, so that it takes no pin. */
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>

static int pfnmap_open(struct inode *inode, struct file *file)
{
	file->private_data = alloc_page(GFP_KERNEL | __GFP_ZERO);
	return file->private_data ? 0 : -ENOMEM;
}

static int pfnmap_release(struct inode *inode, struct file *file)
{
	__free_page(file->private_data);
	return 0;
}

static int pfnmap_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct page *page = file->private_data;

	if (vma_pages(vma) != 1)
		return -EINVAL;
	return remap_pfn_range(vma, vma->vm_start, page_to_pfn(page), PAGE_SIZE, vma->vm_page_prot);
}

static const struct file_operations pfnmap_fops = {
	.owner = THIS_MODULE,
	.open = pfnmap_open,
	.release = pfnmap_release,
	.mmap = pfnmap_mmap,
};

static struct miscdevice pfnmap_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "gosync_pfnmap",
	.fops = &pfnmap_fops,
};
module_misc_device(pfnmap_device);

MODULE_DESCRIPTION("Memory that cannot be pinned, for gosync's tests");
MODULE_LICENSE("GPL");

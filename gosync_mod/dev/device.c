// SPDX-License-Identifier: GPL-2.0
/* /dev/gosync, and with it the module's life. */
#include <linux/file.h>
#include <linux/gosync.h>
#include <linux/gosync_inspect.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/pagemap.h>
#include <linux/shmem_fs.h>
#include <linux/uaccess.h>

#include "dev.h"
#include "shared/epoch.h"
#include "shared/member.h"
#include "wait/lapse.h"
#include "wait/sleep.h"

/* Here and not in mmap: a security module may take locks that rank above mmap_lock. */
static int gosync_open(struct inode *inode, struct file *file)
{
	file->private_data = shmem_file_setup("dev/gosync", GOSYNC_MMAP_SIZE, GOSYNC_NORESERVE);
	return PTR_ERR_OR_ZERO(file->private_data) ?: nonseekable_open(inode, file);
}

static int gosync_close(struct inode *inode, struct file *file)
{
	fput(file->private_data);
	return 0;
}

/* The mapping becomes one of the shmem file, and so does not keep the module loaded. */
static int gosync_mmap(struct file *file, struct vm_area_struct *vma)
{
	const unsigned long limit = GOSYNC_MMAP_SIZE >> PAGE_SHIFT;
	struct file *memory = file->private_data;

	if (vma->vm_pgoff == GOSYNC_MMAP_EPOCH >> PAGE_SHIFT)
		return gosync_epoch_mmap(vma);
	if (!(vma->vm_flags & VM_MAYSHARE) || vma->vm_pgoff > limit ||
	    vma_pages(vma) > limit - vma->vm_pgoff)
		return -EINVAL;
	vma_set_file(vma, memory);
	return vfs_mmap(memory, vma);
}

/* Spares libgosync a check of its descriptor before each ioctl. */
static int gosync_flush(struct file *file, fl_owner_t id)
{
	struct gosync_member *m = gosync_member_find(current->mm);
	u32 __user *closed;

	if (!m)
		return 0;
	closed = READ_ONCE(m->closed);
	gosync_member_put(m);
	return closed ? put_user(1, closed) : 0;
}

static long enrol(struct gosync_enrol __user *uargs)
{
	struct gosync_member *m;
	struct gosync_enrol args;
	u32 __user *closed;

	if (copy_from_user(&args, uargs, sizeof(args)))
		return -EFAULT;
	if (args.flags || !IS_ALIGNED(args.closed, sizeof(u32)))
		return -EINVAL;
	closed = u64_to_user_ptr(args.closed);
	if (closed && fault_in_writeable((char __user *)closed, sizeof(*closed)))
		return -EFAULT;
	m = gosync_member_self();
	if (IS_ERR(m))
		return PTR_ERR(m);

	if (mutex_lock_killable(&m->lock))
		return -EINTR;
	if (!m->closed)
		WRITE_ONCE(m->closed, closed);
	args.closed = (unsigned long)m->closed;
	mutex_unlock(&m->lock);
	args.id = m->id;
	args.pause_ns = gosync_pause_ns;
	args.cpus = num_online_cpus();
	return copy_to_user(uargs, &args, sizeof(args)) ? -EFAULT : 0;
}

static long gosync_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	void __user *uarg = (void __user *)arg;

	switch (cmd) {
	case GOSYNC_IOC_VERSION:
		return put_user(GOSYNC_ABI_VERSION, (u32 __user *)uarg);
	case GOSYNC_IOC_ENROL:
		return enrol(uarg);
	case GOSYNC_IOC_ALIVE:
		gosync_epoch_expire_soon();
		return arg == (u32)arg && gosync_member_alive(arg);
	case GOSYNC_IOC_SELECT:
		return gosync_ioctl_select(uarg);
	case GOSYNC_IOC_POLL_OPEN:
		return gosync_ioctl_poll_open(uarg);
	case GOSYNC_IOC_LIST:
	case GOSYNC_IOC_SHOW:
		return gosync_ioctl_inspect(cmd, uarg);
	}
	if (cmd == GOSYNC_IOC_WAIT(_IOC_NR(cmd)))
		return gosync_ioctl_wait(cmd, uarg);
	return gosync_ioctl_op(cmd, uarg);
}

static const struct file_operations gosync_fops = {
	.owner = THIS_MODULE,
	.open = gosync_open,
	.release = gosync_close,
	.flush = gosync_flush,
	.mmap = gosync_mmap,
	.unlocked_ioctl = gosync_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice gosync_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "gosync",
	.fops = &gosync_fops,
	.mode = 0666,
};

static int __init gosync_module_init(void)
{
	int err;

	gosync_semtable_init();
	gosync_lapse_init();
	gosync_sleep_init();
	err = gosync_epoch_init();
	if (err)
		return err;
	err = gosync_members_init();
	if (err)
		goto free_epoch;
	err = misc_register(&gosync_device);
	if (!err)
		return 0;
	gosync_members_exit();
free_epoch:
	gosync_epoch_exit();
	return err;
}
module_init(gosync_module_init);

static void __exit gosync_module_exit(void)
{
	int i;

	misc_deregister(&gosync_device);
	gosync_members_exit();
	gosync_epoch_exit();
	gosync_lapse_exit();
	for (i = 0; i < GOSYNC_BUCKETS; i++)
		WARN_ON_ONCE(gosync_semtable[i].treap.root);
}
module_exit(gosync_module_exit);

MODULE_DESCRIPTION("Go's synchronisation primitives, for kthreads and processes");
MODULE_VERSION(GOSYNC_VERSION);
MODULE_LICENSE("GPL");

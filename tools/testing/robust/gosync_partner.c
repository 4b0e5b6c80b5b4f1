// SPDX-License-Identifier: GPL-2.0
/* /dev/gosync_partner: a driver that shares a page of objects with a process. See partner.h. */
#include <gosync/chan.h>
#include <gosync/shared.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "partner.h"

#define FOREVER	MAX_SCHEDULE_TIMEOUT

static int take_token(void *sema)
{
	return gosync_shared_sema_acquire(sema, FOREVER);
}

static int call(enum partner_op op, void *object, void *second)
{
	switch (op) {
	case PARTNER_LOCK:
		return gosync_shared_mutex_lock(object, FOREVER);
	case PARTNER_LOCK_BRIEFLY:
		return gosync_shared_mutex_lock(object, msecs_to_jiffies(20));
	case PARTNER_UNLOCK:
		return gosync_shared_mutex_unlock(object);
	case PARTNER_WLOCK:
		return gosync_shared_rwmutex_lock(object, FOREVER);
	case PARTNER_WUNLOCK:
		return gosync_shared_rwmutex_unlock(object);
	case PARTNER_RLOCK:
		return gosync_shared_rwmutex_rlock(object, FOREVER);
	case PARTNER_RUNLOCK:
		return gosync_shared_rwmutex_runlock(object);
	case PARTNER_ACQUIRE:
		return take_token(object);
	case PARTNER_RELEASE:
		return gosync_shared_sema_release(object, 1);
	case PARTNER_ADD:
		return gosync_shared_waitgroup_add(object, 1);
	case PARTNER_DONE:
		return gosync_shared_waitgroup_add(object, -1);
	case PARTNER_WAIT:
		return gosync_shared_waitgroup_wait(object, FOREVER);
	case PARTNER_COND_WAIT:
		return gosync_shared_cond_wait(object, second, FOREVER);
	case PARTNER_COND_WAIT_WRITE:
		return gosync_shared_cond_wait_write(object, second, FOREVER);
	case PARTNER_COND_WAIT_READ:
		return gosync_shared_cond_wait_read(object, second, FOREVER);
	case PARTNER_SIGNAL:
		return gosync_shared_cond_signal(object);
	case PARTNER_BROADCAST:
		return gosync_shared_cond_broadcast(object);
	case PARTNER_ONCE:
		return gosync_shared_once_do(object, take_token, second, FOREVER);
	}
	return -ENOTTY;
}

static int call_chan(const struct gosync_shared_chan *c, struct partner_message *p, struct gosync_msg *m)
{
	long timeout = p->timeout_ms < 0 ? FOREVER : msecs_to_jiffies(p->timeout_ms);
	int err;

	switch (p->op) {
	case PARTNER_SEND:
		return gosync_shared_chan_send(c, &p->number, p->len, timeout);
	case PARTNER_RECV:
		return gosync_shared_chan_recv(c, &p->number, p->len, &m->len, timeout);
	case PARTNER_RESERVE:
		err = gosync_shared_chan_reserve(c, m, timeout);
		if (!err)
			*(int *)m->data = p->number;
		return err;
	case PARTNER_COMMIT:
		return gosync_shared_chan_commit(c, m);
	case PARTNER_TAKE:
		err = gosync_shared_chan_take(c, m, timeout);
		if (!err)
			p->number = *(int *)m->data;
		return err;
	case PARTNER_ACK:
		return gosync_shared_chan_ack(c, m);
	case PARTNER_NACK:
		return gosync_shared_chan_nack(c, m);
	case PARTNER_CLOSE:
		gosync_shared_chan_close(c);
		return 0;
	}
	return -ENOTTY;
}

static long chan_ioctl(struct page *page, struct partner_message __user *arg)
{
	struct gosync_shared_chan c;
	struct partner_message p;
	struct gosync_msg m;
	int err;

	if (copy_from_user(&p, arg, sizeof(p)))
		return -EFAULT;
	m = (struct gosync_msg){ .len = p.len, .slot = p.slot };
	err = gosync_shared_chan_init(&c, page_address(page), PARTNER_CAPACITY, sizeof(p.number)) ?:
	      call_chan(&c, &p, &m);
	p.len = m.len;
	p.slot = m.slot;
	p.deliveries = m.deliveries;
	return copy_to_user(arg, &p, sizeof(p)) ? -EFAULT : err;
}

static long partner_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	unsigned long addr = arg & PAGE_MASK, offset = offset_in_page(arg);
	struct page *page = file->private_data;
	int err;

	if (cmd == PARTNER_IOC_CHAN)
		return chan_ioctl(page, (void __user *)arg);
	if (cmd != PARTNER_IOC(_IOC_NR(cmd)))
		return -ENOTTY;
	if (offset != PARTNER_FIRST && offset != PARTNER_SECOND)
		return -EINVAL;
	if (addr && pin_user_pages_fast(addr, 1, FOLL_WRITE | FOLL_LONGTERM, &page) != 1)
		return -EFAULT;
	err = call(_IOC_NR(cmd), page_address(page) + offset, page_address(page) + PARTNER_SECOND);
	if (addr)
		unpin_user_pages_dirty_lock(&page, 1, true);
	return err;
}

static int partner_open(struct inode *inode, struct file *file)
{
	file->private_data = alloc_page(GFP_KERNEL | __GFP_ZERO);
	return file->private_data ? 0 : -ENOMEM;
}

static int partner_release(struct inode *inode, struct file *file)
{
	put_page(file->private_data);
	return 0;
}

static int partner_mmap(struct file *file, struct vm_area_struct *vma)
{
	if (vma_pages(vma) != 1 || !(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	return vm_insert_page(vma, vma->vm_start, file->private_data);
}

static const struct file_operations partner_fops = {
	.owner = THIS_MODULE,
	.open = partner_open,
	.release = partner_release,
	.mmap = partner_mmap,
	.unlocked_ioctl = partner_ioctl,
};

static struct miscdevice partner_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "gosync_partner",
	.fops = &partner_fops,
};
module_misc_device(partner_device);

MODULE_DESCRIPTION("A driver that shares objects with a process, for gosync's tests");
MODULE_LICENSE("GPL");

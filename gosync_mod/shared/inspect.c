// SPDX-License-Identifier: GPL-2.0
/*
 * A lock is described through a witness: a process that has its memory mapped
 * and that the caller may inspect. That is one of its waiters, or the caller.
 * Whoever else is in its queues shares that memory, and may be named. An id in
 * the word proves nothing, as the witness could have written it: another user's
 * process is named as a holder only if it is seen to map the same file.
 */
#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/kallsyms.h>
#include <linux/pagemap.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/user_namespace.h>

#include "core/owner.h"
#include "core/walk.h"
#include "handle.h"
#include "inspect.h"

static_assert(GOSYNC_TYPE_MUTEX == GOSYNC_Q_MUTEX && GOSYNC_TYPE_SEMA == GOSYNC_Q_SEMA &&
	      GOSYNC_TYPE_RWMUTEX == GOSYNC_Q_WRITER && GOSYNC_TYPE_READER == GOSYNC_Q_READER &&
	      GOSYNC_TYPE_COND == GOSYNC_Q_COND && GOSYNC_TYPE_WAITGROUP == GOSYNC_Q_WAITGROUP &&
	      GOSYNC_TYPE_ONCE == GOSYNC_Q_ONCE);

/**
 * struct subject - the lock that is being described
 * @place: its name
 * @info: its record
 * @witness: its address space, grabbed; NULL if the lock was found through a kernel caller
 * @addr: where @witness has it
 * @page: of a lock in RAM: a reference, which keeps @place from naming another's
 * @disk: of a lock in a disk file: likewise
 * @file: what @witness maps at @addr, if anything, with a reference
 */
struct subject {
	struct gosync_place place;
	struct gosync_info *info;
	struct mm_struct *witness;
	unsigned long addr;
	struct page *page;
	struct file *disk;
	struct file *file;
};

struct inquiry {
	struct gosync_sink *sink;
	bool privileged;
	struct subject lock;
	struct gosync_rwmutex copy;
	struct gosync_walk walk;
};

static size_t size_of(unsigned int type)
{
	return type == GOSYNC_TYPE_RWMUTEX ? sizeof(struct gosync_rwmutex) : sizeof(u64);
}

/* The ids and capabilities that ptrace would ask for. Callable under a bucket lock. */
static bool may_inspect(const struct inquiry *q, struct task_struct *task)
{
	const struct cred *us = current_cred(), *its;
	bool same;

	if (!task_tgid_vnr(task))
		return false;
	if (q->privileged)
		return true;
	rcu_read_lock();
	its = __task_cred(task);
	same = uid_eq(us->fsuid, its->uid) && uid_eq(us->fsuid, its->euid) &&
	       uid_eq(us->fsuid, its->suid) && gid_eq(us->fsgid, its->gid) &&
	       gid_eq(us->fsgid, its->egid) && gid_eq(us->fsgid, its->sgid) &&
	       (us->user_ns == its->user_ns ? cap_issubset(its->cap_permitted, us->cap_permitted) :
					      !us->user_ns->parent);
	rcu_read_unlock();
	return same;
}

/* A queued waiter is inside its call, so its handle, its memory and its mm are all there. */
static bool pick_witness(struct gosync_walk *walk, const struct gosync_waiter *w)
{
	struct inquiry *q = container_of(walk, struct inquiry, walk);
	const struct gosync_handle *h = container_of(w->ref, struct gosync_handle, ref);
	bool process = w->ref->ops && h->member;
	struct gosync_word *copy = (void *)&q->copy;
	struct subject *lock = &q->lock;
	size_t i;

	if (!may_inspect(q, w->task) || !(process || q->privileged))
		return false;

	lock->info->type = w->class->type == GOSYNC_Q_READER ? GOSYNC_Q_WRITER : w->class->type;
	if (process) {
		lock->witness = w->task->mm;
		mmgrab(lock->witness);
		lock->addr = h->memory.addr;
		if (h->memory.file) {
			lock->disk = get_file(h->memory.file);
			return true;
		}
		lock->page = h->memory.pages[0];
		get_page(lock->page);
	}
	for (i = 0; i < size_of(lock->info->type) / sizeof(*copy); i++)
		copy[i].bits = __gosync_peek(gosync_word_at(w->ref, i * sizeof(*copy)));
	return true;
}

/* From the page cache alone, so that a filesystem that hangs does not hang its diagnosis. */
static bool copy_from_disk(struct inquiry *q)
{
	size_t done, n, size = size_of(q->lock.info->type);

	for (done = 0; done < size; done += n) {
		u64 at = q->lock.place.offset + done;
		struct page *page = find_get_page(q->lock.disk->f_mapping, at >> PAGE_SHIFT);
		bool valid = page && PageUptodate(page);

		n = min_t(size_t, size - done, PAGE_SIZE - offset_in_page(at));
		if (valid)
			memcpy((void *)&q->copy + done, page_address(page) + offset_in_page(at), n);
		if (page)
			put_page(page);
		if (!valid)
			return false;
	}
	return true;
}

static void find_file(struct subject *lock, struct mm_struct *mm)
{
	struct vm_area_struct *vma;

	if (mmap_read_lock_killable(mm))
		return;
	vma = vma_lookup(mm, lock->addr);
	if (vma && vma->vm_file) {
		lock->file = get_file(vma->vm_file);
		lock->info->offset = gosync_file_offset(vma, lock->addr);
	}
	mmap_read_unlock(mm);
}

static bool maps_lock(const struct subject *lock, struct mm_struct *mm)
{
	VMA_ITERATOR(vmi, mm, 0);
	struct vm_area_struct *vma;
	u64 offset = lock->info->offset;

	if (!lock->file || mmap_read_lock_killable(mm))
		return false;
	for_each_vma(vmi, vma) {
		if (vma->vm_file && vma->vm_file->f_mapping == lock->file->f_mapping &&
		    vma->vm_flags & VM_SHARED && offset >= gosync_file_offset(vma, vma->vm_start) &&
		    offset < gosync_file_offset(vma, vma->vm_end))
			break;
	}
	mmap_read_unlock(mm);
	return vma;
}

static bool shares_lock(const struct subject *lock, const struct gosync_member *m)
{
	bool shares;

	if (!mmget_not_zero(m->mm))
		return false;
	shares = maps_lock(lock, m->mm);
	mmput(m->mm);
	return shares;
}

/* Unless @task is NULL or outside the caller's PID namespace, name it in the record. */
static int put_task(struct inquiry *q, struct gosync_info *info, struct task_struct *task)
{
	char comm[TASK_COMM_LEN] = "";

	info->pid = task ? task_tgid_vnr(task) : 0;
	if (info->pid)
		get_task_comm(comm, task);
	if (info->pid && info->kind == GOSYNC_INFO_WAITER) {
		info->tid = task_pid_vnr(task);
		info->count = get_nr_threads(task);
	}
	return q->sink->put(q->sink, info, comm);
}

static int put_holder(struct inquiry *q, unsigned int type, u32 id, unsigned int count, bool proven)
{
	struct gosync_info info = { .kind = GOSYNC_INFO_HOLDER, .type = type, .count = count };
	struct gosync_member *m = gosync_member_get(id);
	struct task_struct *task = m ? get_pid_task(m->pid, PIDTYPE_TGID) : NULL;
	bool named = task && (proven || may_inspect(q, task) || shares_lock(&q->lock, m));
	int err;

	if (id == gosync_kernel_id || !q->lock.place.object)
		info.flags = GOSYNC_INFO_KERNEL;
	else if (!m)
		info.flags = GOSYNC_INFO_DEAD;
	err = put_task(q, &info, named && !info.flags ? task : NULL);
	if (task)
		put_task_struct(task);
	if (m)
		gosync_member_put(m);
	cond_resched();
	return err;
}

static int put_records(struct inquiry *q, enum gosync_queue_type queue, unsigned int type)
{
	unsigned int count;
	int err = 0;
	u32 id = 0;

	while (!err && (count = gosync_walk_records(&q->lock.place, queue, &id)))
		err = put_holder(q, type, id, count, true);
	return err;
}

static int put_holders(struct inquiry *q)
{
	unsigned int i, type = q->lock.info->type;
	u64 word = q->copy.word.bits;
	int err = 0;

	if (type == GOSYNC_TYPE_SEMA || type == GOSYNC_TYPE_COND)
		return 0;
	if (type == GOSYNC_TYPE_WAITGROUP)
		return put_records(q, GOSYNC_Q_CLAIM, type);
	if (word & GOSYNC_LOCKED)
		err = put_holder(q, type, gosync_owner(word), 1, false);
	if (type != GOSYNC_TYPE_RWMUTEX)
		return err;

	for (i = 0; !err && i < GOSYNC_RWMUTEX_SLOTS; i++) {
		word = q->copy.slots[i].bits;
		if (word & GOSYNC_SLOT_COUNT)
			err = put_holder(q, GOSYNC_TYPE_READER, GOSYNC_GET(GOSYNC_OWNER, word),
					 word & GOSYNC_SLOT_COUNT, false);
	}
	return err ?: put_records(q, GOSYNC_Q_READ_HOLD, GOSYNC_TYPE_READER);
}

static int put_waiter(struct gosync_walk *walk, const struct gosync_sighting *seen)
{
	struct gosync_info info = {
		.kind = GOSYNC_INFO_WAITER,
		.type = seen->type,
		.id = seen->seq,
		.waited_ns = ktime_get() - seen->since,
	};

	return put_task(container_of(walk, struct inquiry, walk), &info, seen->task);
}

static int put_lock(struct inquiry *q)
{
	char *buffer = kmalloc(PATH_MAX, GFP_KERNEL_ACCOUNT);
	const struct subject *lock = &q->lock;
	const char *name = "";
	int err;

	if (!buffer)
		return -ENOMEM;
	if (lock->file) {
		name = d_path(file_user_path(lock->file), buffer, PATH_MAX);
	} else if (!lock->place.object) {
		/* What has no symbol is printed as its address, which not even root is given. */
		sprint_symbol_no_offset(buffer, lock->place.offset);
		name = str_has_prefix(buffer, "0x") ? "" : buffer;
	}
	lock->info->kind = GOSYNC_INFO_LOCK;
	lock->info->id = gosync_place_id(&lock->place);
	lock->info->word = q->copy.word.bits;
	lock->info->flags |= lock->witness ? 0 : GOSYNC_INFO_KERNEL;
	err = q->sink->put(q->sink, lock->info, IS_ERR(name) ? "" : name);
	kfree(buffer);
	return err;
}

static int describe(struct inquiry *q)
{
	struct subject *lock = &q->lock;
	int err;

	/* A process of the caller's own user may still forbid it to learn its addresses. */
	lock->info->offset = q->privileged ? lock->addr : offset_in_page(lock->addr);
	if (lock->witness && mmget_not_zero(lock->witness)) {
		find_file(lock, lock->witness);
		mmput(lock->witness);
	}

	q->walk.pick = NULL;
	q->walk.report = put_waiter;
	err = put_lock(q) ?: put_holders(q) ?: gosync_walk_waiters(&q->walk, &lock->place);
	if (lock->file)
		fput(lock->file);
	return err;
}

static int inspect_place(struct inquiry *q, const struct gosync_place *place)
{
	struct subject *lock = &q->lock;
	struct gosync_info info = {};
	int ret;

	*lock = (struct subject){ .place = *place, .info = &info };
	q->walk.pick = pick_witness;
	q->walk.report = NULL;
	ret = gosync_walk_waiters(&q->walk, place);
	if (ret <= 0)
		return ret;

	if (lock->disk && !copy_from_disk(q)) {
		memset(&q->copy, 0, sizeof(q->copy));
		info.flags = GOSYNC_INFO_UNREAD;
	}
	ret = describe(q);
	if (lock->witness)
		mmdrop(lock->witness);
	if (lock->page)
		put_page(lock->page);
	if (lock->disk)
		fput(lock->disk);
	return ret;
}

static struct inquiry *new_inquiry(struct gosync_sink *sink)
{
	struct inquiry *q = kzalloc(sizeof(*q), GFP_KERNEL_ACCOUNT);

	if (q) {
		q->sink = sink;
		q->privileged = ns_capable_noaudit(&init_user_ns, CAP_SYS_PTRACE);
	}
	return q;
}

/* Every lock that has a waiter which the caller may inspect. */
int gosync_inspect_all(struct gosync_sink *sink)
{
	struct inquiry *q = new_inquiry(sink);
	int i, err = q ? 0 : -ENOMEM;

	for (i = 0; !err && i < GOSYNC_BUCKETS; i++) {
		struct gosync_place place = {};

		while (!err && gosync_walk_places(&gosync_semtable[i], &place))
			err = inspect_place(q, &place);
	}
	kfree(q);
	return err;
}

/* The object at @addr in the caller's memory, whether or not it has waiters. */
int gosync_inspect_one(struct gosync_sink *sink, u64 addr, unsigned int type)
{
	struct gosync_info info = { .type = type };
	struct gosync_memory memory;
	struct inquiry *q;
	int err = gosync_memory_get(&memory, addr, size_of(type));

	if (err)
		return err;
	q = new_inquiry(sink);
	if (!q) {
		err = -ENOMEM;
	} else if (copy_from_user(&q->copy, u64_to_user_ptr(addr), size_of(type))) {
		err = -EFAULT;
	} else {
		q->lock = (struct subject){ memory.place, &info, current->mm, memory.addr };
		err = describe(q);
	}
	kfree(q);
	gosync_memory_put(&memory);
	return err;
}

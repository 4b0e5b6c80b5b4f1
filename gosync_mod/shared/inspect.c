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
#include <linux/gosync_chan.h>
#include <linux/kallsyms.h>
#include <linux/pagemap.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/user_namespace.h>

#include "handle.h"
#include "inspect.h"
#include "queue/cursor.h"
#include "survey.h"
#include "sync/owner.h"
#include "sync/record.h"

/* A channel goes by the place and address of its readable event. The writable one follows. */
#define READABLE_AT	offsetof(struct gosync_chan, readable)
#define EVENT_GAP	(offsetof(struct gosync_chan, writable) - READABLE_AT)

/**
 * struct subject - the lock that is being described
 * @place: its name
 * @info: its record
 * @witness: its address space, grabbed; NULL if the lock was found through a kernel caller
 * @addr: where @witness has it
 * @private_to: if it is in private memory, the id of the process that has that; or 0
 * @shape: if it is a small RWMutex
 * @file: what @witness maps at @addr, if anything, with a reference
 * @own: the caller has named it in its own memory, which may be faulted in
 * @survey: if it is a channel, what is in that
 */
struct subject {
	struct gosync_place place;
	struct gosync_info *info;
	struct mm_struct *witness;
	unsigned long addr;
	u32 private_to;
	unsigned int shape;
	struct file *file;
	bool own;
	struct gosync_survey survey;
};

/* A waiter as it was under the bucket lock. It has a reference to the task. */
struct sighting {
	struct task_struct *task;
	u64 seq;
	ktime_t since;
	u32 flags;
};

struct inquiry {
	struct gosync_sink *sink;
	bool privileged;
	struct subject lock;
	struct gosync_rwmutex copy;
};

static size_t size_of(unsigned int type, unsigned int shape)
{
	return type == GOSYNC_TYPE_RWMUTEX ? GOSYNC_SHAPE_SIZE(shape) : sizeof(u64);
}

/* The type of the object that @w waits for. */
static unsigned int type_of(const struct gosync_waiter *w)
{
	if (w->class->type == GOSYNC_TYPE_READER || w->ref->shape)
		return GOSYNC_TYPE_RWMUTEX;
	return w->class->type == GOSYNC_TYPE_REPAIR ? GOSYNC_TYPE_MUTEX : w->class->type;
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

/* Call @visit for each type of queue that the lock may have, until it returns other than 0. */
static int visit_queues(struct inquiry *q, int (*visit)(struct inquiry *q, unsigned int type))
{
	unsigned int type;
	int ret = 0;

	for (type = 0; !ret && type <= GOSYNC_TYPE_SENDER; type++)
		ret = visit(q, type | GOSYNC_Q_LAPSED) ?: visit(q, type);
	return ret;
}

static struct gosync_place queue_place(const struct subject *lock, unsigned int type)
{
	struct gosync_place place = lock->place;

	if (lock->info->type == GOSYNC_TYPE_CHAN && (type & ~GOSYNC_Q_LAPSED) == GOSYNC_TYPE_SENDER)
		place.offset += EVENT_GAP;
	return place;
}

static unsigned int open_length(const struct inquiry *q, unsigned int type)
{
	struct gosync_place place = queue_place(&q->lock, type);
	u64 tag = GOSYNC_OPEN;

	return gosync_queue_length(&place, type, &tag);
}

/*
 * Whose waiter @w is: for a descriptor's, the first thread of its process. NULL for a
 * placeholder, or if that process is gone. Under RCU and the bucket lock.
 */
static struct task_struct *task_behind(const struct gosync_waiter *w)
{
	if (!w->sleeper)
		return NULL;
	return w->sleeper->task ?: pid_task(gosync_handle_of(w)->member->pid, PIDTYPE_TGID);
}

static bool can_witness(struct gosync_entry *e, void *inquiry)
{
	const struct gosync_waiter *w = gosync_waiter_of(e);
	const struct gosync_handle *h = gosync_handle_of(w);
	struct inquiry *q = inquiry;
	bool allowed, process = h && h->member;
	struct task_struct *task;

	rcu_read_lock();
	task = task_behind(w);
	allowed = task && may_inspect(q, task);
	rcu_read_unlock();
	return allowed && (process || q->privileged);
}

/* A waiter with a sleeper leaves its queue before its member, and so that mm, can be freed. */
static bool pick_witness(struct gosync_entry *e, void *inquiry)
{
	const struct gosync_waiter *w = gosync_waiter_of(e);
	const struct gosync_handle *h = gosync_handle_of(w);
	struct inquiry *q = inquiry;
	struct subject *lock = &q->lock;

	if (!can_witness(e, q))
		return false;

	lock->info->type = type_of(w);
	lock->shape = w->ref->shape;
	if (h && h->member) {
		lock->witness = h->member->mm;
		mmgrab(lock->witness);
		lock->addr = h->memory.addr;
		lock->private_to = h->ref.private ? h->ref.id : 0;
	} else {
		memcpy(&q->copy, w->ref->word, size_of(lock->info->type, lock->shape));
	}
	return true;
}

static int find_witness(struct inquiry *q, unsigned int type)
{
	unsigned int length = open_length(q, type);

	return length ? gosync_queue_walk(&q->lock.place, type, length, pick_witness, q) : 0;
}

/* It faults nothing in, so that a filesystem that hangs does not hang its diagnosis. */
static bool copy_from_witness(struct inquiry *q)
{
	const struct subject *lock = &q->lock;
	size_t done, n, size = size_of(lock->info->type, lock->shape);
	struct gosync_ref now;
	struct page *page;
	bool valid = true;

	if (mmap_read_lock_killable(lock->witness))
		return false;
	for (done = 0; valid && done < size; done += n) {
		unsigned long addr = lock->addr + done;

		n = min_t(size_t, size - done, PAGE_SIZE - offset_in_page(addr));
		valid = vma_lookup(lock->witness, addr) &&
			get_user_pages_remote(lock->witness, addr, 1, FOLL_NOFAULT, &page, NULL) == 1;
		if (!valid)
			break;
		/* The witness may have mapped something else there by now. */
		valid = done || (!gosync_name_page(page, lock->witness, addr, &now) &&
				 gosync_same_place(&now.place, &lock->place));
		if (valid)
			memcpy((void *)&q->copy + done, page_address(page) + offset_in_page(addr), n);
		put_page(page);
	}
	mmap_read_unlock(lock->witness);
	return valid;
}

static int read_channel(struct inquiry *q, unsigned long start)
{
	struct subject *lock = &q->lock;
	int err = gosync_survey_channel(&lock->survey, lock->own ? NULL : lock->witness, lock->file, start);

	q->copy.word.bits = lock->survey.config;
	lock->info->count = lock->survey.length;
	lock->info->flags |= (lock->survey.config ? 0 : GOSYNC_INFO_UNREAD) |
			     (lock->survey.closed ? GOSYNC_INFO_CLOSED : 0);
	return err;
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
	struct gosync_member *m = gosync_member_get(q->lock.private_to ?: id);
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

static int put_records(struct inquiry *q, unsigned int queue, unsigned int type)
{
	unsigned int count;
	int err = 0;
	u64 id;

	for (id = 0; !err && (count = gosync_queue_length(&q->lock.place, queue, &id)); id++)
		err = put_holder(q, type, id, count, true);
	return err;
}

/* One holder for all the slots that a process has on one side of a channel. */
static int put_slot_owners(struct inquiry *q)
{
	unsigned int i, first = 0, n = q->lock.survey.nr_owners;
	const u64 *owners = q->lock.survey.owners;
	int err = 0;

	for (i = 1; !err && i <= n; i++) {
		if (i < n && owners[i] == owners[first])
			continue;
		err = put_holder(q, owners[first] & ~GOSYNC_OWNER,
				 GOSYNC_GET(GOSYNC_OWNER, owners[first]), i - first, false);
		first = i;
	}
	return err;
}

static int put_holders(struct inquiry *q)
{
	unsigned int i, type = q->lock.info->type;
	u64 word = q->copy.word.bits;
	int err = 0;

	if (type == GOSYNC_TYPE_CHAN)
		return put_slot_owners(q);
	if (type == GOSYNC_TYPE_COND || type >= GOSYNC_TYPE_RECEIVER)
		return 0;
	if (type == GOSYNC_TYPE_SEMA)
		return put_records(q, GOSYNC_Q_LOAN, type);
	if (type == GOSYNC_TYPE_WAITGROUP)
		return put_records(q, GOSYNC_Q_CLAIM, type);
	if (word & GOSYNC_LOCKED)
		err = put_holder(q, type, gosync_owner(word), 1, false);
	if (type != GOSYNC_TYPE_RWMUTEX)
		return err;

	for (i = 0; !err && i < GOSYNC_SHAPE_SLOTS(q->lock.shape); i++) {
		word = __gosync_slot(&q->copy.word, q->lock.shape, i)->bits;
		if (word & GOSYNC_SLOT_COUNT)
			err = put_holder(q, GOSYNC_TYPE_READER, GOSYNC_GET(GOSYNC_OWNER, word),
					 word & GOSYNC_SLOT_COUNT, false);
	}
	return err ?: put_records(q, GOSYNC_Q_READ_HOLD, GOSYNC_TYPE_READER);
}

static bool sight(struct gosync_entry *e, void *next)
{
	const struct gosync_waiter *w = gosync_waiter_of(e);
	struct sighting **seen = next;
	struct task_struct *task;
	u32 flags = 0;

	if (w->sleeper && w->sleeper->notify)
		flags = w->sleeper->task ? GOSYNC_INFO_SELECT : GOSYNC_INFO_POLL;
	rcu_read_lock();
	task = task_behind(w);
	if (task)
		*(*seen)++ = (struct sighting){ get_task_struct(task), e->seq, w->since, flags };
	rcu_read_unlock();
	return false;
}

/* The queue is copied first, since the caller's buffer may fault. */
static int put_waiters(struct inquiry *q, unsigned int type)
{
	struct gosync_place place = queue_place(&q->lock, type);
	unsigned int length = open_length(q, type);
	struct sighting *all, *end, *seen;
	int err;

	if (!length)
		return 0;
	all = kvmalloc_array(length, sizeof(*all), GFP_KERNEL_ACCOUNT);
	if (!all)
		return -ENOMEM;
	end = all;
	err = gosync_queue_walk(&place, type, length, sight, &end);
	for (seen = all; seen < end; seen++) {
		struct gosync_info info = {
			.kind = GOSYNC_INFO_WAITER,
			.type = type & ~GOSYNC_Q_LAPSED,
			.flags = seen->flags,
			.id = seen->seq,
			.waited_ns = ktime_get() - seen->since,
		};

		err = err ?: put_task(q, &info, seen->task);
		put_task_struct(seen->task);
		cond_resched();
	}
	kvfree(all);
	return err;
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
	bool channel = lock->info->type == GOSYNC_TYPE_CHAN;
	unsigned long start = lock->addr - (channel && lock->witness ? READABLE_AT : 0);
	int err = 0;

	/* A process of the caller's own user may still forbid it to learn its addresses. */
	lock->info->offset = q->privileged ? start : offset_in_page(start);
	if (lock->witness && mmget_not_zero(lock->witness)) {
		lock->file = gosync_mapped_file(lock->witness, start, &lock->info->offset);
		if ((lock->info->flags & GOSYNC_INFO_UNREAD) && copy_from_witness(q))
			lock->info->flags &= ~GOSYNC_INFO_UNREAD;
		if (channel && !(lock->info->flags & GOSYNC_INFO_UNREAD))
			err = read_channel(q, start);
		mmput(lock->witness);
	}
	if (lock->info->flags & GOSYNC_INFO_UNREAD)
		memset(&q->copy, 0, sizeof(q->copy));

	err = err ?: put_lock(q) ?: put_holders(q) ?: visit_queues(q, put_waiters);
	kvfree(lock->survey.owners);
	if (lock->file)
		fput(lock->file);
	return err;
}

/* Widen the subject from an event to its channel. False if the other event will be listed. */
static bool widen_to_channel(struct inquiry *q)
{
	struct subject *lock = &q->lock;
	bool senders = lock->info->type == GOSYNC_TYPE_SENDER;

	lock->info->type = GOSYNC_TYPE_CHAN;
	lock->info->flags |= GOSYNC_INFO_UNREAD;
	if (!senders)
		return true;
	lock->place.offset -= EVENT_GAP;
	lock->addr -= lock->witness ? EVENT_GAP : 0;
	return !open_length(q, GOSYNC_TYPE_RECEIVER) ||
	       gosync_queue_walk(&lock->place, GOSYNC_TYPE_RECEIVER,
				 open_length(q, GOSYNC_TYPE_RECEIVER), can_witness, q) <= 0;
}

static int inspect_place(struct inquiry *q, const struct gosync_place *place)
{
	struct subject *lock = &q->lock;
	struct gosync_info info = {};
	int ret;

	*lock = (struct subject){ .place = *place, .info = &info };
	ret = visit_queues(q, find_witness);
	if (ret <= 0)
		return ret;

	info.flags = lock->witness ? GOSYNC_INFO_UNREAD : 0;
	ret = info.type < GOSYNC_TYPE_RECEIVER || widen_to_channel(q) ? describe(q) : 0;
	if (lock->witness)
		mmdrop(lock->witness);
	return ret;
}

/* Move @key, which starts as zero, to the next place in @b that has any entry. */
static bool next_place(struct gosync_bucket *b, struct gosync_key *key)
{
	bool found;

	key->type = GOSYNC_Q_ALL_LOANS;	/* the last there is */
	raw_spin_lock_irq(&b->lock);
	found = gosync_queue_after(b, key);
	raw_spin_unlock_irq(&b->lock);
	return found;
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
		struct gosync_key key = {};

		while (!err && next_place(&gosync_semtable[i], &key)) {
			err = inspect_place(q, &key.place);
			cond_resched();
		}
	}
	kfree(q);
	return err;
}

/* The object at @addr in the caller's memory, whether or not it has waiters. */
int gosync_inspect_one(struct gosync_sink *sink, u64 addr, unsigned int type, unsigned int shape)
{
	struct gosync_info info = { .type = type };
	struct gosync_memory memory;
	struct gosync_ref ref;
	struct inquiry *q;
	int err;

	addr += type == GOSYNC_TYPE_CHAN ? READABLE_AT : 0;
	err = gosync_memory_find(&memory, addr, size_of(type, shape), &ref);
	if (err)
		return err;
	gosync_memory_unpin(&memory);
	q = new_inquiry(sink);
	if (!q) {
		err = -ENOMEM;
	} else if (copy_from_user(&q->copy, u64_to_user_ptr(addr), size_of(type, shape))) {
		err = -EFAULT;
	} else {
		q->lock = (struct subject){ ref.place, &info, current->mm, memory.addr, .shape = shape };
		q->lock.own = true;
		err = describe(q);
	}
	kfree(q);
	return err;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * The process itself is the authority on a member's death, and is asked whenever
 * it matters. An mmu_notifier usually tells first, but is late while anything
 * else holds the mm; a slow sweep finds the dead that nobody asks about.
 *
 *	waiter's step				death
 *	lock(watch_lock)			lock(watch_lock)
 *	dead? wake itself : join watches	dead = true
 *	unlock(watch_lock)			unlock(watch_lock); wake all watches
 *
 * A live member keeps the module loaded: after a reload its id would be unknown,
 * and so dead, and its locks would be taken from it.
 */
#include <linux/hashtable.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/wait_bit.h>

#include "cases.h"
#include "epoch.h"
#include "member.h"
#include "placeholder.h"
#include "poll.h"
#include "quota.h"
#include "record.h"
#include "tick.h"
#include "wait/wait.h"

/* No id is also a thread's: libgosync-pthread.so has some where glibc looks for those. */
#define ID_MIN		(1U << 23)
#define ID_MAX		GOSYNC_GET(GOSYNC_OWNER, ~0ULL)
#define SWEEP_PERIOD	HZ

static_assert(ID_MIN > PID_MAX_LIMIT);

/* Read under RCU; tables_lock guards changes to them and to last_id. */
static DEFINE_HASHTABLE(by_id, 12);
static DEFINE_HASHTABLE(by_mm, 12);
static DEFINE_SPINLOCK(tables_lock);
static u32 last_id;
u32 gosync_kernel_id __ro_after_init;

struct workqueue_struct *gosync_wq;
static LLIST_HEAD(retired);
static atomic_t unfreed;
static void sweep(struct work_struct *work);
static DECLARE_DELAYED_WORK(sweeper, sweep);

/* From any context. The module's exit waits for whoever can be in here without a reference. */
static void mark_dead(struct gosync_member *m)
{
	unsigned long flags;
	bool first;

	raw_spin_lock_irqsave(&m->watch_lock, flags);
	first = !m->dead;
	smp_store_release(&m->dead, true); /* pairs with lives() */
	raw_spin_unlock_irqrestore(&m->watch_lock, flags);
	if (first) {
		gosync_epoch_count_death();
		queue_work(gosync_wq, &m->cleanup);
		module_put(THIS_MODULE);
	}
}

/* Under RCU. */
static bool lives(struct gosync_member *m)
{
	struct task_struct *task;

	/* Pairs with mark_dead(): whoever takes over a lock sees all that the dead wrote. */
	if (smp_load_acquire(&m->dead))
		return false;
	task = pid_task(m->pid, PIDTYPE_TGID);
	if (task && atomic_read(&task->signal->live) && READ_ONCE(task->self_exec_id) == m->exec_id)
		return true;

	/* Likewise. Pairs with the full barriers of do_exit()'s and exec's atomic operations. */
	smp_mb();
	mark_dead(m);
	return false;
}

/* The member that has @id, dead or alive, or NULL. Under RCU. */
struct gosync_member *gosync_member_rcu(u32 id)
{
	struct gosync_member *m;

	hash_for_each_possible_rcu(by_id, m, by_id, id) {
		if (m->id == id)
			return m;
	}
	return NULL;
}

bool gosync_member_alive(u32 id)
{
	struct gosync_member *m;
	bool alive;

	rcu_read_lock();
	m = gosync_member_rcu(id);
	alive = m ? lives(m) : id == gosync_kernel_id;
	rcu_read_unlock();
	if (!m)
		smp_rmb(); /* pairs with clean_up(): it left the table after its last write */
	return alive;
}

/* The live member that has @id, with a reference, or NULL. */
struct gosync_member *gosync_member_get(u32 id)
{
	struct gosync_member *m;

	rcu_read_lock();
	m = gosync_member_rcu(id);
	if (m && !(lives(m) && refcount_inc_not_zero(&m->refs)))
		m = NULL;
	rcu_read_unlock();
	return m;
}

/* The live member that has @mm, with a reference, or NULL. */
struct gosync_member *gosync_member_find(const struct mm_struct *mm)
{
	struct gosync_member *m;

	rcu_read_lock();
	hash_for_each_possible_rcu(by_mm, m, by_mm, (unsigned long)mm) {
		if (m->mm == mm && lives(m) && refcount_inc_not_zero(&m->refs))
			break;
	}
	rcu_read_unlock();
	return m;
}

/* Have a queue woken when member @id dies. Fails if it is dead already. Under a bucket's lock. */
bool gosync_watch(struct gosync_watch *watch, u32 id, const struct gosync_class *class,
		  const struct gosync_place *place)
{
	struct gosync_member *m;
	bool alive;

	rcu_read_lock();
	m = gosync_member_rcu(id);
	alive = m || id == gosync_kernel_id;
	if (m != READ_ONCE(watch->member)) {
		gosync_unwatch(watch);
		if (m) {
			raw_spin_lock(&m->watch_lock);
			alive = !m->dead;
			if (alive) {
				watch->class = class;
				watch->place = place;
				list_add(&watch->list, &m->watches);
				WRITE_ONCE(watch->member, m);
			}
			raw_spin_unlock(&m->watch_lock);
		}
	}
	rcu_read_unlock();
	return alive;
}

void gosync_unwatch(struct gosync_watch *watch)
{
	struct gosync_member *m;
	unsigned long flags;

	rcu_read_lock();
	m = smp_load_acquire(&watch->member); /* pairs with wake_one() */
	if (m) {
		raw_spin_lock_irqsave(&m->watch_lock, flags);
		if (watch->member)
			list_del(&watch->list);
		WRITE_ONCE(watch->member, NULL);
		raw_spin_unlock_irqrestore(&m->watch_lock, flags);
	}
	rcu_read_unlock();
}

static bool wake_one(struct gosync_member *m)
{
	const struct gosync_class *class = NULL;
	struct gosync_watch *watch;
	struct gosync_place place;

	raw_spin_lock_irq(&m->watch_lock);
	watch = list_first_entry_or_null(&m->watches, struct gosync_watch, list);
	if (watch) {
		list_del(&watch->list);
		class = watch->class;
		place = *watch->place;
		/* Pairs with gosync_unwatch(). From here on the watch may be gone. */
		smp_store_release(&watch->member, NULL);
	}
	raw_spin_unlock_irq(&m->watch_lock);
	if (class)
		gosync_wake_queue(class, &place);
	return class;
}

static void clean_up(struct work_struct *work)
{
	struct gosync_member *m = container_of(work, struct gosync_member, cleanup);

	gosync_pollers_end_all(m);
	while (wake_one(m))
		cond_resched();
	gosync_tick_for_death();

	spin_lock(&tables_lock);
	hash_del_rcu(&m->by_id);
	hash_del_rcu(&m->by_mm);
	spin_unlock(&tables_lock);
	gosync_member_put(m);
}

static void free_after_rcu(struct rcu_head *rcu)
{
	struct gosync_member *m = container_of(rcu, struct gosync_member, rcu);

	put_pid(m->pid);
	kfree(m);
	if (atomic_dec_and_test(&unfreed))
		wake_up_var(&unfreed);
}

#ifdef CONFIG_MMU_NOTIFIER
static void mm_ended(struct mmu_notifier *notifier, struct mm_struct *mm)
{
	mark_dead(container_of(notifier, struct gosync_member, notifier));
}

static void notifier_gone(struct mmu_notifier *notifier)
{
	call_rcu(&container_of(notifier, struct gosync_member, notifier)->rcu, free_after_rcu);
}

static const struct mmu_notifier_ops notifier_ops = {
	.release = mm_ended,
	.free_notifier = notifier_gone,
};

static int follow_mm(struct gosync_member *m)
{
	m->notifier.ops = &notifier_ops;
	return mmu_notifier_register(&m->notifier, m->mm);
}

static void free_member(struct gosync_member *m)
{
	mmu_notifier_put(&m->notifier);
}
#else
static int follow_mm(struct gosync_member *m)
{
	return 0;
}

static void free_member(struct gosync_member *m)
{
	call_rcu(&m->rcu, free_after_rcu);
}
#endif

/*
 * Freeing is left to the sweep. It starts an SRCU grace period, and an exit that
 * meets one in progress takes 15 ms longer.
 */
void gosync_member_put(struct gosync_member *m)
{
	if (!refcount_dec_and_test(&m->refs))
		return;
	gosync_records_free_all(m);
	gosync_placeholders_free_all(m);
	gosync_cases_free(m->spare_cases);
	llist_add(&m->retired, &retired);
	queue_delayed_work(gosync_wq, &sweeper, SWEEP_PERIOD);
}

static void free_retired(void)
{
	struct gosync_member *m, *next;

	llist_for_each_entry_safe(m, next, llist_del_all(&retired), retired) {
		gosync_quota_put(m->quota);
		mmdrop(m->mm);
		atomic_inc(&unfreed);
		free_member(m);
		cond_resched();
	}
}

static void sweep(struct work_struct *work)
{
	struct gosync_member *m;
	bool any = false;
	size_t i;

	free_retired();
	for (i = 0; i < HASH_SIZE(by_id); i++) {
		if (hlist_empty(&by_id[i]))
			continue;
		rcu_read_lock();
		hlist_for_each_entry_rcu(m, &by_id[i], by_id)
			any |= lives(m);
		rcu_read_unlock();
		cond_resched();
	}
	if (any)
		queue_delayed_work(gosync_wq, &sweeper, SWEEP_PERIOD);
}

static struct gosync_member *new_member(struct task_struct *task, struct mm_struct *mm)
{
	struct gosync_member *m = kzalloc(sizeof(*m), GFP_KERNEL_ACCOUNT);
	int err = -ENOMEM;

	if (!m)
		return ERR_PTR(err);
	m->mm = mm;
	m->exec_id = task->self_exec_id;
	refcount_set(&m->refs, 1);
	raw_spin_lock_init(&m->watch_lock);
	INIT_LIST_HEAD(&m->watches);
	raw_spin_lock_init(&m->records_lock);
	INIT_LIST_HEAD(&m->records);
	xa_init_flags(&m->placeholders, XA_FLAGS_ACCOUNT);
	INIT_LIST_HEAD(&m->pollers);
	mutex_init(&m->lock);
	INIT_WORK(&m->cleanup, clean_up);

	/* A lock cannot fail, so this ignores the cap. A process has one, and the sweep frees it. */
	m->quota = gosync_quota_get(false);
	if (m->quota)
		err = follow_mm(m);
	if (err) {
		if (m->quota)
			gosync_quota_put(m->quota);
		kfree(m);
		return ERR_PTR(err);
	}
	mmgrab(mm);
	m->pid = get_task_pid(task, PIDTYPE_TGID);
	return m;
}

/* Under tables_lock and RCU. An id comes round again after nearly 2^31 others. */
static u32 next_id(void)
{
	do
		last_id = last_id < ID_MAX ? last_id + 1 : ID_MIN;
	while (last_id == gosync_kernel_id || gosync_member_rcu(last_id));
	return last_id;
}

/* The caller keeps @mm from ending. */
static struct gosync_member *enrol(struct task_struct *task, struct mm_struct *mm)
{
	struct gosync_member *rival, *m = gosync_member_find(mm);

	if (m)
		return m;
	m = new_member(task, mm);
	if (IS_ERR(m))
		return m;

	spin_lock(&tables_lock);
	rival = gosync_member_find(mm);
	if (!rival) {
		__module_get(THIS_MODULE);
		refcount_inc(&m->refs);
		rcu_read_lock();
		m->id = next_id();
		rcu_read_unlock();
		hash_add_rcu(by_id, &m->by_id, m->id);
		hash_add_rcu(by_mm, &m->by_mm, (unsigned long)mm);
	}
	spin_unlock(&tables_lock);

	if (rival) {
		m->dead = true;
		gosync_member_put(m);
	}
	queue_delayed_work(gosync_wq, &sweeper, SWEEP_PERIOD);
	return rival ?: m;
}

/*
 * The caller's member, enrolled if need be. It cannot die during the call, so the
 * caller needs no reference. An id is in memory but dies with a process, so each
 * address space has one process that may use it.
 */
struct gosync_member *gosync_member_self(void)
{
	struct gosync_member *m;
	bool ours;

	if (!current->mm || current->vfork_done)
		return ERR_PTR(-EPERM);
	rcu_read_lock();
	hash_for_each_possible_rcu(by_mm, m, by_mm, (unsigned long)current->mm) {
		if (m->mm == current->mm && m->pid == task_tgid(current) && !READ_ONCE(m->dead))
			break;
	}
	rcu_read_unlock();
	if (m)
		return m;

	m = enrol(current, current->mm);
	if (IS_ERR(m))
		return m;
	ours = m->pid == task_tgid(current);
	gosync_member_put(m);
	return ours ? m : ERR_PTR(-EPERM);
}

/* The caller keeps @task from an exec. */
static struct gosync_member *enrol_child(struct task_struct *task)
{
	struct gosync_member *m = ERR_PTR(-ESRCH);
	struct mm_struct *mm = get_task_mm(task);

	if (!mm)
		return m;
	if (mm != current->mm && !task->vfork_done && (task->flags & PF_FORKNOEXEC))
		m = enrol(task, mm);
	mmput(mm);

	/* If the child is exiting, this may be a second member, which knows nothing of its past. */
	if (IS_ERR(m) || gosync_member_alive(m->id))
		return m;
	gosync_member_put(m);
	return ERR_PTR(-ESRCH);
}

/* The member of a child of the caller's that has not exited or exec'd, with a reference. */
struct gosync_member *gosync_member_child(pid_t pid)
{
	struct gosync_member *m = ERR_PTR(-EINTR);
	struct task_struct *task;

	rcu_read_lock();
	task = pid_task(find_vpid(pid), PIDTYPE_TGID);
	if (task && same_thread_group(rcu_dereference(task->real_parent), current))
		get_task_struct(task);
	else
		task = NULL;
	rcu_read_unlock();
	if (!task)
		return ERR_PTR(-ESRCH);

	if (!down_read_killable(&task->signal->exec_update_lock)) {
		m = enrol_child(task);
		up_read(&task->signal->exec_update_lock);
	}
	put_task_struct(task);
	return m;
}

/* Words outlive the module, so ids start where those of an earlier load are unlikely to be. */
int __init gosync_members_init(void)
{
	gosync_kernel_id = ID_MIN + get_random_u32() % (ID_MAX - ID_MIN);
	last_id = gosync_kernel_id;
	gosync_wq = alloc_workqueue("gosync", WQ_UNBOUND | WQ_HIGHPRI, 0);
	return gosync_wq ? 0 : -ENOMEM;
}

/* Every member is dead by now. */
void gosync_members_exit(void)
{
	flush_workqueue(gosync_wq);
	cancel_delayed_work_sync(&sweeper);
	gosync_tick_exit();
	destroy_workqueue(gosync_wq);
	free_retired();

	/* The count waits for the callbacks to run, and the other two for them to return. */
	wait_var_event(&unfreed, !atomic_read(&unfreed));
	mmu_notifier_synchronize();
	rcu_barrier();
}

/* SPDX-License-Identifier: GPL-2.0 */
/* The processes that use gosync: who they are, and whether they live. */
#ifndef GOSYNC_SHARED_MEMBER_H
#define GOSYNC_SHARED_MEMBER_H

#include <linux/mmu_notifier.h>
#include <linux/mutex.h>
#include <linux/refcount.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

struct gosync_cases;
struct gosync_class;
struct gosync_place;
struct gosync_quota;

/**
 * struct gosync_member - a process, from its first use until it exits or execs
 * @id: what words hold
 * @dead: set once, under @watch_lock
 * @mm: by which the process's threads find this
 * @pid: of the thread group
 * @exec_id: the process's when it enrolled
 * @closed: see struct gosync_enrol
 * @refs: one for being in the tables, and one for each task of another process that uses it
 * @quota: what this and its records are charged to
 * @by_id: in that table
 * @by_mm: in that table
 * @watch_lock: guards @watches; nests inside a bucket's lock
 * @watches: waiters to wake at its death
 * @records_lock: guards @records; nests inside a bucket's lock
 * @records: see record.c
 * @placeholders: of its threads, by their ids: see placeholder.c
 * @spare_cases: the memory of its last select, or NULL: see cases.c
 * @pollers: its pollable descriptors: see poll.c
 * @lock: guards @counted, and changes to @closed
 * @counted: it has had its GOSYNC_OP_BIRTH claim
 * @notifier: tells of the end of @mm
 * @cleanup: what follows a death
 * @retired: in the list of those that only wait to be freed
 * @rcu: for that
 */
struct gosync_member {
	u32 id;
	bool dead;
	struct mm_struct *mm;
	struct pid *pid;
	u64 exec_id;
	u32 __user *closed;
	refcount_t refs;
	struct gosync_quota *quota;
	struct hlist_node by_id;
	struct hlist_node by_mm;
	raw_spinlock_t watch_lock;
	struct list_head watches;
	raw_spinlock_t records_lock;
	struct list_head records;
	struct xarray placeholders;
	struct gosync_cases *spare_cases;
	struct list_head pollers;
	struct mutex lock;
	bool counted;
#ifdef CONFIG_MMU_NOTIFIER
	struct mmu_notifier notifier;
#endif
	struct work_struct cleanup;
	struct llist_node retired;
	struct rcu_head rcu;
};

/**
 * struct gosync_watch - a waiter's interest in one member's death
 * @member: whose, or NULL
 * @list: in that member's watches
 * @class: of the queue to wake
 * @place: of that queue
 */
struct gosync_watch {
	struct gosync_member *member;
	struct list_head list;
	const struct gosync_class *class;
	const struct gosync_place *place;
};

/* For all of the module's work items. */
extern struct workqueue_struct *gosync_wq;

/* The id under which gosync_shared_*() hold locks. It lives as long as the module. */
extern u32 gosync_kernel_id;

int gosync_members_init(void);
void gosync_members_exit(void);

struct gosync_member *gosync_member_find(const struct mm_struct *mm);
struct gosync_member *gosync_member_rcu(u32 id);
struct gosync_member *gosync_member_get(u32 id);
struct gosync_member *gosync_member_self(void);
struct gosync_member *gosync_member_child(pid_t pid);
void gosync_member_put(struct gosync_member *m);
bool gosync_member_alive(u32 id);

bool gosync_watch(struct gosync_watch *watch, u32 id, const struct gosync_class *class,
		  const struct gosync_place *place);
void gosync_unwatch(struct gosync_watch *watch);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The slow paths, for any ref. A wait is gosync_wait() on one of these classes.
 * The rest return 0, -EPERM if the caller does not hold what it gives up,
 * -EOVERFLOW or -ERANGE if a count would grow too large or negative, or an error
 * from the ref's operations.
 */
#ifndef GOSYNC_SYNC_PRIMITIVES_H
#define GOSYNC_SYNC_PRIMITIVES_H

#include <linux/gosync_inspect.h>

#include "wait/wait.h"

extern const struct gosync_class gosync_mutex_class, gosync_sema_class, gosync_writer_class,
	gosync_reader_class, gosync_cond_class, gosync_waitgroup_class, gosync_once_class,
	gosync_repair_class, gosync_receiver_class, gosync_sender_class;

const struct gosync_class *gosync_case_class(u32 op);

int __must_check gosync_ref_consistent(const struct gosync_class *class, struct gosync_ref *ref);
int __must_check gosync_ref_release(struct gosync_ref *ref, unsigned int n, bool handoff);
int __must_check gosync_ref_runlock(struct gosync_ref *ref, unsigned int slot);
int __must_check gosync_ref_once_done(struct gosync_ref *ref);

/* Move a hold from member @from to the member that @ref is for. */
int __must_check gosync_ref_mutex_take_over(struct gosync_ref *ref, u32 from);
int __must_check gosync_ref_rwmutex_take_over(struct gosync_ref *ref, u32 from);

/**
 * struct gosync_cond_call - a wait on a Cond
 * @cond: the Cond
 * @lock: the lock that the caller holds
 * @lock_class: the side of it
 * @terms: of the wait for a notification
 * @relock_deadline: of the wait for a shared lock afterwards
 * @locked: out: 0 or -EOWNERDEAD if the lock has been taken again; -EALREADY if it
 *	was never released; otherwise the caller has to take it
 */
struct gosync_cond_call {
	struct gosync_ref *cond;
	struct gosync_ref *lock;
	const struct gosync_class *lock_class;
	struct gosync_terms *terms;
	ktime_t relock_deadline;
	int locked;
};

int __must_check gosync_ref_cond_wait(struct gosync_cond_call *call);
int __must_check gosync_ref_notify(struct gosync_ref *cond, bool all);
void gosync_ref_forward(struct gosync_ref *cond);

int __must_check gosync_ref_add(struct gosync_ref *ref, int delta);
int __must_check gosync_ref_claim(struct gosync_ref *ref);
int __must_check gosync_ref_done(struct gosync_ref *ref, bool abandon);
int __must_check gosync_ref_waitgroup_consistent(struct gosync_ref *ref);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The slow paths, for any ref. A wait is gosync_wait() on one of these classes.
 * The rest return 0, -EPERM if the caller does not hold what it gives up,
 * -EOVERFLOW or -ERANGE if a count would grow too large or negative, or an error
 * from the ref's operations.
 */
#ifndef GOSYNC_CORE_PRIMITIVES_H
#define GOSYNC_CORE_PRIMITIVES_H

#include "wait.h"

extern const struct gosync_class gosync_mutex_class, gosync_sema_class, gosync_writer_class,
	gosync_reader_class, gosync_cond_class, gosync_waitgroup_class, gosync_once_class;

int __must_check gosync_ref_consistent(const struct gosync_class *class, struct gosync_ref *ref);
int __must_check gosync_ref_release(struct gosync_ref *ref, unsigned int n, bool handoff);
int __must_check gosync_ref_runlock(struct gosync_ref *ref, unsigned int slot);
int __must_check gosync_ref_once_done(struct gosync_ref *ref);

/* Returns GOSYNC_COND_* flags, or an error if @lock was never released. */
int __must_check gosync_ref_cond_wait(struct gosync_ref *cond, const struct gosync_class *class,
				      struct gosync_ref *lock, struct gosync_terms *terms);
int __must_check gosync_ref_notify(struct gosync_ref *cond, bool all);

int __must_check gosync_ref_add(struct gosync_ref *ref, int delta);
int __must_check gosync_ref_claim(struct gosync_ref *ref);
int __must_check gosync_ref_done(struct gosync_ref *ref, bool abandon);
int __must_check gosync_ref_waitgroup_consistent(struct gosync_ref *ref);

#endif

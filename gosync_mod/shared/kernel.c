// SPDX-License-Identifier: GPL-2.0
/* The gosync_shared_*() calls: a driver's side of a lock that processes can write. */
#include <gosync/shared.h>
#include <linux/export.h>

#include "core/primitives.h"
#include "handle.h"

enum action { LOCK, UNLOCK, CONSISTENT, ACQUIRE, RELEASE };

static int act(struct gosync_word *word, enum action action, long arg)
{
	struct gosync_terms terms = { .state = TASK_INTERRUPTIBLE };
	struct gosync_handle h;
	int err = gosync_handle_open_kernel(&h, word);

	might_sleep();
	if (err)
		return err;
	switch (action) {
	case LOCK:
	case ACQUIRE:
		terms.deadline = gosync_deadline(arg);
		err = gosync_spin_and_wait(action == LOCK ? &gosync_mutex_class : &gosync_sema_class,
					   &h.ref, &terms);
		break;
	case UNLOCK:
		err = gosync_mutex_class.release(&h.ref);
		break;
	case CONSISTENT:
		err = gosync_ref_consistent(&gosync_mutex_class, &h.ref);
		break;
	case RELEASE:
		err = gosync_ref_release(&h.ref, arg, false);
		break;
	}
	gosync_handle_close(&h);
	return err;
}

int gosync_shared_mutex_lock(struct gosync_shared_mutex *m, long timeout)
{
	return act(&m->word, LOCK, timeout);
}
EXPORT_SYMBOL_GPL(gosync_shared_mutex_lock);

int gosync_shared_mutex_unlock(struct gosync_shared_mutex *m)
{
	return act(&m->word, UNLOCK, 0);
}
EXPORT_SYMBOL_GPL(gosync_shared_mutex_unlock);

int gosync_shared_mutex_consistent(struct gosync_shared_mutex *m)
{
	return act(&m->word, CONSISTENT, 0);
}
EXPORT_SYMBOL_GPL(gosync_shared_mutex_consistent);

int gosync_shared_sema_acquire(struct gosync_shared_sema *sema, long timeout)
{
	return act(&sema->word, ACQUIRE, timeout);
}
EXPORT_SYMBOL_GPL(gosync_shared_sema_acquire);

int gosync_shared_sema_release(struct gosync_shared_sema *sema, unsigned int n)
{
	return act(&sema->word, RELEASE, n);
}
EXPORT_SYMBOL_GPL(gosync_shared_sema_release);

// SPDX-License-Identifier: GPL-2.0
/* The gosync_shared_*() calls: a driver's side of a lock that processes can write. */
#include <gosync/base.h>
#include <gosync/shared.h>
#include <linux/export.h>
#include <linux/mm.h>

#include "core/primitives.h"
#include "handle.h"

enum action { LOCK, UNLOCK, CONSISTENT, ACQUIRE, RELEASE };

/* All that can be told of an address without a walk of the page tables. */
static __always_inline int check_address(const void *addr)
{
	if (!IS_ALIGNED((unsigned long)addr, sizeof(u64)))
		return -EINVAL;
	return is_vmalloc_addr(addr) || virt_addr_valid(addr) ? 0 : -EFAULT;
}

/* One attempt at a fast path, as in gosync_take_once(). */
static __always_inline bool at_once(struct gosync_word *word, enum action action, long arg)
{
	u64 next, v;

	if (action == LOCK || action == ACQUIRE)
		return gosync_take_once(word, action == LOCK ? GOSYNC_WANT_MUTEX : GOSYNC_WANT_TOKEN,
					gosync_kernel_id);
	v = __gosync_peek_to_write(word);
	if (action == UNLOCK && __gosync_may_unlock(v, gosync_kernel_id))
		next = __gosync_released(v);
	else if (action == RELEASE && arg && !__gosync_must_wake(v) && __gosync_add_tokens(v, arg))
		next = __gosync_add_tokens(v, arg);
	else
		return false;
	return __gosync_cas(word, &v, next);
}

static noinline int take_steps(struct gosync_word *word, enum action action, long arg)
{
	struct gosync_terms terms = { .state = TASK_INTERRUPTIBLE };
	struct gosync_place place;
	struct gosync_handle h;
	int err = gosync_kernel_place(word, &place);

	if (err)
		return err;
	gosync_handle_open_kernel(&h, word, &place);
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

static __always_inline int act(struct gosync_word *word, enum action action, long arg)
{
	int err = check_address(word);

	gosync_might_sleep();
	return err || at_once(word, action, arg) ? err : take_steps(word, action, arg);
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

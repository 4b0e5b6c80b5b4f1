// SPDX-License-Identifier: GPL-2.0
/* The gosync_shared_*() calls: a driver's side of an object that processes can write. */
#include <gosync/shared.h>
#include <linux/export.h>

#include "kernel.h"
#include "sync/contend.h"

static noinline int wait(const struct gosync_class *class, struct gosync_word *word,
			 ktime_t deadline, bool hot)
{
	struct gosync_terms terms = GOSYNC_TERMS(TASK_INTERRUPTIBLE, deadline);

	terms.hot = hot;
	return WITH_REF(word, gosync_wait(class, ref, &terms));
}

static noinline int release(const struct gosync_class *class, struct gosync_word *word)
{
	return WITH_REF(word, gosync_release(class, ref));
}

static int unlock(const struct gosync_class *class, struct gosync_word *word)
{
	return gosync_check_address(word) ?:
	       __gosync_fast_unlock(word, gosync_kernel_id) ? 0 : release(class, word);
}

static int runlock(struct gosync_rwmutex *rw, unsigned int slot)
{
	if (__gosync_fast_runlock(rw, gosync_kernel_id, slot))
		return 0;
	return WITH_REF(&rw->word, gosync_ref_runlock(ref, slot));
}

/* It fails only if a process has overwritten the hold, and then there is nothing to undo. */
static void undo(struct gosync_word *word, unsigned int shape, enum gosync_want want, unsigned int slot)
{
	if (want == GOSYNC_WANT_READ)
		runlock(container_of(word, struct gosync_rwmutex, word), slot);
	else
		unlock(&gosync_writer_class, word);
}

static __always_inline int take(const struct gosync_class *class, enum gosync_want want,
				struct gosync_word *word, long timeout)
{
	struct gosync_contender c = {
		word, want, gosync_kernel_id, __gosync_home_slot(gosync_kernel_id), undo
	};
	enum gosync_spin_result spin;
	int err = gosync_check_address(word);

	if (err || __gosync_fast_take(c, timeout > 0))
		return err;
	spin = __gosync_spin_for(c, gosync_spin_context(timeout));
	if (spin == GOSYNC_SPIN_GOT)
		return 0;
	return wait(class, word, gosync_deadline(timeout), spin == GOSYNC_SPIN_HOT);
}

int gosync_shared_mutex_lock(struct gosync_shared_mutex *m, long timeout)
{
	return take(&gosync_mutex_class, GOSYNC_WANT_MUTEX, &m->word, timeout);
}
EXPORT_SYMBOL_GPL(gosync_shared_mutex_lock);

int gosync_shared_mutex_unlock(struct gosync_shared_mutex *m)
{
	return unlock(&gosync_mutex_class, &m->word);
}
EXPORT_SYMBOL_GPL(gosync_shared_mutex_unlock);

static int consistent(const struct gosync_class *class, struct gosync_word *word)
{
	return gosync_check_address(word) ?: WITH_REF(word, gosync_ref_consistent(class, ref));
}

int gosync_shared_mutex_consistent(struct gosync_shared_mutex *m)
{
	return consistent(&gosync_mutex_class, &m->word);
}
EXPORT_SYMBOL_GPL(gosync_shared_mutex_consistent);

int gosync_shared_rwmutex_lock(struct gosync_shared_rwmutex *rw, long timeout)
{
	return take(&gosync_writer_class, GOSYNC_WANT_WRITE, &rw->word, timeout);
}
EXPORT_SYMBOL_GPL(gosync_shared_rwmutex_lock);

int gosync_shared_rwmutex_unlock(struct gosync_shared_rwmutex *rw)
{
	return unlock(&gosync_writer_class, &rw->word);
}
EXPORT_SYMBOL_GPL(gosync_shared_rwmutex_unlock);

int gosync_shared_rwmutex_consistent(struct gosync_shared_rwmutex *rw)
{
	return consistent(&gosync_writer_class, &rw->word);
}
EXPORT_SYMBOL_GPL(gosync_shared_rwmutex_consistent);

int gosync_shared_rwmutex_rlock(struct gosync_shared_rwmutex *rw, long timeout)
{
	return take(&gosync_reader_class, GOSYNC_WANT_READ, &rw->word, timeout);
}
EXPORT_SYMBOL_GPL(gosync_shared_rwmutex_rlock);

int gosync_shared_rwmutex_runlock(struct gosync_shared_rwmutex *rw)
{
	return gosync_check_address(rw) ?: runlock((void *)rw, __gosync_home_slot(gosync_kernel_id));
}
EXPORT_SYMBOL_GPL(gosync_shared_rwmutex_runlock);

int gosync_shared_sema_acquire(struct gosync_shared_sema *sema, long timeout)
{
	return take(&gosync_sema_class, GOSYNC_WANT_TOKEN, &sema->word, timeout);
}
EXPORT_SYMBOL_GPL(gosync_shared_sema_acquire);

int gosync_shared_sema_release(struct gosync_shared_sema *sema, unsigned int n)
{
	int err = gosync_check_address(sema);

	if (err || (n && __gosync_fast_release(&sema->word, n)))
		return err;
	return WITH_REF(&sema->word, gosync_ref_release(ref, n, false));
}
EXPORT_SYMBOL_GPL(gosync_shared_sema_release);

/* A client may keep the lock for ever, so the deadline covers taking it again too. */
static int cond_wait(struct gosync_shared_cond *cond, const struct gosync_class *class,
		     struct gosync_word *word, long timeout)
{
	ktime_t deadline = timeout > 0 ? gosync_deadline(timeout) : 0;
	struct gosync_handle lock;
	struct gosync_cond_call call = {
		.lock = &lock.ref,
		.lock_class = class,
		.terms = &GOSYNC_TERMS(TASK_INTERRUPTIBLE, deadline),
		.relock_deadline = deadline,
	};
	int err = gosync_check_address(cond) ?: gosync_check_address(word) ?: gosync_handle_open_kernel(&lock, word);

	if (err)
		return err;
	err = WITH_REF(&cond->word, (call.cond = ref, gosync_ref_cond_wait(&call)));
	gosync_handle_close(&lock);

	/* -EINTR with no signal: a holder of the lock has died. */
	if (err && (err != -EINTR || signal_pending(current)))
		return err;
	return call.locked == -EAGAIN ? wait(class, word, deadline, false) : call.locked;
}

int gosync_shared_cond_wait(struct gosync_shared_cond *cond, struct gosync_shared_mutex *m,
			    long timeout)
{
	return cond_wait(cond, &gosync_mutex_class, &m->word, timeout);
}
EXPORT_SYMBOL_GPL(gosync_shared_cond_wait);

int gosync_shared_cond_wait_read(struct gosync_shared_cond *cond, struct gosync_shared_rwmutex *rw,
				 long timeout)
{
	return cond_wait(cond, &gosync_reader_class, &rw->word, timeout);
}
EXPORT_SYMBOL_GPL(gosync_shared_cond_wait_read);

int gosync_shared_cond_wait_write(struct gosync_shared_cond *cond, struct gosync_shared_rwmutex *rw,
				  long timeout)
{
	return cond_wait(cond, &gosync_writer_class, &rw->word, timeout);
}
EXPORT_SYMBOL_GPL(gosync_shared_cond_wait_write);

static int notify(struct gosync_shared_cond *cond, bool all)
{
	int err = gosync_check_address(cond);

	if (err || __gosync_fast_notify(&cond->word))
		return err;
	return WITH_REF(&cond->word, gosync_ref_notify(ref, all));
}

int gosync_shared_cond_signal(struct gosync_shared_cond *cond)
{
	return notify(cond, false);
}
EXPORT_SYMBOL_GPL(gosync_shared_cond_signal);

int gosync_shared_cond_broadcast(struct gosync_shared_cond *cond)
{
	return notify(cond, true);
}
EXPORT_SYMBOL_GPL(gosync_shared_cond_broadcast);

int gosync_shared_waitgroup_add(struct gosync_shared_waitgroup *wg, int delta)
{
	int err = gosync_check_address(wg);

	if (err || __gosync_fast_add(&wg->word, delta))
		return err;
	return WITH_REF(&wg->word, gosync_ref_add(ref, delta));
}
EXPORT_SYMBOL_GPL(gosync_shared_waitgroup_add);

int gosync_shared_waitgroup_wait(struct gosync_shared_waitgroup *wg, long timeout)
{
	int err = gosync_check_address(wg);

	if (err || __gosync_fast_wait(&wg->word))
		return err;
	return wait(&gosync_waitgroup_class, &wg->word, gosync_deadline(timeout), false);
}
EXPORT_SYMBOL_GPL(gosync_shared_waitgroup_wait);

int gosync_shared_waitgroup_consistent(struct gosync_shared_waitgroup *wg)
{
	return gosync_check_address(wg) ?: WITH_REF(&wg->word, gosync_ref_waitgroup_consistent(ref));
}
EXPORT_SYMBOL_GPL(gosync_shared_waitgroup_consistent);

int gosync_shared_once_do(struct gosync_shared_once *once, int (*fn)(void *arg), void *arg,
			  long timeout)
{
	int err = gosync_check_address(once);

	if (err || __gosync_load(&once->word) & GOSYNC_ONCE_DONE)
		return err;
	err = wait(&gosync_once_class, &once->word, gosync_deadline(timeout), false);
	if (err)
		return err == -EALREADY ? 0 : err;
	err = fn(arg);
	if (!err)
		return WITH_REF(&once->word, gosync_ref_once_done(ref));
	release(&gosync_once_class, &once->word);
	return err;
}
EXPORT_SYMBOL_GPL(gosync_shared_once_do);

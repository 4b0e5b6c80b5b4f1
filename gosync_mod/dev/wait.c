// SPDX-License-Identifier: GPL-2.0
/* The ioctls that take a struct gosync_wait. */
#include <linux/gosync.h>
#include <linux/time_namespace.h>
#include <linux/uaccess.h>

#include "dev.h"
#include "shared/handle.h"
#include "shared/placeholder.h"
#include "shared/record.h"
#include "sync/primitives.h"

#define TIMED		(GOSYNC_WAIT_DEADLINE | GOSYNC_WAIT_REALTIME)
#define LIMITS		(GOSYNC_WAIT_TRY | TIMED)
#define PASSES		(GOSYNC_WAIT_PASS | GOSYNC_WAIT_PASS_LATE)
#define SIDES		(GOSYNC_WAIT_READER | GOSYNC_WAIT_WRITER)

#define COMMAND(name, class, flags) \
	[_IOC_NR(GOSYNC_IOC_##name)] = { GOSYNC_IOC_##name, flags, &gosync_##class##_class }

static const struct wait_command {
	unsigned int cmd;
	u32 flags;
	const struct gosync_class *class;
} commands[] = {
	COMMAND(MUTEX_LOCK, mutex, LIMITS | GOSYNC_WAIT_HOT),
	COMMAND(SEMA_ACQUIRE, sema, LIMITS | GOSYNC_WAIT_HOT | GOSYNC_WAIT_LIFO | GOSYNC_WAIT_BORROW),
	COMMAND(RWMUTEX_LOCK, writer, LIMITS | GOSYNC_WAIT_HOT | GOSYNC_FLAGS_SHAPE),
	COMMAND(RWMUTEX_RLOCK, reader, LIMITS | GOSYNC_WAIT_HOT | GOSYNC_FLAGS_SHAPE | PASSES),
	COMMAND(COND_WAIT, cond, TIMED | SIDES | GOSYNC_WAIT_LEAVE | GOSYNC_WAIT_OUTCOME),
	COMMAND(WAITGROUP_WAIT, waitgroup, LIMITS),
	COMMAND(ONCE_BEGIN, once, LIMITS),
	COMMAND(REPAIR_WAIT, repair, LIMITS | GOSYNC_FLAGS_SHAPE),
	COMMAND(RECEIVER_WAIT, receiver, LIMITS | GOSYNC_WAIT_LIFO),
	COMMAND(SENDER_WAIT, sender, LIMITS | GOSYNC_WAIT_LIFO),
};

static bool is_valid(const struct wait_command *c, const struct gosync_wait *args)
{
	if (args->flags & GOSYNC_WAIT_DEADLINE ? args->flags & GOSYNC_WAIT_TRY :
						 args->deadline_ns || args->flags & TIMED)
		return false;
	return !args->reserved && !(args->flags & ~c->flags) && (args->flags & SIDES) != SIDES &&
	       (c->class == &gosync_cond_class || args->round <= c->class->max_arg);
}

/* A sleeper's deadline, from an ioctl's GOSYNC_WAIT_* flags and its time. */
ktime_t gosync_user_deadline(u32 flags, u64 deadline_ns)
{
	struct timespec64 offset = {};
	ktime_t deadline;

	if (flags & GOSYNC_WAIT_TRY)
		return GOSYNC_TRY;
	if (!(flags & GOSYNC_WAIT_DEADLINE) || deadline_ns > KTIME_MAX)
		return GOSYNC_FOREVER;
	if (flags & GOSYNC_WAIT_REALTIME)
		return deadline_ns;

	timens_add_monotonic(&offset);
	if (check_sub_overflow((s64)deadline_ns, timespec64_to_ktime(offset), &deadline))
		return GOSYNC_FOREVER;
	return max_t(ktime_t, deadline, 0);
}

static int cond_wait(struct gosync_handle *cond, const struct gosync_wait *args,
		     struct gosync_terms *terms)
{
	struct gosync_handle lock;
	struct gosync_cond_call call = {
		.cond = &cond->ref,
		.lock = &lock.ref,
		.lock_class = args->flags & GOSYNC_WAIT_READER ? &gosync_reader_class :
			      args->flags & GOSYNC_WAIT_WRITER ? &gosync_writer_class :
								 &gosync_mutex_class,
		.terms = terms,
		.relock_deadline = GOSYNC_FOREVER,
	};
	int err = gosync_handle_open(&lock, cond->member, args->lock, call.lock_class->size);

	if (err)
		return err;
	err = gosync_ref_cond_wait(&call);
	gosync_handle_close(&lock);
	if (call.locked == -EALREADY)
		return err;
	return (err == -ETIMEDOUT ? GOSYNC_COND_TIMEDOUT : 0) |
	       (call.locked == -EOWNERDEAD ? GOSYNC_COND_OWNERDEAD :
		call.locked ? GOSYNC_COND_UNLOCKED : 0);
}

static int run(const struct gosync_class *class, struct gosync_member *member,
	       const struct gosync_wait *args, struct gosync_terms *terms)
{
	struct gosync_waiter *placeholder = NULL;
	struct gosync_handle h;
	int ret;

	if (terms->repeats && terms->waited)
		placeholder = gosync_placeholder_find(member, class, args->addr);
	ret = gosync_handle_open_shaped(&h, member, args->addr, class, args->flags);
	if (!ret) {
		if (placeholder && !gosync_same_place(&h.ref.place, &placeholder->entry.node.key.place))
			ret = -EAGAIN;
		else if (args->flags & GOSYNC_WAIT_BORROW)
			ret = gosync_record_make(&h, true);
		if (ret)
			gosync_handle_close(&h);
	}

	if (!ret) {
		h.ref.placeholder = placeholder;
		ret = class == &gosync_cond_class ? cond_wait(&h, args, terms) :
						    gosync_wait(class, &h.ref, terms);
		placeholder = h.ref.placeholder;
		gosync_handle_close(&h);
	} else if (placeholder) {
		/* The wait may have ended during the signal handler, and the object be gone. */
		ret = gosync_withdraw(placeholder, ret);
	}
	if (placeholder && ret != -EINTR)
		gosync_placeholder_free(member);
	return ret;
}

long gosync_ioctl_wait(unsigned int cmd, void __user *arg)
{
	const struct wait_command *c = GOSYNC_FIND_COMMAND(commands, cmd);
	struct gosync_wait __user *uargs = arg;
	struct gosync_member *member;
	struct gosync_terms terms;
	struct gosync_wait args;
	int ret;

	if (!c)
		return -ENOTTY;
	if (copy_from_user(&args, uargs, sizeof(args)))
		return -EFAULT;
	if (!is_valid(c, &args))
		return -EINVAL;
	member = gosync_member_self();
	if (IS_ERR(member))
		return PTR_ERR(member);

	/* Not freezable: a task that is frozen, like one that is stopped, leaves the queue. */
	terms = GOSYNC_TERMS(TASK_INTERRUPTIBLE, gosync_user_deadline(args.flags, args.deadline_ns));
	terms.sleeper.realtime = args.flags & GOSYNC_WAIT_REALTIME;
	terms.flags = args.flags;
	terms.waited = min_t(u64, args.waited_ns, GOSYNC_MAX_WAITED);
	terms.arg = c->class->max_arg ? args.round : 0;
	/* A reader that has to pass may hold the lock, so nobody gains by its staying away. */
	terms.hot = (args.flags & (GOSYNC_WAIT_HOT | GOSYNC_WAIT_PASS)) == GOSYNC_WAIT_HOT;
	terms.lifo = args.flags & GOSYNC_WAIT_LIFO;
	terms.repeats = !c->class->passive && !(args.flags & GOSYNC_WAIT_TRY);
	ret = run(c->class, member, &args, &terms);

	if (ret >= 0 && (args.flags & GOSYNC_WAIT_OUTCOME))
		return put_user(ret | GOSYNC_COND_ENDED, &uargs->outcome) ?: ret;
	if (ret != -EINTR && ret != -EAGAIN)
		return ret;
	if (put_user(terms.waited, &uargs->waited_ns) ||
	    (c->class->max_arg && put_user(terms.arg, &uargs->round)))
		return -EFAULT;
	/* With no signal, the wait was left only so that the task can be throttled. */
	return signal_pending(current) ? ret : -EAGAIN;
}

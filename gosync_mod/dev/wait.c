// SPDX-License-Identifier: GPL-2.0
/* The ioctls that take a struct gosync_wait. */
#include <linux/gosync.h>
#include <linux/time_namespace.h>
#include <linux/uaccess.h>

#include "core/owner.h"
#include "core/primitives.h"
#include "dev.h"
#include "shared/handle.h"

#define LIMITS		(GOSYNC_WAIT_TRY | GOSYNC_WAIT_DEADLINE)
#define SIDES		(GOSYNC_WAIT_READER | GOSYNC_WAIT_WRITER)
#define MAX_WAITED	(KTIME_MAX / 4)

static const struct wait_command {
	unsigned int cmd;
	u32 flags;
	const struct gosync_class *class;
} commands[] = {
	{ GOSYNC_IOC_MUTEX_LOCK, LIMITS | GOSYNC_WAIT_HOT, &gosync_mutex_class },
	{ GOSYNC_IOC_SEMA_ACQUIRE, LIMITS | GOSYNC_WAIT_HOT | GOSYNC_WAIT_LIFO, &gosync_sema_class },
	{ GOSYNC_IOC_RWMUTEX_LOCK, LIMITS | GOSYNC_WAIT_HOT, &gosync_writer_class },
	{ GOSYNC_IOC_RWMUTEX_RLOCK, LIMITS | GOSYNC_WAIT_HOT, &gosync_reader_class },
	{ GOSYNC_IOC_COND_WAIT, GOSYNC_WAIT_DEADLINE | SIDES, &gosync_cond_class },
	{ GOSYNC_IOC_WAITGROUP_WAIT, LIMITS, &gosync_waitgroup_class },
	{ GOSYNC_IOC_ONCE_BEGIN, LIMITS, &gosync_once_class },
};

static bool is_valid(const struct wait_command *c, const struct gosync_wait *args)
{
	u64 max_round = c->class == &gosync_waitgroup_class ? GOSYNC_WAITGROUP_ROUND + 1 : 0;

	return !args->reserved && !(args->flags & ~c->flags) &&
	       (args->flags & LIMITS) != LIMITS && (args->flags & SIDES) != SIDES &&
	       (args->flags & GOSYNC_WAIT_DEADLINE || !args->deadline_ns) &&
	       (c->class == &gosync_cond_class || args->round <= max_round);
}

static ktime_t deadline_of(const struct gosync_wait *args)
{
	struct timespec64 offset = {};
	ktime_t deadline;

	if (args->flags & GOSYNC_WAIT_TRY)
		return GOSYNC_TRY;
	if (!(args->flags & GOSYNC_WAIT_DEADLINE) || args->deadline_ns > KTIME_MAX)
		return GOSYNC_FOREVER;

	timens_add_monotonic(&offset);
	if (check_sub_overflow((s64)args->deadline_ns, timespec64_to_ktime(offset), &deadline))
		return GOSYNC_FOREVER;
	return max_t(ktime_t, deadline, 0);
}

/* A loop of tries should not freeze the word under its holder. */
static bool plainly_held(const struct gosync_class *class, const struct gosync_ref *ref)
{
	u32 owner;

	if (!ref->word || !class->spins || class->want == GOSYNC_WANT_TOKEN)
		return false;
	owner = gosync_owner(__gosync_peek(ref->word));
	return owner && gosync_alive(ref, owner);
}

static int cond_wait(struct gosync_handle *cond, const struct gosync_wait *args,
		     struct gosync_terms *terms)
{
	const struct gosync_class *class = &gosync_mutex_class;
	struct gosync_handle lock;
	int ret;

	if (args->flags & SIDES)
		class = args->flags & GOSYNC_WAIT_READER ? &gosync_reader_class : &gosync_writer_class;
	ret = gosync_handle_open(&lock, cond->member, args->lock, class->size);
	if (ret)
		return ret;
	ret = gosync_ref_cond_wait(&cond->ref, class, &lock.ref, terms);
	gosync_handle_close(&lock);
	return ret;
}

static int run(const struct gosync_class *class, struct gosync_member *member,
	       const struct gosync_wait *args, struct gosync_terms *terms)
{
	struct gosync_handle h;
	int ret = gosync_handle_open(&h, member, args->addr, class->size);

	if (ret)
		return ret;
	if (class == &gosync_cond_class)
		ret = cond_wait(&h, args, terms);
	else if (terms->deadline == GOSYNC_TRY && plainly_held(class, &h.ref))
		ret = -EBUSY;
	else
		ret = gosync_wait(class, &h.ref, terms);
	gosync_handle_close(&h);
	return ret;
}

long gosync_ioctl_wait(unsigned int cmd, void __user *arg)
{
	const struct wait_command *c = commands;
	struct gosync_wait __user *uargs = arg;
	struct gosync_member *member;
	struct gosync_terms terms;
	struct gosync_wait args;
	int ret;

	while (c->cmd != cmd) {
		if (++c == commands + ARRAY_SIZE(commands))
			return -ENOTTY;
	}
	if (copy_from_user(&args, uargs, sizeof(args)))
		return -EFAULT;
	if (!is_valid(c, &args))
		return -EINVAL;

	/* Not freezable: a task that is frozen, like one that is stopped, leaves the queue. */
	terms = (struct gosync_terms){
		.state = TASK_INTERRUPTIBLE,
		.deadline = deadline_of(&args),
		.waited = min_t(u64, args.waited_ns, MAX_WAITED),
		.round = c->class == &gosync_waitgroup_class ? args.round : 0,
		.hot = args.flags & GOSYNC_WAIT_HOT,
		.lifo = args.flags & GOSYNC_WAIT_LIFO,
	};
	member = gosync_member_self();
	if (IS_ERR(member))
		return PTR_ERR(member);
	ret = run(c->class, member, &args, &terms);
	gosync_member_put(member);

	if (ret != -EINTR && ret != -EAGAIN)
		return ret;
	if (put_user(terms.waited, &uargs->waited_ns) ||
	    (terms.round && put_user(terms.round, &uargs->round)))
		return -EFAULT;
	return ret;
}

// SPDX-License-Identifier: GPL-2.0
/* The ioctls that take a struct gosync_op. */
#include <linux/gosync.h>
#include <linux/uaccess.h>

#include "dev.h"
#include "shared/handle.h"
#include "shared/record.h"
#include "sync/owner.h"
#include "sync/primitives.h"

#define SHAPE	GOSYNC_FLAGS_SHAPE

struct op_command {
	unsigned int cmd;
	const struct gosync_class *class;
	int (*run)(const struct gosync_class *class, struct gosync_handle *h,
		   const struct gosync_op *op);
	u32 flags;
	s32 min, max;	/* of the value */
};

#define DEFINE_OP(name)									\
	static int name(const struct gosync_class *class, struct gosync_handle *h,	\
			const struct gosync_op *op)

DEFINE_OP(check)
{
	int err = gosync_enter(&h->ref);

	if (!err)
		gosync_exit(&h->ref);
	return err;
}

DEFINE_OP(unlock)
{
	if (op->flags & GOSYNC_OP_FORCE)
		return op->flags & GOSYNC_OP_ABANDON ? -EINVAL :
		       gosync_change(class, &h->ref, gosync_force_release, 0);
	return gosync_change(class, &h->ref, class->release,
			     op->flags & GOSYNC_OP_ABANDON ? GOSYNC_DIED : 0);
}

DEFINE_OP(consistent)
{
	return gosync_change(class, &h->ref, gosync_mark_consistent, op->flags & GOSYNC_OP_FORCE);
}

DEFINE_OP(release)
{
	if (op->flags && op->value != 1)
		return -EINVAL;
	return gosync_ref_release(&h->ref, op->value, op->flags);
}

DEFINE_OP(runlock)
{
	return gosync_ref_runlock(&h->ref, op->value);
}

DEFINE_OP(signal)
{
	if (!op->flags)
		return gosync_ref_notify(&h->ref, false);
	gosync_ref_forward(&h->ref);
	return 0;
}

DEFINE_OP(broadcast)
{
	return gosync_ref_notify(&h->ref, true);
}

DEFINE_OP(add)
{
	return gosync_ref_add(&h->ref, op->value);
}

DEFINE_OP(done)
{
	return gosync_ref_done(&h->ref, op->flags);
}

/*
 * At a birth parent and child both ask, since either may be the first to run, or to
 * die. The child has no way to report a failure, so that claim ignores the cap.
 */
DEFINE_OP(claim)
{
	struct gosync_member *m = h->member;
	int err = 0;

	if (!op->flags)
		return gosync_record_make(h, true) ?: gosync_ref_claim(&h->ref);

	/* The child has its own copy of such a group, and could never spend this claim. */
	if (op->value && h->ref.private)
		return -EINVAL;

	if (mutex_lock_killable(&m->lock))
		return -EINTR;
	if (!m->counted)
		err = gosync_record_make(h, false) ?: gosync_ref_claim(&h->ref);
	m->counted = !err;
	mutex_unlock(&m->lock);
	return err;
}

DEFINE_OP(waitgroup_consistent)
{
	return gosync_ref_waitgroup_consistent(&h->ref);
}

DEFINE_OP(once_done)
{
	return gosync_ref_once_done(&h->ref);
}

/* The handle is the child's. */
DEFINE_OP(give)
{
	struct gosync_member *parent = gosync_member_self();

	if (IS_ERR(parent))
		return PTR_ERR(parent);
	/* The child has its own copy of a private lock, and the parent keeps the original. */
	if (h->ref.private)
		return 0;
	if (class == &gosync_mutex_class)
		return gosync_ref_mutex_take_over(&h->ref, parent->id);
	return gosync_ref_rwmutex_take_over(&h->ref, parent->id);
}

#define COMMAND(name, class, ...) \
	[_IOC_NR(GOSYNC_IOC_##name)] = { GOSYNC_IOC_##name, &gosync_##class##_class, __VA_ARGS__ }

static const struct op_command commands[] = {
	COMMAND(CHECK, mutex, check),
	COMMAND(MUTEX_UNLOCK, mutex, unlock, GOSYNC_OP_ABANDON | GOSYNC_OP_FORCE),
	COMMAND(MUTEX_CONSISTENT, mutex, consistent),
	COMMAND(MUTEX_GIVE, mutex, give, 0, 1, S32_MAX),
	COMMAND(SEMA_RELEASE, sema, release, GOSYNC_OP_HANDOFF, 0, S32_MAX),
	COMMAND(SEMA_RETURN, sema, unlock),
	COMMAND(RWMUTEX_UNLOCK, writer, unlock, SHAPE | GOSYNC_OP_ABANDON),
	COMMAND(RWMUTEX_RUNLOCK, reader, runlock, SHAPE, 0, GOSYNC_RWMUTEX_SLOTS - 1),
	COMMAND(RWMUTEX_CONSISTENT, writer, consistent, SHAPE | GOSYNC_OP_FORCE),
	COMMAND(RWMUTEX_GIVE, writer, give, 0, 1, S32_MAX),
	COMMAND(COND_SIGNAL, cond, signal, GOSYNC_OP_FORWARD),
	COMMAND(COND_BROADCAST, cond, broadcast),
	COMMAND(WAITGROUP_ADD, waitgroup, add, 0, S32_MIN, S32_MAX),
	COMMAND(WAITGROUP_DONE, waitgroup, done, GOSYNC_OP_ABANDON),
	COMMAND(WAITGROUP_CLAIM, waitgroup, claim, GOSYNC_OP_BIRTH, 0, S32_MAX),
	COMMAND(WAITGROUP_CONSISTENT, waitgroup, waitgroup_consistent),
	COMMAND(ONCE_DONE, once, once_done),
	COMMAND(ONCE_FAIL, once, unlock),
	COMMAND(RECEIVER_WAKE, receiver, unlock),
	COMMAND(SENDER_WAKE, sender, unlock),
};

static int run_for(struct gosync_member *member, const struct op_command *c,
		   const struct gosync_op *op)
{
	struct gosync_handle h;
	int err = PTR_ERR_OR_ZERO(member) ?:
		  gosync_handle_open_shaped(&h, member, op->addr, c->class, op->flags);

	if (err)
		return err;
	err = c->run(c->class, &h, op);
	gosync_handle_close(&h);
	return err;
}

long gosync_ioctl_op(unsigned int cmd, const void __user *arg)
{
	const struct op_command *c = GOSYNC_FIND_COMMAND(commands, cmd);
	struct gosync_member *child;
	struct gosync_op op;
	int err;

	if (!c)
		return -ENOTTY;
	if (copy_from_user(&op, arg, sizeof(op)))
		return -EFAULT;
	if (op.flags & ~c->flags || op.value < c->min || op.value > c->max ||
	    (c->run == claim && op.value && !op.flags))
		return -EINVAL;
	if (!op.value || (c->run != claim && c->run != give))
		return run_for(gosync_member_self(), c, &op);

	child = gosync_member_child(op.value);
	err = run_for(child, c, &op);
	if (!IS_ERR(child))
		gosync_member_put(child);
	return err;
}

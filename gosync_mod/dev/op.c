// SPDX-License-Identifier: GPL-2.0
/* The ioctls that take a struct gosync_op. */
#include <linux/gosync.h>
#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "core/primitives.h"
#include "dev.h"
#include "shared/handle.h"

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
	int err = gosync_enter(&h->ref, false);

	if (!err)
		gosync_exit(&h->ref);
	return err;
}

DEFINE_OP(unlock)
{
	return class->release(&h->ref);
}

DEFINE_OP(consistent)
{
	return gosync_ref_consistent(class, &h->ref);
}

DEFINE_OP(release)
{
	if (op->flags && op->value != 1)
		return -EINVAL;
	return gosync_ref_release(&h->ref, op->value, op->flags);
}

DEFINE_OP(runlock)
{
	return gosync_ref_runlock(&h->ref, array_index_nospec(op->value, GOSYNC_RWMUTEX_SLOTS));
}

DEFINE_OP(signal)
{
	return gosync_ref_notify(&h->ref, false);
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

/* Parent and child both ask, since either may be the first to run, or to die. */
DEFINE_OP(claim)
{
	struct gosync_member *m = h->member;
	int err = 0;

	if (!op->flags)
		return gosync_ref_claim(&h->ref);

	if (mutex_lock_killable(&m->lock))
		return -EINTR;
	if (!m->counted)
		err = gosync_ref_claim(&h->ref);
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

static const struct op_command commands[] = {
	{ GOSYNC_IOC_MUTEX_UNLOCK, &gosync_mutex_class, unlock },
	{ GOSYNC_IOC_COND_SIGNAL, &gosync_cond_class, signal },
	{ GOSYNC_IOC_COND_BROADCAST, &gosync_cond_class, broadcast },
	{ GOSYNC_IOC_SEMA_RELEASE, &gosync_sema_class, release, GOSYNC_OP_HANDOFF, 0, S32_MAX },
	{ GOSYNC_IOC_RWMUTEX_UNLOCK, &gosync_writer_class, unlock },
	{ GOSYNC_IOC_RWMUTEX_RUNLOCK, &gosync_reader_class, runlock, 0, 0, GOSYNC_RWMUTEX_SLOTS - 1 },
	{ GOSYNC_IOC_WAITGROUP_ADD, &gosync_waitgroup_class, add, 0, S32_MIN, S32_MAX },
	{ GOSYNC_IOC_WAITGROUP_DONE, &gosync_waitgroup_class, done, GOSYNC_OP_ABANDON },
	{ GOSYNC_IOC_WAITGROUP_CLAIM, &gosync_waitgroup_class, claim, GOSYNC_OP_BIRTH, 0, S32_MAX },
	{ GOSYNC_IOC_ONCE_DONE, &gosync_once_class, once_done },
	{ GOSYNC_IOC_ONCE_FAIL, &gosync_once_class, unlock },
	{ GOSYNC_IOC_MUTEX_CONSISTENT, &gosync_mutex_class, consistent },
	{ GOSYNC_IOC_RWMUTEX_CONSISTENT, &gosync_writer_class, consistent },
	{ GOSYNC_IOC_WAITGROUP_CONSISTENT, &gosync_waitgroup_class, waitgroup_consistent },
	{ GOSYNC_IOC_CHECK, &gosync_mutex_class, check },
};

static struct gosync_member *on_behalf_of(unsigned int cmd, const struct gosync_op *op)
{
	if (cmd != GOSYNC_IOC_WAITGROUP_CLAIM || !op->value)
		return gosync_member_self();
	return op->flags ? gosync_member_child(op->value) : ERR_PTR(-EINVAL);
}

long gosync_ioctl_op(unsigned int cmd, const void __user *arg)
{
	const struct op_command *c = commands;
	struct gosync_member *member;
	struct gosync_handle h;
	struct gosync_op op;
	int err;

	while (c->cmd != cmd) {
		if (++c == commands + ARRAY_SIZE(commands))
			return -ENOTTY;
	}
	if (copy_from_user(&op, arg, sizeof(op)))
		return -EFAULT;
	if (op.flags & ~c->flags || op.value < c->min || op.value > c->max)
		return -EINVAL;

	member = on_behalf_of(cmd, &op);
	if (IS_ERR(member))
		return PTR_ERR(member);
	err = gosync_handle_open(&h, member, op.addr, c->class->size);
	if (!err) {
		err = c->run(c->class, &h, &op);
		gosync_handle_close(&h);
	}
	gosync_member_put(member);
	return err;
}

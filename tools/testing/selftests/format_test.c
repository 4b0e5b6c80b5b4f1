// SPDX-License-Identifier: GPL-2.0
/*
 * Objects outlive programs in files, and programs outlive modules. So these are
 * literals: a change that fails here needs a new GOSYNC_ABI_VERSION.
 */
#include <stddef.h>

#include "stage.h"

#define EXPECT_TYPE(name, size) do {			\
	EXPECT_EQ(size, sizeof(struct name));		\
	EXPECT_EQ(8, __alignof__(struct name));		\
} while (0)

TEST(objects)
{
	EXPECT_TYPE(gosync_mutex, 8);
	EXPECT_TYPE(gosync_sema, 8);
	EXPECT_TYPE(gosync_cond, 8);
	EXPECT_TYPE(gosync_waitgroup, 8);
	EXPECT_TYPE(gosync_once, 8);
	EXPECT_TYPE(gosync_rwmutex, 1024);
	EXPECT_EQ(64, offsetof(struct gosync_rwmutex, slots));
	EXPECT_EQ(120, GOSYNC_RWMUTEX_SLOTS);
	EXPECT_EQ(8, GOSYNC_LINE_SLOTS);
}

TEST(bits)
{
	EXPECT_EQ(0x0000000000000001, GOSYNC_LOCKED);
	EXPECT_EQ(0x0000000000000002, GOSYNC_WOKEN);
	EXPECT_EQ(0x0000000000000004, GOSYNC_STARVING);
	EXPECT_EQ(0x0000000000003ff8, GOSYNC_WAITERS);
	EXPECT_EQ(0x0000000000004000, GOSYNC_BUSY);
	EXPECT_EQ(0x00000000000c0000, GOSYNC_SPINNERS);
	EXPECT_EQ(0x00000000fff00000, GOSYNC_TURN);
	EXPECT_EQ(0x7fffffff00000000, GOSYNC_OWNER);
	EXPECT_EQ(0x8000000000000000, GOSYNC_DIED);
	EXPECT_EQ(0x0000000000008000, GOSYNC_ONCE_DONE);
	EXPECT_EQ(0xffffffff00000000, GOSYNC_SEMA_TOKENS);
	EXPECT_EQ(0x0000000000000007, GOSYNC_WAITGROUP_ROUND);
	EXPECT_EQ(0x00000000ffff8000, GOSYNC_WAITGROUP_CLAIMS);
	EXPECT_EQ(0x7fffffff00000000, GOSYNC_WAITGROUP_COUNT);
	EXPECT_EQ(0x0000000000008000, GOSYNC_RWMUTEX_HIDDEN);
	EXPECT_EQ(0x0000000000010000, GOSYNC_RWMUTEX_CROWDED);
	EXPECT_EQ(0x0000000000020000, GOSYNC_RWMUTEX_INTENT);
	EXPECT_EQ(0x00000000000fffff, GOSYNC_SLOT_COUNT);
	EXPECT_EQ(0x00000000fff00000, GOSYNC_SLOT_VERSION);
	EXPECT_EQ(0x8000000000000000, GOSYNC_SLOT_WRITER);
}

TEST(arguments)
{
	EXPECT_TYPE(gosync_enrol, 24);
	EXPECT_TYPE(gosync_wait, 40);
	EXPECT_TYPE(gosync_op, 16);
	EXPECT_EQ(0, offsetof(struct gosync_enrol, closed));
	EXPECT_EQ(8, offsetof(struct gosync_enrol, id));
	EXPECT_EQ(12, offsetof(struct gosync_enrol, pause_ns));
	EXPECT_EQ(16, offsetof(struct gosync_enrol, cpus));
	EXPECT_EQ(20, offsetof(struct gosync_enrol, flags));
	EXPECT_EQ(0, offsetof(struct gosync_wait, addr));
	EXPECT_EQ(8, offsetof(struct gosync_wait, lock));
	EXPECT_EQ(8, offsetof(struct gosync_wait, round));
	EXPECT_EQ(16, offsetof(struct gosync_wait, deadline_ns));
	EXPECT_EQ(24, offsetof(struct gosync_wait, waited_ns));
	EXPECT_EQ(32, offsetof(struct gosync_wait, flags));
	EXPECT_EQ(36, offsetof(struct gosync_wait, reserved));
	EXPECT_EQ(0, offsetof(struct gosync_op, addr));
	EXPECT_EQ(8, offsetof(struct gosync_op, value));
	EXPECT_EQ(12, offsetof(struct gosync_op, flags));
}

TEST(flags)
{
	EXPECT_EQ(0x1, GOSYNC_WAIT_TRY);
	EXPECT_EQ(0x2, GOSYNC_WAIT_DEADLINE);
	EXPECT_EQ(0x4, GOSYNC_WAIT_HOT);
	EXPECT_EQ(0x8, GOSYNC_WAIT_LIFO);
	EXPECT_EQ(0x10, GOSYNC_WAIT_READER);
	EXPECT_EQ(0x20, GOSYNC_WAIT_WRITER);
	EXPECT_EQ(0x1, GOSYNC_COND_TIMEDOUT);
	EXPECT_EQ(0x2, GOSYNC_COND_OWNERDEAD);
	EXPECT_EQ(0x4, GOSYNC_COND_UNLOCKED);
	EXPECT_EQ(0x1, GOSYNC_OP_HANDOFF);
	EXPECT_EQ(0x2, GOSYNC_OP_BIRTH);
	EXPECT_EQ(0x4, GOSYNC_OP_ABANDON);
}

TEST(ioctl_numbers)
{
	EXPECT_EQ(1, GOSYNC_ABI_VERSION);
	EXPECT_EQ(0x8004b900, GOSYNC_IOC_VERSION);
	EXPECT_EQ(0xc018b901, GOSYNC_IOC_ENROL);
	EXPECT_EQ(0x4010b902, GOSYNC_IOC_CHECK);
	EXPECT_EQ(0xc028b910, GOSYNC_IOC_MUTEX_LOCK);
	EXPECT_EQ(0x4010b911, GOSYNC_IOC_MUTEX_UNLOCK);
	EXPECT_EQ(0x4010b912, GOSYNC_IOC_MUTEX_CONSISTENT);
	EXPECT_EQ(0xc028b913, GOSYNC_IOC_SEMA_ACQUIRE);
	EXPECT_EQ(0x4010b914, GOSYNC_IOC_SEMA_RELEASE);
	EXPECT_EQ(0xc028b915, GOSYNC_IOC_RWMUTEX_LOCK);
	EXPECT_EQ(0x4010b916, GOSYNC_IOC_RWMUTEX_UNLOCK);
	EXPECT_EQ(0xc028b917, GOSYNC_IOC_RWMUTEX_RLOCK);
	EXPECT_EQ(0x4010b918, GOSYNC_IOC_RWMUTEX_RUNLOCK);
	EXPECT_EQ(0x4010b919, GOSYNC_IOC_RWMUTEX_CONSISTENT);
	EXPECT_EQ(0xc028b91a, GOSYNC_IOC_COND_WAIT);
	EXPECT_EQ(0x4010b91b, GOSYNC_IOC_COND_SIGNAL);
	EXPECT_EQ(0x4010b91c, GOSYNC_IOC_COND_BROADCAST);
	EXPECT_EQ(0xc028b91d, GOSYNC_IOC_WAITGROUP_WAIT);
	EXPECT_EQ(0x4010b91e, GOSYNC_IOC_WAITGROUP_ADD);
	EXPECT_EQ(0x4010b91f, GOSYNC_IOC_WAITGROUP_DONE);
	EXPECT_EQ(0x4010b920, GOSYNC_IOC_WAITGROUP_CLAIM);
	EXPECT_EQ(0x4010b921, GOSYNC_IOC_WAITGROUP_CONSISTENT);
	EXPECT_EQ(0xc028b922, GOSYNC_IOC_ONCE_BEGIN);
	EXPECT_EQ(0x4010b923, GOSYNC_IOC_ONCE_DONE);
	EXPECT_EQ(0x4010b924, GOSYNC_IOC_ONCE_FAIL);
}

static int succeed(void *arg)
{
	return 0;
}

TEST(what_is_written)
{
	unsigned long long id = self_id();
	struct stage *s = new_stage();

	ASSERT_EQ(0, gosync_mutex_lock(&s->m));
	EXPECT_EQ(id << 32 | 0x00000001, WORD(&s->m));
	gosync_mutex_unlock(&s->m);
	EXPECT_EQ(0x00100000, WORD(&s->m));
	ASSERT_EQ(0, raw_wait(GOSYNC_IOC_MUTEX_LOCK, &s->m, 0));
	EXPECT_EQ(id << 32 | 0x00100001, WORD(&s->m));

	gosync_sema_release(&s->sema, 5);
	EXPECT_EQ(0x0000000500100000, WORD(&s->sema));
	gosync_waitgroup_add(&s->wg, 3);
	ASSERT_EQ(0, gosync_waitgroup_claim(&s->wg));
	EXPECT_EQ(0x0000000300008001, WORD(&s->wg));
	ASSERT_EQ(0, gosync_once_do(&s->once, succeed, NULL));
	EXPECT_EQ(0x8000, WORD(&s->once));

	ASSERT_EQ(0, gosync_rwmutex_rlock(&s->rw));
	ASSERT_EQ(0, raw_wait(GOSYNC_IOC_RWMUTEX_RLOCK, &s->rw, 0));
	EXPECT_EQ(0, WORD(&s->rw));
	EXPECT_EQ(id << 32 | 0x00200002, s->rw.slots[id % 15 * 8].bits);
}

TEST_HARNESS_MAIN

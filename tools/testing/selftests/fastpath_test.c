// SPDX-License-Identifier: GPL-2.0
/* Without contention there is no system call: strict seccomp would kill the child for one. */
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "stage.h"

/* Strict mode takes the time-stamp counter away too, so this cannot be computed. */
static const struct timespec far = { .tv_sec = INT32_MAX };

static void confine(void (*fn)(struct stage *s), struct stage *s)
{
	CHECK(!gosync_init(s));
	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
	for (int i = 0; i < 5000; i++)	/* enough for TURN and VERSION to wrap */
		fn(s);
	syscall(SYS_exit, 0);
}

static int run_confined(void (*fn)(struct stage *s), struct stage *s)
{
	return reap(CHILD(confine(fn, s)));
}

static void use_mutex(struct stage *s)
{
	CHECK(!gosync_mutex_lock(&s->m));
	gosync_mutex_unlock(&s->m);
	CHECK(!gosync_mutex_trylock(&s->m));
	gosync_mutex_unlock(&s->m);
	CHECK(!gosync_mutex_lock_until(&s->m, &far));
	gosync_mutex_unlock(&s->m);
}

static void use_reader(struct stage *s)
{
	CHECK(!gosync_rwmutex_rlock(&s->rw));
	CHECK(!gosync_rwmutex_tryrlock(&s->rw));
	CHECK(!gosync_rwmutex_rlock_until(&s->rw, &far));
	for (int i = 0; i < 3; i++)
		gosync_rwmutex_runlock(&s->rw);
}

static void use_rwmutex(struct stage *s)
{
	CHECK(!gosync_rwmutex_lock(&s->rw));
	gosync_rwmutex_unlock(&s->rw);
	CHECK(!gosync_rwmutex_trylock(&s->rw));
	gosync_rwmutex_unlock(&s->rw);
	CHECK(!gosync_rwmutex_lock_until(&s->rw, &far));
	gosync_rwmutex_unlock(&s->rw);
	use_reader(s);
}

static void use_sema(struct stage *s)
{
	gosync_sema_release(&s->sema, 3);
	gosync_sema_acquire(&s->sema);
	CHECK(!gosync_sema_tryacquire(&s->sema));
	CHECK(!gosync_sema_acquire_until(&s->sema, &far));
	CHECK(gosync_sema_tryacquire(&s->sema) == EBUSY);
}

static void use_waitgroup(struct stage *s)
{
	gosync_waitgroup_add(&s->wg, 3);
	gosync_waitgroup_add(&s->wg, -2);
	gosync_waitgroup_done(&s->wg);
	CHECK(!gosync_waitgroup_wait(&s->wg));
	CHECK(!gosync_waitgroup_wait_until(&s->wg, &far));
}

static void use_cond(struct stage *s)
{
	gosync_cond_signal(&s->cond);
	gosync_cond_broadcast(&s->cond);
}

static int count(void *arg)
{
	((struct stage *)arg)->count++;
	return 0;
}

static void use_once(struct stage *s)
{
	CHECK(!gosync_once_do(&s->once, count, s) && s->count == 1);
}

#define TEST_CONFINED(name)						\
	TEST(name)							\
	{								\
		ASSERT_EQ(0, run_confined(use_##name, new_stage()));	\
	}

TEST_CONFINED(mutex)
TEST_CONFINED(rwmutex)
TEST_CONFINED(sema)
TEST_CONFINED(waitgroup)
TEST_CONFINED(cond)
TEST_CONFINED(once)

TEST(reader_beside_another)
{
	struct stage *s = new_stage();

	ASSERT_EQ(0, gosync_rwmutex_rlock(&s->rw));
	ASSERT_EQ(0, run_confined(use_reader, s));
}

TEST(after_waiters_have_come_and_gone)
{
	struct stage *s = new_stage();

	ASSERT_EQ(0, gosync_mutex_lock(&s->m));
	ASSERT_EQ(ETIMEDOUT, gosync_cond_wait_until(&s->cond, &s->m, IN(2 * MS)));
	ASSERT_EQ(ETIMEDOUT, gosync_mutex_lock_until(&s->m, IN(2 * MS)));
	gosync_mutex_unlock(&s->m);
	ASSERT_EQ(0, gosync_rwmutex_rlock(&s->rw));
	ASSERT_EQ(ETIMEDOUT, gosync_rwmutex_lock_until(&s->rw, IN(2 * MS)));
	gosync_rwmutex_runlock(&s->rw);

	EXPECT_EQ(0, run_confined(use_mutex, s));
	EXPECT_EQ(0, run_confined(use_cond, s));
	EXPECT_EQ(0, run_confined(use_rwmutex, s));
}

TEST(contention_would_be_noticed)
{
	struct stage *s = new_stage();

	ASSERT_EQ(0, gosync_mutex_lock(&s->m));
	ASSERT_EQ(-SIGKILL, run_confined(use_mutex, s));
}

TEST_HARNESS_MAIN

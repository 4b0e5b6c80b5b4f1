// SPDX-License-Identifier: GPL-2.0
#include "stage.h"

static void abandon(void *m)
{
	gosync_mutex_abandon(m);
}

static void *hold_until_cancelled(void *stage)
{
	struct stage *s = stage;

	CHECK(!gosync_mutex_lock(&s->m));
	pthread_cleanup_push(abandon, &s->m);
	STORE(s->cue, 1);
	pause();
	pthread_cleanup_pop(0);
	return NULL;
}

TEST(cancelled_thread_abandons_its_mutex)
{
	struct stage *s = new_stage();
	pthread_t thread = start_thread(hold_until_cancelled, s);
	pid_t waiter;

	stop_the_tick();
	await_cue(s, 1);
	waiter = QUEUE(&s->m, _exit(gosync_mutex_lock(&s->m)));
	ASSERT_EQ(0, pthread_cancel(thread));
	EXPECT_EQ(EOWNERDEAD, reap(waiter));
}

TEST(cond_waiters_hear_of_it)
{
	struct stage *s = new_stage();
	pid_t waiter;

	stop_the_tick();
	waiter = QUEUE(&s->cond, CHECK(!gosync_mutex_lock(&s->m)); _exit(gosync_cond_wait(&s->cond, &s->m)));
	ASSERT_EQ(0, gosync_mutex_lock(&s->m));
	gosync_mutex_abandon(&s->m);
	EXPECT_EQ(EOWNERDEAD, reap(waiter));
}

TEST(writer_abandons_either_size_of_rwmutex)
{
	struct gosync_small_rwmutex *small = shared_alloc(sizeof(*small));
	struct stage *s = new_stage();

	ASSERT_EQ(0, gosync_rwmutex_lock(&s->rw) | gosync_small_rwmutex_lock(small));
	gosync_rwmutex_abandon(&s->rw);
	gosync_small_rwmutex_abandon(small);
	EXPECT_EQ(EOWNERDEAD, gosync_rwmutex_tryrlock(&s->rw));
	EXPECT_EQ(EOWNERDEAD, gosync_small_rwmutex_trylock(small));
}

TEST(only_the_holder_may)
{
	struct stage *s = new_stage();

	ASSERT_EQ(0, gosync_mutex_lock(&s->m) | gosync_rwmutex_rlock(&s->rw));
	EXPECT_EQ(0, reap(CHILD(CHECK(raw_op(GOSYNC_IOC_MUTEX_UNLOCK, &s->m, 0, GOSYNC_OP_ABANDON) == -EPERM))));
	EXPECT_EQ(-EPERM, raw_op(GOSYNC_IOC_RWMUTEX_UNLOCK, &s->rw, 0, GOSYNC_OP_ABANDON));
	EXPECT_EQ(0, (WORD(&s->m) | WORD(&s->rw)) & GOSYNC_DIED);
}

TEST(repair_ends_the_wait_for_it)
{
	struct stage *s = new_stage();
	pid_t waiter;

	stop_the_tick();
	EXPECT_EQ(0, raw_wait(GOSYNC_IOC_REPAIR_WAIT, &s->m, GOSYNC_WAIT_TRY));
	ASSERT_EQ(0, gosync_mutex_lock(&s->m));
	gosync_mutex_abandon(&s->m);
	EXPECT_EQ(-EBUSY, raw_wait(GOSYNC_IOC_REPAIR_WAIT, &s->m, GOSYNC_WAIT_TRY));
	waiter = CHILD(CHECK(!raw_wait(GOSYNC_IOC_REPAIR_WAIT, &s->m, 0) && LOAD(s->cue)));
	ASSERT_TRUE(EVENTUALLY(is_asleep(waiter)));
	ASSERT_EQ(EOWNERDEAD, gosync_mutex_trylock(&s->m));
	STORE(s->cue, 1);
	gosync_mutex_consistent(&s->m);
	EXPECT_EQ(0, reap(waiter));
}

TEST_HARNESS_MAIN

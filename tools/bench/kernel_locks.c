// SPDX-License-Identifier: GPL-2.0
/* The locks that kthreads can be measured on. */
#include <gosync/gosync.h>
#include <linux/completion.h>
#include <linux/kthread.h>
#include <linux/mutex.h>
#include <linux/percpu-rwsem.h>
#include <linux/rtmutex.h>
#include <linux/rwsem.h>
#include <linux/semaphore.h>
#include <linux/vmalloc.h>
#include <linux/wait.h>

#define SURELY(call)	(call)
#include "gosync_locks.h"

static __always_inline bool go_try(void *l)
{
	return gosync_mutex_trylock(l);
}

BENCH_TRY(go_trying, go_try, cond_resched, go_unlock)

BENCH_CALL(go_timed_lock, WARN_ON(gosync_mutex_lock_timeout(l, 600 * HZ)))
BENCH_LOCK(go_timed, go_timed_lock, go_unlock)

BENCH_CALL(go_shared_lock, WARN_ON(gosync_shared_mutex_lock(l, 600 * HZ)))
BENCH_CALL(go_shared_unlock, WARN_ON(gosync_shared_mutex_unlock(l)))
BENCH_LOCK(go_shared, go_shared_lock, go_shared_unlock)

/* Sleepers on as many other addresses, all in the bucket of the lock that is measured. */
#define SLEEPERS	10000
#define BUCKET_STRIDE	(251 * sizeof(u64))

static DEFINE_GOSYNC_WAITGROUP(sleepers);
static void *dormitory;

static struct gosync_sema *bed(const struct bench_run *run, int i)
{
	size_t lock = (unsigned long)bench_slot(run, 0)->lock % BUCKET_STRIDE;
	size_t base = (unsigned long)dormitory % BUCKET_STRIDE;

	return dormitory + (BUCKET_STRIDE + lock - base) % BUCKET_STRIDE + i * BUCKET_STRIDE;
}

static void sleeper(void *sema)
{
	gosync_sema_acquire(sema);
}

static void wake_sleepers(struct bench_run *run)
{
	int i;

	for (i = 0; i < SLEEPERS; i++)
		gosync_sema_release(bed(run, i), 1);
	gosync_waitgroup_wait(&sleepers);
	vfree(dormitory);
}

static int start_sleepers(struct bench_run *run)
{
	int i, err = 0;

	dormitory = vzalloc((SLEEPERS + 1) * BUCKET_STRIDE);
	if (!dormitory)
		return -ENOMEM;
	for (i = 0; i < SLEEPERS && !err; i++)
		err = gosync_waitgroup_go(&sleepers, sleeper, bed(run, i));
	for (i = 0; i < SLEEPERS && !err; i++) {
		while (!(__gosync_peek(&bed(run, i)->word) & GOSYNC_WAITERS))
			schedule_timeout_idle(1);
	}
	if (err)
		wake_sleepers(run);
	return err;
}

BENCH_CALL(mutex_new, mutex_init((struct mutex *)l))
BENCH_CALL(mutex_take, mutex_lock(l))
BENCH_CALL(mutex_give, mutex_unlock(l))
BENCH_LOCK(mutex_task, mutex_take, mutex_give)

static __always_inline bool mutex_try(void *l)
{
	return mutex_trylock(l);
}

BENCH_TRY(mutex_trying, mutex_try, cond_resched, mutex_give)

BENCH_CALL(rt_new, rt_mutex_init((struct rt_mutex *)l))
BENCH_CALL(rt_take, rt_mutex_lock(l))
BENCH_CALL(rt_give, rt_mutex_unlock(l))
BENCH_LOCK(rt_mutex_task, rt_take, rt_give)

BENCH_CALL(sema_new, sema_init(l, 1))
BENCH_CALL(sema_take, down(l))
BENCH_CALL(sema_give, up(l))
BENCH_SEMA(sema_task, sema_take, sema_give)

BENCH_CALL(rwsem_new, init_rwsem((struct rw_semaphore *)l))
BENCH_CALL(rwsem_wtake, down_write(l))
BENCH_CALL(rwsem_wgive, up_write(l))
BENCH_CALL(rwsem_rtake, down_read(l))
BENCH_CALL(rwsem_rgive, up_read(l))
BENCH_LOCK(rwsem_task, rwsem_wtake, rwsem_wgive, rwsem_rtake, rwsem_rgive)

static void *first_lock(const struct bench_run *run)
{
	return bench_slot(run, 0)->lock;
}

static int percpu_begin(struct bench_run *run)
{
	if (run->shape.locks > 1)
		return -EINVAL;
	return percpu_init_rwsem((struct percpu_rw_semaphore *)first_lock(run));
}

static void percpu_end(struct bench_run *run)
{
	percpu_free_rwsem(first_lock(run));
}

BENCH_CALL(percpu_wtake, percpu_down_write(l))
BENCH_CALL(percpu_wgive, percpu_up_write(l))
BENCH_CALL(percpu_rtake, percpu_down_read(l))
BENCH_CALL(percpu_rgive, percpu_up_read(l))
BENCH_LOCK(percpu_task, percpu_wtake, percpu_wgive, percpu_rtake, percpu_rgive)

struct wq_queue {
	struct mutex mutex;	/* guards the slot's queue */
	struct wait_queue_head wq[BENCH_CONDS];
};

static void wq_new(void *l)
{
	struct wq_queue *q = l;
	int i;

	mutex_init(&q->mutex);
	for (i = 0; i < BENCH_CONDS; i++)
		init_waitqueue_head(&q->wq[i]);
}

static void wq_wait(void *l, int side)
{
	struct wq_queue *q = l;
	DEFINE_WAIT(wait);

	prepare_to_wait_exclusive(&q->wq[side], &wait, TASK_IDLE);
	mutex_unlock(&q->mutex);
	schedule();
	finish_wait(&q->wq[side], &wait);
	mutex_lock(&q->mutex);
}

static void wq_signal(void *l, int side)
{
	struct wq_queue *q = l;

	if (waitqueue_active(&q->wq[side])) /* the mutex orders this after the waiter's joining */
		wake_up(&q->wq[side]);
}

static void wq_broadcast(void *l, int side)
{
	wake_up_all(&((struct wq_queue *)l)->wq[side]);
}

BENCH_QUEUE(wq_task, mutex_take, mutex_give, wq_wait, wq_signal, wq_broadcast)

struct counted {
	atomic_t count;
	struct completion zero;
};

BENCH_CALL(counted_new, init_completion(&((struct counted *)l)->zero))

static void counted_add(void *l, int n)
{
	struct counted *c = l;

	reinit_completion(&c->zero);
	atomic_set(&c->count, n);
}

static void counted_done(void *l)
{
	struct counted *c = l;

	if (atomic_dec_and_test(&c->count))
		complete_all(&c->zero);
}

BENCH_CALL(counted_wait, wait_for_completion(&((struct counted *)l)->zero))
BENCH_GROUP(counted_task, counted_add, counted_done, counted_wait)

const struct bench_lock bench_locks[] = {
	BENCH_GOSYNC_LOCKS,
	{ "gosync-try", go_trying },
	{ "gosync-timed", go_timed },
	{ "gosync-shared", go_shared },
	{ "gosync-crowded", go_mutex, .begin = start_sleepers, .end = wake_sleepers },
	{ "mutex", mutex_task, mutex_new },
	{ "mutex-try", mutex_trying, mutex_new },
	{ "rt_mutex", rt_mutex_task, rt_new },
	{ "semaphore", sema_task, sema_new },
	{ "rw_semaphore", rwsem_task, rwsem_new },
	{ "percpu_rw_semaphore", percpu_task, .begin = percpu_begin, .end = percpu_end },
	{ "waitqueue", wq_task, wq_new },
	{ "completion", counted_task, counted_new, .begin = counted_task_begin },
	{}
};

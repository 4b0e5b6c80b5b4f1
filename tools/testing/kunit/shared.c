// SPDX-License-Identifier: GPL-2.0
/* A driver's side of words that processes can write. The tests write them in their stead. */
#include <linux/mm.h>
#include <linux/vmalloc.h>

#include "scene.h"

static struct gosync_shared_mutex *mutex_of(struct scene *s)
{
	return (void *)&s->o->mutex;
}

static struct gosync_shared_sema *sema_of(struct scene *s)
{
	return (void *)&s->o->sema;
}

static int lock(struct actor *a)
{
	return gosync_shared_mutex_lock(a->scene->data ?: mutex_of(a->scene), PATIENCE);
}

static int acquire(struct actor *a)
{
	return gosync_shared_sema_acquire(sema_of(a->scene), PATIENCE);
}

static struct actor *block(struct scene *s, int (*act)(struct actor *a), struct gosync_word *word)
{
	struct actor *a = start(s, act);

	EVENTUALLY(s->test, waiters_on(word) == 1);
	return a;
}

static void mutex_reports_every_outcome(struct kunit *test)
{
	struct scene *s = new_scene(test);
	struct gosync_shared_mutex *m = mutex_of(s);
	struct actor *a;

	KUNIT_EXPECT_EQ(test, gosync_shared_mutex_unlock(m), -EPERM);
	KUNIT_EXPECT_EQ(test, gosync_shared_mutex_lock(m, 0), 0);
	KUNIT_EXPECT_EQ(test, gosync_shared_mutex_lock(m, 0), -EBUSY);
	KUNIT_EXPECT_EQ(test, gosync_shared_mutex_lock(m, 1), -ETIMEDOUT);

	a = block(s, lock, &m->word);
	send_sig(SIGUSR1, a->task, 1);
	KUNIT_EXPECT_EQ(test, result_of(a), -EINTR);

	a = block(s, lock, &m->word);
	KUNIT_EXPECT_EQ(test, gosync_shared_mutex_unlock(m), 0);
	KUNIT_EXPECT_EQ(test, result_of(a), 0);
	KUNIT_EXPECT_EQ(test, gosync_shared_mutex_unlock(m), 0);
	KUNIT_EXPECT_EQ(test, state_of(&m->word), 0);
}

static void unknown_owner_is_dead_until_declared_repaired(struct kunit *test)
{
	struct gosync_shared_mutex *m = mutex_of(new_scene(test));
	int i;

	KUNIT_ASSERT_EQ(test, gosync_shared_mutex_lock(m, 0), 0);
	m->word.bits ^= BIT_ULL(62);
	KUNIT_EXPECT_EQ(test, gosync_shared_mutex_unlock(m), -EPERM);
	KUNIT_EXPECT_EQ(test, gosync_shared_mutex_consistent(m), -EPERM);
	for (i = 0; i < 2; i++) {
		KUNIT_EXPECT_EQ(test, gosync_shared_mutex_lock(m, 0), -EOWNERDEAD);
		if (i)
			KUNIT_EXPECT_EQ(test, gosync_shared_mutex_consistent(m), 0);
		KUNIT_EXPECT_EQ(test, gosync_shared_mutex_unlock(m), 0);
	}
	KUNIT_EXPECT_EQ(test, gosync_shared_mutex_lock(m, 0), 0);
}

static void sema_reports_every_outcome(struct kunit *test)
{
	struct scene *s = new_scene(test);
	struct gosync_shared_sema *sema = sema_of(s);
	struct actor *a;

	KUNIT_EXPECT_EQ(test, gosync_shared_sema_acquire(sema, 0), -EBUSY);
	KUNIT_EXPECT_EQ(test, gosync_shared_sema_acquire(sema, 1), -ETIMEDOUT);
	a = block(s, acquire, &sema->word);
	KUNIT_EXPECT_EQ(test, gosync_shared_sema_release(sema, 2), 0);
	KUNIT_EXPECT_EQ(test, result_of(a), 0);
	KUNIT_EXPECT_EQ(test, gosync_shared_sema_release(sema, U32_MAX), -EOVERFLOW);
	KUNIT_EXPECT_EQ(test, gosync_shared_sema_acquire(sema, 0), 0);
	KUNIT_EXPECT_EQ(test, gosync_shared_sema_acquire(sema, 0), -EBUSY);
}

static struct gosync_shared_rwmutex *rw_of(struct scene *s)
{
	return (void *)&s->o->rw;
}

static int write_lock_it(struct actor *a)
{
	return gosync_shared_rwmutex_lock(rw_of(a->scene), PATIENCE);
}

static int read_lock_it(struct actor *a)
{
	return gosync_shared_rwmutex_rlock(rw_of(a->scene), PATIENCE);
}

static void rwmutex_reports_every_outcome(struct kunit *test)
{
	struct scene *s = new_scene(test);
	struct gosync_shared_rwmutex *rw = rw_of(s);
	struct actor *a;

	KUNIT_EXPECT_EQ(test, gosync_shared_rwmutex_runlock(rw), -EPERM);
	KUNIT_EXPECT_EQ(test, gosync_shared_rwmutex_unlock(rw), -EPERM);
	KUNIT_EXPECT_EQ(test, gosync_shared_rwmutex_rlock(rw, 0), 0);
	KUNIT_EXPECT_EQ(test, gosync_shared_rwmutex_lock(rw, 0), -EBUSY);
	KUNIT_EXPECT_EQ(test, gosync_shared_rwmutex_lock(rw, 1), -ETIMEDOUT);
	a = block(s, write_lock_it, &rw->word);
	KUNIT_EXPECT_EQ(test, gosync_shared_rwmutex_runlock(rw), 0);
	KUNIT_EXPECT_EQ(test, result_of(a), 0);
	a = block(s, read_lock_it, &rw->word);
	KUNIT_EXPECT_EQ(test, gosync_shared_rwmutex_unlock(rw), 0);
	KUNIT_EXPECT_EQ(test, result_of(a), 0);
	KUNIT_EXPECT_EQ(test, gosync_shared_rwmutex_runlock(rw), 0);

	KUNIT_ASSERT_EQ(test, gosync_shared_rwmutex_lock(rw, 0), 0);
	rw->word.bits ^= BIT_ULL(62);
	KUNIT_EXPECT_EQ(test, gosync_shared_rwmutex_lock(rw, 0), -EOWNERDEAD);
	KUNIT_EXPECT_EQ(test, gosync_shared_rwmutex_consistent(rw), 0);
	KUNIT_EXPECT_EQ(test, gosync_shared_rwmutex_unlock(rw), 0);
	KUNIT_EXPECT_EQ(test, gosync_shared_rwmutex_rlock(rw, 0), 0);
}

static int wait_on_cond(struct actor *a)
{
	struct scene *s = a->scene;

	return gosync_shared_mutex_lock(mutex_of(s), PATIENCE) ?:
	       gosync_shared_cond_wait((void *)&s->o->cond, mutex_of(s), PATIENCE) ?:
	       gosync_shared_mutex_unlock(mutex_of(s));
}

static void cond_reports_every_outcome(struct kunit *test)
{
	struct scene *s = new_scene(test);
	struct gosync_shared_cond *cond = (void *)&s->o->cond;
	struct gosync_shared_mutex *m = mutex_of(s);
	struct actor *a;

	KUNIT_EXPECT_EQ(test, gosync_shared_cond_wait(cond, m, 1), -EPERM);
	KUNIT_EXPECT_EQ(test, gosync_shared_mutex_lock(m, 0), 0);
	KUNIT_EXPECT_EQ(test, gosync_shared_cond_wait(cond, m, 1), -ETIMEDOUT);
	KUNIT_EXPECT_EQ(test, state_of(&m->word), 0);
	a = block(s, wait_on_cond, &cond->word);
	KUNIT_EXPECT_EQ(test, gosync_shared_cond_signal(cond), 0);
	KUNIT_EXPECT_EQ(test, result_of(a), 0);
	a = block(s, wait_on_cond, &cond->word);
	send_sig(SIGUSR1, a->task, 1);
	KUNIT_EXPECT_EQ(test, result_of(a), -EINTR);
	KUNIT_EXPECT_EQ(test, state_of(&m->word), 0);

	/* A holder dies, and whoever finds that out wakes the waiter. */
	a = block(s, wait_on_cond, &cond->word);
	KUNIT_ASSERT_EQ(test, gosync_shared_mutex_lock(m, PATIENCE), 0);
	m->word.bits ^= BIT_ULL(62);
	KUNIT_EXPECT_EQ(test, result_of(a), -EOWNERDEAD);
}

static int wait_for_group(struct actor *a)
{
	return gosync_shared_waitgroup_wait((void *)&a->scene->o->wg, PATIENCE);
}

static void waitgroup_reports_every_outcome(struct kunit *test)
{
	struct scene *s = new_scene(test);
	struct gosync_shared_waitgroup *wg = (void *)&s->o->wg;
	struct actor *a;

	KUNIT_EXPECT_EQ(test, gosync_shared_waitgroup_add(wg, -1), -ERANGE);
	KUNIT_EXPECT_EQ(test, gosync_shared_waitgroup_add(wg, 1), 0);
	KUNIT_EXPECT_EQ(test, gosync_shared_waitgroup_wait(wg, 0), -EBUSY);
	KUNIT_EXPECT_EQ(test, gosync_shared_waitgroup_wait(wg, 1), -ETIMEDOUT);
	a = block(s, wait_for_group, &wg->word);
	KUNIT_EXPECT_EQ(test, gosync_shared_waitgroup_add(wg, -1), 0);
	KUNIT_EXPECT_EQ(test, result_of(a), 0);

	wg->word.bits |= GOSYNC_ONE(GOSYNC_WAITGROUP_CLAIMS);
	KUNIT_EXPECT_EQ(test, gosync_shared_waitgroup_wait(wg, 0), -EOWNERDEAD);
	KUNIT_EXPECT_EQ(test, gosync_shared_waitgroup_consistent(wg), 0);
	KUNIT_EXPECT_EQ(test, gosync_shared_waitgroup_wait(wg, 0), 0);
}

/* Fails the first time. While it runs, another caller has to wait. */
static int fail_once(void *scene)
{
	struct scene *s = scene;

	fault_if(s, gosync_shared_once_do((void *)&s->o->once, fail_once, s, 0) != -EBUSY);
	return s->count++ ? 0 : -EIO;
}

static void once_runs_until_it_succeeds(struct kunit *test)
{
	struct scene *s = new_scene(test);
	int i;

	for (i = 0; i < 3; i++)
		KUNIT_EXPECT_EQ(test, gosync_shared_once_do((void *)&s->o->once, fail_once, s, 0),
				i ? 0 : -EIO);
	KUNIT_EXPECT_EQ(test, s->count, 2);
}

static int succeed(void *scene)
{
	((struct scene *)scene)->count++;
	return 0;
}

static void once_is_run_again_after_a_death(struct kunit *test)
{
	struct scene *s = new_scene(test);

	s->o->once.word.bits = __gosync_locked_by(0, 0);	/* no member has this id */
	KUNIT_EXPECT_EQ(test, gosync_shared_once_do((void *)&s->o->once, succeed, s, 0), 0);
	KUNIT_EXPECT_EQ(test, s->count, 1);
	KUNIT_EXPECT_EQ(test, bits_of(&s->o->once.word), GOSYNC_ONCE_DONE);
}

static void two_addresses_of_one_word_share_a_queue(struct kunit *test)
{
	struct scene *s = new_scene(test);
	struct gosync_shared_mutex *m;
	struct actor *a;

	s->data = vzalloc(PAGE_SIZE);
	KUNIT_ASSERT_NOT_NULL(test, s->data);
	m = page_address(vmalloc_to_page(s->data));
	KUNIT_EXPECT_EQ(test, gosync_shared_mutex_lock(m, 0), 0);
	a = block(s, lock, &m->word);
	KUNIT_EXPECT_EQ(test, gosync_shared_mutex_unlock(m), 0);
	/* The word's count comes from the queue that the unlock found. */
	KUNIT_EXPECT_NE(test, state_of(&m->word), 0);
	KUNIT_EXPECT_EQ(test, result_of(a), 0);
	vfree(s->data);
}

static void bad_addresses_are_refused(struct kunit *test)
{
	void *odd = (void *)new_scene(test)->o + 4;

	KUNIT_EXPECT_EQ(test, gosync_shared_mutex_lock(odd, 0), -EINVAL);
	KUNIT_EXPECT_EQ(test, gosync_shared_sema_release(odd, 1), -EINVAL);
	KUNIT_EXPECT_EQ(test, gosync_shared_mutex_lock(NULL, 0), -EFAULT);
}

static struct kunit_case shared_cases[] = {
	CASE(mutex_reports_every_outcome),
	CASE(unknown_owner_is_dead_until_declared_repaired),
	CASE(sema_reports_every_outcome),
	CASE(rwmutex_reports_every_outcome),
	CASE(cond_reports_every_outcome),
	CASE(waitgroup_reports_every_outcome),
	CASE(once_runs_until_it_succeeds),
	CASE(once_is_run_again_after_a_death),
	CASE(two_addresses_of_one_word_share_a_queue),
	CASE(bad_addresses_are_refused),
	{}
};

SUITE(shared);

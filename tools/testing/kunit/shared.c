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
	CASE(two_addresses_of_one_word_share_a_queue),
	CASE(bad_addresses_are_refused),
	{}
};

SUITE(shared);

// SPDX-License-Identifier: GPL-2.0
/* One call that ends many waits. traced.c counts the wake-ups of those that it wakes, too. */
#include <linux/moduleparam.h>

#include "queue/semtable.h"
#include "scene.h"

static unsigned int crowd = 200;
module_param(crowd, uint, 0444);
MODULE_PARM_DESC(crowd, "Waiters on one WaitGroup");

static void wake_crowd(struct kunit *test, const struct kind *kind, unsigned int n)
{
	struct scene *s = gather_crowd(test, kind, n, kind->wait);
	ktime_t start = ktime_get();
	unsigned int woken = 0;
	struct actor *a;

	/* The timer of a head that gets no CPU would wake more. */
	preempt_disable();
	local_irq_disable();
	kind->open_all(s->o, n);
	list_for_each_entry(a, &s->actors, node)
		woken += !is_asleep(a);
	local_irq_enable();
	preempt_enable();
	KUNIT_EXPECT_GE(test, woken, 1);
	/* A batch gets its results, and one more may be woken to compete. */
	KUNIT_EXPECT_LE(test, woken, GOSYNC_BATCH + 1);
	expect_all_succeed(s);
	kunit_info(test, "%u waiters woke and exited in %lld us\n", n,
		   ktime_us_delta(ktime_get(), start));
}

static void done_wakes_a_batch_of_a_crowd(struct kunit *test)
{
	wake_crowd(test, &kinds[WAITGROUP], crowd);
}

static void broadcast_wakes_a_batch_of_a_crowd(struct kunit *test)
{
	wake_crowd(test, &kinds[COND], 8 * GOSYNC_BATCH);
}

static void release_wakes_a_batch_of_a_crowd(struct kunit *test)
{
	wake_crowd(test, &kinds[SEMA], 8 * GOSYNC_BATCH);
}

static void unlock_wakes_a_batch_of_a_crowd_of_readers(struct kunit *test)
{
	set_starvation_us(test, OLD_AT_ONCE);
	wake_crowd(test, &kinds[READER], 8 * GOSYNC_BATCH);
}

static struct kunit_case crowd_cases[] = {
	CASE(done_wakes_a_batch_of_a_crowd),
	CASE(broadcast_wakes_a_batch_of_a_crowd),
	CASE(release_wakes_a_batch_of_a_crowd),
	CASE(unlock_wakes_a_batch_of_a_crowd_of_readers),
	{}
};

SUITE(crowd);

// SPDX-License-Identifier: GPL-2.0
/* What only the kernel's tracepoints can show: allocations, and who wakes whom. */
#include <linux/slab.h>
#include <linux/tracepoint.h>

#include "queue/semtable.h"
#include "scene.h"

#define CROWD	(12 * GOSYNC_BATCH)

/* The events that each watched task has caused. A test's probe decides what an event is. */
static struct watched {
	struct task_struct *task;
	unsigned int events;
} watched[CROWD + 1];
static atomic_t nr_watched;

static struct watched *watch_self(void)
{
	struct watched *w = &watched[atomic_fetch_inc(&nr_watched)];

	WRITE_ONCE(w->task, current);
	return w;
}

static unsigned int unwatch(struct watched *w)
{
	WRITE_ONCE(w->task, NULL);
	return w->events;
}

/* It needs none of a tracepoint's own arguments, and so serves for any. */
static void count_event(void *unused)
{
	struct watched *w;

	for (w = watched; in_task() && w < watched + ARRAY_SIZE(watched); w++)
		if (READ_ONCE(w->task) == current)
			w->events++;
}

static void count_wakeup(void *unused, struct task_struct *task)
{
	if (!strcmp(task->comm, "gosync_actor"))
		count_event(NULL);
}

struct probe {
	const char *name;
	void *fn;
	struct tracepoint *point;
};

static void match(struct tracepoint *point, void *data)
{
	struct probe *probe = data;

	if (!strcmp(point->name, probe->name))
		probe->point = point;
}

static void detach(void *data)
{
	struct probe *probe = data;

	tracepoint_probe_unregister(probe->point, probe->fn, NULL);
	tracepoint_synchronize_unregister();
}

/* Until the end of the case. */
static void attach(struct kunit *test, struct probe *probe)
{
	for_each_kernel_tracepoint(match, probe);
	KUNIT_ASSERT_NOT_NULL_MSG(test, probe->point, "no tracepoint %s", probe->name);
	KUNIT_ASSERT_EQ(test, tracepoint_probe_register(probe->point, probe->fn, NULL), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, detach, probe), 0);
}

static const struct kind *watched_kind;

static int watched_wait(struct actor *a)
{
	struct watched *w = watch_self();
	int err = watched_kind->wait(a);

	unwatch(w);
	return err;
}

static void reset(const struct kind *kind)
{
	memset(watched, 0, sizeof(watched));
	atomic_set(&nr_watched, 0);
	watched_kind = kind;
}

static unsigned int most_events(void)
{
	unsigned int i, most = 0;

	for (i = 0; i < ARRAY_SIZE(watched); i++)
		most = max(most, watched[i].events);
	return most;
}

/* Two waiters sleep and are woken; one more times out. */
static void expect_no_allocation(struct kunit *test, const struct kind *kind)
{
	struct actor self = { .how = TIMED, .timeout = 1 };
	struct watched *w;
	int i;

	reset(kind);
	self.scene = gather_crowd(test, kind, 2, watched_wait);
	KUNIT_EXPECT_EQ(test, watched_wait(&self), -ETIMEDOUT);
	for (i = 1; i <= (kind->together ? 1 : 2); i++) {
		w = watch_self();
		kind->open(self.scene->o);
		unwatch(w);
		EVENTUALLY(test, atomic_read(&self.scene->finished) >= i);
	}
	expect_all_succeed(self.scene);
	KUNIT_EXPECT_EQ_MSG(test, most_events(), 0, "%s", kind->name);
}

static void locking_waiting_and_waking_allocate_nothing(struct kunit *test)
{
	static struct probe probes[] = {
		{ "kmalloc", count_event },
		{ "kmem_cache_alloc", count_event },
		{ "mm_page_alloc", count_event },
	};
	struct watched *w;
	int i;

	for (i = 0; i < ARRAY_SIZE(probes); i++)
		attach(test, &probes[i]);
	for (i = 0; i < NR_KINDS; i++)
		expect_no_allocation(test, &kinds[i]);

	/* The probes do see one. */
	w = watch_self();
	kunit_kzalloc(test, 1, GFP_KERNEL);
	KUNIT_EXPECT_GT(test, unwatch(w), 0);
}

static void no_task_wakes_more_than_a_batch(struct kunit *test)
{
	static struct probe probe = { "sched_waking", count_wakeup };
	const struct kind *kind;
	struct watched *w;
	struct scene *s;

	attach(test, &probe);
	set_starvation_us(test, OLD_AT_ONCE);
	for (kind = kinds; kind < kinds + NR_KINDS; kind++) {
		if (!kind->open_all || kind > &kinds[COND])
			continue;
		reset(kind);
		s = gather_crowd(test, kind, CROWD, watched_wait);
		w = watch_self();
		kind->open_all(s->o, CROWD);
		KUNIT_EXPECT_GT(test, unwatch(w), 0);
		expect_all_succeed(s);
		KUNIT_EXPECT_LE_MSG(test, most_events(), GOSYNC_BATCH + 1, "%s", kind->name);
	}
}

static struct kunit_case traced_cases[] = {
	CASE(locking_waiting_and_waking_allocate_nothing),
	CASE(no_task_wakes_more_than_a_batch),
	{}
};

SUITE(traced);

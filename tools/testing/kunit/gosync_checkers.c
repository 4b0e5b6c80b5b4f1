// SPDX-License-Identifier: GPL-2.0
/* The kernel's checkers catch misuse of gosync. Lockdep is off after the last case. */
#include <linux/module.h>
#include <linux/mutex.h>
#include <trace/events/printk.h>

#include "scene.h"

static DEFINE_GOSYNC_LOCK_CLASS(mutex_class);
static DEFINE_GOSYNC_LOCK_CLASS(rw_class);
static DEFINE_MUTEX(kernel_mutex);
static struct objects o;

static const char *awaited;
static bool reported;

static void on_log_line(void *unused, const char *text, size_t len)
{
	const char *want = READ_ONCE(awaited);

	if (want && strnstr(text, want, len))
		reported = true;
}

static void await_report(const char *text)
{
	WRITE_ONCE(awaited, NULL);
	expect_warning(text);
	reported = false;
	WRITE_ONCE(awaited, text);
}

static void lock_mutex(void)
{
	gosync_mutex_lock(&o.mutex);
}

static void lock_rwmutex(void)
{
	gosync_rwmutex_lock(&o.rw);
	gosync_rwmutex_unlock(&o.rw);
}

static void rlock_rwmutex(void)
{
	gosync_rwmutex_rlock(&o.rw);
}

static void acquire_sema(void)
{
	gosync_sema_release(&o.sema, 1);
	gosync_sema_acquire(&o.sema);
}

static void wait_waitgroup(void)
{
	gosync_waitgroup_wait(&o.wg);
}

static int succeed(void *unused)
{
	return 0;
}

static void do_once(void)
{
	WARN_ON(gosync_once_do(&o.once, succeed, NULL));
}

static void wait_cond(void)
{
	WARN_ON(!gosync_mutex_trylock(&o.mutex));
	WARN_ON(gosync_cond_wait_timeout(&o.cond, &o.mutex, 0) != -ETIMEDOUT);
}

/* None of these calls does sleep, so only might_sleep() can catch them. */
static const struct sleeper {
	const char *name;
	void (*call)(void);
} sleepers[] = {
	{ "mutex", lock_mutex },
	{ "writer", lock_rwmutex },
	{ "reader", rlock_rwmutex },
	{ "sema", acquire_sema },
	{ "waitgroup", wait_waitgroup },
	{ "once", do_once },
	{ "cond", wait_cond },
};

KUNIT_ARRAY_PARAM_DESC(sleeper, sleepers, name);

static void wait_in_atomic_context_is_reported(struct kunit *test)
{
	const struct sleeper *sleeper = test->param_value;

	/* The kernel makes at most one such report a second. */
	msleep(1100);
	await_report("sleeping function called from invalid context");
	preempt_disable();
	sleeper->call();
	preempt_enable();
	KUNIT_EXPECT_TRUE(test, reported);
}

static void correct_use_of_classes_is_not_reported(struct kunit *test)
{
	DEFINE_GOSYNC_MUTEX(inner);
	int depth = current->lockdep_depth;

	gosync_mutex_lock_class(&o.mutex, &mutex_class);
	gosync_lockdep_acquire(&mutex_class, SINGLE_DEPTH_NESTING, 0);
	gosync_mutex_lock(&inner);
	gosync_mutex_unlock_class(&inner, &mutex_class);
	gosync_lockdep_assert_held(&mutex_class);

	gosync_rwmutex_lock_class(&o.rw, &rw_class);
	KUNIT_EXPECT_EQ(test, lock_is_held_type(&rw_class.map, 0), LOCK_STATE_HELD);
	gosync_mutex_unlock_class(&o.mutex, &mutex_class);
	gosync_rwmutex_unlock_class(&o.rw, &rw_class);

	/* A try may go against the order. */
	gosync_rwmutex_rlock_class(&o.rw, &rw_class);
	KUNIT_EXPECT_EQ(test, lock_is_held_type(&rw_class.map, 1), LOCK_STATE_HELD);
	KUNIT_EXPECT_TRUE(test, gosync_mutex_trylock(&o.mutex));
	gosync_lockdep_acquire(&mutex_class, 0, GOSYNC_LOCKDEP_TRY);
	gosync_mutex_unlock_class(&o.mutex, &mutex_class);
	gosync_rwmutex_runlock_class(&o.rw, &rw_class);

	KUNIT_EXPECT_EQ(test, current->lockdep_depth, depth);
	KUNIT_EXPECT_TRUE(test, debug_locks);
}

static void assertion_without_the_lock_is_reported(struct kunit *test)
{
	await_report("gosync/lockdep.h");
	gosync_lockdep_assert_held(&mutex_class);
	KUNIT_EXPECT_TRUE(test, reported);
}

/* Lockdep reports once a boot, so one cycle runs through both types: mutex, rwmutex, kernel. */
static void inversion_against_struct_mutex_is_reported(struct kunit *test)
{
	gosync_mutex_lock_class(&o.mutex, &mutex_class);
	gosync_rwmutex_rlock_class(&o.rw, &rw_class);
	gosync_mutex_unlock_class(&o.mutex, &mutex_class);
	mutex_lock(&kernel_mutex);
	gosync_rwmutex_runlock_class(&o.rw, &rw_class);
	KUNIT_EXPECT_TRUE(test, debug_locks);

	await_report("mutex_class --> rw_class --> kernel_mutex");
	WRITE_ONCE(awaited, "possible circular locking dependency");
	gosync_mutex_lock_class(&o.mutex, &mutex_class);
	gosync_mutex_unlock_class(&o.mutex, &mutex_class);
	mutex_unlock(&kernel_mutex);
	KUNIT_EXPECT_TRUE(test, reported);
}

static int zero_objects(struct kunit *test)
{
	memset(&o, 0, sizeof(o));
	return 0;
}

static int watch_log(struct kunit_suite *suite)
{
	return register_trace_console(on_log_line, NULL);
}

static void unwatch_log(struct kunit_suite *suite)
{
	unregister_trace_console(on_log_line, NULL);
	tracepoint_synchronize_unregister();
}

static struct kunit_case checkers_cases[] = {
	CASE_FOR(wait_in_atomic_context_is_reported, sleeper),
	CASE(correct_use_of_classes_is_not_reported),
	CASE(assertion_without_the_lock_is_reported),
	CASE(inversion_against_struct_mutex_is_reported),
	{}
};

static struct kunit_suite checkers_suite = {
	.name = "gosync_checkers",
	.suite_init = watch_log,
	.suite_exit = unwatch_log,
	.init = zero_objects,
	.test_cases = checkers_cases,
};

kunit_test_suite(checkers_suite);

MODULE_DESCRIPTION("KUnit suite for gosync under might_sleep() and lockdep");
MODULE_LICENSE("GPL");

// SPDX-License-Identifier: GPL-2.0
/* The kernel's checkers catch misuse of gosync. Lockdep is off after the last case. */
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/sched/signal.h>
#include <trace/events/printk.h>

#include "scene.h"

static DEFINE_GOSYNC_LOCK_CLASS(mutex_class);
static DEFINE_GOSYNC_LOCK_CLASS(rw_class);
static DEFINE_MUTEX(kernel_mutex);
static struct objects o;

DEFINE_GOSYNC_MUTEX_TYPE(typed_mutex, mutex_class);
DEFINE_GOSYNC_RWMUTEX_TYPE(typed_rw, rw_class);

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

#define WRITER	0
#define READER	1

static bool lockdep_sees(struct gosync_lock_class *class, int side)
{
	return lock_is_held_type(&class->map, side) == LOCK_STATE_HELD;
}

/* Each way to take one side of @l tells lockdep, and so does the release. */
#define EXPECT_CHECKED(l, class, side, lock, trylock, unlock)				\
	do {										\
		for (int form = 0; form < 5; form++) {					\
			if (form == 0)							\
				lock(l);						\
			else								\
				KUNIT_ASSERT_EQ(test, 0,				\
						form == 1 ? lock##_interruptible(l) :	\
						form == 2 ? lock##_killable(l) :	\
						form == 3 ? lock##_timeout(l, HZ) :	\
							    !trylock(l));		\
			KUNIT_EXPECT_TRUE(test, lockdep_sees(class, side));		\
			unlock(l);							\
			KUNIT_EXPECT_FALSE(test, lockdep_sees(class, side));		\
		}									\
	} while (0)

static void typed_locks_tell_lockdep(struct kunit *test)
{
	static struct typed_mutex m, inner;
	static struct typed_rw rw;

	EXPECT_CHECKED(&m, &mutex_class, WRITER,
		       typed_mutex_lock, typed_mutex_trylock, typed_mutex_unlock);
	EXPECT_CHECKED(&rw, &rw_class, WRITER, typed_rw_lock, typed_rw_trylock, typed_rw_unlock);
	EXPECT_CHECKED(&rw, &rw_class, READER, typed_rw_rlock, typed_rw_tryrlock, typed_rw_runlock);

	typed_mutex_lock(&m);
	typed_mutex_lock_nested(&inner, SINGLE_DEPTH_NESTING);
	typed_mutex_unlock(&inner);
	typed_mutex_unlock(&m);

	/* A try may go against the order, which the case before this one has set. */
	scoped_guard(typed_rw_read, &rw) {
		KUNIT_EXPECT_TRUE(test, lockdep_sees(&rw_class, READER));
		KUNIT_ASSERT_TRUE(test, typed_mutex_trylock(&m));
		typed_mutex_unlock(&m);
	}
	scoped_guard(typed_rw_write, &rw)
		KUNIT_EXPECT_TRUE(test, lockdep_sees(&rw_class, WRITER));
	KUNIT_EXPECT_EQ(test, current->lockdep_depth, 0);
	KUNIT_EXPECT_TRUE(test, debug_locks);
}

static void failed_waits_leave_nothing_held(struct kunit *test)
{
	static struct typed_mutex m;

	/* Taken behind lockdep's back, as if by another task. */
	guard(gosync_mutex)(&m.mutex);
	KUNIT_EXPECT_FALSE(test, typed_mutex_trylock(&m));
	KUNIT_EXPECT_EQ(test, typed_mutex_lock_timeout(&m, 1), -ETIMEDOUT);

	allow_signal(SIGKILL);
	send_sig(SIGKILL, current, 1);
	scoped_guard(typed_mutex_intr, &m)
		KUNIT_FAIL(test, "an interrupted guard ran its body");
	scoped_guard(typed_mutex_kill, &m)
		KUNIT_FAIL(test, "a killed guard ran its body");
	flush_signals(current);

	KUNIT_EXPECT_EQ(test, current->lockdep_depth, 0);
	KUNIT_EXPECT_FALSE(test, gosync_mutex_trylock(&m.mutex));
}

/* Define a function that counts the forms of a guard that get the lock, one after the other. */
#define DEFINE_GUARD_COUNTER(fn, name, lock)		\
static int fn(void)					\
{							\
	int entered = 0;				\
							\
	scoped_cond_guard(name##_try, return 0, lock)	\
		entered++;				\
	scoped_guard(name##_intr, lock)			\
		entered++;				\
	scoped_guard(name##_kill, lock)			\
		entered++;				\
	return entered;					\
}

DEFINE_GUARD_COUNTER(mutex_guards, gosync_mutex, &o.mutex)
DEFINE_GUARD_COUNTER(read_guards, gosync_rwmutex_read, &o.rw)
DEFINE_GUARD_COUNTER(write_guards, gosync_rwmutex_write, &o.rw)

static void guards_hold_for_their_scope(struct kunit *test)
{
	scoped_guard(gosync_mutex, &o.mutex)
		KUNIT_EXPECT_EQ(test, mutex_guards(), 0);
	KUNIT_EXPECT_EQ(test, mutex_guards(), 3);

	scoped_guard(gosync_rwmutex_write, &o.rw)
		KUNIT_EXPECT_EQ(test, read_guards(), 0);
	scoped_guard(gosync_rwmutex_read, &o.rw) {
		KUNIT_EXPECT_EQ(test, write_guards(), 0);
		KUNIT_EXPECT_EQ(test, read_guards(), 3);
	}
	KUNIT_EXPECT_EQ(test, write_guards(), 3);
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
	static struct typed_mutex of_the_same_class;

	gosync_mutex_lock_class(&o.mutex, &mutex_class);
	gosync_rwmutex_rlock_class(&o.rw, &rw_class);
	gosync_mutex_unlock_class(&o.mutex, &mutex_class);
	mutex_lock(&kernel_mutex);
	gosync_rwmutex_runlock_class(&o.rw, &rw_class);
	KUNIT_EXPECT_TRUE(test, debug_locks);

	await_report("mutex_class --> rw_class --> kernel_mutex");
	WRITE_ONCE(awaited, "possible circular locking dependency");
	scoped_guard(typed_mutex, &of_the_same_class)
		KUNIT_EXPECT_TRUE(test, reported);
	mutex_unlock(&kernel_mutex);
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
	CASE(typed_locks_tell_lockdep),
	CASE(failed_waits_leave_nothing_held),
	CASE(guards_hold_for_their_scope),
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

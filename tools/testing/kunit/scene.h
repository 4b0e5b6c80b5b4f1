/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the suites share. A scene is a set of objects, and the kthreads, its actors,
 * that use them. A test waits for states, and never relies on how long a thing takes.
 *
 * Some states last only until a woken waiter runs. To see those, a test stages its
 * scene on one CPU and looks between preempt_disable() and preempt_enable().
 */
#ifndef GOSYNC_KUNIT_SCENE_H
#define GOSYNC_KUNIT_SCENE_H

#include <gosync/gosync.h>
#include <kunit/test.h>
#include <linux/delay.h>
#include <linux/sched/signal.h>

#define PATIENCE	(30 * HZ)

/* On a busy host any case can take long enough for KUnit to warn, unless it is marked. */
#define CASE(name)		KUNIT_CASE_SLOW(name)
#define CASE_FOR(name, what) \
	KUNIT_CASE_PARAM_ATTR(name, what##_gen_params, { .speed = KUNIT_SPEED_SLOW })

#define SUITE(what)								\
	static struct kunit_suite what##_suite = {				\
		.name = "gosync_" #what, .init = scene_init, .test_cases = what##_cases	\
	};									\
	kunit_test_suite(what##_suite)

/* It polls ever less often: on a slow guest that would take the time that the actors need. */
#define COMES_TRUE(condition) ({					\
	unsigned long __end = jiffies + PATIENCE, __us = 50;		\
	bool __true;							\
									\
	while (!(__true = (condition)) && time_before(jiffies, __end)) {	\
		usleep_range(__us, 2 * __us);				\
		__us = min(2 * __us, 2000UL);				\
	}								\
	__true;								\
})

#define EVENTUALLY(test, condition) \
	KUNIT_ASSERT_TRUE_MSG(test, COMES_TRUE(condition), "never true: %s", #condition)

/* Play a scene with ever longer timeouts, until it was @complete before its timeout came. */
#define WITH_TIME_ENOUGH(test, timeout, complete) ({					\
	for (long timeout = DIV_ROUND_UP(HZ, 100); !(complete); timeout *= 2)		\
		KUNIT_ASSERT_LT(test, timeout, PATIENCE);				\
})

/* The guest runner fails unless a warning with this text follows. */
static inline void expect_warning(const char *text)
{
	pr_warn("expect: %s\n", text);
}

/* Values of the starvation threshold, in microseconds. */
#define NEVER_OLD	0
#define OLD_AT_ONCE	1
#define OLD_IN_AN_HOUR	3600000000U

enum form { PLAIN, INTERRUPTIBLE, KILLABLE, TIMED };

struct objects {
	struct gosync_mutex mutex;
	struct gosync_sema sema;
	struct gosync_rwmutex rw;
	struct gosync_waitgroup wg;
	struct gosync_cond cond;
	struct gosync_once once;
};

/**
 * struct scene - outlives the test if an actor is stuck in it
 * @test: the case that it is for
 * @o: zeroed at the start
 * @actors: all that were started
 * @cpu: to which new actors are bound, or -1
 * @finished: how many actors have
 * @inside: for tests to count who is in a critical section
 * @rounds: for actors that loop to count in
 * @faults: what actors saw and should not have; it fails the test
 * @count: for tests to change under a lock
 * @stop: tells actors that loop to end
 * @data: the test's own
 */
struct scene {
	struct kunit *test;
	struct objects *o;
	struct list_head actors;
	int cpu;
	atomic_t finished;
	atomic_t inside;
	atomic_t rounds;
	atomic_t faults;
	long count;
	bool stop;
	void *data;
};

/**
 * struct actor - a kthread that makes one call, and accepts SIGUSR1 and SIGKILL
 * @act: the call
 * @how: which form of a wait it is to use
 * @timeout: if that is TIMED
 * @scene: where
 * @node: in the scene's list
 * @task: valid until the scene ends
 * @result: of @act
 * @rank: how many of the scene's actors finished before it
 * @acting: it is about to call @act, or further
 * @done: @result and @rank are valid
 */
struct actor {
	int (*act)(struct actor *a);
	enum form how;
	long timeout;
	struct scene *scene;
	struct list_head node;
	struct task_struct *task;
	int result;
	int rank;
	bool acting;
	bool done;
};

/**
 * struct kind - one thing to wait for, so that a test can be written once for all
 * @name: in the results
 * @word: the offset, in struct objects, of the word that counts the waiters
 * @close: make waits block
 * @wait: wait as the actor's @how says, and keep whatever that acquires
 * @open: end the first wait, from any context
 * @open_all: optional: end @n waits with one call
 * @together: @open ends all waits
 */
struct kind {
	const char *name;
	size_t word;
	void (*close)(struct objects *o);
	int (*wait)(struct actor *a);
	void (*open)(struct objects *o);
	void (*open_all)(struct objects *o, unsigned int n);
	bool together;
};

enum { MUTEX, SEMA, WRITER, WRITER_AFTER_READER, READER, WAITGROUP, COND, COND_READ, COND_WRITE,
	NR_KINDS };

extern const struct kind kinds[NR_KINDS];

static inline void describe_kind(const struct kind *kind, char *desc)
{
	strscpy(desc, kind->name, KUNIT_PARAM_DESC_SIZE);
}

int scene_init(struct kunit *test);
struct scene *new_scene(struct kunit *test);
struct scene *closed_scene(struct kunit *test, const struct kind *kind);
void stage_on_one_cpu(struct scene *s);
void set_starvation_us(struct kunit *test, unsigned int us);
void let_waiters_lapse(struct kunit *test);

struct actor *start_as(struct scene *s, int (*act)(struct actor *a), enum form how, long timeout);
struct actor *enqueue(struct scene *s, const struct kind *kind, enum form how);
void enqueue_many(struct scene *s, const struct kind *kind, struct actor **actors, int n);
void start_many(struct scene *s, int (*act)(struct actor *a), int n);
int result_of(struct actor *a);
void expect_all_succeed(struct scene *s);
void expect_served_in_order(struct scene *s, const struct kind *kind, struct actor **actors, int n);
struct scene *gather_crowd(struct kunit *test, const struct kind *kind, unsigned int n,
			   int (*act)(struct actor *a));
void exclusive_section(struct scene *s);

static inline struct actor *start(struct scene *s, int (*act)(struct actor *a))
{
	return start_as(s, act, PLAIN, 0);
}

static inline bool is_done(const struct actor *a)
{
	return smp_load_acquire(&a->done); /* pairs with actor_thread() */
}

/* Not !task_is_running(): a task that is woken for another CPU is TASK_WAKING for a while. */
static inline bool is_asleep(const struct actor *a)
{
	/* Pairs with actor_thread(). */
	return smp_load_acquire(&a->acting) && (READ_ONCE(a->task->__state) & TASK_NORMAL) &&
	       !is_done(a);
}

static inline void fault_if(struct scene *s, bool wrong)
{
	if (wrong)
		atomic_inc(&s->faults);
}

static inline u64 bits_of(const struct gosync_word *word)
{
	return READ_ONCE(word->bits);
}

static inline unsigned int waiters_on(const struct gosync_word *word)
{
	return GOSYNC_GET(GOSYNC_WAITERS, bits_of(word));
}

static inline struct gosync_word *word_of(const struct scene *s, const struct kind *kind)
{
	return (void *)s->o + kind->word;
}

/* A word's flags and count of waiters, to compare with flags | WAITING(n). */
static inline u64 state_of(const struct gosync_word *word)
{
	return bits_of(word) & (GOSYNC_LOCKED | GOSYNC_WOKEN | GOSYNC_STARVING | GOSYNC_WAITERS);
}

/* What waiters leave in a word: nothing, once they have gone. */
static inline u64 traces_of_waiters(const struct scene *s, const struct kind *kind)
{
	return state_of(word_of(s, kind)) &
	       ~(kind == &kinds[WAITGROUP] ? GOSYNC_WAITGROUP_ROUND : GOSYNC_LOCKED);
}

#define WAITING(n)	((n) * GOSYNC_ONE(GOSYNC_WAITERS))

#endif

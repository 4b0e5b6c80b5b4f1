/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of the primitives share: a stage of objects, and ways to put children on it. */
#ifndef GOSYNC_SELFTESTS_STAGE_H
#define GOSYNC_SELFTESTS_STAGE_H

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>

#include "harness.h"
#include "util.h"

#define PAGE		4096
#define WORD(object)	LOAD((object)->word.bits)
#define OWNER(object)	GOSYNC_GET(GOSYNC_OWNER, WORD(object))

/* A deadline, as the library takes it. */
#define IN(ns)		((struct timespec[]){ after_ns(ns) })

/* Like CHILD(), but returns once the child has joined the queue of @object. */
#define QUEUE(object, ...) ({					\
	int before_ = WAITERS(object);				\
	pid_t child_ = CHILD(__VA_ARGS__);			\
								\
	CHECK(EVENTUALLY(WAITERS(object) == before_ + 1));	\
	child_;							\
})

struct stage {
	struct gosync_rwmutex rw;
	struct gosync_mutex m;
	struct gosync_sema sema;
	struct gosync_cond cond;
	struct gosync_waitgroup wg;
	struct gosync_once once;
	int count, inside, cue, rounds;
	int nr_signed;
	char names[32];
};

static inline struct stage *new_stage(void)
{
	return shared_alloc(sizeof(struct stage));
}

/* Append to s->names, which so records who got through, and in which order. */
static inline void sign(struct stage *s, char name)
{
	STORE(s->names[ADD(s->nr_signed, 1) - 1], name);
}

static inline bool signed_by(struct stage *s, int n)
{
	return EVENTUALLY(LOAD(s->names[n - 1]));
}

static inline void await_cue(struct stage *s, int cue)
{
	CHECK(EVENTUALLY(LOAD(s->cue) >= cue));
}

/* @n, or less where SLOWDOWN says by how much the kernel is slower than a stock one. */
static inline int scaled(int n)
{
	return n / atoi(getenv("SLOWDOWN") ?: "1");
}

/* A stress test's loop. It counts in s->rounds, and ends with stress(). */
#define for_each_round(s, i) \
	for (int i = (await_cue(s, 1), 0); LOAD((s)->cue) == 1; i++, ADD((s)->rounds, 1))

/* Bounded by time, so that a slow machine does fewer rounds, though never too few. */
static inline void stress(struct stage *s)
{
	STORE(s->cue, 1);
	for (int rounds = 10; rounds <= 200; rounds += 10)
		CHECK(EVENTUALLY(LOAD(s->rounds) >= rounds));
	sleep_ns(200 * MS);
	STORE(s->cue, 2);
}

/* An increment that only a lock makes safe, and that at times loses the CPU half way. */
static inline void count_alone(struct stage *s)
{
	int count = s->count;

	CHECK(ADD(s->inside, 1) == 1);
	if (count % 64 == 0)
		sched_yield();
	s->count = count + 1;
	CHECK(ADD(s->inside, -1) == 0);
}

/* Wait for any one child. Returns its status as wait() has it, or -1 if there is none. */
static inline int reap_any(void)
{
	int status;

	return wait(&status) > 0 ? status : -1;
}

/* Wait for every child. Returns how many exited with 0. */
static inline int reap_all(void)
{
	int status, good = 0;

	while ((status = reap_any()) >= 0)
		good += !status;
	return good;
}

/* Such tasks of one priority have no time slices: each runs until it yields or sleeps. */
static inline void run_in_turn_on_cpu_0(void)
{
	cpu_set_t first = {};

	CPU_SET(0, &first);
	CHECK(!sched_setaffinity(0, sizeof(first), &first));
	CHECK(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
}

static inline unsigned int self_id(void)
{
	struct gosync_enrol args = {};

	CHECK(!raw_ioctl(GOSYNC_IOC_ENROL, &args));
	return args.id;
}

static inline pthread_t start_thread(void *(*fn)(void *arg), void *arg)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, fn, arg));
	return thread;
}

static inline void *join_thread(pthread_t thread)
{
	void *result;

	CHECK(!pthread_join(thread, &result));
	return result;
}

static inline void *private_alloc(size_t size)
{
	void *mem = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(mem != MAP_FAILED);
	return mem;
}

/* The same shared pages, at another address. */
static inline void *alias_of(void *mem, size_t size)
{
	void *alias = mremap(mem, 0, size, MREMAP_MAYMOVE);

	CHECK(alias != MAP_FAILED && alias != mem);
	return alias;
}

static inline bool is_filled(const void *mem, char byte, size_t size)
{
	return *(const char *)mem == byte && !memcmp(mem, mem + 1, size - 1);
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An actor is a child that reports results to the test and waits for its cue, by
 * means that need neither gosync nor a descriptor.
 */
#ifndef GOSYNC_ROBUST_ACTOR_H
#define GOSYNC_ROBUST_ACTOR_H

#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "harness.h"
#include "util.h"

#define MAX_ACTORS	1024
#define NO_REPORT	(-1)

struct actor {
	pid_t pid;
	int result;
	sem_t cue;
};

/* In an actor, itself. */
static __thread struct actor *me;

static void __attribute__((__constructor__)) insist_on_a_guest(void)
{
	if (!getenv("GOSYNC_GUEST"))
		ksft_exit_fail_msg("these tests set the clock, suspend and unload modules: %s\n",
				   "run them with scripts/test");
}

/* Unlike shared_alloc(), it does not need the module. */
static inline void *anon_shared(size_t size)
{
	void *mem = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	CHECK(mem != MAP_FAILED);
	return mem;
}

static inline void *map_file(int fd, size_t size)
{
	void *mem = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	CHECK(mem != MAP_FAILED);
	return mem;
}

static inline void *grow_and_map(int fd, size_t size)
{
	CHECK(fd >= 0 && !ftruncate(fd, size));
	return map_file(fd, size);
}

static inline struct actor *new_actor(void)
{
	static struct actor *cast;
	static int used;

	if (!cast)
		cast = anon_shared(MAX_ACTORS * sizeof(*cast));
	CHECK(used < MAX_ACTORS && !sem_init(&cast[used].cue, 1, 0));
	cast[used].result = NO_REPORT;
	return &cast[used++];
}

#define ACTOR(...) ({						\
	struct actor *actor_ = new_actor();			\
	pid_t child_ = CHILD(me = actor_; __VA_ARGS__);		\
								\
	actor_->pid = child_;					\
	actor_;							\
})

static inline bool is_silent(struct actor *actor)
{
	return LOAD(actor->result) == NO_REPORT;
}

static inline void report(int result)
{
	CHECK(EVENTUALLY(is_silent(me)));
	STORE(me->result, result);
}

/* The actor's next report, or NO_REPORT if it makes none. */
static inline int outcome(struct actor *actor)
{
	if (!EVENTUALLY(!is_silent(actor)))
		return NO_REPORT;
	return __atomic_exchange_n(&actor->result, NO_REPORT, __ATOMIC_SEQ_CST);
}

static inline void await_cue(void)
{
	while (sem_wait(&me->cue))
		CHECK(errno == EINTR);
}

static inline void cue(struct actor *actor)
{
	CHECK(!sem_post(&actor->cue));
}

/* Give the last cue, and return the exit status. */
static inline int finish(struct actor *actor)
{
	cue(actor);
	return reap(actor->pid);
}

#endif

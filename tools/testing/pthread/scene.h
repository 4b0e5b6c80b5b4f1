/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of libgosync-pthread.so share: pthread objects in a file that processes map. */
#ifndef GOSYNC_TESTING_PTHREAD_SCENE_H
#define GOSYNC_TESTING_PTHREAD_SCENE_H

#include <sys/mman.h>

#include "stage.h"

/* Added to a mutex's type. */
#define ROBUST		0x100
#define INHERITS	0x200

struct scene {
	pthread_mutex_t m;
	pthread_rwlock_t rw;
	pthread_cond_t cond;
	int cue, count, ready, fd;
	pid_t tid[4];
};

/* Each test gets a scene, in which every object is of the default kind but process-shared. */
FIXTURE(scene) {
	struct scene *s;
};

FIXTURE_VARIANT(scene) {
	int skew;
};

FIXTURE_VARIANT_ADD(scene, aligned) { 0 };

/* The objects of a 32-bit program need not be aligned to 8 bytes. */
#if __SIZEOF_LONG__ == 4
FIXTURE_VARIANT_ADD(scene, skewed) { 4 };
#endif

static inline void init_mutex(pthread_mutex_t *m, int type)
{
	pthread_mutexattr_t attr;

	CHECK(!pthread_mutexattr_init(&attr));
	CHECK(!pthread_mutexattr_setpshared(&attr, PTHREAD_PROCESS_SHARED));
	CHECK(!pthread_mutexattr_settype(&attr, type & 0xff));
	CHECK(!(type & ROBUST) || !pthread_mutexattr_setrobust(&attr, PTHREAD_MUTEX_ROBUST));
	CHECK(!(type & INHERITS) || !pthread_mutexattr_setprotocol(&attr, PTHREAD_PRIO_INHERIT));
	CHECK(!pthread_mutex_init(m, &attr));
}

static inline void init_rwlock(pthread_rwlock_t *rw, int kind)
{
	pthread_rwlockattr_t attr;

	CHECK(!pthread_rwlockattr_init(&attr));
	CHECK(!pthread_rwlockattr_setpshared(&attr, PTHREAD_PROCESS_SHARED));
	CHECK(!pthread_rwlockattr_setkind_np(&attr, kind));
	CHECK(!pthread_rwlock_init(rw, &attr));
}

static inline void init_cond(pthread_cond_t *cond, clockid_t clock)
{
	pthread_condattr_t attr;

	CHECK(!pthread_condattr_init(&attr));
	CHECK(!pthread_condattr_setpshared(&attr, PTHREAD_PROCESS_SHARED));
	CHECK(!pthread_condattr_setclock(&attr, clock));
	CHECK(!pthread_cond_init(cond, &attr));
}

static inline void init_scene(struct scene *s)
{
	init_mutex(&s->m, PTHREAD_MUTEX_NORMAL);
	init_rwlock(&s->rw, PTHREAD_RWLOCK_DEFAULT_NP);
	init_cond(&s->cond, CLOCK_REALTIME);
}

static inline struct scene *map_scene(int fd, int skew)
{
	char *mem = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	CHECK(mem != MAP_FAILED);
	return (struct scene *)(mem + skew);
}

static inline struct scene *scene_in(int fd, int skew)
{
	struct scene *s;

	CHECK(fd >= 0 && !ftruncate(fd, PAGE));
	s = map_scene(fd, skew);
	s->fd = fd;
	init_scene(s);
	return s;
}

static inline struct scene *new_scene(int skew)
{
	return scene_in(memfd_create("scene", 0), skew);
}

FIXTURE_SETUP(scene)
{
	self->s = new_scene(variant->skew);
}

FIXTURE_TEARDOWN(scene)
{
}

static inline struct timespec time_in(clockid_t clock, int64_t ns)
{
	struct timespec t;

	CHECK(!clock_gettime(clock, &t));
	ns += t.tv_sec * SEC + t.tv_nsec;
	return (struct timespec){ ns / SEC, ns % SEC };
}

#define AT(clock, ns)	((struct timespec[]){ time_in(clock, ns) })
#define SOON		AT(CLOCK_REALTIME, 20 * MS)

/* The value of @expression in a child, if that is from 0 to 255. */
#define IN_CHILD(expression)	reap(CHILD(_exit(expression)))

/* Like CHILD(), but returns once the child has done @first and then gone to sleep. */
#define BLOCKED(s, first, ...) ({					\
	int ready_ = LOAD((s)->ready);					\
	pid_t child_ = CHILD(first; ADD((s)->ready, 1); __VA_ARGS__);	\
									\
	CHECK(EVENTUALLY(LOAD((s)->ready) > ready_ && is_asleep(child_))); \
	child_;								\
})

#define WAITER(s, ...)	BLOCKED(s, (void)0, __VA_ARGS__)
#define HOLDER(s, lock)	BLOCKED(s, CHECK(!(lock)), for (;;) pause())

/* Start a thread, and return once it has called announce() and gone to sleep. */
static inline pthread_t blocked_thread(struct scene *s, void *(*fn)(void *s))
{
	int n = LOAD(s->ready);
	pthread_t thread = start_thread(fn, s);

	CHECK(EVENTUALLY(LOAD(s->tid[n]) && is_asleep(s->tid[n])));
	ADD(s->ready, 1);
	return thread;
}

static inline void announce(struct scene *s)
{
	STORE(s->tid[LOAD(s->ready)], gettid());
}

/* An increment that only a lock makes safe. */
static inline void increment(struct scene *s)
{
	int count = LOAD(s->count);

	if (count % 64 == 0)
		sched_yield();
	STORE(s->count, count + 1);
}

#endif

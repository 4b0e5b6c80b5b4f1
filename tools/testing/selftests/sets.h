/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of select and of poll share: each kind of case, and a view of the queues. */
#ifndef GOSYNC_SELFTESTS_SETS_H
#define GOSYNC_SELFTESTS_SETS_H

#include <linux/gosync_inspect.h>
#include <poll.h>

#include "kinds.h"
#include "stage.h"

#define CASES(...)	(struct gosync_case[]){ __VA_ARGS__ },	\
			sizeof((struct gosync_case[]){ __VA_ARGS__ }) / sizeof(struct gosync_case)
#define TOKEN(sema)	{ GOSYNC_CASE_ACQUIRE, sema }
#define MUTEX(m)	{ GOSYNC_CASE_LOCK, m }
#define READABLE(n)	{ GOSYNC_CASE_READABLE, .fd = n }
#define WRITABLE(n)	{ GOSYNC_CASE_WRITABLE, .fd = n }
#define TOKENS(sema)	GOSYNC_GET(GOSYNC_SEMA_TOKENS, WORD(sema))

/* The waiters of an object that have all of @flags, by the module's queues and not by the word. */
static inline int count_queued(void *object, unsigned int flags, uint64_t *longest_ns)
{
	uint64_t buffer[1024];
	struct gosync_inspect args = { (uintptr_t)buffer, sizeof(buffer), (uintptr_t)object };
	const struct gosync_info *info;
	int n = 0;

	CHECK(!raw_ioctl(GOSYNC_IOC_SHOW, &args));
	for (info = (void *)buffer; (void *)info < (void *)buffer + args.size;
	     info = (void *)info + info->size) {
		if (info->kind != GOSYNC_INFO_WAITER || (info->flags & flags) != flags)
			continue;
		if (longest_ns && (!n || info->waited_ns > *longest_ns))
			*longest_ns = info->waited_ns;
		n++;
	}
	return n;
}

static inline int queued(void *object)
{
	return count_queued(object, 0, NULL);
}

/* Like CHILD(), but returns once the child sleeps in the queue of @object. */
#define SLEEPER(object, ...) ({							\
	int before_ = queued(object);						\
	pid_t child_ = CHILD(__VA_ARGS__);					\
										\
	CHECK(EVENTUALLY(queued(object) > before_ && is_asleep(child_)));	\
	child_;									\
})

#define PATIENCE_MS	(PATIENCE / MS)

static inline struct gosync_poll *open_set(const struct gosync_case *cases, int n)
{
	struct gosync_poll *p;

	CHECK(!gosync_poll_open(cases, n, &p));
	return p;
}

/* For a child: a select that has to return @err from case @index. */
static inline void selects(const struct gosync_case *cases, int n, int index, int err)
{
	int chosen = -2;

	CHECK(gosync_select(cases, n, &chosen) == err);
	CHECK(chosen == index);
}

/* A child that blocks the object until it is killed. A WaitGroup it blocks with a claim. */
static inline pid_t start_holder(struct stage *s, const struct kind *k, void *object)
{
	pid_t pid = CHILD(k == &waitgroup_kind ? CHECK(!gosync_waitgroup_claim(object)) : k->block(object);
			  STORE(s->cue, 1); pause());

	await_cue(s, 1);
	return pid;
}

/* The cases that a holder's death makes ready, and what they return then. */
static const struct mortal_case {
	const struct kind *kind;
	unsigned int op;
	int result;
} mortal_cases[] = {
	{ &mutex_kind, GOSYNC_CASE_LOCK, EOWNERDEAD },
	{ &writer_kind, GOSYNC_CASE_WLOCK, EOWNERDEAD },
	{ &writer_behind_reader_kind, GOSYNC_CASE_WLOCK, 0 },
	{ &reader_kind, GOSYNC_CASE_RLOCK, EOWNERDEAD },
	{ &waitgroup_kind, GOSYNC_CASE_WAIT, EOWNERDEAD },
	{}
};

#define for_each_mortal_case(c)	for (const struct mortal_case *c = mortal_cases; (c)->kind; (c)++)

/* Without an MMU notifier, as in User-Mode Linux, it takes the tick to notice a death. */
static inline void stop_the_tick_if_deaths_are_reported(void)
{
	if (!file_has("/proc/cpuinfo", "User Mode Linux"))
		stop_the_tick();
}

#endif

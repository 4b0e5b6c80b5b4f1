// SPDX-License-Identifier: GPL-2.0
/* robust_abi_test's other side, built for each ABI. It plays the part that its argument names. */
#include <sched.h>
#include <string.h>
#include <sys/mman.h>

#include "peer.h"
#include "util.h"

static void increment(int *count)
{
	int seen = LOAD(*count);

	sched_yield();
	STORE(*count, seen + 1);
}

static int count(struct meeting *m)
{
	CHECK(!gosync_waitgroup_wait(&m->start));
	for (int i = 0; i < PEER_ROUNDS; i++) {
		int seen;

		CHECK(!gosync_mutex_lock(&m->mutex));
		increment(&m->turns);
		gosync_mutex_unlock(&m->mutex);

		CHECK(!gosync_rwmutex_lock(&m->rw));
		increment(&m->writes);
		gosync_rwmutex_unlock(&m->rw);

		CHECK(!gosync_rwmutex_rlock(&m->rw));
		seen = LOAD(m->writes);
		sched_yield();
		CHECK(LOAD(m->writes) == seen);
		gosync_rwmutex_runlock(&m->rw);
	}
	return 0;
}

static int hold(struct meeting *m)
{
	CHECK(!gosync_mutex_lock(&m->mutex) && !gosync_rwmutex_rlock(&m->rw));
	return raise(SIGSTOP);
}

/* The far deadline is one that has passed, if it is cut to 32 bits. */
static int await(struct meeting *m)
{
	const struct timespec far = { .tv_sec = sizeof(time_t) > 4 ? 1LL << 32 : INT32_MAX };
	struct timespec near = after_ns(20 * MS);

	CHECK(gosync_sema_acquire_until(&m->sema, &near) == ETIMEDOUT);
	CHECK(now_ns() >= near.tv_sec * SEC + near.tv_nsec);
	CHECK(gosync_mutex_lock_until(&m->mutex, &far) == EOWNERDEAD);
	gosync_mutex_consistent(&m->mutex);
	CHECK(!gosync_cond_wait_until(&m->cond, &m->mutex, &far));
	gosync_mutex_unlock(&m->mutex);
	return 0;
}

static int make_deadlines(void)
{
	const int64_t year = 365 * 24 * 3600;
	struct timespec first = gosync_after(INT64_MIN), last = gosync_after(INT64_MAX);
	const int64_t delays[] = { 0, 1, -1, SEC - 1, 1 - SEC, 3600 * SEC, -year * SEC - SEC / 2 };

	for (size_t i = 0; i < sizeof(delays) / sizeof(*delays); i++) {
		int64_t before = now_ns();
		struct timespec t = gosync_after(delays[i]);
		int64_t start = t.tv_sec * SEC + t.tv_nsec - delays[i];

		CHECK(t.tv_nsec >= 0 && t.tv_nsec < SEC && start >= before && start <= now_ns());
	}
	if (sizeof(time_t) == 4)
		CHECK(first.tv_sec == INT32_MIN && last.tv_sec == INT32_MAX);
	else
		CHECK(first.tv_sec / year == -292 && last.tv_sec / year == 292);
	return 0;
}

static int visit_region(void)
{
	struct meeting *m;
	void *mem;

	/* A size that 32-bit arithmetic would round up to zero. */
	CHECK(gosync_region_open("huge", SIZE_MAX, 0, &mem) == EFBIG);
	CHECK(!gosync_region_open(PEER_REGION, sizeof(*m), PEER_LAYOUT, &mem));
	m = mem;
	m->turns++;
	gosync_region_close(mem);
	return 0;
}

/* The channel's sizes come from its file. */
static int take_numbers(void)
{
	struct gosync_chan *c;
	struct gosync_msg m;

	CHECK(!gosync_chan_open(PEER_CHANNEL, 0, 0, &c));
	for (int i = 0; i < PEER_ROUNDS; i++) {
		CHECK(!gosync_chan_take(c, &m) && m.len == sizeof(i) && *(int *)m.data == i);
		gosync_chan_ack(c, &m);
	}
	CHECK(gosync_chan_take(c, &m) == EPIPE);
	return 0;
}

int main(int argc, char **argv)
{
	struct meeting *m = mmap(NULL, sizeof(*m), PROT_READ | PROT_WRITE, MAP_SHARED, STDIN_FILENO, 0);

	CHECK(m != MAP_FAILED && argc == 2);
	m->long_size = sizeof(long);
	m->time_size = sizeof(time_t);
#ifdef __GLIBC__
	m->glibc = true;
#endif
	if (!strcmp(argv[1], "count"))
		return count(m);
	if (!strcmp(argv[1], "deadlines"))
		return make_deadlines();
	if (!strcmp(argv[1], "channel"))
		return take_numbers();
	if (!strcmp(argv[1], "region"))
		return visit_region();
	return strcmp(argv[1], "hold") ? await(m) : hold(m);
}

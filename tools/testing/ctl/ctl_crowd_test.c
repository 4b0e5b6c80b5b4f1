// SPDX-License-Identifier: GPL-2.0
/* Listing queues that take many batches. */
#include <inttypes.h>
#include <linux/gosync_inspect.h>
#include <pthread.h>
#include <sys/mman.h>

#include "harness.h"
#include "output.h"

#define STACK	(32 << 10)

static struct gosync_sema sema;
static int started;

static void *stay(void *unused)
{
	ADD(started, 1);
	gosync_sema_acquire(&sema);
	return NULL;
}

static void *come_and_go(void *unused)
{
	for (;;) {
		struct timespec soon = after_ns(5 * MS);

		CHECK(gosync_sema_acquire_until(&sema, &soon) == ETIMEDOUT);
	}
}

/* One mapping for all the stacks is much quicker than one each. */
static void start(int n, void *(*fn)(void *))
{
	size_t size = STACK > PTHREAD_STACK_MIN ? STACK : PTHREAD_STACK_MIN;
	char *stacks = mmap(NULL, n * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pthread_attr_t attr;
	pthread_t thread;

	CHECK(stacks != MAP_FAILED && !pthread_attr_init(&attr));
	while (n--) {
		CHECK(!pthread_attr_setstack(&attr, stacks + n * size, size));
		CHECK(!pthread_create(&thread, &attr, fn, NULL));
	}
}

/* How many different waiters with a number below @limit are reported; *@next is above them all. */
static int reported(uint64_t limit, uint64_t *next)
{
	static uint64_t buffer[1 << 18];
	struct gosync_inspect args = { (uintptr_t)buffer, sizeof(buffer) };
	const struct gosync_info *info;
	bool seen[1 << 14] = {};
	int n = 0;

	CHECK(!raw_ioctl(GOSYNC_IOC_LIST, &args));
	for (size_t at = 0; at < args.size; at += info->size) {
		info = (void *)buffer + at;
		if (info->kind != GOSYNC_INFO_WAITER || info->pid != getpid())
			continue;
		if (info->id < limit) {
			n += !seen[info->id % sizeof(seen)];
			seen[info->id % sizeof(seen)] = true;
		}
		if (next && info->id >= *next)
			*next = info->id + 1;
	}
	return n;
}

struct probe {
	bool stop;
	int64_t steps, worst;
};

/* Each try is a step in the crowd's own bucket. */
static void *keep_trying(void *arg)
{
	struct probe *p = arg;

	for (; !LOAD(p->stop); p->steps++) {
		int64_t begun = now_ns(), took;

		CHECK(raw_wait(GOSYNC_IOC_SEMA_ACQUIRE, &sema, GOSYNC_WAIT_TRY) == -EBUSY);
		took = now_ns() - begun;
		p->worst = took > p->worst ? took : p->worst;
	}
	return NULL;
}

/* The tries of another thread, during half a second in which this one lists or just computes. */
static struct probe probe_beside(bool listing)
{
	int64_t end = now_ns() + SEC / 2;
	struct probe p = {};
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, keep_trying, &p));
	while (now_ns() < end)
		CHECK(!listing || reported(UINT64_MAX, NULL) == 10000);
	STORE(p.stop, true);
	CHECK(!pthread_join(thread, NULL));
	return p;
}

FIXTURE(crowd) {};
FIXTURE_SETUP(crowd) {}
FIXTURE_TEARDOWN(crowd) {}

TEST_F_TIMEOUT(crowd, ten_thousand, 600)
{
	int64_t begun, in_kernel;
	int lines = 0;
	char *output;

	start(10000, stay);
	ASSERT_TRUE(EVENTUALLY(LOAD(started) == 10000));
	ASSERT_TRUE(EVENTUALLY(reported(UINT64_MAX, NULL) == 10000));
	begun = now_ns();
	ASSERT_EQ(10000, reported(UINT64_MAX, NULL));
	in_kernel = now_ns() - begun;

	begun = now_ns();
	output = ctl("list -n");
	TH_LOG("the ioctl took %lld ms, and gosyncctl %lld ms", in_kernel / MS, (now_ns() - begun) / MS);
	for (; (output = strstr(output, " waits ")); output++)
		lines++;
	EXPECT_EQ(10000, lines);

	for (int i = 0; i < 4; i++) {
		struct probe p = probe_beside(i % 2);

		TH_LOG("%s: %" PRId64 " tries, the slowest %" PRId64 " us",
		       i % 2 ? "listing" : "not listing", p.steps, p.worst / 1000);
	}
}

/* Bookmarks keep being lost, and yet each walk ends, with those that have stayed. */
TEST_F_TIMEOUT(crowd, in_flux, 300)
{
	uint64_t limit = 0;

	start(100, stay);
	ASSERT_TRUE(EVENTUALLY(reported(UINT64_MAX, &limit) == 100));
	start(20, come_and_go);
	for (int i = 0; i < 20; i++)
		ASSERT_EQ(100, reported(limit, NULL));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* Waits that are interrupted, made again, or find that the world has changed meanwhile. */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/wait.h>

#include "harness.h"
#include "util.h"

TEST(hot_reader_restarts_on_a_free_lock)
{
	struct gosync_rwmutex *rw = shared_alloc(sizeof(*rw));
	struct gosync_wait args = {
		.addr = (uintptr_t)rw,
		.flags = GOSYNC_WAIT_HOT | GOSYNC_WAIT_DEADLINE,
		.waited_ns = SEC,
		.deadline_ns = now_ns() + PATIENCE,
	};

	ASSERT_EQ(0, raw_ioctl(GOSYNC_IOC_RWMUTEX_RLOCK, &args));
	EXPECT_LT(now_ns(), args.deadline_ns);
}

TEST(tries_see_through_many_dead_records)
{
	struct {
		struct gosync_rwmutex rw;
		struct gosync_waitgroup wg;
		int inside;
	} *s = shared_alloc(sizeof(*s));
	pid_t pid;
	int i;

	/* While we seem to be in every slot, each hold of the child takes a record. */
	ASSERT_EQ(0, gosync_init(s));
	for (i = 0; i < GOSYNC_RWMUTEX_SLOTS; i++)
		s->rw.slots[i].bits = (uint64_t)__gosync_self() << 32 | 1;
	pid = CHILD({
		for (i = 0; i < 1000; i++)
			CHECK(!gosync_rwmutex_rlock(&s->rw) && !gosync_waitgroup_claim(&s->wg));
		STORE(s->inside, 1);
		pause();
	});
	ASSERT_TRUE(EVENTUALLY(LOAD(s->inside)));
	memset(s->rw.slots, 0, sizeof(s->rw.slots));
	kill_and_reap(pid);

	EXPECT_EQ(0, gosync_rwmutex_trylock(&s->rw));
	EXPECT_EQ(-EOWNERDEAD, raw_wait(GOSYNC_IOC_WAITGROUP_WAIT, &s->wg, GOSYNC_WAIT_TRY));
}

TEST(cond_retakes_the_lock_that_is_mapped_now)
{
	struct {
		struct gosync_mutex m;
		struct gosync_cond cond;
	} *s;
	int fd = memfd_create("cond", 0);
	pid_t pid;

	ASSERT_EQ(0, ftruncate(fd, getpagesize()));
	s = mmap(NULL, sizeof(*s), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	pid = CHILD({
		CHECK(!gosync_mutex_lock(&s->m));
		CHECK(!gosync_cond_wait(&s->cond, &s->m));
		CHECK(LOAD(s->m.word.bits) & GOSYNC_LOCKED);
	});
	ASSERT_TRUE(EVENTUALLY(WAITERS(&s->cond) && !(LOAD(s->m.word.bits) & GOSYNC_LOCKED)));
	ASSERT_EQ(0, fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, getpagesize()));
	ASSERT_TRUE(EVENTUALLY(WAITERS(&s->cond)));
	gosync_cond_signal(&s->cond);
	EXPECT_EQ(0, reap(pid));
}

TEST(stopped_waiter_does_not_miss_a_zero)
{
	struct gosync_waitgroup *wg = shared_alloc(sizeof(*wg));
	pid_t pid;

	gosync_waitgroup_add(wg, 1);
	pid = CHILD({
		struct timespec deadline = after_ns(PATIENCE);

		CHECK(!gosync_waitgroup_wait_until(wg, &deadline));
	});
	ASSERT_TRUE(EVENTUALLY(WAITERS(wg)));
	stop_child(pid);
	gosync_waitgroup_done(wg);
	gosync_waitgroup_add(wg, 1);
	kill(pid, SIGCONT);
	EXPECT_EQ(0, reap(pid));
}

TEST(child_that_is_done_at_once_is_no_death)
{
	struct gosync_waitgroup *wg = shared_alloc(sizeof(*wg));
	pid_t pid;
	int i;

	for (i = 0; i < 50; i++) {
		pid = gosync_waitgroup_fork(wg);
		if (!pid) {
			gosync_waitgroup_done(wg);
			_exit(0);
		}
		ASSERT_EQ(0, gosync_waitgroup_wait(wg));
		ASSERT_EQ(0, reap(pid));
	}
}

TEST(reused_cond_is_not_held_up_by_its_last_lock)
{
	struct {
		struct gosync_mutex m[2];
		struct gosync_cond cond;
	} *s = shared_alloc(sizeof(*s));
	pid_t pids[4];
	int i;

	for (i = 0; i < 4; i++) {
		pids[i] = CHILD({
			CHECK(!gosync_mutex_lock(&s->m[i / 2]));
			CHECK(!gosync_cond_wait(&s->cond, &s->m[i / 2]));
			gosync_mutex_unlock(&s->m[i / 2]);
		});
		ASSERT_TRUE(EVENTUALLY(WAITERS(&s->cond) == i % 2 + 1));
		if (i == 1)
			ASSERT_EQ(0, gosync_mutex_lock(&s->m[0]));
		if (i % 2)
			gosync_cond_broadcast(&s->cond);
	}
	ASSERT_TRUE(EVENTUALLY(waitpid(pids[3], NULL, WNOHANG) == pids[3]));
	gosync_mutex_unlock(&s->m[0]);
	for (i = 0; i < 3; i++)
		EXPECT_EQ(0, reap(pids[i]));
}

static void *take_token(void *sema)
{
	gosync_sema_acquire(sema);
	return NULL;
}

/* Ten wake-ups a second for each would be 7,680; the module keeps a user to 2,560. */
TEST(sleepers_on_many_objects_tick_slowly)
{
	enum { OBJECTS = 768 };
	struct gosync_sema *sema = shared_alloc(OBJECTS * sizeof(*sema));
	int64_t start;
	pthread_t thread;
	long before;
	int i;

	for (i = 0; i < OBJECTS; i++)
		ASSERT_EQ(0, pthread_create(&thread, NULL, take_token, &sema[i]));
	for (i = 0; i < OBJECTS; i++)
		ASSERT_TRUE(EVENTUALLY(WAITERS(&sema[i])));
	sleep_ns(SEC / 2);
	start = now_ns();
	before = count_sleeps();
	sleep_ns(SEC);
	EXPECT_LT((count_sleeps() - before) * SEC / (now_ns() - start), 4000);
}

static int enrol_in_shared_memory(void *unused)
{
	return -raw_ioctl(GOSYNC_IOC_ENROL, &(struct gosync_enrol){});
}

/* It would hold locks under an id that dies with another process. */
TEST(second_process_in_one_address_space_is_refused)
{
	static char stack[65536] __attribute__((__aligned__(16)));

	ASSERT_EQ(0, enrol_in_shared_memory(NULL));
	EXPECT_EQ(EPERM, reap(clone(enrol_in_shared_memory, stack + sizeof(stack),
				    CLONE_VM | SIGCHLD, NULL)));
}

/* To the module, a file on ramfs is a disk file. */
TEST(lock_half_in_ram_and_half_in_a_file_is_refused)
{
	size_t page = getpagesize();
	char *mem = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int fd;

	ASSERT_EQ(0, unshare(CLONE_NEWNS));
	ASSERT_EQ(0, mount("ramfs", "/tmp", "ramfs", 0, NULL));
	fd = open("/tmp", O_TMPFILE | O_RDWR, 0600);
	ASSERT_EQ(0, ftruncate(fd, page));
	ASSERT_NE(MAP_FAILED, mmap(mem + page, page, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
				   fd, 0));
	EXPECT_EQ(-EOPNOTSUPP, raw_wait(GOSYNC_IOC_RWMUTEX_LOCK, mem + page - 64, GOSYNC_WAIT_TRY));
}

TEST_HARNESS_MAIN

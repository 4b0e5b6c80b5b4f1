// SPDX-License-Identifier: GPL-2.0
/* Tries on a held lock, which ask the module seldom and still see a death; and the epoch. */
#include <sched.h>
#include <stdarg.h>
#include <sys/syscall.h>

#include "plain.h"

#define PAGE		((size_t)sysconf(_SC_PAGESIZE))
#define TRIES		20000

static int ioctls;

/* Takes the place of libc's for the library too. */
int ioctl(int fd, unsigned long cmd, ...)
{
	va_list args;
	void *arg;

	va_start(args, cmd);
	arg = va_arg(args, void *);
	va_end(args);
	ioctls++;
	return syscall(SYS_ioctl, fd, cmd, arg);
}

FIXTURE(tries) {
	int recovered;	/* what a try returns after the holder's death */
};

FIXTURE_VARIANT(tries) {
	enum primitive wanted, held;
};

FIXTURE_VARIANT_ADD(tries, mutex) { MUTEX, MUTEX };
FIXTURE_VARIANT_ADD(tries, write_behind_writer) { WRITE, WRITE };
FIXTURE_VARIANT_ADD(tries, write_behind_reader) { WRITE, READ };
FIXTURE_VARIANT_ADD(tries, read_behind_writer) { READ, WRITE };

FIXTURE_SETUP(tries)
{
	self->recovered = variant->held == READ ? 0 : EOWNERDEAD;
	ASSERT_EQ(0, gosync_init(NULL));
}

FIXTURE_TEARDOWN(tries)
{
}

static bool stays_busy(union object *lock, enum primitive kind, int tries)
{
	while (tries--) {
		if (try_lock(lock, kind) != EBUSY)
			return false;
	}
	return true;
}

TEST_F(tries, seldom_ask_the_module)
{
	union object *lock = new_objects(1);
	struct actor *holder = start_holder(lock, variant->held);

	ioctls = 0;
	ASSERT_TRUE(stays_busy(lock, variant->wanted, TRIES));
	EXPECT_LT(0, ioctls);
	EXPECT_GT(TRIES / 10, ioctls);
	ASSERT_EQ(0, finish(holder));
	EXPECT_EQ(0, try_lock(lock, variant->wanted));
}

TEST_F(tries, next_one_after_the_reaping_recovers)
{
	union object *lock = new_objects(1);
	struct actor *holder = start_holder(lock, variant->held);

	ASSERT_TRUE(stays_busy(lock, variant->wanted, 100));
	kill_and_reap(holder->pid);
	EXPECT_EQ(self->recovered, try_lock(lock, variant->wanted));
}

/* The tries go on while the holder dies, so that the last answer has had no time to expire. */
TEST_F(tries, no_answer_outlasts_the_reaping)
{
	for (int round = 0; round < 10; round++) {
		union object *lock = new_objects(1);
		struct actor *holder = start_holder(lock, variant->held);
		bool reaped;
		int err;

		ASSERT_TRUE(stays_busy(lock, variant->wanted, 100));
		ASSERT_EQ(0, kill(holder->pid, SIGKILL));
		do {
			reaped = waitpid(holder->pid, NULL, WNOHANG) == holder->pid;
			err = try_lock(lock, variant->wanted);
		} while (err == EBUSY && !reaped);
		ASSERT_EQ(self->recovered, err);
		ASSERT_TRUE(reaped || reap(holder->pid) == -SIGKILL);
	}
}

static int linger(void *unused)
{
	return sleep(TEST_TIMEOUT_DEFAULT);
}

/* The address space does not end, so the module learns of the death only by being asked. */
TEST_F(tries, recover_though_the_mm_lives)
{
	static char stack[64 << 10] __attribute__((__aligned__(16)));
	union object *lock = new_objects(1);
	struct actor *holder;
	int err, sharer;

	holder = ACTOR({
		CHECK(!take(lock, variant->held));
		sharer = clone(linger, stack + sizeof(stack), CLONE_VM | CLONE_PARENT | SIGCHLD, NULL);
		CHECK(sharer > 0);
		report(sharer);
		await_cue();
	});
	sharer = outcome(holder);
	ASSERT_LT(0, sharer);
	EXPECT_TRUE(stays_busy(lock, variant->wanted, 100));
	kill_and_reap(holder->pid);
	EXPECT_TRUE(EVENTUALLY((err = try_lock(lock, variant->wanted)) != EBUSY));
	EXPECT_EQ(self->recovered, err);
	kill_and_reap(sharer);
}

static void *map_epoch(size_t size, int prot, int flags)
{
	int fd = open(GOSYNC_DEVICE, O_RDWR);

	CHECK(fd >= 0);
	return mmap(NULL, size, prot, flags, fd, GOSYNC_MMAP_EPOCH);
}

static int map_error(size_t size, int prot, int flags)
{
	return map_epoch(size, prot, flags) == MAP_FAILED ? errno : 0;
}

TEST(epoch_cannot_be_written)
{
	void *epoch = map_epoch(PAGE, PROT_READ, MAP_SHARED);

	ASSERT_NE(MAP_FAILED, epoch);
	EXPECT_EQ(EACCES, mprotect(epoch, PAGE, PROT_READ | PROT_WRITE) ? errno : 0);
	EXPECT_EQ(EINVAL, map_error(PAGE, PROT_READ | PROT_WRITE, MAP_SHARED));
	EXPECT_EQ(EINVAL, map_error(PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE));
	EXPECT_EQ(EINVAL, map_error(PAGE, PROT_READ, MAP_PRIVATE));
	EXPECT_EQ(EINVAL, map_error(2 * PAGE, PROT_READ, MAP_SHARED));
}

static int ask_alive(uintptr_t id)
{
	return raw_ioctl(GOSYNC_IOC_ALIVE, (void *)id);
}

TEST(module_says_who_lives)
{
	unsigned int id, before, *epoch = map_epoch(PAGE, PROT_READ, MAP_SHARED);
	union object *lock = new_objects(1);
	struct actor *holder = start_holder(lock, MUTEX);

	ASSERT_NE(MAP_FAILED, epoch);
	id = GOSYNC_GET(GOSYNC_OWNER, LOAD(lock->word.bits));
	before = LOAD(*epoch);
	EXPECT_EQ(1, ask_alive(id));
	/* No answer is good for ever. */
	EXPECT_TRUE(EVENTUALLY(LOAD(*epoch) != before));

	before = LOAD(*epoch);
	kill_and_reap(holder->pid);
	EXPECT_NE(before, LOAD(*epoch));
	EXPECT_EQ(0, ask_alive(id));
	/* Too large to be an id. */
	EXPECT_EQ(0, ask_alive(UINT32_MAX));
}

TEST_HARNESS_MAIN

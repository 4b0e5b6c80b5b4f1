// SPDX-License-Identifier: GPL-2.0
/*
 * Workers that chroot, change user or close their descriptors. A test starts its
 * worker before it uses the device itself, so that the worker inherits only the
 * descriptor that the library opened when it was loaded.
 */
#include <sched.h>
#include <stdarg.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "object.h"

#define NOBODY		65534
#define LOW_FDS		72

static dev_t device;
static int ioctls;

/* Takes the place of libc's for the library too, so that every test here watches its aim. */
int ioctl(int fd, unsigned long cmd, ...)
{
	struct stat st;
	va_list args;
	void *arg;

	/* The first call comes before main(), from the library's constructor. */
	if (!device) {
		CHECK(!stat(GOSYNC_DEVICE, &st));
		device = st.st_rdev;
	}
	va_start(args, cmd);
	arg = va_arg(args, void *);
	va_end(args);
	CHECK(!fstat(fd, &st) && S_ISCHR(st.st_mode) && st.st_rdev == device);
	ioctls++;
	return syscall(SYS_ioctl, fd, cmd, arg);
}

static void enter_jail(void)
{
	CHECK(!chroot("/sys/kernel") && !chdir("/"));
}

static void change_user(void)
{
	CHECK(!setgid(NOBODY) && !setuid(NOBODY) && !prctl(PR_SET_PDEATHSIG, SIGKILL));
}

/* The node that only root may open is in a /dev of the worker's own. */
static void lose_permission(void)
{
	CHECK(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	CHECK(!mount("dev", "/dev", "tmpfs", 0, "mode=755"));
	CHECK(!mknod(GOSYNC_DEVICE, S_IFCHR | 0600, device));
	change_user();
}

static void close_all(void)
{
	CHECK(!close_range(STDERR_FILENO + 1, ~0U, 0));
}

/* With no close(): another character device takes over each number. */
static void replace_all(void)
{
	int null = open("/dev/null", O_RDWR);

	CHECK(null >= 0 && null < LOW_FDS);
	for (int fd = STDERR_FILENO + 1; fd < LOW_FDS; fd++)
		CHECK(dup2(null, fd) == fd);
}

/* The worker, which holds @lock, passes it to a sleeper: that takes an ioctl. */
static void hands_over(struct actor *worker, union object *lock)
{
	struct actor *waiter;

	CHECK(outcome(worker) == 0);
	ioctls = 0;
	CHECK(try_lock(lock, MUTEX) == EBUSY && ioctls);
	waiter = start_waiter(lock, MUTEX);
	CHECK(finish(worker) == 0);
	CHECK(outcome(waiter) == 0);
}

FIXTURE(confined) {
	union object *lock;
};

FIXTURE_VARIANT(confined) {
	void (*confine)(void);
};

FIXTURE_VARIANT_ADD(confined, chroot) { enter_jail };
FIXTURE_VARIANT_ADD(confined, setuid) { change_user };
FIXTURE_VARIANT_ADD(confined, setuid_without_permission) { lose_permission };
FIXTURE_VARIANT_ADD(confined, close) { close_all };
FIXTURE_VARIANT_ADD(confined, dup2) { replace_all };

FIXTURE_SETUP(confined)
{
	self->lock = new_objects(1);
}

FIXTURE_TEARDOWN(confined)
{
}

TEST_F(confined, while_holding)
{
	hands_over(ACTOR({
		CHECK(!take(self->lock, MUTEX));
		variant->confine();
		report(0);
		await_cue();
		unlock(self->lock, MUTEX);
	}), self->lock);
}

TEST_F(confined, before_the_first_lock)
{
	hands_over(ACTOR({
		variant->confine();
		hold(self->lock, MUTEX);
	}), self->lock);
}

TEST_F(confined, and_then_forked)
{
	hands_over(ACTOR({
		CHECK(!gosync_init(NULL));
		variant->confine();
		CHECK(reap(CHILD(hold(self->lock, MUTEX))) == 0);
	}), self->lock);
}

FIXTURE(cut_off) {
	union object *lock;
	int errors;
};

FIXTURE_VARIANT(cut_off) {
	void (*confine)(void);
	int err;
};

FIXTURE_VARIANT_ADD(cut_off, chroot) { enter_jail, ENOENT };
FIXTURE_VARIANT_ADD(cut_off, setuid) { lose_permission, EACCES };

FIXTURE_SETUP(cut_off)
{
	self->lock = new_objects(1);
	self->errors = memfd_create("stderr", 0);
	ASSERT_LE(0, self->errors);
	ASSERT_EQ(0, setrlimit(RLIMIT_CORE, &(struct rlimit){}));
}

FIXTURE_TEARDOWN(cut_off)
{
}

static void cut_off(int errors, void (*confine)(void))
{
	CHECK(dup2(errors, STDERR_FILENO) == STDERR_FILENO);
	replace_all();
	confine();
}

static void expect_one_line(struct __test_metadata *_metadata, int errors, const char *call, int err)
{
	char expected[256], got[512] = "";

	snprintf(expected, sizeof(expected), "%s: %s\n", call, gosync_strerror(err));
	ASSERT_LE(0, pread(errors, got, sizeof(got) - 1, 0));
	EXPECT_STREQ(expected, got);
}

TEST_F(cut_off, first_lock_says_why)
{
	EXPECT_EQ(-SIGABRT, reap(CHILD({
		cut_off(self->errors, variant->confine);
		CHECK(gosync_init(NULL) == variant->err);
		CHECK(try_lock(self->lock, MUTEX) == variant->err);
		CHECK(take(self->lock, MUTEX) == variant->err);
		_exit(gosync_mutex_lock(&self->lock->mutex));
	})));
	expect_one_line(_metadata, self->errors, "gosync_mutex_lock", variant->err);
	EXPECT_EQ(0, try_lock(self->lock, MUTEX));
}

static struct actor *start_cut_off_holder(union object *lock, int errors, void (*confine)(void))
{
	struct actor *worker = ACTOR({
		CHECK(!take(lock, MUTEX));
		cut_off(errors, confine);
		report(0);
		await_cue();
		unlock(lock, MUTEX);
	});

	CHECK(outcome(worker) == 0);
	return worker;
}

TEST_F(cut_off, holder_keeps_its_lock)
{
	struct actor *worker = start_cut_off_holder(self->lock, self->errors, variant->confine);

	ASSERT_EQ(ETIMEDOUT, take_until(self->lock, MUTEX, after_ns(TICK * 3 / 2)));
	ASSERT_EQ(0, finish(worker));
	ASSERT_EQ(0, try_lock(self->lock, MUTEX));
}

TEST_F(cut_off, holder_that_must_wake_a_sleeper_says_why)
{
	struct actor *worker = start_cut_off_holder(self->lock, self->errors, variant->confine);
	struct actor *waiter = start_waiter(self->lock, MUTEX);

	/* Only a waiter that is sound asleep needs the module to wake it. */
	ASSERT_TRUE(EVENTUALLY(!(LOAD(self->lock->word.bits) & (GOSYNC_WOKEN | GOSYNC_BUSY))));
	EXPECT_EQ(-SIGABRT, finish(worker));
	expect_one_line(_metadata, self->errors, "gosync_mutex_unlock", variant->err);
	EXPECT_EQ(EOWNERDEAD, outcome(waiter));
}

TEST_HARNESS_MAIN

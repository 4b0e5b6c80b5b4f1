// SPDX-License-Identifier: GPL-2.0
/* Unloading and reloading. Only children use the device: the test itself must be no member. */
#include <sys/syscall.h>

#include "disk.h"
#include "object.h"

#define ONCE		KINDS
#define FILE_SIZE	((ONCE + 1) * sizeof(union object))

static int unload(void)
{
	return syscall(SYS_delete_module, "gosync", O_NONBLOCK) ? errno : 0;
}

static void load(void)
{
	int fd = open("/modules/gosync.ko", O_RDONLY);

	CHECK(!syscall(SYS_finit_module, fd, "", 0) || errno == EEXIST);
	close(fd);
}

static int users(void)
{
	FILE *file = fopen("/sys/module/gosync/refcnt", "r");
	int count;

	CHECK(file && fscanf(file, "%d", &count) == 1);
	fclose(file);
	return count;
}

FIXTURE(module) {
	union object *lock;
};

/* Else a refusal would show nothing. */
FIXTURE_SETUP(module)
{
	self->lock = new_objects(1);
	ASSERT_TRUE(EVENTUALLY(users() == 0));
}

FIXTURE_TEARDOWN_PARENT(module)
{
	load();
}

TEST_F(module, stays_for_a_descriptor)
{
	int fd = open(GOSYNC_DEVICE, O_RDWR);

	ASSERT_EQ(EWOULDBLOCK, unload());
	ASSERT_EQ(0, close(fd));
	ASSERT_EQ(0, unload());
}

TEST_F(module, stays_for_a_holder_and_a_sleeper)
{
	struct actor *holder = start_holder(self->lock, MUTEX);
	struct actor *waiter = start_waiter(self->lock, MUTEX);

	ASSERT_EQ(EWOULDBLOCK, unload());
	ASSERT_EQ(0, finish(holder));
	ASSERT_EQ(0, outcome(waiter));
	ASSERT_EQ(0, finish(waiter));
	ASSERT_TRUE(EVENTUALLY(!unload()));
}

TEST_F(module, stays_for_a_member_with_no_descriptor)
{
	struct actor *holder = ACTOR({
		CHECK(!take(self->lock, MUTEX) && !close_range(STDERR_FILENO + 1, ~0U, 0));
		report(0);
		await_cue();
	});

	ASSERT_EQ(0, outcome(holder));
	ASSERT_EQ(EWOULDBLOCK, unload());
	kill_and_reap(holder->pid);
	ASSERT_TRUE(EVENTUALLY(!unload()));
}

static union object *map_store(void)
{
	return grow_and_map(open(DISK "/store", O_CREAT | O_RDWR, 0600), FILE_SIZE);
}

static int leave_unfinished(void *unused)
{
	_exit(0);
}

static int refuse(void *unused)
{
	return ECANCELED;
}

static void leave_locked(union object *o)
{
	for (enum primitive kind = MUTEX; kind <= READ; kind++)
		CHECK(!take(&o[kind], kind));
	CHECK(!gosync_waitgroup_claim(&o[GROUP].wg));
	/* It does not return. */
	CHECK(gosync_once_do(&o[ONCE].once, leave_unfinished, NULL) < 0);
}

static void recover(union object *o)
{
	CHECK(take(&o[MUTEX], MUTEX) == EOWNERDEAD);
	CHECK(try_lock(&o[WRITE], WRITE) == EOWNERDEAD);
	CHECK(LOAD(o[GROUP].word.bits) && take(&o[GROUP], GROUP) == EOWNERDEAD);
	CHECK(take(&o[READ], WRITE) == 0);
	CHECK(gosync_once_do(&o[ONCE].once, refuse, NULL) == ECANCELED);
}

TEST_F(module, recovers_a_file_locked_before_a_reload)
{
	ASSERT_EQ(0, reap(CHILD(leave_locked(map_store()))));
	ASSERT_TRUE(EVENTUALLY(!unload()));
	ASSERT_TRUE(EVENTUALLY(!umount(DISK)));
	mount_disk();
	load();
	ASSERT_EQ(0, reap(CHILD(recover(map_store()))));
}

static struct gosync_chan *open_jobs(void)
{
	struct gosync_chan *c;

	CHECK(!gosync_chan_open(DISK "/jobs", 3, sizeof(int), &c));
	return c;
}

/* One message is taken, one is queued, and the last slot is reserved. */
static void leave_jobs(struct gosync_chan *c)
{
	struct gosync_msg m;

	for (int i = 0; i < 2; i++)
		CHECK(!gosync_chan_send(c, &i, sizeof(i)));
	CHECK(!gosync_chan_take(c, &m) && !gosync_chan_reserve(c, &m));
}

static void finish_jobs(struct gosync_chan *c)
{
	struct gosync_msg m;

	gosync_chan_close(c);
	for (int i = 0; i < 2; i++) {
		CHECK(!gosync_chan_trytake(c, &m) && *(int *)m.data == i && m.deliveries == 2 - i);
		gosync_chan_ack(c, &m);
	}
	CHECK(gosync_chan_trytake(c, &m) == EPIPE);
}

/* Twice, so that the channel has once been used under a module that was just as fresh. */
TEST_F(module, recovers_a_channel_after_a_reload)
{
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, reap(CHILD(leave_jobs(open_jobs()))));
		ASSERT_TRUE(EVENTUALLY(!unload()));
		load();
		ASSERT_EQ(0, reap(CHILD(finish_jobs(open_jobs()))));
		ASSERT_EQ(0, unlink(DISK "/jobs"));
		ASSERT_TRUE(EVENTUALLY(!unload()));
		load();
	}
}

int main(int argc, char **argv)
{
	/* The library has opened the device, which would keep the module loaded. */
	closefrom(STDERR_FILENO + 1);
	make_disk();
	CHECK(!system("for m in $(ls /sys/module/gosync/holders); do rmmod $m; done"));
	return test_harness_run(argc, argv);
}

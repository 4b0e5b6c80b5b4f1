// SPDX-License-Identifier: GPL-2.0
/* What one user can make the module hold is capped, and charged to a memory cgroup. */
#include <fcntl.h>
#include <sched.h>
#include <sys/stat.h>

#include "harness.h"
#include "util.h"

#define CAP		8
#define CGROUP		"/sys/fs/cgroup/gosync-limits"

/* The number that @format finds on some line. */
static long read_file(const char *path, const char *format)
{
	FILE *file = fopen(path, "r");
	char line[128];
	long value;

	CHECK(file);
	do
		CHECK(fgets(line, sizeof(line), file));
	while (sscanf(line, format, &value) != 1);
	fclose(file);
	return value;
}

struct objects {
	struct gosync_waitgroup wg;
	struct gosync_mutex mutex;
	struct gosync_rwmutex rw;
	bool ready;
};

FIXTURE(cap)
{
	struct objects *o;
	uid_t user;
};

/* The dead of an earlier test are not forgotten at once, so each has a user of its own. */
FIXTURE_SETUP(cap)
{
	self->o = shared_alloc(sizeof(*self->o));
	self->user = 100000 + getpid();
	ASSERT_EQ(0, gosync_init(NULL));
	set_parameter("max_per_user", CAP);
}

FIXTURE_TEARDOWN(cap)
{
}

static int claims(struct gosync_waitgroup *wg)
{
	return GOSYNC_GET(GOSYNC_WAITGROUP_CLAIMS, LOAD(wg->word.bits));
}

/* The member itself counts as one. */
static void reach_cap(uid_t user, struct gosync_waitgroup *wg)
{
	become(user);
	for (int i = 1; i < CAP; i++)
		CHECK(!gosync_waitgroup_claim(wg));
}

static pid_t start_hog(uid_t user, struct objects *o)
{
	pid_t pid = CHILD(reach_cap(user, &o->wg); pause());

	CHECK(EVENTUALLY(claims(&o->wg) == CAP - 1));
	return pid;
}

static void do_nothing(void *unused)
{
}

static void claim_past_cap(uid_t user, struct gosync_waitgroup *wg)
{
	reach_cap(user, wg);
	CHECK(gosync_waitgroup_claim(wg) == ENOMEM);
	CHECK(gosync_waitgroup_go(wg, do_nothing, NULL) == ENOMEM);
	CHECK(gosync_waitgroup_fork(wg) == -1 && errno == ENOMEM);
	CHECK(claims(wg) == CAP - 1);

	gosync_waitgroup_done(wg);
	CHECK(!gosync_waitgroup_claim(wg));
	for (int i = 1; i < CAP; i++)
		gosync_waitgroup_done(wg);
}

TEST_F(cap, claim_fails_without_a_count)
{
	ASSERT_EQ(0, reap(CHILD(claim_past_cap(self->user, &self->o->wg))));
	EXPECT_EQ(0, gosync_waitgroup_wait(&self->o->wg));
}

static void read_past_cap(uid_t user, struct objects *o)
{
	struct timespec never = after_ns(100 * PATIENCE);

	reach_cap(user, &o->wg);
	CHECK(gosync_rwmutex_rlock(&o->rw) == ENOMEM);
	CHECK(gosync_rwmutex_tryrlock(&o->rw) == ENOMEM);
	CHECK(gosync_rwmutex_rlock_until(&o->rw, &never) == ENOMEM);

	gosync_waitgroup_done(&o->wg);
	CHECK(!gosync_rwmutex_rlock(&o->rw));
	CHECK(gosync_rwmutex_rlock(&o->rw) == ENOMEM);
	gosync_rwmutex_runlock(&o->rw);
	STORE(o->ready, true);
	pause();
}

/* The slots stay full, so a reader that waited for one would never return. */
TEST_F(cap, reader_fails_at_once_without_the_lock)
{
	struct objects *o = self->o;
	pid_t reader;

	for (int i = 0; i < GOSYNC_RWMUTEX_SLOTS; i++)
		o->rw.slots[i].bits = __gosync_slot_joined(0, __gosync_self());
	o->rw.word.bits = GOSYNC_RWMUTEX_CROWDED;
	reader = CHILD(read_past_cap(self->user, o));
	ASSERT_TRUE(EVENTUALLY(LOAD(o->ready)));

	for (int i = 0; i < GOSYNC_RWMUTEX_SLOTS; i++)
		gosync_rwmutex_runlock(&o->rw);
	EXPECT_EQ(0, gosync_rwmutex_trylock(&o->rw));
	kill_and_reap(reader);
}

static int claim_as(uid_t user, int namespaces)
{
	static struct gosync_waitgroup wg;

	return reap(CHILD(become(user); CHECK(!unshare(namespaces)); _exit(gosync_waitgroup_claim(&wg))));
}

TEST_F(cap, covers_the_users_other_processes_and_namespaces)
{
	pid_t hog = start_hog(self->user, self->o);

	EXPECT_EQ(ENOMEM, claim_as(self->user, 0));
	EXPECT_EQ(ENOMEM, claim_as(self->user, CLONE_NEWUSER));
	kill_and_reap(hog);
}

TEST_F(cap, other_users_have_their_own)
{
	pid_t hog = start_hog(self->user, self->o);
	struct gosync_waitgroup wg = {};

	EXPECT_EQ(0, reap(CHILD(claim_past_cap(self->user + 100000, &wg))));
	kill_and_reap(hog);
}

TEST_F(cap, death_makes_room)
{
	kill_and_reap(start_hog(self->user, self->o));
	/* Each attempt is a member too, which counts until it has been freed. */
	EXPECT_TRUE(EVENTUALLY((sleep_ns(SEC / 2), !claim_as(self->user, 0))));
}

#define NR_CLAIMS	10000
#define MIN_CLAIM_SIZE	64
#define MAPPED		(4L << 20)

static long charged(const char *format)
{
	return read_file(CGROUP "/memory.stat", format);
}

static void consume(struct objects *o)
{
	write_file(CGROUP "/cgroup.procs", "%d", getpid());
	become(ONE_USER);
	memset(shared_alloc(MAPPED), 1, MAPPED);
	for (int i = 0; i < NR_CLAIMS; i++)
		CHECK(!gosync_waitgroup_claim(&o->wg));
	STORE(o->ready, true);
	pause();
}

TEST(memory_is_charged_to_the_cgroup)
{
	struct objects *o = shared_alloc(sizeof(*o));
	pid_t consumer;

	write_file("/sys/fs/cgroup/cgroup.subtree_control", "+memory");
	ASSERT_EQ(0, mkdir(CGROUP, 0755));
	consumer = CHILD(consume(o));
	EXPECT_TRUE(EVENTUALLY(LOAD(o->ready)));
	EXPECT_TRUE(EVENTUALLY(charged("slab %ld") >= NR_CLAIMS * MIN_CLAIM_SIZE));
	EXPECT_TRUE(EVENTUALLY(charged("shmem %ld") >= MAPPED));
	TH_LOG("%ld bytes for each claim", charged("slab %ld") / NR_CLAIMS);

	kill_and_reap(consumer);
	EXPECT_TRUE(EVENTUALLY(charged("slab %ld") < NR_CLAIMS * MIN_CLAIM_SIZE));
	EXPECT_TRUE(EVENTUALLY(!charged("shmem %ld")));
	EXPECT_EQ(0, rmdir(CGROUP));
}

TEST_HARNESS_MAIN

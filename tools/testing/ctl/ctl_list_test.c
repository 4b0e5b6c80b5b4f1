// SPDX-License-Identifier: GPL-2.0
/* gosyncctl list, show and top, and the ioctls behind them. */
#include <fcntl.h>
#include <linux/gosync_inspect.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "harness.h"
#include "output.h"

#define PATH	"/tmp/ctl-locks"
#define ALICE	1001
#define BOB	1002

struct locks {
	struct gosync_mutex m[4];		/* at 0 */
	struct gosync_sema sema;		/* at 32 */
	struct gosync_waitgroup wg;		/* at 40 */
	struct gosync_cond cond;		/* at 48 */
	struct gosync_once once;		/* at 56 */
	char gap[3936];
	struct gosync_rwmutex rw;		/* at 4000, across two pages */
	int ready;
};

static struct locks *map_locks(const char *path)
{
	int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0666);
	struct locks *l;

	CHECK(fd >= 0 && !fchmod(fd, 0666) && !ftruncate(fd, sizeof(*l)));
	l = mmap(NULL, sizeof(*l), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	CHECK(l != MAP_FAILED && !close(fd));
	return l;
}

/* A child that has got through @call, and stays. */
#define HOLDER(l, call) ({							\
	int before_ = LOAD((l)->ready);						\
	pid_t holder_ = CHILD(CHECK(!(call)); ADD((l)->ready, 1); pause());	\
										\
	CHECK(EVENTUALLY(LOAD((l)->ready) > before_));				\
	holder_;								\
})

/* A child that is asleep on @object. */
#define WAITER(object, ...) ({				\
	int before_ = WAITERS(object);			\
	pid_t waiter_ = CHILD(__VA_ARGS__);		\
							\
	CHECK(EVENTUALLY(WAITERS(object) > before_));	\
	waiter_;					\
})

static pid_t wait_for(struct gosync_mutex *m, const char *name, uid_t user)
{
	return WAITER(m, become(user); prctl(PR_SET_NAME, name); _exit(gosync_mutex_lock(m)));
}

#define ASK(cmd, ...)	raw_ioctl(cmd, &(struct gosync_inspect){ __VA_ARGS__ })

FIXTURE(ctl) {
	struct locks *l;
};

FIXTURE_SETUP(ctl)
{
	/* The last test's children take a moment to die. */
	ASSERT_TRUE(EVENTUALLY(!ASK(GOSYNC_IOC_LIST, .size = 0)));
	unlink(PATH);
	self->l = map_locks(PATH);
}

FIXTURE_TEARDOWN(ctl)
{
	unlink(PATH);
}

#define CTL_TEST(name)	TEST_F_TIMEOUT(ctl, name, 120)

CTL_TEST(holder_and_waiters)
{
	struct locks *l = self->l;
	pid_t holder = HOLDER(l, prctl(PR_SET_NAME, "boss") ?: gosync_mutex_lock(&l->m[2]));
	int64_t start = now_ns();
	pid_t a = wait_for(&l->m[2], "first", 0), b = wait_for(&l->m[2], "second", 0);
	int64_t queued = now_ns(), asked;
	double waited;

	EXPECT_TRUE(PRINTS("list -r -o type,file,offset,role,pid,command",
			   "TYPE FILE OFFSET ROLE PID COMMAND\n"
			   "mutex " PATH " 16 holds %d boss\n"
			   "mutex " PATH " 16 waits %d first\n"
			   "mutex " PATH " 16 waits %d second\n", holder, a, b));
	asked = now_ns();
	waited = atof(ctl(TEXT("list -rn -o wait -p %d", holder))) * SEC;
	EXPECT_TRUE(waited >= asked - queued - MS && waited <= now_ns() - start);
	EXPECT_TRUE(PRINTS("list -p 1", "%s", ""));
}

CTL_TEST(every_type)
{
	struct locks *l = self->l;
	pid_t reader = HOLDER(l, gosync_rwmutex_rlock(&l->rw));
	pid_t worker = HOLDER(l, gosync_waitgroup_claim(&l->wg));
	pid_t writer = WAITER(&l->rw, _exit(gosync_rwmutex_lock(&l->rw)));
	pid_t late = WAITER(&l->rw, _exit(gosync_rwmutex_rlock(&l->rw)));
	pid_t boss = WAITER(&l->wg, _exit(gosync_waitgroup_wait(&l->wg)));
	pid_t taker = WAITER(&l->sema, gosync_sema_acquire(&l->sema));
	pid_t runner = HOLDER(l, raw_wait(GOSYNC_IOC_ONCE_BEGIN, &l->once, 0) < 0);
	pid_t next = WAITER(&l->once, raw_wait(GOSYNC_IOC_ONCE_BEGIN, &l->once, 0));
	pid_t sleeper = WAITER(&l->cond,
			       _exit(gosync_mutex_lock(l->m) ?: gosync_cond_wait(&l->cond, l->m)));

	EXPECT_TRUE(PRINTS("list -rn -o type,offset,role,pid",
			   "sema 32 waits %d\nwaitgroup 40 claims %d\nwaitgroup 40 waits %d\n"
			   "cond 48 waits %d\nonce 56 holds %d\nonce 56 waits %d\n"
			   "rwmutex 4000 reads %d\nrwmutex 4000 waits %d\nrwmutex 4000 waits-read %d\n",
			   taker, worker, boss, sleeper, runner, next, reader, writer, late));
	EXPECT_TRUE(PRINTS("show -rn -o state,mode,pid -t rwmutex --offset 0xfa0 " PATH,
			   "read starving %d\nread starving %d\nread starving %d\n",
			   reader, writer, late));
}

CTL_TEST(show_without_waiters)
{
	const char *show = "show -rn -o state,pid,died -t mutex --offset 8 " PATH;
	struct locks *l = self->l;
	pid_t holder = HOLDER(l, gosync_mutex_lock(&l->m[1]));

	EXPECT_TRUE(PRINTS(show, "locked %d no\n", holder));
	kill_and_reap(holder);
	EXPECT_TRUE(PRINTS(show, "free  yes\n"));
	ASSERT_EQ(EOWNERDEAD, gosync_mutex_lock(&l->m[1]));
	EXPECT_TRUE(PRINTS(show, "locked %d yes\n", getpid()));

	gosync_sema_release(&l->sema, 7);
	EXPECT_TRUE(PRINTS("show " PATH " -rno value --type=sema --offset=32", "7\n"));
}

CTL_TEST(deadlock)
{
	struct locks *l = self->l;
	pid_t ring[3], bystander;
	int i;

	for (i = 0; i < 3; i++) {
		ring[i] = CHILD(CHECK(!gosync_mutex_lock(&l->m[i])); ADD(l->ready, 1);
				CHECK(EVENTUALLY(LOAD(l->ready) >= 3 + i / 2));
				_exit(gosync_mutex_lock(&l->m[(i + 1) % 3])));
	}
	ASSERT_TRUE(EVENTUALLY(WAITERS(&l->m[1]) && WAITERS(&l->m[2])));
	sleep_ns(100 * MS);
	EXPECT_TRUE(PRINTS("list -n -o deadlock", "no\nno\nno\nno\n"));

	ADD(l->ready, 1);
	ASSERT_TRUE(EVENTUALLY(WAITERS(&l->m[0])));
	bystander = wait_for(&l->m[0], "bystander", 0);
	sleep_ns(100 * MS);
	EXPECT_TRUE(PRINTS("list -rn -o pid,deadlock",
			   "%d yes\n%d yes\n%d no\n%d yes\n%d yes\n%d yes\n%d yes\n",
			   ring[0], ring[2], bystander, ring[1], ring[0], ring[2], ring[1]));
}

static void *lock_it(void *m)
{
	return (void *)(long)gosync_mutex_lock(m);
}

static void select_own_lock(struct gosync_mutex *m, struct gosync_sema *sema)
{
	const struct gosync_case cases[] = { { GOSYNC_CASE_LOCK, m }, { GOSYNC_CASE_ACQUIRE, sema } };
	struct gosync_poll *set;
	int chosen;

	CHECK(!gosync_mutex_lock(m) && !gosync_poll_open(cases, 1, &set));
	_exit(gosync_select(cases, 2, &chosen));
}

/* Were it a plain wait, this would be a deadlock. */
CTL_TEST(sets)
{
	struct locks *l = self->l;
	pid_t pid = WAITER(&l->sema, select_own_lock(l->m, &l->sema));

	ASSERT_TRUE(EVENTUALLY(atof(ctl("show -rn -o wait -t sema --offset 32 " PATH)) > 0.2));
	EXPECT_TRUE(PRINTS("list -rn -o type,role,pid,note,deadlock",
			   "mutex holds %d  no\nmutex waits %d poll no\nmutex waits %d select no\n"
			   "sema waits %d select no\n", pid, pid, pid, pid));
}

CTL_TEST(waiting_for_oneself)
{
	struct gosync_mutex *m = self->l->m;
	pid_t alone = WAITER(m, _exit(gosync_mutex_lock(m) ?: gosync_mutex_lock(m)));
	pthread_t thread;

	ASSERT_EQ(0, gosync_mutex_lock(m + 1));
	ASSERT_EQ(0, pthread_create(&thread, NULL, lock_it, m + 1));
	ASSERT_TRUE(EVENTUALLY(WAITERS(m + 1)));
	sleep_ns(100 * MS);
	EXPECT_TRUE(PRINTS("list -rn -o pid,deadlock", "%d yes\n%d yes\n%d no\n%d no\n",
			   alone, alone, getpid(), getpid()));
}

static void *lock_twice(void *m)
{
	return lock_it(m) ?: lock_it(m);
}

static pthread_t start_thread(void *(*fn)(void *), void *arg)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, fn, arg));
	return thread;
}

static void *join_a_stuck_thread(void *m)
{
	pthread_join(start_thread(lock_twice, m), NULL);
	return NULL;
}

/* A thread that has ended, or that joins the waiter for good, will not unlock. Any other may. */
CTL_TEST(no_other_thread_can_unlock)
{
	struct timespec later = { .tv_sec = time(NULL) + 1000 };
	struct gosync_mutex *m = self->l->m;

	WAITER(m, pthread_timedjoin_np(start_thread(lock_twice, m), NULL, &later));
	WAITER(m + 1, start_thread(lock_twice, m + 1); pause());
	WAITER(m + 2, start_thread(lock_twice, m + 2); pthread_exit(NULL));
	WAITER(m + 3, pthread_join(start_thread(join_a_stuck_thread, m + 3), NULL));
	ASSERT_TRUE(EVENTUALLY(strstr(ctl("list -rn -o offset,deadlock"), "16 yes\n24 yes\n")));
	EXPECT_TRUE(PRINTS("list -rn -o note,deadlock",
			   " no\n no\n no\n no\n yes\nself yes\n yes\nself yes\n"));
}

CTL_TEST(a_thread_is_no_process)
{
	struct gosync_mutex *m = self->l->m;
	pid_t pid = WAITER(m, join_a_stuck_thread(m));
	int tid = atoi(ctl("list -rn -o tid"));

	ASSERT_GT(tid, pid);
	EXPECT_EQ(W_EXITCODE(66, 0), system(TEXT("gosyncctl list -p %d 2>" PATH "-error", tid)));
	EXPECT_TRUE(file_has(PATH "-error", TEXT("a thread of process %d", pid)));
}

static bool holder_is(const char *note)
{
	return EVENTUALLY(!strcmp(ctl("list -rn -o note"), TEXT("%s\n\n", note)));
}

CTL_TEST(stopped_holder)
{
	pid_t holder = HOLDER(self->l, gosync_mutex_lock(self->l->m));

	wait_for(self->l->m, "waiter", 0);
	stop_child(holder);
	EXPECT_TRUE(strstr(ctl("list"), " stopped\n"));
	EXPECT_TRUE(strstr(ctl("show -t mutex " PATH), " stopped\n"));
	kill(holder, SIGCONT);
	EXPECT_TRUE(holder_is(""));
}

/* The holder is in a group below the one that is frozen. */
static void freeze_and_thaw(struct locks *l, const char *group, const char *file,
			    const char *freeze, const char *thaw)
{
	pid_t holder = HOLDER(l, gosync_mutex_lock(l->m));
	const char *inner = TEXT("%s/inner", group);
	bool frozen;

	wait_for(l->m, "waiter", 0);
	CHECK(!mkdir(group, 0755) && !mkdir(inner, 0755));
	write_file(TEXT("%s/cgroup.procs", inner), "%d", holder);
	write_file(TEXT("%s/%s", group, file), "%s", freeze);
	frozen = holder_is("frozen");
	write_file(TEXT("%s/%s", group, file), "%s", thaw);
	CHECK(frozen && holder_is(""));
	kill_and_reap(holder);
	CHECK(EVENTUALLY(!rmdir(inner)) && !rmdir(group));
}

CTL_TEST(frozen_holder)
{
	freeze_and_thaw(self->l, "/sys/fs/cgroup/ctl", "cgroup.freeze", "1", "0");
}

CTL_TEST(frozen_holder_in_cgroup_v1)
{
	char dir[] = "/tmp/freezer-XXXXXX";

	ASSERT_TRUE(mkdtemp(dir));
	if (mount("freezer", dir, "cgroup", 0, "freezer"))
		SKIP(return, "this kernel has no freezer of cgroup v1");
	freeze_and_thaw(self->l, TEXT("%s/ctl", dir), "freezer.state", "FROZEN", "THAWED");
	EXPECT_EQ(0, umount(dir) ?: rmdir(dir));
}

CTL_TEST(durations_have_their_length)
{
	static const char *const texts[] = { "300ms", "0.005m", "0.1s200000us" };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		int64_t start = now_ns();

		ctl(TEXT("top -c 1 -d %s", texts[i]));
		EXPECT_TRUE(now_ns() - start >= 300 * MS && now_ns() - start < PATIENCE);
	}
}

CTL_TEST(names_stay_text)
{
	const char *path = "/tmp/a \"b\"\n\033[2J";
	struct locks *l = map_locks(path);

	ASSERT_EQ(0, prctl(PR_SET_NAME, "\303\251\377"));
	ASSERT_EQ(0, gosync_mutex_lock(l->m));
	wait_for(l->m, "x\"\\\t", 0);
	EXPECT_TRUE(strstr(ctl("list -o file"), "/tmp/a \"b\"\\x0a\\x1b[2J\n"));
	path = ctl("list -J");
	EXPECT_TRUE(strstr(path, "\"file\": \"/tmp/a \\\"b\\\"\\n\\u001b[2J\""));
	EXPECT_TRUE(strstr(path, "\"command\": \"x\\\"\\\\\\t\""));
	EXPECT_TRUE(strstr(path, "\"command\": \"\303\251\\\\xff\""));
}

#define PRINTS_FOR(user, ...)	(!reap(CHILD(become(user); CHECK(PRINTS(__VA_ARGS__)))))

CTL_TEST(users_see_their_own)
{
	struct locks *l = self->l;
	pid_t holder = HOLDER(l, gosync_mutex_lock(&l->m[0]) ?: gosync_mutex_lock(&l->m[1]));
	pid_t bob = wait_for(&l->m[0], "bob", BOB), alice = wait_for(&l->m[0], "alice", ALICE);

	wait_for(&l->m[1], "bob", BOB);
	EXPECT_TRUE(PRINTS_FOR(ALICE, "list -rn -o offset,pid", "0 %d\n0 %d\n0 %d\n",
			       holder, bob, alice));
	EXPECT_TRUE(PRINTS_FOR(BOB + 1, "list", "%s", ""));
}

/* A copy of a held lock names a process that has nothing to do with the copy. */
CTL_TEST(an_id_is_not_enough)
{
	struct locks *copy, *l = self->l;
	pid_t holder = HOLDER(l, gosync_mutex_lock(l->m));
	const char *show = "show -rn -t mutex -o pid,state " PATH "-copy";

	copy = map_locks(PATH "-copy");
	copy->m[0] = l->m[0];
	EXPECT_TRUE(PRINTS_FOR(ALICE, show, " locked\n"));
	EXPECT_TRUE(PRINTS(show, "%d locked\n", holder));
}

CTL_TEST(pid_namespace)
{
	struct locks *l = self->l;

	ASSERT_EQ(0, gosync_mutex_lock(&l->m[0]) ?: gosync_mutex_lock(&l->m[1]));
	wait_for(&l->m[1], "outside", 0);
	EXPECT_EQ(0, reap(CHILD(CHECK(!unshare(CLONE_NEWPID));
		_exit(reap(CHILD(wait_for(&l->m[0], "inside", 0);
			CHECK(PRINTS("list -rn -o offset,pid,command",
				     "0  [hidden]\n0 2 inside\n"))))))));
}

CTL_TEST(kernel_locks)
{
	const char *list = "list -rn -o file,offset,role,command";

	ASSERT_EQ(0, system("insmod /modules/gosync_ctl_waiter.ko"));
	EXPECT_TRUE(EVENTUALLY(*ctl(list)));
	EXPECT_TRUE(PRINTS(list, "%1$s  holds [kernel]\n%1$s  waits ctl_waiter\n",
			   "ctl_kernel_lock\\x20[gosync_ctl_waiter]"));
	EXPECT_TRUE(PRINTS_FOR(ALICE, list, "%s", ""));
	ASSERT_EQ(0, system("rmmod gosync_ctl_waiter"));
}

CTL_TEST(top_ranks_by_waiters)
{
	struct gosync_mutex *m = self->l->m;

	ASSERT_EQ(0, gosync_mutex_lock(m) ?: gosync_mutex_lock(m + 1));
	wait_for(m, "a", 0);
	wait_for(m + 1, "b", 0);
	wait_for(m + 1, "c", 0);
	EXPECT_TRUE(PRINTS("top -rn -c 1 -d .1 -o offset,waiters,busy%,holder",
			   "8 2.00 100 %d\n0 1.00 100 %d\n", getpid(), getpid()));
}

CTL_TEST(ioctl_arguments)
{
	uintptr_t addr = (uintptr_t)self->l;
	struct gosync_inspect args = { .addr = addr };

	EXPECT_EQ(-EINVAL, ASK(GOSYNC_IOC_LIST, .flags = 1));
	EXPECT_EQ(-EINVAL, ASK(GOSYNC_IOC_LIST, .addr = addr));
	EXPECT_EQ(-EINVAL, ASK(GOSYNC_IOC_SHOW, .addr = addr, .type = GOSYNC_TYPE_READER));
	EXPECT_EQ(-EINVAL, ASK(GOSYNC_IOC_SHOW, .addr = addr, .type = GOSYNC_TYPE_ONCE + 1));
	EXPECT_EQ(-EINVAL, ASK(GOSYNC_IOC_SHOW, .addr = addr + 4));
	EXPECT_EQ(-EFAULT, ASK(GOSYNC_IOC_SHOW, .addr = 8));
	EXPECT_EQ(-EFAULT, ASK(GOSYNC_IOC_SHOW, .addr = addr, .size = 4096));

	ASSERT_EQ(-ENOSPC, raw_ioctl(GOSYNC_IOC_SHOW, &args));
	args.buffer = (uintptr_t)malloc(args.size);
	ASSERT_EQ(0, raw_ioctl(GOSYNC_IOC_SHOW, &args));
	EXPECT_STREQ(PATH, ((struct gosync_info *)(uintptr_t)args.buffer)->name);
}

TEST_HARNESS_MAIN

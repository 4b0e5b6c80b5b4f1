// SPDX-License-Identifier: GPL-2.0
/* What is particular to libgosync-pthread.so. It runs under "gosyncctl run". */
#include "../robust/disk.h"
#include "scene.h"

#define ROUNDS		2000
#define IS_32_BIT	(sizeof(long) == 4)

static void *take_turns(struct scene *s)
{
	int me = ADD(s->cue, 1) % 2;

	for (int i = 0; i < 50; i++) {
		CHECK(!pthread_mutex_lock(&s->m));
		while (s->count % 2 != me)
			CHECK(!pthread_cond_wait(&s->cond, &s->m));
		s->count++;
		CHECK(!pthread_cond_signal(&s->cond) && !pthread_mutex_unlock(&s->m));
	}
	return NULL;
}

/* Like many programs, it does not look at what the calls return. */
static void count_under(struct scene *s, char lock)
{
	for (int i = 0; i < ROUNDS; i++) {
		if (lock == 'm')
			pthread_mutex_lock(&s->m);
		else if (lock == 'w')
			pthread_rwlock_wrlock(&s->rw);
		else
			pthread_rwlock_rdlock(&s->rw);
		increment(s);
		if (lock == 'm')
			pthread_mutex_unlock(&s->m);
		else
			pthread_rwlock_unlock(&s->rw);
	}
}

static void fail_to_get_in(struct scene *s)
{
	for (int i = 0; i < 2; i++) {
		CHECK(pthread_mutex_trylock(&s->m) == EBUSY);
		CHECK(pthread_mutex_timedlock(&s->m, SOON) == ETIMEDOUT);
		CHECK(pthread_rwlock_tryrdlock(&s->rw) == EBUSY);
		CHECK(pthread_rwlock_trywrlock(&s->rw) == EBUSY);
		CHECK(pthread_rwlock_timedrdlock(&s->rw, SOON) == ETIMEDOUT);
		/* In 32 bits glibc spins there, and never looks at the time. */
		CHECK(IS_32_BIT || pthread_rwlock_timedwrlock(&s->rw, SOON) == ETIMEDOUT);
		CHECK(IS_32_BIT || pthread_mutex_destroy(&s->m) == EBUSY);
		pthread_mutex_unlock(&s->m);
		for (int n = 0; n < 50000; n++)
			pthread_rwlock_unlock(&s->rw);
		pthread_cond_broadcast(&s->cond);
	}
}

/* This program again, without the library: see stock(). */
static void __attribute__((__constructor__)) play_stock_role(void)
{
	const char *text = getenv("STOCK_ROLE");
	struct scene *s;
	int fd, skew;
	char role;

	if (!text || sscanf(text, "%c %d %d", &role, &fd, &skew) != 3)
		return;
	s = map_scene(fd, skew);
	ADD(s->ready, 1);
	if (role == 'i')
		init_scene(s);
	else if (role == 'c')
		init_cond(&s->cond, CLOCK_MONOTONIC);
	else if (role == 'f')
		fail_to_get_in(s);
	else
		count_under(s, role);
	_exit(0);
}

static pid_t stock(struct scene *s, char role)
{
	int ready = LOAD(s->ready);
	char text[32];
	pid_t pid;

	snprintf(text, sizeof(text), "%c %d %d", role, s->fd, (int)((uintptr_t)s % PAGE));
	pid = CHILD(setenv("STOCK_ROLE", text, 1); unsetenv("LD_PRELOAD");
		    execl("/proc/self/exe", "stock", NULL); _exit(1));
	CHECK(EVENTUALLY(LOAD(s->ready) > ready));
	return pid;
}

TEST_F(scene, process_without_it_never_gets_in)
{
	struct scene *s = self->s;
	pid_t outsiders[3];

	ASSERT_EQ(0, reap(stock(s, 'f')));
	for (int i = 0; i < 3; i++)
		outsiders[i] = stock(s, "mwr"[i]);
	for (int i = 0; i < 2; i++) {
		pid_t one = CHILD(count_under(s, "mw"[i])), other = CHILD(count_under(s, "mw"[i]));

		EXPECT_EQ(0, reap(stock(s, 'f')));
		EXPECT_EQ(0, reap(one) | reap(other));
	}
	for (int i = 0; i < 3; i++) {
		kill(outsiders[i], SIGKILL);
		EXPECT_EQ(-SIGKILL, reap(outsiders[i]));
	}
	EXPECT_EQ(4 * ROUNDS, s->count);
	count_under(s, 'r');
}

TEST_F(scene, what_glibc_initialised_stays_its_own)
{
	struct scene *s = self->s;

	ASSERT_EQ(0, reap(stock(s, 'i')));
	for (int i = 0; i < 2; i++) {
		pid_t outsider = stock(s, "mw"[i]);

		count_under(s, "mw"[i]);
		EXPECT_EQ(0, reap(outsider));
	}
	EXPECT_EQ(4 * ROUNDS, s->count);
}

TEST_F(scene, our_mutex_with_a_shared_cond_of_glibc)
{
	struct scene *s = self->s;
	struct timespec t = time_in(CLOCK_MONOTONIC, 3 * TICK);
	pid_t other;
	int err;

	ASSERT_EQ(0, reap(stock(s, 'c')));
	ASSERT_EQ(0, pthread_mutex_lock(&s->m));
	do
		err = pthread_cond_timedwait(&s->cond, &s->m, &t);
	while (!err);
	EXPECT_EQ(ETIMEDOUT, err);
	EXPECT_GE(now_ns(), t.tv_sec * SEC + t.tv_nsec);
	ASSERT_EQ(0, pthread_mutex_unlock(&s->m));

	other = CHILD(take_turns(s));
	take_turns(s);
	EXPECT_EQ(0, reap(other));
}

static bool is_marked(const pthread_mutex_t *m)
{
	return (m->__data.__kind >> 16 & 0xff) == 0x61;
}

TEST(only_shared_ones_without_a_protocol_are_taken_over)
{
	pthread_mutex_t m;

	init_mutex(&m, PTHREAD_MUTEX_ADAPTIVE_NP);
	EXPECT_TRUE(is_marked(&m));
	init_mutex(&m, INHERITS);
	EXPECT_FALSE(is_marked(&m));
	ASSERT_EQ(0, pthread_mutex_init(&m, NULL));
	EXPECT_EQ(!strcmp(getenv("GOSYNC_PTHREAD"), "all"), is_marked(&m));
}

TEST_F(scene, dead_readers_are_dropped)
{
	struct scene *s = self->s;
	pid_t writer, readers[8];

	for (int i = 0; i < 8; i++)
		readers[i] = HOLDER(s, pthread_rwlock_rdlock(&s->rw));
	writer = WAITER(s, CHECK(!pthread_rwlock_wrlock(&s->rw) && LOAD(s->count) == 8);
			CHECK(!pthread_rwlock_unlock(&s->rw)));
	for (int i = 0; i < 8; i++) {
		ADD(s->count, 1);
		kill_and_reap(readers[i]);
	}
	EXPECT_EQ(0, reap(writer));
}

TEST_F(scene, dead_waiters_are_dropped)
{
	struct scene *s = self->s;
	pid_t waiter;

	ASSERT_EQ(0, pthread_rwlock_rdlock(&s->rw));
	kill_and_reap(WAITER(s, pthread_rwlock_wrlock(&s->rw)));
	ASSERT_EQ(0, pthread_rwlock_unlock(&s->rw));
	EXPECT_EQ(0, pthread_rwlock_trywrlock(&s->rw));

	kill_and_reap(BLOCKED(s, CHECK(!pthread_mutex_lock(&s->m)), pthread_cond_wait(&s->cond, &s->m)));
	waiter = BLOCKED(s, CHECK(!pthread_mutex_lock(&s->m)),
			 CHECK(!pthread_cond_wait(&s->cond, &s->m) && !pthread_mutex_unlock(&s->m)));
	EXPECT_EQ(0, pthread_cond_signal(&s->cond));
	EXPECT_EQ(0, reap(waiter));
	EXPECT_EQ(0, pthread_cond_destroy(&s->cond));
	EXPECT_EQ(0, pthread_mutex_destroy(&s->m));
}

/* Where the layouts of version 1 have their words. */
static void *word_of_mutex(struct scene *s, int skew)
{
	return (char *)&s->m + (!IS_32_BIT ? 24 : skew ? 4 : 16);
}

static void *word_of_rwlock(struct scene *s, int skew)
{
	return (char *)&s->rw + 16 - skew;
}

static void die_inside_lock_calls(struct scene *s, int skew)
{
	unsigned int shape = IS_32_BIT ? GOSYNC_SHAPE(1, 1) : GOSYNC_SHAPE(2, 3);

	kill_and_reap(HOLDER(s, raw_wait(GOSYNC_IOC_MUTEX_LOCK, word_of_mutex(s, skew), 0) |
			     raw_wait(GOSYNC_IOC_RWMUTEX_LOCK, word_of_rwlock(s, skew), shape << 24)));
}

TEST_F(scene, death_inside_the_call_leaves_nothing_locked)
{
	struct scene *s = self->s;

	die_inside_lock_calls(s, variant->skew);
	EXPECT_EQ(0, pthread_mutex_trylock(&s->m) | pthread_mutex_unlock(&s->m));
	EXPECT_EQ(0, pthread_rwlock_tryrdlock(&s->rw) | pthread_rwlock_unlock(&s->rw));
	EXPECT_EQ(0, *(uint64_t *)word_of_rwlock(s, variant->skew) & GOSYNC_DIED);
	init_mutex(&s->m, ROBUST);
	die_inside_lock_calls(s, variant->skew);
	EXPECT_EQ(0, pthread_mutex_lock(&s->m));
	EXPECT_EQ(0, pthread_rwlock_wrlock(&s->rw));
}

static int count_lines(const char *source, const char *text)
{
	char command[256];
	FILE *output;
	int n = -1;

	snprintf(command, sizeof(command), "unset LD_PRELOAD; %s | grep -c '%s'", source, text);
	output = popen(command, "r");
	CHECK(output && fscanf(output, "%d", &n) == 1);
	pclose(output);
	return n;
}

TEST_F(scene, waiters_for_a_dead_writer_say_so_once_and_are_listed)
{
	struct scene *s = self->s;
	pid_t waiters[3], holder = HOLDER(s, pthread_mutex_lock(&s->m) | pthread_rwlock_wrlock(&s->rw));
	int log = open("/tmp/preload.log", O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);

	waiters[0] = WAITER(s, dup2(log, 2); _exit(pthread_mutex_lock(&s->m)));
	waiters[1] = WAITER(s, dup2(log, 2); _exit(pthread_rwlock_rdlock(&s->rw)));
	kill_and_reap(holder);
	waiters[2] = WAITER(s, dup2(log, 2); CHECK(pthread_rwlock_timedwrlock(&s->rw, SOON));
			    CHECK(!pthread_rwlock_wrlock(&s->rw) && !pthread_rwlock_unlock(&s->rw)));
	EXPECT_TRUE(EVENTUALLY(count_lines("gosyncctl list", "waits.*memfd:scene.*holder-died") == 3));
	EXPECT_EQ(2, count_lines("gosyncctl list", "^rwmutex.*holder-died"));
	EXPECT_EQ(1, count_lines("cat /tmp/preload.log", "waits for a mutex whose holder died"));
	EXPECT_EQ(2, count_lines("cat /tmp/preload.log", "waits for an rwlock whose writer died"));

	/* Stopped, since nobody may use an object while it is initialised. */
	for (int i = 0; i < 3; i++)
		stop_child(waiters[i]);
	init_scene(s);
	for (int i = 0; i < 3; i++) {
		kill(waiters[i], SIGCONT);
		EXPECT_EQ(0, reap(waiters[i]));
	}
}

TEST_F(scene, list_names_readers_beyond_the_slots)
{
	struct scene *s = self->s;

	for (int i = 0; i < 6; i++)
		HOLDER(s, pthread_rwlock_rdlock(&s->rw));
	WAITER(s, pthread_rwlock_wrlock(&s->rw));
	EXPECT_EQ(6, count_lines("gosyncctl list", "^rwmutex.*reads.*memfd:scene"));
}

TEST(show_decodes_a_small_rwmutex)
{
	int fd = open("/tmp/small", O_RDWR | O_CREAT | O_TRUNC, 0600);
	uint64_t words[] = { 0, 0, 0, (uint64_t)self_id() << 32 | 2 };

	ASSERT_EQ(sizeof(words), write(fd, words, sizeof(words)));
	EXPECT_EQ(1, count_lines("gosyncctl show -rt small-rwmutex /tmp/small", "^rwmutex read 2 .*reads"));
}

/* There is always one inside, so glibc's writer would wait for ever. */
static void read_until_relieved(struct scene *s)
{
	for (;;) {
		CHECK(!pthread_rwlock_rdlock(&s->rw));
		for (int n = 0, turn = ADD(s->count, 1); n < 20 && LOAD(s->count) == turn; n++)
			sleep_ns(MS);
		CHECK(!pthread_rwlock_unlock(&s->rw));
	}
}

TEST_F(scene, overlapping_readers_do_not_starve_a_writer)
{
	struct scene *s = self->s;

	for (int i = 0; i < 3; i++)
		CHILD(read_until_relieved(s));
	ASSERT_TRUE(EVENTUALLY(LOAD(s->count) > 10));
	EXPECT_EQ(0, pthread_rwlock_timedwrlock(&s->rw, AT(CLOCK_REALTIME, PATIENCE)));
}

TEST(reader_passes_a_writer_in_a_disk_file_too)
{
	struct scene *s = (make_disk(), scene_in(new_disk_file(), 0));

	ASSERT_EQ(0, pthread_rwlock_rdlock(&s->rw));
	WAITER(s, pthread_rwlock_wrlock(&s->rw));
	EXPECT_EQ(0, IN_CHILD(pthread_rwlock_timedrdlock(&s->rw, AT(CLOCK_REALTIME, PATIENCE))));
}

/* Version 1: a recursive robust mutex, an rwlock that prefers writers, and a monotonic Cond. */
static const uint32_t golden[][36] = {
	{ 2, 0, 0, 1, 0x00611482, 0, 0, 0, 0, 0,
	  0x40000003, 0, 1, 1, 0, 0, 0x80000000, 0x67100001, 0, 0, 0, 0, 0, 0,
	  0, 0, 0, 0x67100001 },
	{ 2, 0, 0, 0x00611482, 0, 0,
	  0x40000003, 0x100, 1, 0x67100001, 0, 0, 0, 0,
	  0, 0, 0, 0x67100001 },
	{ 2, 0, 0, 0x00611482, 0, 0,
	  0x40000003, 0x100, 1, 0, 0, 0, 0, 0x67100001,
	  0, 0, 0, 0x67100001 },
};

TEST_F(scene, layouts_are_version_1)
{
	const uint32_t *expected = golden[IS_32_BIT + !!variant->skew];
	int skew = variant->skew;
	struct scene *s = self->s;
	uint32_t *m = (void *)&s->m, *rw = (void *)&s->rw;

	init_mutex(&s->m, PTHREAD_MUTEX_RECURSIVE | ROBUST);
	init_rwlock(&s->rw, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
	init_cond(&s->cond, CLOCK_MONOTONIC);
	EXPECT_EQ(0, memcmp(expected, s, offsetof(struct scene, cue)));

	ASSERT_EQ(0, pthread_mutex_lock(&s->m) | pthread_mutex_lock(&s->m) | pthread_rwlock_wrlock(&s->rw));
	EXPECT_EQ(GOSYNC_LOCKED, *(uint32_t *)word_of_mutex(s, skew));
	EXPECT_EQ(0x80000000 | gettid(), m[skew ? 4 : 2]);
	EXPECT_EQ(1, m[skew ? 5 : 1]);
	EXPECT_EQ(GOSYNC_LOCKED, *(uint32_t *)word_of_rwlock(s, skew));
	EXPECT_EQ(gettid() << 9 | (IS_32_BIT ? 0x100 : 0x80000000), rw[IS_32_BIT ? 1 : 6]);
	ASSERT_EQ(0, pthread_rwlock_unlock(&s->rw) | pthread_rwlock_rdlock(&s->rw));
	EXPECT_EQ(0x100001, rw[IS_32_BIT ? 6 - skew / 4 : 8 + 2 * (self_id() % 3)]);
	ASSERT_EQ(0, pthread_mutex_unlock(&s->m) | pthread_mutex_unlock(&s->m));
	BLOCKED(s, CHECK(!pthread_mutex_lock(&s->m)), pthread_cond_wait(&s->cond, &s->m));
	EXPECT_EQ(1, GOSYNC_GET(GOSYNC_WAITERS, ((uint32_t *)&s->cond)[4 + skew / 4]));
}

TEST_HARNESS_MAIN

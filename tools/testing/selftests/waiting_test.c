// SPDX-License-Identifier: GPL-2.0
/* What holds for every wait: tries, deadlines, signals, kills, and any address. */
#include <sys/syscall.h>

#include "kinds.h"
#include "stage.h"

FIXTURE(waits) {
	struct stage *s;
	struct gosync_rwmutex *object;	/* the largest; each kind starts with a word */
};

FIXTURE_VARIANT(waits) {
	const struct kind *kind;
};

ADD_KIND(waits, mutex);
ADD_KIND(waits, sema);
ADD_KIND(waits, writer);
ADD_KIND(waits, writer_behind_reader);
ADD_KIND(waits, reader);
ADD_KIND(waits, waitgroup);
ADD_KIND(waits, once);

static int *signals;

static void count_signal(int sig)
{
	ADD(*signals, 1);
}

FIXTURE_SETUP(waits)
{
	struct sigaction action = { .sa_handler = count_signal, .sa_flags = SA_RESTART };

	self->s = new_stage();
	self->object = &self->s->rw;
	signals = &self->s->count;
	ASSERT_EQ(0, sigaction(SIGUSR1, &action, NULL));
	variant->kind->block(self->object);
}

FIXTURE_TEARDOWN(waits)
{
}

/* A WaitGroup has its round where the others have flags. */
static uint64_t queue_bits(const struct kind *k)
{
	return GOSYNC_WAITERS | (k == &waitgroup_kind ? 0 : GOSYNC_WOKEN | GOSYNC_STARVING);
}

static int raw_until(const struct kind *k, void *object, uint64_t deadline)
{
	return raw_ioctl(k->cmd, &(struct gosync_wait){
		.addr = (uintptr_t)object, .deadline_ns = deadline, .flags = GOSYNC_WAIT_DEADLINE });
}

static void library_gives_up(const struct kind *k, void *object)
{
	int64_t start = now_ns();

	CHECK(k->until(object, IN(5 * MS)) == ETIMEDOUT);
	CHECK(now_ns() - start >= 5 * MS);
	errno = EDOM;
	CHECK(!k->try || k->try(object) == EBUSY);
	CHECK(k->until(object, &(struct timespec){ 0, 0 }) == ETIMEDOUT);
	CHECK(k->until(object, &(struct timespec){ -1, 0 }) == ETIMEDOUT);
	CHECK(k->until(object, &(struct timespec){ 0, -1 }) == EINVAL);
	CHECK(k->until(object, &(struct timespec){ 0, SEC }) == EINVAL);
	CHECK(k->until(object, NULL) == EINVAL);
	CHECK(errno == EDOM);
}

TEST_F(waits, tries_and_deadlines)
{
	const struct kind *k = variant->kind;
	int64_t deadline = now_ns() + 5 * MS;
	void *object = self->object;

	ASSERT_EQ(-ETIMEDOUT, raw_until(k, object, deadline));
	ASSERT_GE(now_ns(), deadline);
	ASSERT_EQ(-ETIMEDOUT, raw_until(k, object, 0));
	ASSERT_EQ(-EBUSY, raw_wait(k->cmd, object, GOSYNC_WAIT_TRY));
	if (k->until)
		library_gives_up(k, object);
	ASSERT_EQ(0, WORD(self->object) & queue_bits(k));

	/* What is free is taken, however late. */
	k->unblock(object);
	ASSERT_EQ(0, raw_wait(k->cmd, object, GOSYNC_WAIT_TRY));
	k->leave(object);
	ASSERT_EQ(0, raw_until(k, object, 0));
	k->leave(object);
	if (k->until) {
		ASSERT_EQ(0, k->until(object, IN(-MS)));
		k->leave(object);
	}
	if (k->try)
		ASSERT_EQ(0, k->try(object));
}

static void wait_for_ages(const struct kind *k, void *object)
{
	if (k->until)
		CHECK(!k->until(object, &(struct timespec){ INT64_MAX, SEC - 1 }));
	else
		CHECK(!raw_until(k, object, INT64_MAX));
	k->leave(object);
}

/* SA_RESTART is set, and must make no difference. */
static void be_interrupted_twice(const struct kind *k, struct stage *s)
{
	struct gosync_wait args = { .addr = (uintptr_t)&s->rw };
	int64_t start = now_ns();

	for (int i = 1; i <= 2; i++) {
		CHECK(raw_ioctl(k->cmd, &args) == -EINTR);
		CHECK(args.waited_ns >= i * 5 * MS && args.waited_ns <= now_ns() - start);
		sign(s, 'i');
	}
	CHECK(!raw_ioctl(k->cmd, &args));
}

TEST_F(waits, signal_is_eintr_and_age_adds_up)
{
	pid_t pid = CHILD(be_interrupted_twice(variant->kind, self->s));

	for (int i = 1; i <= 2; i++) {
		ASSERT_TRUE(EVENTUALLY(WAITERS(self->object) == 1 && is_asleep(pid)));
		sleep_ns(5 * MS);
		kill(pid, SIGUSR1);
		ASSERT_TRUE(signed_by(self->s, i));
	}
	variant->kind->unblock(self->object);
	ASSERT_EQ(0, reap(pid));
}

TEST_F(waits, library_outlasts_signal_and_stop)
{
	const struct kind *k = variant->kind;
	pid_t pid = QUEUE(self->object, k->pass(self->object), CHECK(LOAD(self->s->cue)));

	kill(pid, SIGUSR1);
	ASSERT_TRUE(EVENTUALLY(LOAD(*signals) == 1 && WAITERS(self->object) == 1));
	stop_child(pid);
	/* A WaitGroup counts its placeholder, which has to hear of a zero. */
	ASSERT_EQ(k == &waitgroup_kind, WAITERS(self->object));
	kill(pid, SIGCONT);
	ASSERT_TRUE(EVENTUALLY(WAITERS(self->object) == 1 && is_asleep(pid)));
	STORE(self->s->cue, 1);
	k->unblock(self->object);
	ASSERT_EQ(0, reap(pid));
}

TEST_F(waits, kill_at_head_middle_and_tail)
{
	const struct kind *k = variant->kind;
	void *object = self->object;
	pid_t head, middle, tail;

	head = QUEUE(self->object, k->pass(object));
	QUEUE(self->object, wait_for_ages(k, object));
	middle = QUEUE(self->object, k->pass(object));
	QUEUE(self->object, CHECK(!raw_until(k, object, UINT64_MAX)), k->leave(object));
	tail = QUEUE(self->object, k->pass(object));

	kill_and_reap(middle);
	kill_and_reap(head);
	kill_and_reap(tail);
	ASSERT_EQ(2, WAITERS(self->object));
	k->unblock(object);
	ASSERT_EQ(2, reap_all());
	ASSERT_EQ(0, WORD(self->object) & (queue_bits(k) | GOSYNC_DIED));
}

/* The tick would hide a lost wake-up from every other test. */
TEST_F(waits, release_wakes_without_the_tick)
{
	const struct kind *k = variant->kind;
	pid_t one, other;

	stop_the_tick();
	let_nobody_lapse();
	one = QUEUE(self->object, k->pass(self->object), sign(self->s, 'p'));
	other = QUEUE(self->object, k->pass(self->object), sign(self->s, 'p'));
	ASSERT_TRUE(EVENTUALLY(is_asleep(one) && is_asleep(other)));
	k->unblock(self->object);
	ASSERT_TRUE(signed_by(self->s, 2));
	ASSERT_EQ(2, reap_all());
}

/* A step recounts the queue that it finds, so a count of 2 shows that both found the same. */
TEST_F(waits, one_queue_at_three_addresses)
{
	const struct kind *k = variant->kind;
	void *second = alias_of(self->object, PAGE), *third = alias_of(self->object, PAGE);

	QUEUE(self->object, k->pass(second));
	QUEUE(self->object, k->pass(third));
	k->unblock(self->object);
	ASSERT_EQ(2, reap_all());
}

static void keep_trying(const struct kind *k, void *object)
{
	int tries = 0;

	while (k->try(object))
		CHECK(++tries < 100);
	k->leave(object);
}

static void hold_behind_a_trier(const struct kind *k, struct stage *s)
{
	pid_t trier;

	run_in_turn_on_cpu_0();
	k->block(&s->rw);
	trier = CHILD(STORE(s->cue, 1), keep_trying(k, &s->rw));
	while (!LOAD(s->cue))
		sched_yield();
	k->unblock(&s->rw);
	CHECK(!reap(trier));
}

TEST(loop_of_tries_lets_the_holder_run)
{
	const struct kind *locks[] = {
		&mutex_kind, &writer_kind, &writer_behind_reader_kind, &reader_kind
	};

	for (size_t i = 0; i < ARRAY_SIZE(locks); i++)
		EXPECT_EQ(0, reap(CHILD(hold_behind_a_trier(locks[i], new_stage()))));
}

/* Each yield would last for a period, and ten of them for twice our patience. */
static void try_by_deadline(struct stage *s)
{
	struct {
		uint32_t size, policy;
		uint64_t flags, priorities, runtime, deadline, period;
	} attr = { sizeof(attr), SCHED_DEADLINE, 0, 0, 2 * SEC, 4 * SEC, 4 * SEC };

	CHECK(!syscall(SYS_sched_setattr, 0, &attr, 0));
	for (int i = 0; i < 200; i++)
		CHECK(gosync_mutex_trylock(&s->m) == EBUSY);
	STORE(s->cue, 1);
}

TEST(tries_cost_a_deadline_task_no_period)
{
	struct stage *s = new_stage();

	ASSERT_EQ(0, gosync_mutex_lock(&s->m));
	CHILD(try_by_deadline(s));
	await_cue(s, 1);
	ASSERT_EQ(1, reap_all());
}

TEST_HARNESS_MAIN

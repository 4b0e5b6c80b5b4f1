// SPDX-License-Identifier: GPL-2.0
/* Pollable sets. loop_test.c has them in event loops. */
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include "each_case.h"

static int events_within(struct gosync_poll *p, int ms)
{
	struct pollfd fd = { gosync_poll_fd(p), POLLIN };

	CHECK(poll(&fd, 1, ms) >= 0);
	return fd.revents;
}

/* The descriptor becomes readable, and a try then returns @err from case @index. */
static void delivers(struct gosync_poll *p, int index, int err)
{
	int chosen = -2;

	CHECK(events_within(p, PATIENCE_MS) == POLLIN);
	CHECK(gosync_poll_try(p, &chosen) == err);
	CHECK(chosen == index);
}

static bool is_quiet(struct gosync_poll *p)
{
	int chosen;

	return !events_within(p, 0) && gosync_poll_try(p, &chosen) == EBUSY && chosen == -1;
}

TEST_F(each, is_readable_once_a_try_can_succeed)
{
	struct gosync_poll *p = open_set(self->cases, 2);
	pid_t pid;

	stop_the_tick();
	ASSERT_TRUE(is_quiet(p));
	ASSERT_EQ(1, count_queued(self->object, GOSYNC_INFO_POLL, NULL));
	pid = CHILD(CHECK(events_within(p, PATIENCE_MS) == POLLIN));
	ASSERT_TRUE(EVENTUALLY(is_asleep(pid)));
	variant->kind->unblock(self->object);
	ASSERT_EQ(0, reap(pid));
	delivers(p, 1, 0);
	variant->kind->leave(self->object);
	delivers(p, 1, 0);
	variant->kind->leave(self->object);
	gosync_poll_close(p);
	ASSERT_EQ(0, queued(self->object) + queued(&self->s->sema));
}

TEST_F(each, opening_takes_nothing)
{
	struct gosync_poll *p;

	variant->kind->unblock(self->object);
	p = open_set(self->cases, 2);
	ASSERT_EQ(POLLIN, events_within(p, 0));
	ASSERT_EQ(0, reap(CHILD(variant->kind->pass(self->object))));
	delivers(p, 1, 0);
}

/* The waiter behind is old enough for starvation mode, so the set is offered the object. */
TEST_F(each, a_loop_that_does_not_look_holds_up_nobody)
{
	struct gosync_poll *p = open_set(self->cases, 2);
	pid_t pid;

	stop_the_tick();
	set_parameter("starvation_us", 1);
	pid = SLEEPER(self->object, variant->kind->pass(self->object));
	variant->kind->unblock(self->object);
	ASSERT_EQ(0, reap(pid));
	delivers(p, 1, 0);
}

TEST_F(each, closing_passes_on_a_wake_up)
{
	struct gosync_poll *p = open_set(self->cases, 2);
	pid_t pid;

	stop_the_tick();
	let_nobody_lapse();
	pid = SLEEPER(self->object, variant->kind->pass(self->object));
	variant->kind->unblock(self->object);
	gosync_poll_close(p);
	ASSERT_EQ(0, reap(pid));
}

TEST(sees_a_death)
{
	stop_the_tick_if_deaths_are_reported();
	for_each_mortal_case(c) {
		struct stage *s = new_stage();
		pid_t holder = start_holder(s, c->kind, &s->rw);
		struct gosync_poll *p = open_set(CASES(TOKEN(&s->sema), { c->op, &s->rw }));

		ASSERT_TRUE(is_quiet(p));
		kill_and_reap(holder);
		delivers(p, 1, c->result);
		gosync_poll_close(p);
	}
}

/* A token is written into the word, which only a task that the tick wakes can notice. */
TEST(the_tick_leaves_it_quiet_and_wakes_a_task_behind_it)
{
	struct stage *s = new_stage();
	struct gosync_poll *p = open_set(CASES(TOKEN(&s->sema)));
	unsigned long long word;
	pid_t pid;

	set_parameter("tick_ms", 1);
	ASSERT_EQ(0, events_within(p, 50));
	pid = SLEEPER(&s->sema, gosync_sema_acquire(&s->sema));
	do
		word = WORD(&s->sema) & ~GOSYNC_BUSY;
	while (!__gosync_cas(&s->sema.word, &word, word + GOSYNC_ONE(GOSYNC_SEMA_TOKENS)));
	ASSERT_EQ(0, reap(pid));
}

/* The first set lapses, so the second is woken from the timer's interrupt. */
TEST(a_lapse_wakes_the_next_set)
{
	struct stage *s = new_stage();
	struct gosync_poll *slow = open_set(CASES(TOKEN(&s->sema)));
	struct gosync_poll *p = open_set(CASES(TOKEN(&s->sema)));
	int chosen;

	stop_the_tick();
	set_parameter("lapse_us", 20000);
	gosync_sema_release(&s->sema, 1);
	delivers(p, 0, 0);
	ASSERT_EQ(EBUSY, gosync_poll_try(slow, &chosen));
	ASSERT_TRUE(is_quiet(slow));
}

TEST(is_not_starved)
{
	struct stage *s = new_stage();
	struct gosync_poll *p;
	int chosen;

	let_nobody_lapse();
	ASSERT_EQ(0, gosync_mutex_lock(&s->m));
	p = open_set(CASES(MUTEX(&s->m)));
	ASSERT_TRUE(EVENTUALLY((gosync_mutex_unlock(&s->m), gosync_mutex_trylock(&s->m)) ||
			       gosync_poll_try(p, &chosen) != EBUSY));
	delivers(p, 0, 0);
}

TEST(a_zero_reaches_a_crowd)
{
	struct stage *s = new_stage();
	struct gosync_poll *sets[40];

	stop_the_tick();
	gosync_waitgroup_add(&s->wg, 1);
	for (int i = 0; i < 40; i++)
		sets[i] = open_set(CASES({ GOSYNC_CASE_WAIT, &s->wg }));
	gosync_waitgroup_done(&s->wg);
	gosync_waitgroup_add(&s->wg, 1);
	for (int i = 39; i >= 0; i--) {
		delivers(sets[i], 0, 0);
		ASSERT_TRUE(is_quiet(sets[i]));
	}
}

TEST(a_zero_is_not_reported_for_the_next_round)
{
	struct stage *s = new_stage();
	struct gosync_poll *p = open_set(CASES({ GOSYNC_CASE_WAIT, &s->wg }));
	int chosen;

	delivers(p, 0, 0);
	gosync_waitgroup_add(&s->wg, 1);
	ASSERT_EQ(EBUSY, gosync_poll_try(p, &chosen));
	ASSERT_TRUE(is_quiet(p));
	gosync_waitgroup_done(&s->wg);
	delivers(p, 0, 0);
}

TEST(ready_cases_take_turns)
{
	struct gosync_sema *semas = shared_alloc(PAGE);
	int chosen, ends[2], counts[3] = {};
	struct gosync_poll *p;

	ASSERT_EQ(0, pipe(ends));
	p = open_set(CASES(TOKEN(semas), TOKEN(semas + 1), WRITABLE(ends[1])));
	gosync_sema_release(semas, 100);
	gosync_sema_release(semas + 1, 100);
	for (int i = 0; i < 40; i++) {
		ASSERT_EQ(0, gosync_poll_try(p, &chosen));
		counts[chosen]++;
	}
	for (int i = 0; i < 3; i++)
		ASSERT_GE(counts[i], 10);
}

TEST(descriptors)
{
	struct stage *s = new_stage();
	char buf[PAGE] = {};
	struct gosync_poll *p;
	int in[2], out[2];

	ASSERT_EQ(0, pipe2(in, O_NONBLOCK) || pipe2(out, O_NONBLOCK));
	while (write(out[1], buf, sizeof(buf)) > 0)
		;
	p = open_set(CASES(READABLE(in[0]), TOKEN(&s->sema), WRITABLE(out[1])));
	ASSERT_TRUE(is_quiet(p));
	gosync_sema_release(&s->sema, 1);
	delivers(p, 1, 0);
	ASSERT_EQ(1, write(in[1], buf, 1));
	delivers(p, 0, 0);
	ASSERT_EQ(1, read(in[0], buf, 1));
	ASSERT_TRUE(is_quiet(p));
	ASSERT_EQ(sizeof(buf), read(out[0], buf, sizeof(buf)));
	delivers(p, 2, 0);
}

/* An eventfd at 0 is only writable, and at its maximum only readable. */
TEST(one_descriptor_in_two_cases)
{
	int fd = eventfd(0, 0);
	struct gosync_poll *p = open_set(CASES(READABLE(fd), WRITABLE(fd)));

	delivers(p, 1, 0);
	ASSERT_EQ(0, eventfd_write(fd, UINT64_MAX - 1));
	delivers(p, 0, 0);
}

TEST(a_child_can_only_close_its_copy)
{
	struct stage *s = new_stage();
	struct gosync_poll *p = open_set(CASES(TOKEN(&s->sema)));
	pid_t keeper = CHILD(pause());
	int chosen;

	gosync_sema_release(&s->sema, 1);
	ASSERT_EQ(0, reap(CHILD(CHECK(gosync_poll_try(p, &chosen) == EPERM); gosync_poll_close(p))));
	delivers(p, 0, 0);
	ASSERT_EQ(FD_CLOEXEC, fcntl(gosync_poll_fd(p), F_GETFD));
	gosync_poll_close(p);
	ASSERT_EQ(0, queued(&s->sema));
	kill_and_reap(keeper);
}

/* It leaves a child behind, which has the descriptor and signs when that hangs up. */
static void own_a_set(struct stage *s)
{
	struct gosync_poll *p = open_set(CASES({ GOSYNC_CASE_WLOCK, &s->rw }));

	CHECK(!gosync_sema_borrow(&s->sema));
	if (!fork()) {
		CHECK(events_within(p, PATIENCE_MS) == POLLHUP);
		sign(s, 'h');
		await_cue(s, 2);
		_exit(0);
	}
	STORE(s->cue, 1);
	pause();
}

TEST(ends_with_its_owner)
{
	struct stage *s = new_stage();
	struct gosync_poll *lender;
	pid_t owner, reader;

	let_nobody_lapse();
	ASSERT_EQ(0, gosync_rwmutex_rlock(&s->rw));
	gosync_sema_release(&s->sema, 1);
	owner = CHILD(own_a_set(s));
	await_cue(s, 1);
	reader = SLEEPER(&s->rw, reader_kind.pass(&s->rw));
	lender = open_set(CASES(TOKEN(&s->sema)));
	ASSERT_TRUE(is_quiet(lender));
	kill_and_reap(owner);
	delivers(lender, 0, 0);
	ASSERT_EQ(0, reap(reader));
	ASSERT_TRUE(signed_by(s, 1));
	STORE(s->cue, 2);
}

TEST(outlives_its_memory)
{
	struct gosync_sema *sema = shared_alloc(PAGE), *alias = alias_of(sema, PAGE);
	struct gosync_poll *p = open_set(CASES(TOKEN(sema)));

	ASSERT_EQ(0, mprotect(sema, PAGE, PROT_NONE));
	gosync_sema_release(alias, 1);
	delivers(p, 0, EFAULT);
	delivers(p, 0, EFAULT);
	ASSERT_EQ(0, mprotect(sema, PAGE, PROT_READ | PROT_WRITE));
	delivers(p, 0, 0);
	ASSERT_EQ(0, munmap(sema, PAGE));
	gosync_poll_close(p);
	ASSERT_EQ(0, queued(alias));
}

TEST(bad_arguments)
{
	struct gosync_select_case raw = { .op = GOSYNC_CASE_READABLE };
	struct gosync_poll_open args = { (uintptr_t)&raw, 1 };
	struct stage *s = new_stage();
	struct gosync_poll *p;
	int fd, closed = dup(0);

	close(closed);
	ASSERT_EQ(EINVAL, gosync_poll_open(NULL, GOSYNC_MAX_CASES + 1, &p));
	ASSERT_EQ(EINVAL, gosync_poll_open(CASES({ 99 }), &p));
	ASSERT_EQ(EFAULT, gosync_poll_open(CASES(TOKEN(&s->sema), TOKEN(NULL)), &p));
	ASSERT_EQ(EBADF, gosync_poll_open(CASES(TOKEN(&s->sema), READABLE(closed)), &p));
	ASSERT_EQ(EPERM, gosync_poll_open(CASES(READABLE(memfd_create("file", 0))), &p));
	ASSERT_EQ(NULL, p);
	ASSERT_EQ(0, queued(&s->sema));

	ASSERT_EQ(-EINVAL, raw_ioctl(GOSYNC_IOC_POLL_OPEN, &args));
	raw.op = GOSYNC_CASE_NONE;
	fd = raw_ioctl(GOSYNC_IOC_POLL_OPEN, &args);
	ASSERT_EQ(0, ioctl(fd, GOSYNC_IOC_POLL_END, 0));
	ASSERT_EQ(EPIPE, ioctl(fd, GOSYNC_IOC_POLL_TRY, 0) < 0 ? errno : 0);
	args.flags = 1;
	ASSERT_EQ(-EINVAL, raw_ioctl(GOSYNC_IOC_POLL_OPEN, &args));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
#include <linux/seccomp.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "each_case.h"

TEST_F(each, gives_up_or_takes_what_is_ready)
{
	int64_t start = now_ns();
	int chosen;

	errno = EDOM;
	ASSERT_EQ(EBUSY, gosync_tryselect(self->cases, 2, &chosen));
	ASSERT_EQ(-1, chosen);
	ASSERT_EQ(ETIMEDOUT, gosync_select_until(self->cases, 2, &chosen, IN(5 * MS)));
	ASSERT_EQ(EDOM, errno);
	ASSERT_GE(now_ns() - start, 5 * MS);
	ASSERT_EQ(-1, chosen);
	ASSERT_EQ(0, queued(self->object) + queued(&self->s->sema));

	variant->kind->unblock(self->object);
	ASSERT_EQ(0, gosync_select_until(self->cases, 2, &chosen, &(struct timespec){}));
	ASSERT_EQ(1, chosen);
	variant->kind->leave(self->object);
	ASSERT_EQ(0, gosync_tryselect(self->cases, 2, &chosen));
	ASSERT_EQ(1, chosen);
	variant->kind->leave(self->object);
}

TEST_F(each, is_woken)
{
	pid_t pid;

	stop_the_tick();
	pid = SLEEPER(self->object, selects(self->cases, 2, 1, 0); variant->kind->leave(self->object));
	ASSERT_EQ(1, count_queued(self->object, GOSYNC_INFO_SELECT, NULL));
	variant->kind->unblock(self->object);
	ASSERT_EQ(0, reap(pid));
	ASSERT_EQ(0, queued(&self->s->sema));
}

/* The select sleeps at the head, so it is the one that the release would wake. */
TEST_F(each, leaves_the_object_to_the_next)
{
	pid_t first, second;

	stop_the_tick();
	let_nobody_lapse();
	first = SLEEPER(self->object, selects(self->cases, 2, 0, 0));
	second = SLEEPER(self->object, variant->kind->pass(self->object));
	gosync_sema_release(&self->s->sema, 1);
	ASSERT_EQ(0, reap(first));
	variant->kind->unblock(self->object);
	ASSERT_EQ(0, reap(second));
}

/* Both cases are woken before the select runs. Whichever it does not do goes to a plain waiter. */
TEST_F(each, passes_on_the_wake_up_that_it_does_not_use)
{
	struct stage *s = self->s;
	pid_t pid;

	stop_the_tick();
	let_nobody_lapse();
	run_in_turn_on_cpu_0();
	pid = SLEEPER(self->object, int chosen; CHECK(!gosync_select(self->cases, 2, &chosen));
		      STORE(s->count, chosen + 1); await_cue(s, 1);
		      chosen ? variant->kind->leave(self->object) : gosync_sema_release(&s->sema, 1));
	SLEEPER(&s->sema, gosync_sema_acquire(&s->sema); sign(s, 's'));
	SLEEPER(self->object, variant->kind->pass(self->object); sign(s, 'o'));
	gosync_sema_release(&s->sema, 1);
	variant->kind->unblock(self->object);

	ASSERT_TRUE(EVENTUALLY(LOAD(s->count)));
	ASSERT_TRUE(EVENTUALLY(strchr(s->names, s->count == 1 ? 'o' : 's')));
	STORE(s->cue, 1);
	ASSERT_EQ(0, reap(pid));
	ASSERT_EQ(2, reap_all());
}

TEST_F(each, killed_or_stopped_it_takes_nothing)
{
	const struct kind *k = variant->kind;
	pid_t killed, stopped, plain;

	stop_the_tick();
	let_nobody_lapse();
	killed = SLEEPER(self->object, selects(self->cases, 2, 1, 0));
	stopped = SLEEPER(self->object, selects(self->cases, 2, 1, 0); k->leave(self->object));
	plain = SLEEPER(self->object, k->pass(self->object));
	kill_and_reap(killed);
	stop_child(stopped);
	k->unblock(self->object);
	ASSERT_EQ(0, reap(plain));
	ASSERT_EQ(0, kill(stopped, SIGCONT));
	ASSERT_EQ(0, reap(stopped));
}

TEST_F(each, can_be_in_a_set_twice)
{
	struct gosync_case twice[] = { self->cases[1], self->cases[1] };
	pid_t pid;

	stop_the_tick();
	pid = SLEEPER(self->object, int chosen; CHECK(!gosync_select(twice, 2, &chosen));
		      variant->kind->leave(self->object));
	variant->kind->unblock(self->object);
	ASSERT_EQ(0, reap(pid));
	ASSERT_EQ(0, variant->kind->until(self->object, &(struct timespec){}));
}

TEST(sees_a_death)
{
	stop_the_tick_if_deaths_are_reported();
	for_each_mortal_case(c) {
		struct stage *s = new_stage();
		pid_t holder = start_holder(s, c->kind, &s->rw);
		pid_t pid = SLEEPER(&s->rw, selects(CASES(TOKEN(&s->sema), { c->op, &s->rw }), 1, c->result));

		kill_and_reap(holder);
		ASSERT_EQ(0, reap(pid));
	}
}

TEST(a_try_sees_a_death)
{
	struct stage *s = new_stage();
	pid_t holder = start_holder(s, &mutex_kind, &s->m);
	int chosen;

	ASSERT_EQ(EBUSY, gosync_tryselect(CASES(TOKEN(&s->sema), MUTEX(&s->m)), &chosen));
	kill_and_reap(holder);
	ASSERT_TRUE(EVENTUALLY(gosync_tryselect(CASES(TOKEN(&s->sema), MUTEX(&s->m)), &chosen) ==
			       EOWNERDEAD));
	ASSERT_EQ(1, chosen);
}

TEST(the_next_waiter_takes_over_the_watch_on_the_holder)
{
	struct stage *s = new_stage();
	pid_t holder, first, second;

	stop_the_tick_if_deaths_are_reported();
	holder = start_holder(s, &mutex_kind, &s->m);
	first = SLEEPER(&s->m, selects(CASES(TOKEN(&s->sema), MUTEX(&s->m)), 0, 0));
	second = SLEEPER(&s->m, CHECK(gosync_mutex_lock(&s->m) == EOWNERDEAD));
	gosync_sema_release(&s->sema, 1);
	ASSERT_EQ(0, reap(first));
	kill_and_reap(holder);
	ASSERT_EQ(0, reap(second));
}

TEST(a_write_case_bars_readers_until_it_leaves)
{
	struct stage *s = new_stage();
	pid_t writer, reader;

	stop_the_tick();
	ASSERT_EQ(0, gosync_rwmutex_rlock(&s->rw));
	writer = SLEEPER(&s->rw, selects(CASES(TOKEN(&s->sema), { GOSYNC_CASE_WLOCK, &s->rw }), 0, 0));
	reader = SLEEPER(&s->rw, reader_kind.pass(&s->rw));
	gosync_sema_release(&s->sema, 1);
	ASSERT_EQ(0, reap(writer));
	ASSERT_EQ(0, reap(reader));
	ASSERT_EQ(0, WORD(&s->rw) & GOSYNC_STARVING);
}

/* The holder retakes the mutex before the select can run, so only an offer gets it there. */
TEST(is_not_starved)
{
	struct stage *s = new_stage();
	int64_t end = now_ns() + PATIENCE;
	pid_t pid;

	run_in_turn_on_cpu_0();
	ASSERT_EQ(0, gosync_mutex_lock(&s->m));
	pid = SLEEPER(&s->m, selects(CASES(TOKEN(&s->sema), MUTEX(&s->m)), 1, 0); sign(s, 'a');
		      gosync_mutex_unlock(&s->m));
	while (!LOAD(s->names[0]) && now_ns() < end) {
		gosync_mutex_unlock(&s->m);
		ASSERT_EQ(0, gosync_mutex_lock(&s->m));
		sleep_ns(MS / 5);
	}
	ASSERT_EQ('a', s->names[0]);
	ASSERT_EQ(0, reap(pid));
}

static void fill(struct gosync_case *cases, struct gosync_sema *semas, int n, int stride)
{
	for (int i = 0; i < n; i++)
		cases[i] = (struct gosync_case)TOKEN(&semas[i * stride]);
}

static void take_tokens(struct stage *s, const struct gosync_case *cases)
{
	int chosen;

	while (!gosync_select(cases, GOSYNC_MAX_CASES, &chosen) && !LOAD(s->cue))
		ADD(s->count, 1);
}

/* The semaphores are some to a page, over several pages. */
TEST(each_token_is_taken_once)
{
	const int stride = 24, takers = 4, tokens = scaled(2000);
	struct gosync_sema *semas = shared_alloc(GOSYNC_MAX_CASES * stride * sizeof(*semas));
	struct gosync_case cases[GOSYNC_MAX_CASES];
	struct stage *s = new_stage();

	stop_the_tick();
	fill(cases, semas, GOSYNC_MAX_CASES, stride);
	for (int i = 0; i < takers; i++)
		SLEEPER(semas, take_tokens(s, cases));
	for (int i = 1; i <= tokens; i++) {
		gosync_sema_release(cases[i * 37 % GOSYNC_MAX_CASES].object, 1);
		if (i % 20 == 0)
			ASSERT_TRUE(EVENTUALLY(LOAD(s->count) == i));
	}
	STORE(s->cue, 1);
	gosync_sema_release(semas, takers);
	ASSERT_EQ(takers, reap_all());
	for (int i = 0; i < GOSYNC_MAX_CASES; i++)
		ASSERT_EQ(0, TOKENS(&semas[i * stride]) + queued(&semas[i * stride]));
}

/* More than one step wakes, so some of the selects have to wake the others. */
TEST(a_zero_reaches_a_crowd)
{
	struct stage *s = new_stage();

	stop_the_tick();
	let_nobody_lapse();
	gosync_waitgroup_add(&s->wg, 1);
	for (int i = 0; i < 40; i++)
		CHILD(selects(CASES(TOKEN(&s->sema), { GOSYNC_CASE_WAIT, &s->wg }), 1, 0));
	ASSERT_TRUE(EVENTUALLY(queued(&s->wg) == 40));
	gosync_waitgroup_done(&s->wg);
	gosync_waitgroup_add(&s->wg, 1);
	ASSERT_EQ(40, reap_all());
}

static void *release_later(void *sema)
{
	CHECK(EVENTUALLY(queued(sema)));
	gosync_sema_release(sema, 1);
	return NULL;
}

TEST(private_and_shared_memory_mix)
{
	struct gosync_sema *own = private_alloc(PAGE), *shared = shared_alloc(PAGE);
	struct gosync_case cases[] = { TOKEN(own), TOKEN(own + 1), TOKEN(shared), TOKEN(shared + 1) };

	stop_the_tick();
	for (int i = 0; i < 8; i++) {
		pthread_t thread = start_thread(release_later, cases[i % 4].object);

		selects(cases, 4, i % 4, 0);
		join_thread(thread);
	}
}

/* A scan from a random start would choose the case behind the gap nearly always. */
TEST(ready_cases_are_chosen_evenly)
{
	struct gosync_sema *semas = shared_alloc(PAGE);
	struct gosync_case cases[16];
	int chosen, counts[16] = {};

	fill(cases, semas, 16, 1);
	for (int i = 13; i < 16; i++)
		gosync_sema_release(&semas[i], 3000);
	for (int i = 0; i < 3000; i++) {
		ASSERT_EQ(0, gosync_select(cases, 16, &chosen));
		counts[chosen]++;
	}
	for (int i = 13; i < 16; i++)
		ASSERT_GT(counts[i], 800);
}

static void select_confined(struct stage *s)
{
	struct gosync_sema *empty = shared_alloc(PAGE);
	struct gosync_case cases[] = {
		TOKEN(empty), TOKEN(&s->sema), MUTEX(&s->m), { GOSYNC_CASE_RLOCK, &s->rw },
		{ GOSYNC_CASE_WLOCK, &s->rw }, { GOSYNC_CASE_WAIT, &s->wg }, {},
	};
	const struct kind *kinds[] = {
		NULL, &sema_kind, &mutex_kind, &reader_kind, &writer_kind, &waitgroup_kind
	};
	int chosen, seen = 0;

	CHECK(!gosync_init(s));
	gosync_sema_release(&s->sema, 1);
	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
	for (int i = 0; i < 5000; i++) {
		CHECK(!gosync_select(cases, 7, &chosen));
		kinds[chosen]->leave(cases[chosen].object);
		seen |= 1 << chosen;
	}
	syscall(SYS_exit, seen);
}

TEST(a_ready_case_takes_no_system_call)
{
	ASSERT_EQ(0x3e, reap(CHILD(select_confined(new_stage()))));
}

static int first_other_result(const struct gosync_case *cases, int *chosen)
{
	int64_t end = now_ns() + PATIENCE;
	int err;

	do
		err = gosync_select(cases, 2, chosen);
	while (!err && !*chosen && now_ns() < end);
	return err;
}

TEST(a_case_that_is_always_ready_starves_no_other)
{
	struct stage *s = new_stage();
	struct gosync_case cases[] = { { GOSYNC_CASE_WAIT, &s->wg }, READABLE(eventfd(1, 0)) };
	pid_t holder = start_holder(s, &mutex_kind, &s->m);
	int chosen;

	ASSERT_EQ(0, first_other_result(cases, &chosen));
	ASSERT_EQ(1, chosen);
	cases[1] = (struct gosync_case)MUTEX(&s->m);
	for (int i = 0; i < 200; i++)
		selects(cases, 2, 0, 0);
	kill_and_reap(holder);
	ASSERT_EQ(EOWNERDEAD, first_other_result(cases, &chosen));
}

TEST(descriptors)
{
	struct stage *s = new_stage();
	int chosen, in[2], out[2];
	char buf[PAGE] = {};
	pid_t pid;

	stop_the_tick();
	ASSERT_EQ(0, pipe2(in, O_NONBLOCK) || pipe2(out, O_NONBLOCK));
	while (write(out[1], buf, sizeof(buf)) > 0)
		;
	struct gosync_case cases[] = { TOKEN(&s->sema), READABLE(in[0]), WRITABLE(out[1]) };

	ASSERT_EQ(EBUSY, gosync_tryselect(cases, 3, &chosen));
	ASSERT_EQ(ETIMEDOUT, gosync_select_until(cases, 3, &chosen, IN(MS)));

	pid = SLEEPER(&s->sema, selects(cases, 3, 0, 0));
	gosync_sema_release(&s->sema, 1);
	ASSERT_EQ(0, reap(pid));

	pid = SLEEPER(&s->sema, selects(cases, 3, 1, 0));
	ASSERT_EQ(1, write(in[1], buf, 1));
	ASSERT_EQ(0, reap(pid));
	ASSERT_EQ(0, gosync_tryselect(cases, 3, &chosen));
	ASSERT_EQ(1, chosen);
	ASSERT_EQ(1, read(in[0], buf, 1));

	pid = SLEEPER(&s->sema, selects(cases, 3, 2, 0));
	ASSERT_EQ(sizeof(buf), read(out[0], buf, sizeof(buf)));
	ASSERT_EQ(0, reap(pid));

	close(in[1]);
	selects(cases, 2, 1, 0);
	close(in[0]);
	selects(cases, 2, 1, EBADF);
	selects(CASES(READABLE(-1)), 0, EBADF);
	ASSERT_EQ(0, queued(&s->sema));
}

static int *signals;

static void count_signal(int sig)
{
	ADD(*signals, 1);
}

static struct stage *stage_with_handler(void)
{
	struct sigaction action = { .sa_handler = count_signal, .sa_flags = SA_RESTART };
	struct stage *s = new_stage();

	signals = &s->count;
	CHECK(!sigaction(SIGUSR1, &action, NULL));
	return s;
}

TEST(a_handler_ends_it)
{
	struct stage *s = stage_with_handler();
	pid_t pid = SLEEPER(&s->sema, selects(CASES(TOKEN(&s->sema)), -1, EINTR));

	ASSERT_EQ(0, kill(pid, SIGUSR1));
	ASSERT_EQ(0, reap(pid));
	ASSERT_EQ(1, s->count);
	ASSERT_EQ(0, queued(&s->sema));
}

static bool is_blocked(int sig)
{
	sigset_t set;

	CHECK(!sigprocmask(SIG_BLOCK, NULL, &set));
	return sigismember(&set, sig);
}

TEST(a_mask_lets_in_a_signal_that_came_before)
{
	struct stage *s = stage_with_handler();
	sigset_t usr1, none;
	int chosen;

	sigemptyset(&none);
	sigemptyset(&usr1);
	sigaddset(&usr1, SIGUSR1);
	ASSERT_EQ(0, sigprocmask(SIG_BLOCK, &usr1, NULL));
	ASSERT_EQ(ETIMEDOUT, gosync_pselect_until(CASES(TOKEN(&s->sema)), &chosen, &none, IN(MS)));
	ASSERT_TRUE(is_blocked(SIGUSR1));

	raise(SIGUSR1);
	ASSERT_EQ(ETIMEDOUT, gosync_pselect_until(CASES(TOKEN(&s->sema)), &chosen, NULL, IN(MS)));
	ASSERT_EQ(0, s->count);
	ASSERT_EQ(EINTR, gosync_pselect(CASES(TOKEN(&s->sema)), &chosen, &none));
	ASSERT_EQ(1, s->count);
	ASSERT_TRUE(is_blocked(SIGUSR1));
}

TEST(a_mask_keeps_out_all_but_a_kill)
{
	struct stage *s = stage_with_handler();
	pid_t pid, doomed;
	sigset_t all;
	int chosen;

	memset(&all, 0xff, sizeof(all));
	pid = SLEEPER(&s->sema, CHECK(!gosync_pselect(CASES(TOKEN(&s->sema)), &chosen, &all));
		      CHECK(s->count == 1 && !is_blocked(SIGUSR1)));
	doomed = SLEEPER(&s->sema, CHECK(!gosync_pselect(CASES(TOKEN(&s->sema)), &chosen, &all)));
	ASSERT_EQ(0, kill(pid, SIGUSR1));
	kill_and_reap(doomed);
	ASSERT_EQ(0, s->count);
	gosync_sema_release(&s->sema, 1);
	ASSERT_EQ(0, reap(pid));
}

TEST(a_stop_costs_neither_its_age_nor_a_zero)
{
	struct stage *s = new_stage();
	uint64_t before, after;
	pid_t pid;

	gosync_waitgroup_add(&s->wg, 1);
	pid = SLEEPER(&s->wg, selects(CASES(TOKEN(&s->sema), { GOSYNC_CASE_WAIT, &s->wg }), 1, 0));
	ASSERT_TRUE(EVENTUALLY(count_queued(&s->sema, 0, &before) && before > 200 * MS));
	stop_child(pid);
	ASSERT_EQ(0, kill(pid, SIGCONT));
	ASSERT_TRUE(EVENTUALLY(count_queued(&s->sema, 0, &after)));
	ASSERT_GE(after, before);

	stop_child(pid);
	gosync_waitgroup_done(&s->wg);
	gosync_waitgroup_add(&s->wg, 1);
	ASSERT_EQ(0, kill(pid, SIGCONT));
	ASSERT_EQ(0, reap(pid));
}

TEST(notices_that_its_memory_is_gone)
{
	int fd = memfd_create("words", 0);
	struct stage *s = new_stage();
	struct gosync_sema *sema;
	pid_t pid;

	ASSERT_EQ(0, ftruncate(fd, PAGE));
	sema = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	pid = SLEEPER(sema, selects(CASES(TOKEN(&s->sema), TOKEN(sema)), 1, EFAULT));
	ASSERT_EQ(0, ftruncate(fd, 0));
	ASSERT_EQ(0, reap(pid));
}

static int raw_select(struct gosync_select_case c, struct gosync_select args)
{
	args.cases = args.cases ?: (uintptr_t)&c;
	args.count = args.count ?: 1;
	args.flags |= GOSYNC_WAIT_TRY;
	return raw_ioctl(GOSYNC_IOC_SELECT, &args);
}

#define RAW_CASE(...)	raw_select((struct gosync_select_case){ __VA_ARGS__ }, (struct gosync_select){})
#define RAW_ARGS(...)	raw_select((struct gosync_select_case){}, (struct gosync_select){ __VA_ARGS__ })

TEST(bad_arguments)
{
	struct gosync_case none[GOSYNC_MAX_CASES + 1] = {};
	struct stage *s = new_stage();
	uint64_t m = (uintptr_t)&s->m;
	int chosen;

	selects(none, -1, -1, EINVAL);
	selects(none, GOSYNC_MAX_CASES + 1, -1, EINVAL);
	selects(CASES(MUTEX(&s->m), { 99 }), -1, EINVAL);
	selects(CASES({ GOSYNC_CASE_LOCK, &s->m, .flags = 1 }), -1, EINVAL);
	ASSERT_EQ(EINVAL, gosync_select_until(CASES(MUTEX(&s->m)), &chosen, NULL));
	ASSERT_EQ(ETIMEDOUT, gosync_select_until(NULL, 0, &chosen, IN(MS)));
	ASSERT_EQ(ETIMEDOUT, gosync_select_until(none, GOSYNC_MAX_CASES, &chosen, IN(MS)));

	ASSERT_EQ(-EBUSY, RAW_ARGS());
	ASSERT_EQ(-EFAULT, RAW_ARGS(.cases = 8));
	ASSERT_EQ(-EINVAL, RAW_ARGS(.count = GOSYNC_MAX_CASES + 1));
	ASSERT_EQ(-EINVAL, RAW_ARGS(.first = 1));
	ASSERT_EQ(-EINVAL, RAW_ARGS(.deadline_ns = 1));
	ASSERT_EQ(-EINVAL, RAW_ARGS(.sigmask = 1));
	ASSERT_EQ(-EINVAL, RAW_ARGS(.flags = GOSYNC_WAIT_DEADLINE));
	ASSERT_EQ(-EINVAL, RAW_ARGS(.flags = GOSYNC_WAIT_HOT));
	ASSERT_EQ(-EINVAL, RAW_ARGS(.reserved = 1));
	ASSERT_EQ(-EINVAL, RAW_CASE(m, 99));
	ASSERT_EQ(-EINVAL, RAW_CASE(m, GOSYNC_CASE_READABLE));
	ASSERT_EQ(-EINVAL, RAW_CASE(m, GOSYNC_CASE_LOCK, .flags = 1));
	ASSERT_EQ(-EINVAL, RAW_CASE(m, GOSYNC_CASE_LOCK, .value = 1));
	ASSERT_EQ(-EINVAL, RAW_CASE(m, GOSYNC_CASE_LOCK, .reserved = 1));
	ASSERT_EQ(EINVAL, GOSYNC_CHOSEN_ERRNO(RAW_CASE(m + 1, GOSYNC_CASE_LOCK)));
	ASSERT_EQ(EFAULT, GOSYNC_CHOSEN_ERRNO(RAW_CASE(0, GOSYNC_CASE_LOCK)));
	ASSERT_EQ(0, WORD(&s->m));
	ASSERT_EQ(0, RAW_CASE(m, GOSYNC_CASE_LOCK));
	gosync_mutex_unlock(&s->m);
}

static void meet_the_cap(void)
{
	struct gosync_case none[GOSYNC_MAX_CASES] = {};
	struct gosync_poll *p, *q;
	int chosen;

	become(ONE_USER);
	CHECK(gosync_select_until(none, 100, &chosen, IN(0)) == ENOMEM);
	CHECK(!gosync_poll_open(none, 60, &p));
	CHECK(gosync_poll_open(none, 60, &q) == ENOMEM && !q);
	CHECK(gosync_select_until(none, 60, &chosen, IN(0)) == ENOMEM);
	gosync_poll_close(p);
	CHECK(gosync_select_until(none, 60, &chosen, IN(0)) == ETIMEDOUT);
	CHECK(gosync_select_until(none, 90, &chosen, IN(0)) == ETIMEDOUT);
}

TEST(cases_count_against_the_cap)
{
	set_parameter("max_per_user", 100);
	ASSERT_EQ(0, reap(CHILD(meet_the_cap())));
}

TEST_HARNESS_MAIN

// SPDX-License-Identifier: GPL-2.0
/* gosync.hpp under the standard library's guards. */
#include <cstdio>
#include <gosync.hpp>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <thread>

extern "C" {
#include "util.h"
}

using namespace std::chrono_literals;
using std::chrono::steady_clock;
using std::chrono::system_clock;

static_assert(sizeof(gosync::mutex) == sizeof(gosync_mutex));
static_assert(sizeof(gosync::shared_mutex) == sizeof(gosync_rwmutex));
static_assert(sizeof(gosync::condition_variable) == sizeof(gosync_cond));
static_assert(sizeof(gosync::counting_semaphore<>) == sizeof(gosync_sema));
static_assert(sizeof(gosync::latch) == sizeof(gosync_waitgroup));
static_assert(sizeof(gosync::once_flag) == sizeof(gosync_once));
static_assert(gosync::binary_semaphore::max() == 1 && gosync::latch::max() == INT32_MAX);

/* The constructors need no code at run time. */
[[maybe_unused]] constexpr gosync::binary_semaphore constant_semaphore(1);
[[maybe_unused]] constexpr gosync::latch constant_latch(1);

static struct shared {
	gosync::mutex m;
	gosync::shared_mutex rw;
	gosync::small_shared_mutex small;
	gosync::condition_variable cv;
	gosync::counting_semaphore<> sema;
	gosync::latch latch;
	gosync::once_flag once;
	long count;
} *s;

template <class Exception = gosync::owner_died, class F> static bool throws(F fn)
{
	try {
		fn();
	} catch (const Exception &) {
		return true;
	}
	return false;
}

static void count_up()
{
	for (int i = 0; i < 300; i++) {
		std::scoped_lock guard(s->m, s->rw);
		long seen = s->count;

		std::this_thread::yield();
		s->count = seen + 1;
	}
}

static void scoped_lock_excludes()
{
	std::unique_lock gate(s->m);
	pid_t child = CHILD(count_up());

	CHECK(EVENTUALLY(WAITERS(s->m.native_handle()) == 1));
	gate.unlock();
	count_up();
	CHECK(reap(child) == 0 && s->count == 600);
}

static void small_readers_share()
{
	std::shared_lock guard(s->small);

	CHECK(!reap(CHILD(CHECK(!s->small.try_lock() && s->small.try_lock_shared_for(1s)))));
}

static void shared_lock_admits_only_readers()
{
	std::shared_lock guard(s->rw);

	CHECK(reap(CHILD(CHECK(std::shared_lock(s->rw, std::try_to_lock).owns_lock()))) == 0);
	CHECK(reap(CHILD(CHECK(!s->rw.try_lock()))) == 0);
}

template <class Wait> static bool false_after_10ms(Wait wait)
{
	const auto start = steady_clock::now();

	return !wait() && steady_clock::now() - start >= 10ms;
}

template <class Take> static bool fails_after_10ms(Take take)
{
	return false_after_10ms([&] { return take().owns_lock(); });
}

static void waits_time_out()
{
	std::scoped_lock guard(s->m, s->rw);

	CHECK(!s->m.try_lock_for(-1h));
	CHECK(fails_after_10ms([] { return std::unique_lock(s->m, 10ms); }));
	CHECK(fails_after_10ms([] { return std::unique_lock(s->rw, system_clock::now() + 10ms); }));
	CHECK(fails_after_10ms([] { return std::shared_lock(s->rw, steady_clock::now() + 10ms); }));
}

static void the_longest_wait_does_not_overflow()
{
	std::unique_lock guard(s->m);
	pid_t child = CHILD(CHECK(s->m.try_lock_for(std::chrono::hours::max())));

	CHECK(EVENTUALLY(WAITERS(s->m.native_handle()) == 1));
	guard.unlock();
	CHECK(reap(child) == 0);
}

template <class Lock> static void death_is_thrown_until_repaired(Lock &lock)
{
	int repairs = 0;

	CHECK(reap(CHILD(lock.lock())) == 0);
	CHECK(throws([&] { std::scoped_lock guard(lock); }));
	CHECK(throws([&] { std::unique_lock guard(lock, std::try_to_lock); }));
	CHECK(throws([&] { std::unique_lock guard(lock, 1h); }));
	CHECK(throws<int>([&] { lock.lock_or_repair([] { throw 1; }); }));
	for (int i = 0; i < 2; i++) {
		lock.lock_or_repair([&] { repairs++; });
		std::scoped_lock guard(std::adopt_lock, lock);
	}
	CHECK(repairs == 1 && lock.try_lock());
}

static void readers_see_a_death()
{
	CHECK(reap(CHILD(s->rw.lock())) == 0);
	CHECK(throws([] { std::shared_lock guard(s->rw); }));
	/* This would wait for ever, had the reader stayed inside. */
	s->rw.lock_or_repair([] {});
}

static void once_survives_an_exception()
{
	static gosync_once once;

	CHECK(throws<int>([] { return gosync_once_do(&once, [](void *) -> int { throw 1; }, s); }));
	CHECK(!gosync_once_do(&once, [](void *) { return s->count++, 0; }, s) && s->count == 1);
}

template <class Guard, class Lock> static void condition_wakes_one_and_all(Lock &lock)
{
	const auto await_count = [&](long n) {
		Guard guard(lock);

		if (n == 1)
			s->cv.wait(guard, [] { return s->count >= 1; });
		else if (n == 2)
			CHECK(s->cv.wait_for(guard, std::chrono::hours::max(), [] { return s->count >= 2; }));
		else
			CHECK(s->cv.wait_until(guard, system_clock::time_point::max()) ==
			      std::cv_status::no_timeout);
		CHECK(guard.owns_lock());
	};
	const auto set_count = [&](long n) {
		std::scoped_lock guard(lock);

		s->count = n;
	};
	pid_t children[3];

	for (int i = 0; i < 3; i++) {
		children[i] = CHILD(await_count(i + 1));
		CHECK(EVENTUALLY(WAITERS(s->cv.native_handle()) == i + 1 && is_asleep(children[i])));
	}
	set_count(1);
	s->cv.notify_one();
	CHECK(reap(children[0]) == 0 && WAITERS(s->cv.native_handle()) == 2);
	set_count(2);
	s->cv.notify_all();
	CHECK(reap(children[1]) == 0 && reap(children[2]) == 0);
}

/* It runs at half the speed of CLOCK_MONOTONIC. */
struct slow_clock : steady_clock {
	using time_point = std::chrono::time_point<slow_clock, duration>;

	static time_point now() { return time_point(steady_clock::now().time_since_epoch() / 2); }
};

static void condition_times_out()
{
	const auto never = [] { return false; };
	std::unique_lock guard(s->m);

	CHECK(false_after_10ms([&] { return s->cv.wait_for(guard, 10ms) != std::cv_status::timeout; }));
	CHECK(false_after_10ms([&] { return s->cv.wait_for(guard, 0.01s, never); }));
	CHECK(false_after_10ms([&] { return s->cv.wait_until(guard, slow_clock::now() + 6ms, never); }));
	CHECK(s->cv.wait_until(guard, steady_clock::time_point::min()) == std::cv_status::timeout);
	CHECK(s->cv.wait_for(guard, -1h, [] { return true; }));
	guard.unlock();
	CHECK(throws<std::system_error>([&] { s->cv.wait(guard); }));
}

template <class Guard, class Lock> static void condition_throws_a_death(Lock &lock)
{
	Guard guard(lock);
	pid_t child = CHILD(lock.lock());

	CHECK(throws([&] { s->cv.wait(guard, [] { return false; }); }));
	CHECK(!guard.owns_lock() && reap(child) == 0);
	/* This would wait for ever, had the waiter kept the lock. */
	lock.lock_or_repair([] { s->count++; });
	CHECK(s->count == 1);
}

static void semaphore_counts()
{
	gosync::counting_semaphore<3> two(2);

	CHECK(two.try_acquire() && two.try_acquire_for(0s) && !two.try_acquire());
	CHECK(false_after_10ms([] { return s->sema.try_acquire_for(10ms); }));
	CHECK(false_after_10ms([] { return s->sema.try_acquire_until(slow_clock::now() + 6ms); }));
	CHECK(throws<std::system_error>([&] { two.release(4); }));
	CHECK(throws<std::system_error>([] { gosync::binary_semaphore(-1); }));

	pid_t child = CHILD(s->sema.acquire());

	CHECK(EVENTUALLY(WAITERS(s->sema.native_handle()) == 1));
	s->sema.release(2);
	CHECK(reap(child) == 0 && s->sema.try_acquire() && !s->sema.try_acquire());
}

static void latch_opens_at_zero()
{
	CHECK(s->latch.try_wait());
	new (&s->latch) gosync::latch(4);

	pid_t waiter = CHILD(s->latch.wait()), arriver = CHILD(s->latch.arrive_and_wait());

	CHECK(EVENTUALLY(WAITERS(s->latch.native_handle()) == 2));
	s->latch.count_down(2);
	s->latch.count_down(0);
	CHECK(!s->latch.try_wait() && throws<std::system_error>([] { s->latch.count_down(-1); }));
	CHECK(false_after_10ms([] { return s->latch.try_wait_for(10ms); }));
	CHECK(false_after_10ms([] { return s->latch.try_wait_until(steady_clock::now() + 10ms); }));
	s->latch.count_down();
	CHECK(reap(waiter) == 0 && reap(arriver) == 0 && s->latch.try_wait());
}

static void call_once_runs_until_a_call_returns()
{
	const auto add = [](std::unique_ptr<int> n, long &to) { return to += *n; };

	CHECK(throws<int>([] { gosync::call_once(s->once, [] { throw 1; }); }));
	CHECK(reap(CHILD(gosync::call_once(s->once, _exit, 7))) == 7);
	CHECK(reap(CHILD(gosync::call_once(s->once, add, std::make_unique<int>(5), s->count))) == 0);
	gosync::call_once(s->once, &gosync::mutex::lock, s->m);
	CHECK(s->count == 5 && s->m.try_lock());
}

static void channel_keeps_what_is_not_acked()
{
	using longs = gosync::channel<long>;
	longs c(static_cast<gosync_chan *>(shared_alloc(longs::size_for(2))), 2);
	bool drained = true;

	CHECK(!c.try_recv() && !c.try_recv_until(system_clock::now() + 1ms, &drained) && !drained);
	c.send(1);
	CHECK(c.try_send(2) && !c.try_send(3) && !c.try_send_until(3, steady_clock::now() + 1ms));
	CHECK(**c.take() == 1);

	auto again = c.try_take();

	CHECK(**again == 1 && again->deliveries() == 2);
	again->ack();
	c.close();
	CHECK(throws<std::system_error>([&] { c.send(3); }));
	CHECK(c.recv() == 2 && !c.recv() && !c.try_recv_for(1h, &drained) && drained);
}

static int tests;

static void run(const char *name, void (*test)())
{
	s = static_cast<shared *>(shared_alloc(sizeof(*s)));
	printf("%s %d %s\n", reap(CHILD(alarm(60); test())) ? "not ok" : "ok", ++tests, name);
	fflush(stdout);
}

#define RUN(test)	run(#test, [] { test; })

int main()
{
	RUN(scoped_lock_excludes());
	RUN(shared_lock_admits_only_readers());
	RUN(waits_time_out());
	RUN(the_longest_wait_does_not_overflow());
	RUN(death_is_thrown_until_repaired(s->m));
	RUN(death_is_thrown_until_repaired(s->rw));
	RUN(death_is_thrown_until_repaired(s->small));
	RUN(small_readers_share());
	RUN(readers_see_a_death());
	RUN(once_survives_an_exception());
	RUN(condition_wakes_one_and_all<std::unique_lock<gosync::mutex>>(s->m));
	RUN(condition_wakes_one_and_all<std::unique_lock<gosync::shared_mutex>>(s->rw));
	RUN(condition_wakes_one_and_all<std::shared_lock<gosync::shared_mutex>>(s->rw));
	RUN(condition_times_out());
	RUN(condition_throws_a_death<std::unique_lock<gosync::mutex>>(s->m));
	RUN(condition_throws_a_death<std::shared_lock<gosync::shared_mutex>>(s->rw));
	RUN(semaphore_counts());
	RUN(latch_opens_at_zero());
	RUN(call_once_runs_until_a_call_returns());
	RUN(channel_keeps_what_is_not_acked());
	printf("1..%d\n", tests);
}

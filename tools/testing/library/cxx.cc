// SPDX-License-Identifier: GPL-2.0
/* gosync.hpp under the standard library's guards. */
#include <cstdio>
#include <gosync.hpp>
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

static struct shared {
	gosync::mutex m;
	gosync::shared_mutex rw;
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

static void shared_lock_admits_only_readers()
{
	std::shared_lock guard(s->rw);

	CHECK(reap(CHILD(CHECK(std::shared_lock(s->rw, std::try_to_lock).owns_lock()))) == 0);
	CHECK(reap(CHILD(CHECK(!s->rw.try_lock()))) == 0);
}

template <class Take> static bool fails_after_10ms(Take take)
{
	const auto start = steady_clock::now();

	return !take().owns_lock() && steady_clock::now() - start >= 10ms;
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

static void run(const char *name, void (*test)())
{
	static int n;

	s = static_cast<shared *>(shared_alloc(sizeof(*s)));
	printf("%s %d %s\n", reap(CHILD(alarm(60); test())) ? "not ok" : "ok", ++n, name);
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
	RUN(readers_see_a_death());
	RUN(once_survives_an_exception());
	puts("1..8");
}

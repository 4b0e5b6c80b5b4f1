/* SPDX-License-Identifier: MIT */
/*
 * gosync's locks for std::scoped_lock, std::unique_lock and std::shared_lock.
 *
 * Each class has the layout of its C object, so zeroed memory is ready for use.
 * The standard's lock() cannot say "taken, but a holder died". So it lets go
 * again and throws owner_died, until somebody has called lock_or_repair().
 */
#ifndef GOSYNC_HPP
#define GOSYNC_HPP

#include <cerrno>
#include <chrono>
#include <gosync.h>
#include <system_error>

namespace gosync {

class owner_died : public std::system_error {
public:
	owner_died() : std::system_error(EOWNERDEAD, std::generic_category(), "gosync") {}
};

namespace detail {

/* Whether a call that returned @err has left the caller with a lock that it can trust. */
template <class Object> bool taken(int err, Object *object, void (*unlock)(Object *))
{
	if (!err || err == EBUSY || err == ETIMEDOUT)
		return !err;
	if (err != EOWNERDEAD)
		throw std::system_error(err, std::generic_category(), gosync_strerror(err));
	unlock(object);
	throw owner_died();
}

/* In floating point, so that duration::max() and time_point::max() do not overflow. */
using seconds = std::chrono::duration<long double>;

inline timespec after(seconds delay)
{
	const seconds longest(0x3fffffff);
	timespec t;

	delay = delay > longest ? longest : delay > seconds::zero() ? delay : seconds::zero();
	clock_gettime(CLOCK_MONOTONIC, &t);
	const long long ns = std::chrono::ceil<std::chrono::nanoseconds>(delay).count() + t.tv_nsec;

	t.tv_sec += static_cast<time_t>(ns / 1000000000);
	t.tv_nsec = static_cast<long>(ns % 1000000000);
	return t;
}

/* The caller's clock need not run with CLOCK_MONOTONIC, so it has the last word. */
template <class Clock, class Duration, class Try>
bool until(const std::chrono::time_point<Clock, Duration> &end, Try try_for)
{
	const auto left = [&] {
		return seconds(end.time_since_epoch()) - seconds(Clock::now().time_since_epoch());
	};

	do {
		if (try_for(left()))
			return true;
	} while (left() > seconds::zero());
	return false;
}

template <class Object, auto Lock, auto Try, auto Until, auto Unlock, auto Consistent>
class exclusive {
public:
	void lock() { taken(Lock(&object), &object, Unlock); }
	[[nodiscard]] bool try_lock() { return taken(Try(&object), &object, Unlock); }
	void unlock() noexcept { Unlock(&object); }
	Object *native_handle() noexcept { return &object; }

	[[nodiscard]] bool try_lock_for(seconds delay)
	{
		const timespec deadline = after(delay);

		return taken(Until(&object, &deadline), &object, Unlock);
	}

	template <class TimePoint> [[nodiscard]] bool try_lock_until(const TimePoint &end)
	{
		return until(end, [this](seconds left) { return try_lock_for(left); });
	}

	/*
	 * Take the lock, for std::adopt_lock. If a holder has died, call @repair with it
	 * held. If that throws, the lock is released and still reports the death.
	 */
	template <class Repair> void lock_or_repair(Repair &&repair)
	{
		if (Lock(&object) != EOWNERDEAD)
			return;
		try {
			repair();
		} catch (...) {
			unlock();
			throw;
		}
		Consistent(&object);
	}

private:
	Object object{};
};

} /* namespace detail */

class mutex : public detail::exclusive<gosync_mutex, gosync_mutex_lock, gosync_mutex_trylock,
				       gosync_mutex_lock_until, gosync_mutex_unlock,
				       gosync_mutex_consistent> {};

class shared_mutex
	: public detail::exclusive<gosync_rwmutex, gosync_rwmutex_lock, gosync_rwmutex_trylock,
				   gosync_rwmutex_lock_until, gosync_rwmutex_unlock,
				   gosync_rwmutex_consistent> {
public:
	void lock_shared() { shared(gosync_rwmutex_rlock(native_handle())); }
	[[nodiscard]] bool try_lock_shared() { return shared(gosync_rwmutex_tryrlock(native_handle())); }
	void unlock_shared() noexcept { gosync_rwmutex_runlock(native_handle()); }

	[[nodiscard]] bool try_lock_shared_for(detail::seconds delay)
	{
		const timespec deadline = detail::after(delay);

		return shared(gosync_rwmutex_rlock_until(native_handle(), &deadline));
	}

	template <class TimePoint> [[nodiscard]] bool try_lock_shared_until(const TimePoint &end)
	{
		return detail::until(end, [this](auto left) { return try_lock_shared_for(left); });
	}

private:
	bool shared(int err) { return detail::taken(err, native_handle(), gosync_rwmutex_runlock); }
};

} /* namespace gosync */

#endif /* GOSYNC_HPP */

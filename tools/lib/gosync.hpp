/* SPDX-License-Identifier: MIT */
/*
 * gosync's primitives with the members of their namesakes in std, for shared memory.
 *
 * Each class has the layout of its C object, so zeroed memory is ready for use.
 * The standard's lock() cannot say "taken, but a holder died". So it lets go
 * again and throws owner_died, until somebody has called lock_or_repair().
 */
#ifndef GOSYNC_HPP
#define GOSYNC_HPP

#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <gosync.h>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <system_error>
#include <type_traits>
#include <utility>

namespace gosync {

class owner_died : public std::system_error {
public:
	owner_died() : std::system_error(EOWNERDEAD, std::generic_category(), "gosync") {}
};

namespace detail {

/* Whether a call that returned @err has got what it waited for. */
inline bool succeeded(int err)
{
	if (!err || err == EBUSY || err == ETIMEDOUT)
		return !err;
	if (err == EOWNERDEAD)
		throw owner_died();
	throw std::system_error(err, std::generic_category(), gosync_strerror(err));
}

/* Whether a call that returned @err has left the caller with a lock that it can trust. */
template <class Object> bool taken(int err, Object *object, void (*unlock)(Object *))
{
	if (err == EOWNERDEAD)
		unlock(object);
	return succeeded(err);
}

/* The most that one call can add to a semaphore, and that a WaitGroup can count. */
inline constexpr std::ptrdiff_t max_count = 0x7fffffff;

constexpr int count(std::ptrdiff_t n, std::ptrdiff_t max)
{
	if (n < 0 || n > max)
		throw std::system_error(EINVAL, std::generic_category(),
					"gosync: a count is negative or above max()");
	return static_cast<int>(n);
}

/* In floating point, so that duration::max() and time_point::max() do not overflow. */
using seconds = std::chrono::duration<long double>;

inline timespec after(seconds delay)
{
	/* 285 years, which is about as many nanoseconds as a long long holds. */
	const seconds longest(9e9L);

	delay = delay > longest ? longest : delay > seconds::zero() ? delay : seconds::zero();
	return gosync_after(std::chrono::ceil<std::chrono::nanoseconds>(delay).count());
}

template <class Clock, class Duration> seconds left(const std::chrono::time_point<Clock, Duration> &end)
{
	return seconds(end.time_since_epoch()) - seconds(Clock::now().time_since_epoch());
}

/* The caller's clock need not run with CLOCK_MONOTONIC, so it has the last word. */
template <class TimePoint, class Try> bool until(const TimePoint &end, Try try_for)
{
	do {
		if (try_for(left(end)))
			return true;
	} while (left(end) > seconds::zero());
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
		return until(end, [this](seconds delay) { return try_lock_for(delay); });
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

template <class Object, auto Lock, auto Try, auto Until, auto Unlock, auto... Writer>
class shared : public exclusive<Object, Writer...> {
public:
	void lock_shared() { read(Lock(this->native_handle())); }
	[[nodiscard]] bool try_lock_shared() { return read(Try(this->native_handle())); }
	void unlock_shared() noexcept { Unlock(this->native_handle()); }

	[[nodiscard]] bool try_lock_shared_for(seconds delay)
	{
		const timespec deadline = after(delay);

		return read(Until(this->native_handle(), &deadline));
	}

	template <class TimePoint> [[nodiscard]] bool try_lock_shared_until(const TimePoint &end)
	{
		return until(end, [this](seconds delay) { return try_lock_shared_for(delay); });
	}

private:
	bool read(int err) { return taken(err, this->native_handle(), Unlock); }
};

} /* namespace detail */

class mutex : public detail::exclusive<gosync_mutex, gosync_mutex_lock, gosync_mutex_trylock,
				       gosync_mutex_lock_until, gosync_mutex_unlock,
				       gosync_mutex_consistent> {};

class shared_mutex
	: public detail::shared<gosync_rwmutex, gosync_rwmutex_rlock, gosync_rwmutex_tryrlock,
				gosync_rwmutex_rlock_until, gosync_rwmutex_runlock,
				gosync_rwmutex_lock, gosync_rwmutex_trylock, gosync_rwmutex_lock_until,
				gosync_rwmutex_unlock, gosync_rwmutex_consistent> {};

class small_shared_mutex
	: public detail::shared<gosync_small_rwmutex, gosync_small_rwmutex_rlock,
				gosync_small_rwmutex_tryrlock, gosync_small_rwmutex_rlock_until,
				gosync_small_rwmutex_runlock, gosync_small_rwmutex_lock,
				gosync_small_rwmutex_trylock, gosync_small_rwmutex_lock_until,
				gosync_small_rwmutex_unlock, gosync_small_rwmutex_consistent> {};

/*
 * It waits with a std::unique_lock of a mutex or shared_mutex, or a std::shared_lock.
 * If a holder has died, a wait throws owner_died, and the guard then no longer owns the lock.
 */
class condition_variable {
public:
	using native_handle_type = gosync_cond *;

	void notify_one() noexcept { gosync_cond_signal(&object); }
	void notify_all() noexcept { gosync_cond_broadcast(&object); }
	native_handle_type native_handle() noexcept { return &object; }

	template <class Guard> void wait(Guard &guard) { notified(guard, nullptr); }

	template <class Guard, class Predicate> void wait(Guard &guard, Predicate ready)
	{
		while (!ready())
			wait(guard);
	}

	template <class Guard> std::cv_status wait_for(Guard &guard, detail::seconds delay)
	{
		const timespec deadline = detail::after(delay);

		return status(notified(guard, &deadline));
	}

	template <class Guard, class Predicate>
	bool wait_for(Guard &guard, detail::seconds delay, Predicate ready)
	{
		return wait_until(guard, std::chrono::steady_clock::now() + delay, std::move(ready));
	}

	template <class Guard, class TimePoint>
	std::cv_status wait_until(Guard &guard, const TimePoint &end)
	{
		return status(wait_for(guard, detail::left(end)) == std::cv_status::no_timeout ||
			      detail::left(end) > detail::seconds::zero());
	}

	template <class Guard, class TimePoint, class Predicate>
	bool wait_until(Guard &guard, const TimePoint &end, Predicate ready)
	{
		/* The clock is asked each time, or a stream of notifications would hide the end. */
		while (!ready()) {
			if (!(detail::left(end) > detail::seconds::zero()))
				return false;
			wait_until(guard, end);
		}
		return true;
	}

private:
	static std::cv_status status(bool in_time)
	{
		return in_time ? std::cv_status::no_timeout : std::cv_status::timeout;
	}

	template <class Guard> bool notified(Guard &guard, const timespec *deadline)
	{
		if (!guard.owns_lock())
			return detail::succeeded(EPERM);

		const int err = sleep(guard, deadline);

		if (err == EOWNERDEAD)
			guard.unlock();
		return detail::succeeded(err);
	}

	int sleep(std::unique_lock<mutex> &guard, const timespec *deadline)
	{
		gosync_mutex *m = guard.mutex()->native_handle();

		return deadline ? gosync_cond_wait_until(&object, m, deadline) :
				  gosync_cond_wait(&object, m);
	}

	int sleep(std::unique_lock<shared_mutex> &guard, const timespec *deadline)
	{
		gosync_rwmutex *rw = guard.mutex()->native_handle();

		return deadline ? gosync_cond_wait_write_until(&object, rw, deadline) :
				  gosync_cond_wait_write(&object, rw);
	}

	int sleep(std::shared_lock<shared_mutex> &guard, const timespec *deadline)
	{
		gosync_rwmutex *rw = guard.mutex()->native_handle();

		return deadline ? gosync_cond_wait_read_until(&object, rw, deadline) :
				  gosync_cond_wait_read(&object, rw);
	}

	gosync_cond object{};
};

/* In zeroed memory it has no token. A token that a dead process had taken is gone. */
template <std::ptrdiff_t LeastMaxValue = detail::max_count> class counting_semaphore {
	static_assert(LeastMaxValue >= 0 && LeastMaxValue <= detail::max_count,
		      "a gosync semaphore counts from 0 to 2^31 - 1");

public:
	constexpr counting_semaphore() noexcept = default;

	constexpr explicit counting_semaphore(std::ptrdiff_t desired)
	{
		object.word.bits = static_cast<unsigned long long>(detail::count(desired, max())) *
				   GOSYNC_ONE(GOSYNC_SEMA_TOKENS);
	}

	static constexpr std::ptrdiff_t max() noexcept { return LeastMaxValue; }
	void acquire() { gosync_sema_acquire(&object); }
	[[nodiscard]] bool try_acquire() noexcept { return !gosync_sema_tryacquire(&object); }
	gosync_sema *native_handle() noexcept { return &object; }

	void release(std::ptrdiff_t update = 1)
	{
		gosync_sema_release(&object, static_cast<unsigned int>(detail::count(update, max())));
	}

	[[nodiscard]] bool try_acquire_for(detail::seconds delay)
	{
		const timespec deadline = detail::after(delay);

		return detail::succeeded(gosync_sema_acquire_until(&object, &deadline));
	}

	template <class TimePoint> [[nodiscard]] bool try_acquire_until(const TimePoint &end)
	{
		return detail::until(end, [this](auto delay) { return try_acquire_for(delay); });
	}

private:
	gosync_sema object{};
};

using binary_semaphore = counting_semaphore<1>;

/* A WaitGroup that only counts down. In zeroed memory it has already reached zero. */
class latch {
public:
	constexpr latch() noexcept = default;

	constexpr explicit latch(std::ptrdiff_t expected)
	{
		object.word.bits = static_cast<unsigned long long>(detail::count(expected, max())) *
				   GOSYNC_ONE(GOSYNC_WAITGROUP_COUNT);
	}

	static constexpr std::ptrdiff_t max() noexcept { return detail::max_count; }
	void wait() const { detail::succeeded(gosync_waitgroup_wait(&object)); }
	gosync_waitgroup *native_handle() noexcept { return &object; }

	void count_down(std::ptrdiff_t update = 1)
	{
		gosync_waitgroup_add(&object, -detail::count(update, max()));
	}

	void arrive_and_wait(std::ptrdiff_t update = 1)
	{
		count_down(update);
		wait();
	}

	[[nodiscard]] bool try_wait() const noexcept
	{
		const timespec past{};

		/* The first test spares a system call while the count is up. */
		return !(__gosync_peek(&object.word) & GOSYNC_WAITGROUP_COUNT) &&
		       !gosync_waitgroup_wait_until(&object, &past);
	}

	[[nodiscard]] bool try_wait_for(detail::seconds delay) const
	{
		const timespec deadline = detail::after(delay);

		return detail::succeeded(gosync_waitgroup_wait_until(&object, &deadline));
	}

	template <class TimePoint> [[nodiscard]] bool try_wait_until(const TimePoint &end) const
	{
		return detail::until(end, [this](auto delay) { return try_wait_for(delay); });
	}

private:
	mutable gosync_waitgroup object{};
};

class once_flag {
public:
	gosync_once *native_handle() noexcept { return &object; }

private:
	gosync_once object{};
};

/* If @fn throws, or its process dies, the next caller runs its own. */
template <class Callable, class... Args> void call_once(once_flag &flag, Callable &&fn, Args &&...args)
{
	auto call = [&] {
		static_cast<void>(std::invoke(std::forward<Callable>(fn), std::forward<Args>(args)...));
	};
	const auto run = [](void *arg) {
		(*static_cast<decltype(call) *>(arg))();
		return 0;
	};

	detail::succeeded(gosync_once_do(flag.native_handle(), run, &call));
}

/*
 * A handle on a channel of T. A receive gives nothing if it may wait no longer, or if the
 * channel is closed and empty; a try or a timed one then sets *@drained, if that is given.
 * A send to a closed channel throws EPIPE.
 */
template <class T> class channel {
	static_assert(std::is_trivially_copyable_v<T>, "a message is copied as bytes");
	static_assert(alignof(T) <= 8, "a channel may be aligned to no more than 8");

public:
	/* A message that was taken. It goes back to the channel, which must outlive it, unless acked. */
	class delivery {
	public:
		delivery(delivery &&from) noexcept : chan(from.chan), msg(std::exchange(from.msg, {})) {}
		~delivery() { nack(); }
		const T &operator*() const noexcept { return *operator->(); }
		const T *operator->() const noexcept { return static_cast<const T *>(msg.data); }
		unsigned int deliveries() const noexcept { return msg.deliveries; }
		void ack() noexcept { gosync_chan_ack(chan, &msg); }

		delivery &operator=(delivery from) noexcept
		{
			std::swap(chan, from.chan);
			std::swap(msg, from.msg);
			return *this;
		}

		void nack() noexcept
		{
			if (msg.data)
				gosync_chan_nack(chan, &msg);
		}

	private:
		friend channel;
		delivery(gosync_chan *c, const gosync_msg &m) : chan(c), msg(m) {}

		gosync_chan *chan;
		gosync_msg msg;
	};

	/* Create or open the channel in a file. */
	channel(const char *path, std::size_t capacity) : mapped(true)
	{
		made(gosync_chan_open(path, capacity, sizeof(T), &chan));
	}

	/* Make or join one in size_for(@capacity) bytes that started as zeroes. */
	channel(gosync_chan *memory, std::size_t capacity) : chan(memory)
	{
		made(gosync_chan_init(chan, capacity, sizeof(T)));
	}

	channel(const channel &) = delete;
	channel &operator=(const channel &) = delete;
	~channel() { gosync_region_close(mapped ? chan : nullptr); }

	static std::size_t size_for(std::size_t capacity) { return gosync_chan_size(capacity, sizeof(T)); }
	gosync_chan *native_handle() noexcept { return chan; }
	void close() noexcept { gosync_chan_close(chan); }
	void send(const T &value) { detail::succeeded(gosync_chan_send(chan, &value, sizeof(T))); }

	[[nodiscard]] bool try_send(const T &value)
	{
		return detail::succeeded(gosync_chan_trysend(chan, &value, sizeof(T)));
	}

	[[nodiscard]] bool try_send_for(const T &value, detail::seconds delay)
	{
		const timespec deadline = detail::after(delay);

		return detail::succeeded(gosync_chan_send_until(chan, &value, sizeof(T), &deadline));
	}

	template <class TimePoint> [[nodiscard]] bool try_send_until(const T &value, const TimePoint &end)
	{
		return detail::until(end, [&](auto delay) { return try_send_for(value, delay); });
	}

	[[nodiscard]] std::optional<delivery> take() { return deliver(nullptr, gosync_chan_take); }

	[[nodiscard]] std::optional<delivery> try_take(bool *drained = nullptr)
	{
		return deliver(drained, gosync_chan_trytake);
	}

	[[nodiscard]] std::optional<delivery> try_take_for(detail::seconds delay, bool *drained = nullptr)
	{
		const timespec deadline = detail::after(delay);

		return deliver(drained, gosync_chan_take_until, &deadline);
	}

	template <class TimePoint>
	[[nodiscard]] std::optional<delivery> try_take_until(const TimePoint &end, bool *drained = nullptr)
	{
		std::optional<delivery> got;
		bool over;

		detail::until(end, [&](auto delay) { return (got = try_take_for(delay, &over)) || over; });
		if (drained)
			*drained = over;
		return got;
	}

	std::optional<T> recv() { return copy(take()); }
	std::optional<T> try_recv(bool *drained = nullptr) { return copy(try_take(drained)); }

	std::optional<T> try_recv_for(detail::seconds delay, bool *drained = nullptr)
	{
		return copy(try_take_for(delay, drained));
	}

	template <class TimePoint> std::optional<T> try_recv_until(const TimePoint &end, bool *drained = nullptr)
	{
		return copy(try_take_until(end, drained));
	}

private:
	static void made(int err)
	{
		if (err)
			throw std::system_error(err, std::generic_category(), "gosync: cannot open the channel");
	}

	/* A message of another size is no T. It stays in the channel. */
	template <class Take, class... Args> std::optional<delivery> deliver(bool *drained, Take call, Args... args)
	{
		gosync_msg msg{};
		const int err = call(chan, &msg, args...);

		if (drained)
			*drained = err == EPIPE;
		if (err == EPIPE || !detail::succeeded(err))
			return std::nullopt;

		delivery got(chan, msg);

		detail::succeeded(msg.len == sizeof(T) ? 0 : EBADMSG);
		return got;
	}

	static std::optional<T> copy(std::optional<delivery> got)
	{
		if (!got)
			return std::nullopt;

		std::optional<T> value(**got);

		got->ack();
		return value;
	}

	gosync_chan *chan = nullptr;
	bool mapped = false;
};

} /* namespace gosync */

#endif /* GOSYNC_HPP */

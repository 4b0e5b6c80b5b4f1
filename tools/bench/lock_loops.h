/* SPDX-License-Identifier: GPL-2.0 */
/* What tasks do with a mutex or a read-write lock. */
#ifndef GOSYNC_BENCH_LOCK_LOOPS_H
#define GOSYNC_BENCH_LOCK_LOOPS_H

#include "workload.h"

/* Mostly shorter than @mean, and one time in eight much longer. */
static __always_inline __u32 bench_vary(__u32 mean, __u32 *seed)
{
	__u32 r = bench_random(seed);

	return (__u64)mean * (r >> 19 ? 1 : 9) * (r & 1023) / 1024;
}

static __always_inline void bench_spend(const struct bench_shape *s, bool plain, __u32 turns,
					__u32 sleep_flag, __u32 *seed)
{
	if (!plain && (s->flags & sleep_flag))
		bench_sleep(s->sleep_ns);
	else
		bench_work(!plain && (s->flags & BENCH_RANDOM) ? bench_vary(turns, seed) : turns);
}

struct bench_lock_ops {
	void (*lock)(void *lock);
	void (*unlock)(void *lock);
	void (*rlock)(void *lock);	/* NULL for a mutex */
	void (*runlock)(void *lock);
};

/* @plain: one lock and no flag, so that nothing but the lock shows in an empty section. */
static __always_inline void bench_lock_loop(struct bench_task *t, const struct bench_lock_ops ops,
					    const bool plain)
{
	const struct bench_shape s = t->run->shape;
	const bool victim = (s.flags & BENCH_HOG) && t->index;
	const bool timed = !plain && (s.flags & BENCH_HOG ? victim : s.flags & BENCH_TIMED);
	struct bench_slot *slot = bench_slot(t->run, 0);
	struct bench_pace pace = { bench_clock(), 1 };
	__u64 since = 0, seen, added = 0;
	__u32 n, seed = t->index * 2654435761U;

	do {
		for (n = pace.batch; n; n--) {
			bool reads = ops.rlock && bench_random(&seed) >> 12 >= s.writes;

			if (!plain && s.locks > 1)
				slot = bench_slot(t->run, (__u64)bench_random(&seed) * s.locks >> 22);
			if (timed)
				since = bench_clock();
			if (reads)
				ops.rlock(slot->lock);
			else
				ops.lock(slot->lock);
			if (timed)
				bench_waited(t, since);

			seen = slot->count;
			if (ops.rlock && !reads)
				slot->copy = seen + 1;
			if (plain || !victim)
				bench_spend(&s, plain, s.hold, BENCH_SLEEP, &seed);
			if (reads) {
				if (slot->copy != seen)
					t->result.faults++;
				ops.runlock(slot->lock);
			} else {
				slot->count = seen + 1;
				added++;
				ops.unlock(slot->lock);
			}
			bench_spend(&s, plain, s.gap, victim ? BENCH_HOG : 0, &seed);
		}
	} while (bench_goes_on(t, &pace, true));
	t->result.added = added;
}

/* Take @slot's lock, work for @hold turns and update its data. A nonzero @since times the wait. */
static __always_inline void bench_section(struct bench_task *t, const struct bench_lock_ops ops,
					  struct bench_slot *slot, __u32 hold, __u64 since)
{
	__u64 seen;

	ops.lock(slot->lock);
	if (since)
		bench_waited(t, since);
	seen = slot->count;
	if (ops.rlock)
		slot->copy = seen + 1;
	bench_work(hold);
	slot->count = seen + 1;
	ops.unlock(slot->lock);
	t->result.added++;
}

/*
 * A spinning barrier, the same for every lock. The last task to arrive decides
 * for all whether there is another round, and that is what this returns.
 */
static inline bool bench_meet(struct bench_run *run, __u32 round)
{
	if (__atomic_add_fetch(&run->arrived, 1, __ATOMIC_ACQ_REL) == round * run->shape.tasks) {
		run->over = bench_clock() >= run->end;
		__atomic_store_n(&run->passed, round, __ATOMIC_RELEASE);
	}
	while (__atomic_load_n(&run->passed, __ATOMIC_ACQUIRE) != round) {
		bench_relax();
		bench_yield();
	}
	return !run->over;
}

/*
 * Each task takes the lock shape.count times, and then all meet. A waiter that
 * sleeps on after the others have finished leaves the lock free and delays the
 * round, which a loop without an end never shows.
 */
static __always_inline void bench_burst_loop(struct bench_task *t, const struct bench_lock_ops ops)
{
	const struct bench_shape s = t->run->shape;
	struct bench_slot *slot = bench_slot(t->run, 0);
	__u32 n, round = 0;

	do {
		for (n = s.count; n; n--) {
			bench_section(t, ops, slot, s.hold, s.flags & BENCH_TIMED ? bench_clock() : 0);
			bench_work(s.gap);
		}
		bench_round_done(t, s.count);
	} while (bench_meet(t->run, ++round));
}

/*
 * The others keep the lock nearly always taken, so the laggard spends its time
 * waiting for it. Its own section is empty and it sleeps after each, so that it
 * is seldom the holder when it loses its CPU. Only the others are counted.
 */
static __always_inline void bench_laggard_loop(struct bench_task *t,
					       const struct bench_lock_ops ops)
{
	const struct bench_run *run = t->run;
	struct bench_slot *slot = bench_slot(run, 0);

	if (bench_is_laggard(&run->shape, t->index)) {
		while (bench_clock() < run->end) {
			bench_section(t, ops, slot, 0, 0);
			bench_sleep(run->shape.sleep_ns);
		}
		return;
	}
	do {
		bench_section(t, ops, slot, run->shape.hold, bench_since(t));
		bench_work(run->shape.gap);
	} while (bench_round_done(t, 1));
}

/*
 * The tasks follow each other round a ring that has one lock more than there are
 * tasks. Each holds a lock, waits for the next, and only then releases the first,
 * which the task behind it is waiting for. So nobody can retake a lock that it
 * has released, and on one CPU each handover takes a sleep and a wake-up. An
 * operation is one handover by every task.
 */
static __always_inline void bench_relay_loop(struct bench_task *t, const struct bench_lock_ops ops)
{
	struct bench_run *run = t->run;
	struct bench_slot *next, *held = bench_slot(run, t->index);
	struct bench_pace pace = { bench_clock(), 1 };
	__u32 n, at = t->index;
	__u64 seen, since;

	ops.lock(held->lock);
	bench_gather(run, 1);
	do {
		for (n = pace.batch; n; n--) {
			at = at == run->shape.tasks ? 0 : at + 1;
			next = bench_slot(run, at);
			seen = held->count;
			since = bench_since(t);
			ops.lock(next->lock);
			if (since)
				bench_waited(t, since);
			held->count = seen + 1;
			t->result.added++;
			ops.unlock(held->lock);
			held = next;
		}
	} while (bench_goes_on(t, &pace, !t->index));
	ops.unlock(held->lock);
}

/* A transfer between two accounts of a table, whose locks are taken in the table's order. */
static __always_inline void bench_nested_loop(struct bench_task *t, const struct bench_lock_ops ops)
{
	const struct bench_shape s = t->run->shape;
	struct bench_pace pace = { bench_clock(), 1 };
	__u32 n, a, b, seed = t->index * 2654435761U;
	struct bench_slot *first, *second;
	__u64 seen, since;

	do {
		for (n = pace.batch; n; n--) {
			a = (__u64)bench_random(&seed) * s.locks >> 22;
			b = (__u64)bench_random(&seed) * (s.locks - 1) >> 22;
			first = bench_slot(t->run, b < a ? b : a);
			second = bench_slot(t->run, b < a ? a : b + 1);

			since = bench_since(t);
			ops.lock(first->lock);
			seen = first->count;
			bench_section(t, ops, second, s.hold, since);
			first->count = seen + 1;
			ops.unlock(first->lock);
			t->result.added++;
			bench_work(s.gap);
		}
	} while (bench_goes_on(t, &pace, true));
}

/* Task 0 writes now and then, and only its waits are timed. An operation is a read. */
static __always_inline void bench_longread_loop(struct bench_task *t,
						const struct bench_lock_ops ops)
{
	const struct bench_run *run = t->run;
	struct bench_slot *slot = bench_slot(run, 0);
	__u64 seen;

	if (!t->index) {
		while (bench_clock() < run->end) {
			bench_sleep(run->shape.sleep_ns);
			bench_section(t, ops, slot, 0, bench_since(t));
		}
		return;
	}
	do {
		ops.rlock(slot->lock);
		seen = slot->count;
		bench_work(run->shape.hold);
		t->result.faults += slot->copy != seen;
		ops.runlock(slot->lock);
		bench_work(run->shape.gap);
	} while (bench_round_done(t, 1));
}

/* Task 0 holds the lock and sleeps. An operation is a try by another, which has to fail. */
static __always_inline void bench_held_loop(struct bench_task *t, const struct bench_lock_ops ops,
					    bool (*const trylock)(void *lock))
{
	struct bench_run *run = t->run;
	void *lock = bench_slot(run, 0)->lock;
	struct bench_pace pace = { bench_clock(), 1 };
	__u64 since;
	__u32 n;

	if (!t->index) {
		ops.lock(lock);
		bench_gather(run, 1);
		while (bench_clock() < run->end)
			bench_sleep(20000000);
		bench_gather(run, 2);
		ops.unlock(lock);
		return;
	}
	bench_gather(run, 1);
	do {
		for (n = pace.batch; n; n--) {
			since = bench_since(t);
			if (trylock(lock)) {
				t->result.faults++;
				ops.unlock(lock);
			}
			if (since)
				bench_waited(t, since);
		}
	} while (bench_goes_on(t, &pace, true));
	bench_gather(run, 2);
}

static __always_inline void bench_other_lock_loops(struct bench_task *t,
						   const struct bench_lock_ops ops)
{
	const __u32 loop = t->run->shape.loop;

	if (loop == BENCH_BURST)
		bench_burst_loop(t, ops);
	else if (loop == BENCH_LAGGARD)
		bench_laggard_loop(t, ops);
	else if (loop == BENCH_RELAY)
		bench_relay_loop(t, ops);
	else if (loop == BENCH_NESTED)
		bench_nested_loop(t, ops);
	else if (loop == BENCH_LONGREAD && ops.rlock)
		bench_longread_loop(t, ops);
	else
		t->result.refused = true;
}

/* The other loops have a function of their own, so that they take no registers from the first. */
#define BENCH_LOCK(name, ...)								\
	static noinline void name##_other(struct bench_task *t)				\
	{										\
		bench_other_lock_loops(t, (struct bench_lock_ops){ __VA_ARGS__ });	\
	}										\
	static void name(struct bench_task *t)						\
	{										\
		const struct bench_shape *s = &t->run->shape;				\
											\
		if (s->loop != BENCH_USUAL)						\
			name##_other(t);						\
		else if (s->locks > 1 || (s->flags & ~(BENCH_UNPINNED | BENCH_BUSY)))	\
			bench_lock_loop(t, (struct bench_lock_ops){ __VA_ARGS__ }, false); \
		else									\
			bench_lock_loop(t, (struct bench_lock_ops){ __VA_ARGS__ }, true); \
	}

/* A mutex that is only ever tried. @trylock says if it got the lock; @pause follows a failure. */
#define BENCH_TRY(name, trylock, pause, unlock)						\
	static void name##_lock(void *l)						\
	{										\
		while (!trylock(l))							\
			pause();							\
	}										\
	BENCH_LOCK(name##_as_lock, name##_lock, unlock)					\
	static void name(struct bench_task *t)						\
	{										\
		if (t->run->shape.loop == BENCH_HELD)					\
			bench_held_loop(t, (struct bench_lock_ops){ name##_lock, unlock }, trylock); \
		else									\
			name##_as_lock(t);						\
	}

#endif

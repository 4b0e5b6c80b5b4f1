/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * The fast paths: every change that may be made to a word outside the module's
 * slow paths. Kthreads and libgosync both run this code.
 *
 * Each change is one compare-and-swap, from a value without BUSY, and leaves a
 * state that needs nothing more from its maker, who may die or stop right
 * there. One that returns 0 has changed nothing: the slow path must do the job.
 *
 * The kernel gives up on a word that keeps changing under its compare-and-swap,
 * since a process that can write the word could make that go on for ever.
 *
 * @id is the caller's member id, or 0 for a lock that only the kernel can reach.
 */
#ifndef _UAPI_LINUX_GOSYNC_FAST_H
#define _UAPI_LINUX_GOSYNC_FAST_H

#include <linux/gosync_word.h>

/*
 * peek orders nothing. load is an acquire. A cas that succeeds is an acquire
 * and a release, which is what makes a lock of it, and is also ordered before
 * a later load; one that fails updates *@old.
 */
#ifdef __KERNEL__
#include <linux/atomic.h>
#include <linux/prefetch.h>
#include <linux/processor.h>

#define GOSYNC_FAST			static __always_inline
#define __gosync_peek(w)		READ_ONCE((w)->bits)
#ifdef CONFIG_UML_X86
/* Every load of x86's is an acquire, but User-Mode Linux puts a fence behind it. */
#define __gosync_load(w)		({ u64 v_ = READ_ONCE((w)->bits); barrier(); v_; })
#else
#define __gosync_load(w)		smp_load_acquire(&(w)->bits) /* pairs with cas, thaw */
#endif
#define __gosync_cas(w, old, next)	try_cmpxchg(&(w)->bits, old, next)
#define __gosync_relax()		cpu_relax()
#define __gosync_retry(failures)	(++(failures) < 16)
#else
#define GOSYNC_FAST \
	extern __inline__ __attribute__((__gnu_inline__, __always_inline__))
#define __gosync_peek(w)		__atomic_load_n(&(w)->bits, __ATOMIC_RELAXED)
#define __gosync_load(w)		__atomic_load_n(&(w)->bits, __ATOMIC_SEQ_CST)
#define __gosync_cas(w, old, next) \
	__atomic_compare_exchange_n(&(w)->bits, old, next, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED)
#define __gosync_retry(failures)	((void)(failures), 1)
#if defined(__x86_64__) || defined(__i386__)
#define __gosync_relax()		__builtin_ia32_pause()
#elif defined(__aarch64__)
#define __gosync_relax()		__asm__ __volatile__("yield" ::: "memory")
#else
#define __gosync_relax()		__asm__ __volatile__("" ::: "memory")
#endif
#endif

/*
 * Before a release. If a spinner has been watching the line, the peek and the cas
 * would otherwise each wait for it. On x86 the compiler's builtin, and User-Mode
 * Linux's prefetchw(), fetch it only for reading; and with Linux 6.1's prefetchw()
 * objtool warns of a static lock.
 */
#if defined(__x86_64__) || defined(__i386__)
#define __gosync_will_write(w)		__asm__ __volatile__("prefetchw %0" :: "m" (*(w)))
#elif defined(__KERNEL__)
#define __gosync_will_write(w)		prefetchw(w)
#else
#define __gosync_will_write(w)		__builtin_prefetch(w, 1)
#endif

#define __gosync_rare(x)	__builtin_expect(!!(x), 0)
#define __gosync_usual(x)	__builtin_expect(!!(x), 1)
#define __GOSYNC_LOW		0xffffffffULL

/* What sends a reader, and what sends an exclusive locker, to the slow path. */
#define __GOSYNC_NO_READ	(GOSYNC_LOCKED | GOSYNC_STARVING | GOSYNC_BUSY | GOSYNC_DIED)
#define __GOSYNC_NO_LOCK \
	(__GOSYNC_NO_READ | GOSYNC_OWNER | GOSYNC_ONCE_DONE | GOSYNC_RWMUTEX_HIDDEN)

GOSYNC_FAST unsigned long long __gosync_peek_to_write(struct gosync_word *w)
{
	__gosync_will_write(w);
	return __gosync_peek(w);
}

GOSYNC_FAST unsigned long long __gosync_locked_by(unsigned long long v, unsigned long long id)
{
	return (v & __GOSYNC_LOW) | GOSYNC_LOCKED | id << 32;
}

/* The low half of a word after a release. */
GOSYNC_FAST unsigned long long __gosync_released(unsigned long long v)
{
	return (v + GOSYNC_ONE(GOSYNC_TURN)) & __GOSYNC_LOW & ~GOSYNC_LOCKED;
}

GOSYNC_FAST int __gosync_must_wake(unsigned long long v)
{
	return (v & (GOSYNC_STARVING | GOSYNC_BUSY)) ||
	       (!(v & GOSYNC_WOKEN) && (v & GOSYNC_WAITERS));
}

GOSYNC_FAST int __gosync_may_unlock(unsigned long long v, unsigned int id)
{
	return v >> 32 == id && (v & GOSYNC_LOCKED) && !__gosync_must_wake(v);
}

GOSYNC_FAST int __gosync_may_acquire(unsigned long long v)
{
	return (v & GOSYNC_SEMA_TOKENS) && !(v & (GOSYNC_STARVING | GOSYNC_BUSY));
}

/*
 * Here and in the unlock the cas waits for the peek and for whatever is computed
 * from it. So the new value takes a single operation, given what has been tested.
 */
GOSYNC_FAST int __gosync_fast_lock(struct gosync_word *w, unsigned int id)
{
	unsigned long long ours = __gosync_locked_by(0, id), v = __gosync_peek(w);
	int failures = 0;

	do {
		if (__gosync_rare(v & __GOSYNC_NO_LOCK))
			break;
		if (__gosync_usual(__gosync_cas(w, &v, v + ours)))
			return 1;
	} while (__gosync_retry(failures));
	return 0;
}

GOSYNC_FAST int __gosync_fast_unlock(struct gosync_word *w, unsigned int id)
{
	const unsigned int step = GOSYNC_ONE(GOSYNC_TURN) - GOSYNC_LOCKED;
	unsigned long long v = __gosync_peek_to_write(w);
	int failures = 0;

	do {
		if (__gosync_rare(!__gosync_may_unlock(v, id)))
			break;
		if (__gosync_usual(__gosync_cas(w, &v, (unsigned int)v + step)))
			return 1;
	} while (__gosync_retry(failures));
	return 0;
}

/* The holder of a Once releases it and marks it done, in one step. */
GOSYNC_FAST int __gosync_fast_once_done(struct gosync_word *w, unsigned int id)
{
	unsigned long long v = __gosync_peek(w);

	return v == __gosync_locked_by(v & GOSYNC_TURN, id) &&
	       __gosync_cas(w, &v, GOSYNC_ONCE_DONE);
}

GOSYNC_FAST int __gosync_fast_acquire(struct gosync_word *w)
{
	unsigned long long v = __gosync_peek(w);
	int failures = 0;

	do {
		if (!__gosync_may_acquire(v))
			break;
		if (__gosync_cas(w, &v, v - GOSYNC_ONE(GOSYNC_SEMA_TOKENS)))
			return 1;
	} while (__gosync_retry(failures));
	return 0;
}

/* A semaphore's word with @n more tokens, or 0 if they do not fit. */
GOSYNC_FAST unsigned long long __gosync_add_tokens(unsigned long long v, unsigned int n)
{
	unsigned long long tokens = (v >> 32) + n;

	return tokens >> 32 ? 0 : tokens << 32 | __gosync_released(v);
}

GOSYNC_FAST int __gosync_fast_release(struct gosync_word *w, unsigned int n)
{
	unsigned long long next, v = __gosync_peek_to_write(w);
	int failures = 0;

	do {
		next = __gosync_add_tokens(v, n);
		if (!next || __gosync_must_wake(v))
			break;
		if (__gosync_cas(w, &v, next))
			return 1;
	} while (__gosync_retry(failures));
	return 0;
}

/* A WaitGroup's word, just before its counter rises. */
GOSYNC_FAST unsigned long long __gosync_rising(unsigned long long v)
{
	if (v & (GOSYNC_WAITGROUP_COUNT | GOSYNC_WAITGROUP_CLAIMS))
		return v;
	return (v & ~GOSYNC_WAITGROUP_ROUND) | ((v + 1) & GOSYNC_WAITGROUP_ROUND);
}

/* Add to a WaitGroup's COUNT in *@v, unless the sum is out of range. */
GOSYNC_FAST int __gosync_add_count(unsigned long long *v, int delta)
{
	unsigned long long count = GOSYNC_GET(GOSYNC_WAITGROUP_COUNT, *v) + delta;

	if (count >> 31)
		return 0;
	*v = ((delta > 0 ? __gosync_rising(*v) : *v) & ~GOSYNC_WAITGROUP_COUNT) | count << 32;
	return 1;
}

GOSYNC_FAST int __gosync_fast_add(struct gosync_word *w, int delta)
{
	unsigned long long next, v = __gosync_peek(w);
	int failures = 0;

	do {
		next = v;
		if ((v & GOSYNC_BUSY) || !__gosync_add_count(&next, delta) ||
		    (!(next & GOSYNC_WAITGROUP_COUNT) && (v & GOSYNC_WAITERS)))
			break;
		if (__gosync_cas(w, &v, next))
			return 1;
	} while (__gosync_retry(failures));
	return 0;
}

GOSYNC_FAST int __gosync_fast_wait(struct gosync_word *w)
{
	return !(__gosync_load(w) &
		 (GOSYNC_WAITGROUP_COUNT | GOSYNC_WAITGROUP_CLAIMS | GOSYNC_BUSY | GOSYNC_DIED));
}

/*
 * A waiter is counted before it releases the Cond's lock, so whoever changed
 * the condition under that lock sees it here without a barrier.
 */
GOSYNC_FAST int __gosync_fast_notify(struct gosync_word *w)
{
	return !(__gosync_peek(w) & GOSYNC_WAITERS);
}

/* The cas is B of sync/cond.c. */
GOSYNC_FAST int __gosync_fast_signal(struct gosync_word *w)
{
	unsigned long long v = __gosync_peek(w);

	return (v & (GOSYNC_WOKEN | GOSYNC_BUSY)) == GOSYNC_WOKEN && __gosync_cas(w, &v, 0);
}

/*
 * Readers and writers each announce themselves and then look for the other:
 *
 *	reader				writer, or the module
 *	cas(slot): count + 1	(A)	cas(word): LOCKED, or BUSY	(B)
 *	load(word)			load(each slot)
 *
 * A and B are ordered before the loads below them, so at least one side sees
 * the other. That side must then release what it took, as any holder would.
 */
#define GOSYNC_FAST_UNDO	(-1)

/* Here and below, @w is the word of an RWMutex of that @shape. */
GOSYNC_FAST struct gosync_word *__gosync_slot(struct gosync_word *w, unsigned int shape,
					      unsigned int i)
{
	return w + GOSYNC_SHAPE_FIRST(shape) + i;
}

/* Readers prefer every so manyth slot, and use the others only with CROWDED. */
GOSYNC_FAST unsigned int __gosync_stride(unsigned int shape)
{
	return shape ? 1 : GOSYNC_LINE_SLOTS;
}

/* The slot at which a process, or a CPU, starts to look. */
GOSYNC_FAST unsigned int __gosync_first_slot(unsigned int shape, unsigned int id_or_cpu)
{
	unsigned int stride = __gosync_stride(shape);

	return id_or_cpu % (GOSYNC_SHAPE_SLOTS(shape) / stride) * stride;
}

GOSYNC_FAST unsigned int __gosync_next_slot(unsigned int shape, unsigned int i)
{
	return i + 1 < GOSYNC_SHAPE_SLOTS(shape) ? i + 1 : 0;
}

GOSYNC_FAST int __gosync_slot_counts(unsigned long long s, unsigned int id)
{
	return (s & GOSYNC_SLOT_COUNT) && GOSYNC_GET(GOSYNC_OWNER, s) == id;
}

GOSYNC_FAST int __gosync_slot_has_room(unsigned long long s, unsigned int id)
{
	return !(s & GOSYNC_SLOT_COUNT) ||
	       (GOSYNC_GET(GOSYNC_OWNER, s) == id && (~s & GOSYNC_SLOT_COUNT));
}

GOSYNC_FAST unsigned long long __gosync_slot_joined(unsigned long long s, unsigned long long id)
{
	return ((s + GOSYNC_ONE(GOSYNC_SLOT_VERSION) + 1) & __GOSYNC_LOW) | id << 32;
}

/* Starts at slot *@at and leaves there the slot used, where an undo must start. */
GOSYNC_FAST int __gosync_rlock_slot(struct gosync_word *w, unsigned int shape, unsigned int id,
				    unsigned int *at)
{
	unsigned long long s, crowded, v = __gosync_peek(w);
	struct gosync_word *slot;
	unsigned int n, i = *at;
	int failures = 0;

	if (__gosync_rare(v & __GOSYNC_NO_READ))
		return 0;
	for (n = 0; n < GOSYNC_SHAPE_SLOTS(shape); n++, i = __gosync_next_slot(shape, i)) {
		slot = __gosync_slot(w, shape, i);
		s = __gosync_peek(slot);
		crowded = i % __gosync_stride(shape) ? GOSYNC_RWMUTEX_CROWDED : 0;
		while (__gosync_slot_has_room(s, id)) {
			if (__gosync_rare(s & GOSYNC_SLOT_WRITER))
				return 0;
			if (__gosync_rare(crowded & ~v) && !__gosync_cas(w, &v, v | crowded))
				return 0;
			if (__gosync_cas(slot, &s, __gosync_slot_joined(s, id))) { /* A */
				*at = i;
				v = __gosync_load(w);
				return (v & (__GOSYNC_NO_READ | crowded)) == crowded ? 1 : GOSYNC_FAST_UNDO;
			}
			if (!__gosync_retry(failures))
				return 0;
		}
	}
	return 0;
}

/* The same for a reader that can wait, and so holds back if a spinning writer asks it to. */
GOSYNC_FAST int __gosync_rlock_or_defer(struct gosync_word *w, unsigned int shape, unsigned int id,
					unsigned int *at)
{
	return __gosync_peek(w) & GOSYNC_RWMUTEX_INTENT ? 0 : __gosync_rlock_slot(w, shape, id, at);
}

/*
 * One id's holds are interchangeable, so any of its slots will do. But an undo
 * has to prefer the slot that it joined: were it to take another's count first,
 * a writer that has looked at the one slot could find the other empty.
 */
GOSYNC_FAST int __gosync_runlock_slot(struct gosync_word *w, unsigned int shape, unsigned int id,
				      unsigned int i)
{
	struct gosync_word *slot;
	unsigned long long s;
	int failures = 0;
	unsigned int n;

	for (n = 0; n < GOSYNC_SHAPE_SLOTS(shape); n++, i = __gosync_next_slot(shape, i)) {
		slot = __gosync_slot(w, shape, i);
		s = __gosync_peek(slot);
		while (__gosync_slot_counts(s, id)) {
			if (__gosync_rare(s & GOSYNC_SLOT_WRITER))
				return 0;
			if (__gosync_cas(slot, &s, s - 1))
				return 1;
			if (!__gosync_retry(failures))
				return 0;
		}
	}
	return 0;
}

/* @v is the value of @w, which says how many slots to look at. */
GOSYNC_FAST int __gosync_slots_in_use(struct gosync_word *w, unsigned int shape,
				      unsigned long long v)
{
	unsigned long long any = 0;
	unsigned int i;

	if (shape || __gosync_rare(v & GOSYNC_RWMUTEX_CROWDED)) {
		for (i = 0; i < GOSYNC_SHAPE_SLOTS(shape); i++)
			any |= __gosync_load(__gosync_slot(w, shape, i));
	} else {
#pragma GCC unroll 16
		for (i = 0; i < GOSYNC_RWMUTEX_SLOTS; i += GOSYNC_LINE_SLOTS)
			any |= __gosync_load(__gosync_slot(w, 0, i));
	}
	return !!(any & GOSYNC_SLOT_COUNT);
}

/*
 * The first look for readers is not needed for exclusion. It keeps a writer
 * that has to wait from ever being the owner, whose death would be reported and
 * whose stop would hold others up.
 */
GOSYNC_FAST int __gosync_wlock_word(struct gosync_word *w, unsigned int shape, unsigned int id)
{
	unsigned long long v = __gosync_peek(w);
	int failures = 0;

	do {
		if ((v & __GOSYNC_NO_LOCK) || __gosync_slots_in_use(w, shape, v) ||
		    !__gosync_retry(failures))
			return 0;
	} while (!__gosync_cas(w, &v, __gosync_locked_by(v & ~GOSYNC_RWMUTEX_INTENT, id))); /* B */
	if (__gosync_rare(__gosync_slots_in_use(w, shape, v)))
		return GOSYNC_FAST_UNDO;

	if (__gosync_rare(v & GOSYNC_RWMUTEX_CROWDED)) {
		v = __gosync_peek(w);
		if (!(v & GOSYNC_BUSY))
			(void)__gosync_cas(w, &v, v & ~GOSYNC_RWMUTEX_CROWDED);
	}
	return 1;
}

/* The same for a struct gosync_rwmutex. */
#define __gosync_home_slot(id_or_cpu)			__gosync_first_slot(0, id_or_cpu)
#define __gosync_fast_rlock(rw, id, at)			__gosync_rlock_slot(&(rw)->word, 0, id, at)
#define __gosync_fast_rlock_or_defer(rw, id, at)	__gosync_rlock_or_defer(&(rw)->word, 0, id, at)
#define __gosync_fast_runlock(rw, id, i)		__gosync_runlock_slot(&(rw)->word, 0, id, i)
#define __gosync_fast_wlock(rw, id)			__gosync_wlock_word(&(rw)->word, 0, id)
#define __gosync_has_readers(rw, v)			__gosync_slots_in_use(&(rw)->word, 0, v)

#endif /* _UAPI_LINUX_GOSYNC_FAST_H */

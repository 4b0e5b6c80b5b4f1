/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * How a contender spins, in the kernel and in libgosync alike. This is no part of
 * the interface, and is not installed.
 *
 * Moving a lock and its data to another CPU costs more than many a critical
 * section. If the holder comes straight back, the machine is fastest when the
 * others stay away; if it has work to do elsewhere, when they take over at once.
 * A spinner finds out which by trying. It polls through a hold and goes for the
 * lock when that ends. Each time that somebody else gets there first it stays
 * away twice as long, and from then on it takes only a lock that has lain free
 * for a moment. After a few losses the lock counts as hot, and the spinner
 * queues; starvation mode then sees to its turn. A semaphore's last token is
 * treated as a lock, and any other is taken at once.
 *
 * A spin is wasted if the task that it waits for is not running: asleep, preempted,
 * or confined to the spinner's own CPU. Nothing says so beforehand. So after a few
 * spins in a row that saw no release at all, a task leaves out its next spin, and
 * twice as many each time that happens again.
 *
 * Time is counted in pauses, whose length the module has measured. No other
 * task depends on a spinner, so it may die or stop anywhere.
 */
#ifndef GOSYNC_SPIN_H
#define GOSYNC_SPIN_H

#include <linux/gosync_fast.h>

#ifdef __KERNEL__
#include <linux/sched.h>
#define __gosync_should_yield()	need_resched()
#else
#define __gosync_should_yield()	0
#endif

#define GOSYNC_SPIN_NS		20000	/* in all: about a sleep and a wake-up */
#define GOSYNC_GRACE_NS		200	/* for the last holder to come back */
#define GOSYNC_BACKOFF_NS	200	/* after the first loss */
#define GOSYNC_HOT_LOSSES	6
#define GOSYNC_SLOT_TRIES	8	/* of a reader that finds every slot in use */
#define GOSYNC_FREE_WASTES	3	/* before any spin is left out */
#define GOSYNC_MAX_WASTES	(GOSYNC_FREE_WASTES + 7)

/**
 * struct gosync_spin_context - what a task, or in the kernel a CPU, brings to a spin
 * @pause_ns: how long a pause takes
 * @cpus: how many are online; 0 forbids the spin
 * @history: of its earlier spins; only a hint, so it needs no lock
 * @history.skip: how many more to leave out
 * @history.wasted: how many in a row have been
 */
struct gosync_spin_context {
	unsigned int pause_ns;
	unsigned int cpus;
	struct gosync_spin_history {
		unsigned char skip;
		unsigned char wasted;
	} *history;
};

struct gosync_spinner {
	struct gosync_word *word;
	unsigned long long held;	/* bits that mean "held"; 0 for a semaphore */
	unsigned int pause_ns;
	unsigned int losses;
	int left_ns;
	int counted;			/* in the word's SPINNERS */
};

GOSYNC_FAST void __gosync_pause(struct gosync_spinner *sp, int ns)
{
	do {
		__gosync_relax();
		sp->left_ns -= sp->pause_ns;
		ns -= sp->pause_ns;
	} while (ns > 0);
}

GOSYNC_FAST int __gosync_looks_free(const struct gosync_spinner *sp, unsigned long long v)
{
	return !(v & (sp->held | GOSYNC_BUSY)) && (sp->held || (v & GOSYNC_SEMA_TOKENS));
}

/* Whether it is a semaphore with tokens to spare, which there is no reason to leave to others. */
GOSYNC_FAST int __gosync_has_spare(unsigned long long held, unsigned long long v)
{
	return !held && GOSYNC_GET(GOSYNC_SEMA_TOKENS, v) > 1;
}

GOSYNC_FAST int __gosync_spin_is_hot(const struct gosync_spinner *sp)
{
	return sp->losses >= GOSYNC_HOT_LOSSES;
}

GOSYNC_FAST int __gosync_may_spin(const struct gosync_spinner *sp, unsigned long long v)
{
	return sp->left_ns > 0 && !(v & (GOSYNC_STARVING | (sp->held ? GOSYNC_DIED : 0))) &&
	       !__gosync_spin_is_hot(sp) && !__gosync_should_yield();
}

/* Somebody else got the lock. */
GOSYNC_FAST void __gosync_spin_lost(struct gosync_spinner *sp)
{
	if (++sp->losses < GOSYNC_HOT_LOSSES)
		__gosync_pause(sp, GOSYNC_BACKOFF_NS << (sp->losses - 1));
}

/* Returns 1 when the lock is worth trying, and 0 when it is time to queue. */
GOSYNC_FAST int __gosync_spin(struct gosync_spinner *sp)
{
	unsigned long long v = __gosync_peek(sp->word), seen;

	while (__gosync_may_spin(sp, v)) {
		seen = v;
		if (!__gosync_looks_free(sp, seen)) {
			__gosync_pause(sp, 1);
			v = __gosync_peek(sp->word);
			if (__gosync_looks_free(sp, v) || !((v ^ seen) & GOSYNC_TURN))
				continue;
		} else if (sp->losses && !__gosync_has_spare(sp->held, seen)) {
			__gosync_pause(sp, GOSYNC_GRACE_NS);
			v = __gosync_peek(sp->word);
			if (__gosync_looks_free(sp, v) && !((v ^ seen) & GOSYNC_TURN))
				return 1;
		} else {
			return 1;
		}
		if (!__gosync_has_spare(sp->held, v))
			__gosync_spin_lost(sp);
		v = __gosync_peek(sp->word);
	}
	return 0;
}

GOSYNC_FAST void __gosync_spin_init(struct gosync_spinner *sp, struct gosync_word *word,
				    unsigned long long held, unsigned int pause_ns, int ns)
{
	sp->word = word;
	sp->held = held;
	sp->pause_ns = pause_ns;
	sp->losses = 0;
	sp->left_ns = ns;
	sp->counted = 0;
}

/* Whether to spin at all this time. */
GOSYNC_FAST int __gosync_spin_pays(struct gosync_spin_context cx)
{
	if (cx.cpus < 2)
		return 0;
	if (!cx.history->skip)
		return 1;
	cx.history->skip--;
	return 0;
}

GOSYNC_FAST void __gosync_spin_learn(struct gosync_spin_context cx, int wasted)
{
	unsigned int n = wasted ? cx.history->wasted + 1 : 0;

	n = n < GOSYNC_MAX_WASTES ? n : GOSYNC_MAX_WASTES;
	cx.history->wasted = n;
	cx.history->skip = ((1U << n) - 1) >> GOSYNC_FREE_WASTES;
}

/*
 * Count a newcomer in SPINNERS. However many CPUs there are, only as many spin as
 * that can count; a machine too small to exceed it is spared the write.
 */
GOSYNC_FAST void __gosync_spin_begin(struct gosync_spinner *sp, unsigned int cpus)
{
	struct gosync_word *word = sp->word;
	unsigned long long v;

	if (cpus <= GOSYNC_GET(GOSYNC_SPINNERS, ~0ULL) + 1)
		return;

	v = __gosync_peek(word);
	while (!sp->counted && (~v & GOSYNC_SPINNERS) && __gosync_may_spin(sp, v)) {
		if (v & GOSYNC_BUSY) {
			__gosync_pause(sp, 1);
			v = __gosync_peek(word);
		} else {
			sp->counted = __gosync_cas(word, &v, v + GOSYNC_ONE(GOSYNC_SPINNERS));
			sp->left_ns -= GOSYNC_GRACE_NS;
		}
	}
	if (!sp->counted)
		sp->left_ns = 0;
}

/* A count that is left behind lasts until the module next resets it. */
GOSYNC_FAST void __gosync_spin_end(struct gosync_spinner *sp)
{
	unsigned long long v;
	int tries;

	if (!sp->counted)
		return;
	v = __gosync_peek(sp->word);
	for (tries = 0; tries < 8 && (v & GOSYNC_SPINNERS) && !(v & GOSYNC_BUSY); tries++) {
		if (__gosync_cas(sp->word, &v, v - GOSYNC_ONE(GOSYNC_SPINNERS)))
			return;
	}
}

/* Ask readers to hold back, and wait for those inside to leave. */
GOSYNC_FAST void __gosync_spin_drain(struct gosync_spinner *sp, unsigned int shape)
{
	struct gosync_word *w = sp->word;
	unsigned long long v = __gosync_peek(w);

	while (__gosync_may_spin(sp, v) && !(v & __GOSYNC_NO_LOCK) &&
	       __gosync_slots_in_use(w, shape, v)) {
		if (!(v & GOSYNC_RWMUTEX_INTENT))
			(void)__gosync_cas(w, &v, v | GOSYNC_RWMUTEX_INTENT);
		__gosync_pause(sp, 1);
		v = __gosync_peek(w);
	}
}

/* What a WaitGroup's waiter tells the module, so that a zero counts even if it is over. */
GOSYNC_FAST unsigned int __gosync_round(unsigned long long v)
{
	return (v & GOSYNC_WAITGROUP_ROUND) + 1;
}

/*
 * Returns whether a WaitGroup's @round has ended. Once a waiter has given up and
 * queued the rest do not try, so a crowd costs one spin for each CPU.
 */
GOSYNC_FAST int __gosync_spin_for_zero(struct gosync_word *word, unsigned int round,
				       struct gosync_spin_context cx)
{
	struct gosync_spinner sp;
	unsigned long long v;
	int zero = 0;

	if (!__gosync_spin_pays(cx))
		return 0;
	__gosync_spin_init(&sp, word, 0, cx.pause_ns, GOSYNC_SPIN_NS);
	while (!zero && sp.left_ns > 0 && !__gosync_should_yield()) {
		v = __gosync_load(word);
		if (v & (GOSYNC_WAITERS | GOSYNC_DIED))
			return 0;
		zero = __gosync_round(v) != round || __gosync_fast_wait(word);
		if (!zero)
			__gosync_pause(&sp, GOSYNC_GRACE_NS);
	}
	__gosync_spin_learn(cx, !zero);
	return zero;
}

enum gosync_want {
	GOSYNC_WANT_MUTEX,
	GOSYNC_WANT_TOKEN,
	GOSYNC_WANT_READ,
	GOSYNC_WANT_WRITE
};

/* The bits of the word that keep a task from what it wants. A constant expression. */
#define GOSYNC_HELD_BITS(want)				\
	((want) == GOSYNC_WANT_TOKEN ? 0 :		\
	 GOSYNC_LOCKED | ((want) == GOSYNC_WANT_READ ? GOSYNC_RWMUTEX_INTENT : 0))

/**
 * struct gosync_contender - a task that wants a lock or a token
 * @word: the object's first
 * @want: what it wants of that
 * @id: its member id
 * @slot: at which it starts to look as a reader
 * @undo: releases what a fast path that returns GOSYNC_FAST_UNDO has taken
 * @shape: of an RWMutex
 */
struct gosync_contender {
	struct gosync_word *word;
	enum gosync_want want;
	unsigned int id;
	unsigned int slot;
	void (*undo)(struct gosync_word *word, unsigned int shape, enum gosync_want want,
		     unsigned int slot);
	unsigned int shape;
};

/* The fast path for what @c wants. A reader defers to a spinning writer if it @can_wait. */
GOSYNC_FAST int __gosync_fast_take(struct gosync_contender c, int can_wait)
{
	int got;

	if (c.want == GOSYNC_WANT_MUTEX)
		return __gosync_fast_lock(c.word, c.id);
	if (c.want == GOSYNC_WANT_TOKEN)
		return __gosync_fast_acquire(c.word);
	if (c.want == GOSYNC_WANT_WRITE)
		got = __gosync_wlock_word(c.word, c.shape, c.id);
	else if (can_wait)
		got = __gosync_rlock_or_defer(c.word, c.shape, c.id, &c.slot);
	else
		got = __gosync_rlock_slot(c.word, c.shape, c.id, &c.slot);
	if (__gosync_rare(got == GOSYNC_FAST_UNDO))
		c.undo(c.word, c.shape, c.want, c.slot);
	return got > 0;
}

enum gosync_spin_result {
	GOSYNC_SPIN_FAILED,
	GOSYNC_SPIN_HOT,	/* failed by losing again and again */
	GOSYNC_SPIN_GOT
};

/* A newcomer's whole spin, after its fast path has failed. */
GOSYNC_FAST enum gosync_spin_result __gosync_spin_for(struct gosync_contender c,
						      struct gosync_spin_context cx)
{
	struct gosync_spinner sp;
	unsigned long long v;
	int got = 0, full = 0;

	if (!__gosync_spin_pays(cx))
		return GOSYNC_SPIN_FAILED;
	__gosync_spin_init(&sp, c.word, GOSYNC_HELD_BITS(c.want), cx.pause_ns, GOSYNC_SPIN_NS);
	__gosync_spin_begin(&sp, cx.cpus);
	if (!sp.left_ns)
		return GOSYNC_SPIN_FAILED;

	while (!got && __gosync_spin(&sp)) {
		if (c.want == GOSYNC_WANT_WRITE)
			__gosync_spin_drain(&sp, c.shape);
		got = __gosync_fast_take(c, 0);
		if (got || sp.left_ns <= 0)
			break;
		v = __gosync_peek(c.word);
		/* It has lost to nobody. A slot comes free soon, unless its reader is preempted. */
		if (c.want == GOSYNC_WANT_READ && c.shape && !(v & __GOSYNC_NO_READ)) {
			if (++full == GOSYNC_SLOT_TRIES)
				break;
			__gosync_pause(&sp, GOSYNC_GRACE_NS);
			continue;
		}
		if (__gosync_looks_free(&sp, v) && (v & GOSYNC_RWMUTEX_HIDDEN))
			break;
		__gosync_spin_lost(&sp);
	}
	__gosync_spin_end(&sp);
	if (got || sp.losses || sp.left_ns <= 0)
		__gosync_spin_learn(cx, !got && !sp.losses);
	if (got)
		return GOSYNC_SPIN_GOT;
	return __gosync_spin_is_hot(&sp) ? GOSYNC_SPIN_HOT : GOSYNC_SPIN_FAILED;
}

#endif /* GOSYNC_SPIN_H */

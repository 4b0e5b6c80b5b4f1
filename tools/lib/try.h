/* SPDX-License-Identifier: MIT */
/*
 * A try whose fast path has failed. If the lock is held, the answer is EBUSY as
 * long as the holder lives. The module is asked that once, and not again until
 * its epoch advances: at a death, or after a millisecond.
 */
#ifndef GOSYNC_TRY_H
#define GOSYNC_TRY_H

#include "internal.h"

#define FIRST_YIELD	16
#define YIELD_PERIOD	65536
#define LIVING_IDS	64

#pragma GCC visibility push(hidden)

/* By id: that id, and above it the epoch in which the module said that the member lives. */
extern unsigned long long gosync_living[LIVING_IDS] __attribute__((__aligned__(8)));

/* The hold that this thread's last try found, and how many tries in a row have found it. */
extern __thread struct gosync_failures {
	unsigned int hold, tries;
} gosync_failures;

int gosync_try_in_module(unsigned long cmd, struct gosync_word *word, unsigned int flags,
			 unsigned int id) __attribute__((__cold__));
void gosync_let_others_run(void);

#pragma GCC visibility pop

SPECIALISED unsigned long long gosync_living_now(const unsigned int *epoch, unsigned int id)
{
	return (unsigned long long)__atomic_load_n(epoch, __ATOMIC_ACQUIRE) << 32 | id;
}

SPECIALISED bool gosync_is_known_to_live(unsigned int id)
{
	const unsigned int *epoch = __atomic_load_n(&gosync_epoch, __ATOMIC_ACQUIRE);

	return id && epoch && __atomic_load_n(&gosync_living[id % LIVING_IDS], __ATOMIC_RELAXED) ==
			      gosync_living_now(epoch, id);
}

/* A member that keeps @cmd from succeeding, going by the object's memory; or 0. */
SPECIALISED unsigned int gosync_holder_of(unsigned long cmd, struct gosync_word *word,
					  unsigned int shape, unsigned long long v)
{
	unsigned int i;

	if (cmd == GOSYNC_IOC_SEMA_ACQUIRE)
		return 0;
	if (v & GOSYNC_LOCKED)
		return GOSYNC_GET(GOSYNC_OWNER, v);
	if (cmd != GOSYNC_IOC_RWMUTEX_LOCK)
		return 0;
	for (i = 0; i < GOSYNC_SHAPE_SLOTS(shape); i += __gosync_stride(shape)) {
		v = __gosync_peek(__gosync_slot(word, shape, i));
		if (v & GOSYNC_SLOT_COUNT)
			return GOSYNC_GET(GOSYNC_OWNER, v);
	}
	return 0;
}

/*
 * A loop of tries would spend its whole time slice behind a holder that it has
 * preempted. So it yields when it keeps finding the very same hold, and ever less
 * often if that does not help.
 */
SPECIALISED void gosync_count_failure(unsigned int hold)
{
	struct gosync_failures *f = &gosync_failures;
	unsigned int before = f->tries++;

	if (__gosync_rare(hold != f->hold))
		*f = (struct gosync_failures){ hold, 1 };
	else if (__gosync_rare(!(f->tries & before & (YIELD_PERIOD - 1))) && f->tries >= FIRST_YIELD)
		gosync_let_others_run();
}

/* @flags are those of the ioctl, apart from GOSYNC_WAIT_TRY. */
SPECIALISED int gosync_try(unsigned long cmd, struct gosync_word *word, unsigned int flags)
{
	unsigned long long v = __gosync_peek(word);
	unsigned int id = gosync_holder_of(cmd, word, GOSYNC_GET(GOSYNC_FLAGS_SHAPE, flags), v);
	int err = gosync_is_known_to_live(id) ? EBUSY : gosync_try_in_module(cmd, word, flags, id);

	if (err == EBUSY)
		gosync_count_failure((uintptr_t)word ^ v);
	return err;
}

#endif

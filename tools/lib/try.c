// SPDX-License-Identifier: MIT
/*
 * A try whose fast path has failed. If the lock is held, the answer is EBUSY as
 * long as the holder lives. The module is asked that once, and not again until
 * its epoch advances: at a death, or after a millisecond.
 */
#include "internal.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FIRST_YIELD	16
#define YIELD_PERIOD	65536

/* By id: that id, and above it the epoch in which the module said that the member lives. */
static unsigned long long living[64] __attribute__((__aligned__(8)));

#define COLD	__attribute__((__noinline__, __cold__))

static unsigned long long *entry_of(unsigned int id)
{
	return &living[id % (sizeof(living) / sizeof(*living))];
}

static unsigned long long entry_now(const unsigned int *page, unsigned int id)
{
	return (unsigned long long)__atomic_load_n(page, __ATOMIC_ACQUIRE) << 32 | id;
}

static bool is_known_to_live(unsigned int id)
{
	const unsigned int *page = __atomic_load_n(&gosync_epoch, __ATOMIC_ACQUIRE);

	return page && __atomic_load_n(entry_of(id), __ATOMIC_RELAXED) == entry_now(page, id);
}

/* Ask whether member @id, unless 0, lives. If that is not certain, let the module make the try. */
static int COLD ask_module(unsigned long cmd, struct gosync_word *word, unsigned int id)
{
	const unsigned int *page = id ? __atomic_load_n(&gosync_epoch, __ATOMIC_ACQUIRE) : NULL;
	/* Before the question, so that a death in between makes the answer old. */
	unsigned long long entry = page ? entry_now(page, id) : 0;
	struct gosync_wait args = { .addr = (uintptr_t)word, .flags = GOSYNC_WAIT_TRY };
	int alive;

	if (!page || gosync_ioctl(GOSYNC_IOC_ALIVE, (void *)(uintptr_t)id, &alive) || !alive)
		return gosync_sleep(cmd, &args);
	__atomic_store_n(entry_of(id), entry, __ATOMIC_RELAXED);
	return EBUSY;
}

/* A member that keeps @cmd from succeeding, going by the object's memory; or 0. */
static unsigned int holder_of(unsigned long cmd, struct gosync_word *word, unsigned long long v)
{
	struct gosync_rwmutex *rw = (struct gosync_rwmutex *)word;
	unsigned int i;

	if (cmd == GOSYNC_IOC_SEMA_ACQUIRE)
		return 0;
	if (v & GOSYNC_LOCKED)
		return GOSYNC_GET(GOSYNC_OWNER, v);
	for (i = 0; cmd == GOSYNC_IOC_RWMUTEX_LOCK && i < GOSYNC_RWMUTEX_SLOTS; i += GOSYNC_LINE_SLOTS) {
		v = __gosync_peek(&rw->slots[i]);
		if (v & GOSYNC_SLOT_COUNT)
			return GOSYNC_GET(GOSYNC_OWNER, v);
	}
	return 0;
}

/* Under SCHED_DEADLINE a yield is a sleep until the next period. */
static void COLD let_others_run(void)
{
	if ((syscall(SYS_sched_getscheduler, 0) & ~SCHED_RESET_ON_FORK) != SCHED_DEADLINE)
		sched_yield();
}

/*
 * A loop of tries would spend its whole time slice behind a holder that it has
 * preempted. So it yields when it keeps finding the very same hold, and ever less
 * often if that does not help.
 */
static void count_failure(unsigned int hold)
{
	static __thread unsigned int last_hold, tries;

	tries = hold == last_hold ? tries + 1 : 1;
	last_hold = hold;
	if (!(tries & (tries - 1) & (YIELD_PERIOD - 1)) && tries >= FIRST_YIELD)
		let_others_run();
}

int gosync_try(unsigned long cmd, struct gosync_word *word)
{
	unsigned long long v = __gosync_peek(word);
	unsigned int id = holder_of(cmd, word, v);
	int err = id && is_known_to_live(id) ? EBUSY : ask_module(cmd, word, id);

	if (err == EBUSY)
		count_failure((uintptr_t)word ^ v);
	return err;
}

// SPDX-License-Identifier: MIT
/* The parts of a try that make system calls. try.h has the rest. */
#include "try.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

unsigned long long gosync_living[LIVING_IDS];
__thread struct gosync_failures gosync_failures;

/* Ask whether member @id, unless 0, lives. If that is not certain, let the module make the try. */
int gosync_try_in_module(unsigned long cmd, struct gosync_word *word, unsigned int flags,
			 unsigned int id)
{
	const unsigned int *epoch = id ? __atomic_load_n(&gosync_epoch, __ATOMIC_ACQUIRE) : NULL;
	/* Before the question, so that a death in between makes the answer old. */
	unsigned long long entry = epoch ? gosync_living_now(epoch, id) : 0;
	struct gosync_wait args = { .addr = (uintptr_t)word, .flags = flags | GOSYNC_WAIT_TRY };
	int alive;

	if (!epoch || gosync_ioctl(GOSYNC_IOC_ALIVE, (void *)(uintptr_t)id, &alive) || !alive)
		return gosync_sleep(cmd, &args);
	__atomic_store_n(&gosync_living[id % LIVING_IDS], entry, __ATOMIC_RELAXED);
	return EBUSY;
}

/* Under SCHED_DEADLINE a yield is a sleep until the next period. */
void gosync_let_others_run(void)
{
	if ((syscall(SYS_sched_getscheduler, 0) & ~SCHED_RESET_ON_FORK) != SCHED_DEADLINE)
		sched_yield();
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The mutex that processes share: the fast paths of gosync_fast.h, and the steps
 * of sync/mutex.c and sync/owner.c. wait.inc has the waiting, says what can go
 * wrong for a process, and what is left out.
 *
 * Three processes share a number of lock calls in any way. Checked are:
 *
 *  - one process at a time is inside, and a live holder stays the owner;
 *  - a locker is told EOWNERDEAD if and only if an owner has died since the last repair;
 *  - the fast path does not take a lock that is reserved for the first waiter;
 *  - nobody is stranded, even by a waiter that never runs again or a placeholder
 *    whose task never comes back.
 */
#define CALLS		3
#define DEATHS		2
#define DISTURBANCES	2
#define STALLS		1
#define MISHAPS		3	/* of those three kinds together */

#define AFTER_CALL		START
#define TOLD_ONLY_IF_TORN	true

#include "wait.inc"

byte calls;

inline release()
{
	assert(owner == me);
	go_outside();
	owner = NOBODY
}

inline released()
{
	PC = START
}

/* gosync_contest(), up to the watch. Who takes the lock may wake the next at once. */
inline contest()
{
	if
	:: !owner && MAY_TAKE ->
		owner = self;
		serve();
		if
		:: first && !t[first].placeholder && !reserved[WRITERS] -> wake(first, WOKEN)
		:: skip
		fi
	:: else
	fi;
	if
	:: first -> update_head(first)
	:: else
	fi
}

/* The owner may die between the two halves. */
inline settle()
{
	atomic { reap(); contest() };
	atomic {
		d_step { watch_head(first, owner); set_lock_flags(reserved[WRITERS]) };
		leave_or_end_step()
	}
}

#define CAN_LOCK	(!owner && !starving && !busy && !died)

/* The processes are alike, so they make their first calls in the order of their ids. */
#define MAY_CALL	(PC == START && calls < CALLS && calls + 1 >= me)

/*
 * A fast path is one transition, since a compare-and-swap that fails changes
 * nothing. So a spin is the same as its last attempt.
 */
proctype process(byte me)
{
end:	do
	:: d_step {
		MAY_CALL && CAN_LOCK ->
		calls++;
		assert(!reserved[WRITERS]);
		owner = me;
		enter(false)
	}
	:: d_step { MAY_CALL && !bucket -> calls++; PC = LOCK_IOCTL }
#ifdef BUG_SPINNER_SETS_WOKEN
	:: d_step { MAY_CALL && !busy -> woken = waiters }
#endif
	:: d_step { PC == START && !bucket -> PC = 0 }

	:: d_step {
		PC == INSIDE && owner == me && !died && !MUST_WAKE ->
		go_outside();
		owner = NOBODY;
		PC = START
	}
#ifdef BUG_RELEASE_THEN_WAKE
	:: d_step { PC == INSIDE && !died && !busy -> go_outside(); owner = NOBODY; PC = START }
#endif
	:: d_step { PC == INSIDE && !bucket && died -> PC = CONSISTENT_IOCTL }
	:: d_step { PC == INSIDE && !bucket -> PC = UNLOCK_IOCTL }

	/* The death of one that holds nothing and has no placeholder changes nothing. */
	:: d_step { MAY_DIE && (PC == INSIDE || PC == HANDLER) -> die() }
	:: other_fates()

	:: atomic { begin_step() };
		do
		:: settle()
		od
	od
}

init
{
	atomic {
		d_step {
			EACH(n) {
				t[n].writes = 1;
				t[n].pc = START
			}
			skip
		};
		run process(1);
		run process(2);
		run process(3)
	}
}

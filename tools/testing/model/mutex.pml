/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The mutex that processes share, under the names of the code that it follows:
 * gosync_fast.h, core/{step,wait,policy,owner,mutex}.c and shared/member.c.
 *
 * A process may die before any of its steps in user space, or stop for good before
 * any that it takes without the lock. A wait may time out, be interrupted or lose
 * its memory at any moment. Whatever the code decides by the clock or by spinning
 * is a free choice here. There is no tick, so a waiter that only the tick would
 * save is stranded.
 *
 * Checked: one process at a time is inside; a live holder stays the owner; a
 * locker is told EOWNERDEAD if and only if an owner has died since the last
 * repair; and nobody is stranded, which is an invalid end state.
 *
 * Left out: weak memory ordering, hostile words, several threads in a process,
 * and how long a wait takes.
 */

#define N		3	/* processes, whose ids are 1 to N */
#define CALLS		3	/* lock calls, shared among them in any way */
#define ME		(_pid + 1)
#define HEAD		queue[0]

mtype = { OK, OWNERDEAD, TIMEDOUT, INTR, FAULT };

typedef Word {
	bit locked, woken, starving, waiters, died;
	byte owner
}

Word word;
bit busy;
byte calls;

/* The bucket, and the one step that can be under way in it. */
bit bucket;
byte queue[N + 1];
bit starving;
Word state;
byte self;
bit polite;

/* By id. */
mtype result[N + 1];
bit queued[N + 1], awake[N + 1], kicked[N + 1], done[N + 1], dead[N + 1];
byte watch[N + 1];

/* What the assertions need, and the protocol does not see. */
byte inside;
bit torn;

hidden byte i;

inline copy(to, from)
{
	to.locked = from.locked;
	to.woken = from.woken;
	to.starving = from.starving;
	to.waiters = from.waiters;
	to.died = from.died;
	to.owner = from.owner
}

inline locked_by(v, id)
{
	v.locked = 1;
	v.owner = id
}

inline released(v)
{
	v.locked = 0;
	v.owner = 0
}

/* The queue */

inline enqueue(at_head)
{
	d_step {
		i = 0;
		do
		:: queue[i] -> i++
		:: else -> break
		od;
		do
		:: at_head && i -> queue[i] = queue[i - 1]; i--
		:: else -> break
		od;
		queue[i] = ME;
		queued[ME] = 1
	}
}

inline finish(w, outcome)
{
	d_step {
		result[w] = outcome;
		queued[w] = 0;
		i = 0;
		do
		:: queued[queue[i]] -> i++
		:: else -> break
		od;
		do
		:: i < N -> queue[i] = queue[i + 1]; i++
		:: else -> break
		od;
		starving = starving && HEAD
	}
}

/* Settling */

inline reap()
{
	if
	:: state.locked && dead[state.owner] ->
		released(state);
#ifndef BUG_SILENT_REAP
		state.died = 1
#endif
	:: else
	fi
}

inline serve(w)
{
#ifdef BUG_HANDOFF_KEEPS_ID
	locked_by(state, ME);
#else
	locked_by(state, w);
#endif
	finish(w, (state.died -> OWNERDEAD : OK))
}

inline tend()
{
	if
	:: HEAD == self && polite && !starving ->
		awake[HEAD] = 1
	:: else ->
		if
		:: !state.locked && !awake[HEAD] ->
			awake[HEAD] = 1;
			kicked[HEAD] = kicked[HEAD] || HEAD != self
		:: state.locked -> starving = 1		/* it is due */
		:: state.locked || awake[HEAD]
		fi
	fi
}

inline contest()
{
	if
	:: !state.locked && starving ->
		serve(HEAD);
		if
		:: starving = 0				/* the episode ends */
		:: skip
		fi
	:: !state.locked && !starving && queued[self] && !polite ->
		serve(self)
	:: else
	fi;
	if
	:: HEAD -> tend()
	:: else
	fi;
	state.waiters = HEAD != 0;
	state.woken = awake[HEAD];
	state.starving = starving
}

inline attend()
{
	if
	:: HEAD && !awake[HEAD] && state.locked && watch[HEAD] != state.owner ->
		watch[HEAD] = (dead[state.owner] -> 0 : state.owner);
#ifndef BUG_WATCH_THE_DEAD
		kicked[HEAD] = kicked[HEAD] || dead[state.owner]
#endif
	:: else
	fi
}

/* The owner may die between the two. */
inline settle()
{
	atomic { reap(); contest() };
	d_step { attend() }
}

/* Steps */

inline step_begin()
{
	!bucket -> bucket = 1
}

inline freeze()
{
#ifndef BUG_NO_FREEZE
	busy = 1;
#endif
	copy(state, word)
}

/* Also forgets the copy, so that equal states compare equal. */
inline thaw()
{
	d_step {
		copy(word, state);
		busy = 0;
		released(state);
		state.woken = 0;
		state.starving = 0;
		state.waiters = 0;
		state.died = 0
	}
}

inline step_end()
{
	d_step {
		for (i : 1 .. N) {
			done[i] = result[i] != 0
		};
		self = 0;
		polite = 0;
		bucket = 0
	}
}

#define SETTLE		0
#define GIVE_UP		1
#define CONSISTENT	2

/* An ioctl that waits for nobody. */
inline change(what)
{
	d_step {
		step_begin();
		freeze();
		assert(what == SETTLE || state.locked && state.owner == ME);
		if
		:: what == GIVE_UP -> released(state)
		:: what == CONSISTENT -> state.died = 0; torn = 0
		:: else
		fi
	};
	settle();
	thaw();
	step_end()
}

/* Waiting */

/* A step that could not reach the word. */
inline unpark()
{
	finish(ME, FAULT);
#ifndef BUG_UNPARK_WITHOUT_KICK
	kicked[HEAD] = HEAD != 0
#endif
}

inline settle_or_leave()
{
	if
	:: joining || reason != INTR -> settle()
	:: else
	fi;
	if
	:: atomic { queued[ME] && reason -> finish(ME, reason) };
#ifndef BUG_LEAVE_UNSETTLED
		settle()
#endif
	:: else
	fi;
	thaw()
}

/* A try is a wait that has timed out before it joins. */
inline join()
{
	atomic {
		step_begin();
		self = ME;
		joining = 1;
		if
		:: enqueue(false)
		:: HEAD -> enqueue(true)		/* a wait that keeps its age */
		fi;
		if
		:: skip
		:: polite = 1
		:: reason = TIMEDOUT
		fi;
		freeze()
	}
}

/* The choice is made first, or a reason to leave would hide that the sleeper is stranded. */
inline doze()
{
	atomic {
		if
		:: skip; awake[ME] || kicked[ME] || done[ME]
		:: reason = TIMEDOUT
		:: reason = INTR
		:: reason = FAULT
		fi;
#ifndef BUG_KICK_CLEARED_LATE
		kicked[ME] = 0
#endif
	}
}

inline step_again()
{
	atomic {
		step_begin();
		self = ME;
		joining = 0;
		if
		:: !queued[ME] -> goto ended
		:: queued[ME] && reason == FAULT -> unpark(); goto ended
		:: else -> freeze(); awake[ME] = 0
		fi
	}
}

inline wait()
{
	join();
	do
	::	settle_or_leave();
ended:		atomic { skip; step_end() };
#ifdef BUG_KICK_CLEARED_LATE
		kicked[ME] = 0;
#endif
		if
		:: done[ME] -> break
		:: else -> doze()
		fi;
		if
		:: done[ME] -> break
		:: step_again()
		fi
	od;
	atomic {
		got = result[ME];
		result[ME] = 0;
		done[ME] = 0;
		awake[ME] = 0;
		kicked[ME] = 0;
		watch[ME] = 0;
		reason = 0;
		joining = 0
	}
}

/*
 * User space. A fast path is one atomic step, since a compare-and-swap that fails
 * changes nothing; so a spin is the same as its last attempt.
 */

#define CAN_LOCK	(!word.locked && !word.starving && !busy && !word.died)
#define MUST_WAKE	(word.starving || busy || (word.waiters && !word.woken))
#define CAN_UNLOCK	(word.locked && word.owner == ME && !word.died && !MUST_WAKE)

/* Of a process in user space, which owns the lock just if it was told so. */
#define HOLDS		(got == OK || got == OWNERDEAD)

active [N] proctype process()
{
	mtype got, reason;
	bit joining;

lock:	if
	:: d_step { calls < CALLS && CAN_LOCK -> calls++; locked_by(word, ME); got = OK }
	:: d_step { calls < CALLS -> calls++ };
#ifdef BUG_SPINNER_SETS_WOKEN
		d_step { !busy -> word.woken = word.waiters };
		if
		:: true -> goto die
		:: skip
		fi;
#endif
		wait()
	:: true -> goto die
	:: true -> goto end
	fi;

	atomic {
		if
		:: HOLDS ->
			assert(!inside);
			assert((got == OWNERDEAD) == torn);
			inside = ME
		:: else -> got = 0; goto lock
		fi
	};

unlock:	if
	:: d_step { CAN_UNLOCK -> inside = 0; got = 0; released(word) }; goto lock
	:: d_step { got == OWNERDEAD -> got = OK }; change(CONSISTENT); goto unlock
	:: d_step { inside = 0; got = 0 }; change(GIVE_UP); goto lock
#ifdef BUG_RELEASE_THEN_WAKE
	:: d_step { !busy && !word.starving -> inside = 0; got = 0; released(word) };
		if
		:: true -> goto end
		:: change(SETTLE); goto lock
		fi
#endif
	:: true -> goto die
	fi;

	/* Marked dead first; the burial kicks those who watch it some time later. */
die:	atomic {
		dead[ME] = 1;
		torn = torn || HOLDS;
		inside = (HOLDS -> 0 : inside);
		got = 0
	};
	d_step {
		for (i : 1 .. N) {
			kicked[i] = kicked[i] || watch[i] == ME;
			watch[i] = (watch[i] == ME -> 0 : watch[i])
		};
		skip
	};

	/* A stop leads straight here: no death then comes to a stranded waiter's rescue. */
end:	false
}

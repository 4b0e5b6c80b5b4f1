/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What mutex.pml and rwmutex.pml share: gosync_mod/wait/, and the deaths of
 * shared/member.c, under the names that the code has.
 *
 * A waiter stays in its queue until it takes the lock by a step of its own. A
 * release only wakes it, or in starvation mode offers it the lock. If it does not
 * come, a timer makes it lapse: it is moved aside and the next is woken. A waiter
 * with a signal leaves a placeholder, which keeps its place until it is back.
 *
 * Mishaps are rationed, to keep the search small. A process may die at any point
 * in user space. A wait may be disturbed: it is a try, times out, has a signal, is
 * killed, loses its memory or wakes by chance. A waiter that has been woken may
 * stall, which is to never run again. Any task may stay in its signal handler for
 * good. When nothing more can happen, all the others must have finished. There is
 * no periodic tick, so a waiter that only the tick would save is stranded.
 *
 * Whatever the code decides by the clock, by spinning or by who is on which CPU is
 * a free choice. Left out are weak memory ordering, hostile words, several threads
 * in a process, queues longer than a batch, a placeholder that cannot be allocated,
 * and how long a wait takes.
 *
 * A model defines its rations, AFTER_CALL (where a process goes when its wait has
 * failed), TOLD_ONLY_IF_TORN (EOWNERDEAD is never a false alarm), and the inlines
 * settle(), release() and released().
 */
#define TASKS		3
#define NOBODY		0	/* ids start at 1 */

/* The two queues. A mutex has only writers. */
#define READERS		0
#define WRITERS		1

/* The state of a waiter. */
#define NEW		0
#define ASLEEP		1
#define WOKEN		2
#define OFFERED		3
#define LAPSED		4

/* What the task that takes a step may do with a lock that is free. */
#define NO_CLAIM	0
#define BACKS_OFF	1
#define IN_TURN		2
#define COMPETES	3
#define ACCEPTS		4

mtype = {
	/* Where a process is: in user space, */
	START, PICK_SLOT, JOIN_SLOT, RECHECK, SCAN, UNCROWD, INSIDE, RELEASE, HANDLER,
	/* in the module, */
	LOCK_IOCTL, UNLOCK_IOCTL, CONSISTENT_IOCTL, QUEUED,
	/* or dead, with something left to clean up. 0 is the end. */
	BURIAL, FREEING,
	/* Why a waiter takes a step that nobody asked for. */
	TIMEOUT, SIGNAL, KILL, FAULT, CHANCE,
	/* How a wait ends, besides the first three of those. */
	GRANTED, OWNERDEAD
};

/*
 * The word; LOCKED is an owner other than NOBODY. BUSY turns every fast path
 * away, so a step can work in place.
 */
byte owner;
bit busy, woken, starving, waiters, died;

#define MUST_WAKE	(starving || busy || (waiters && !woken))

typedef task {
	bit writes, dead, record, spare;
	bit placeholder, timed, again, admitted;
	byte state;
	byte rank;	/* by age among all waiters, lapsed or not, from 1 */
	byte watch;	/* whose death wakes the first waiters */
	mtype pc, reason
};
task t[TASKS + 1];

/* Each queue is in order of age, so the ranks say who is where. */
byte ranks, head[2], first;
bit reserved[2];

/* The bucket's lock, and the step that has it; all 0 between steps. */
bit bucket;
byte self, claim;
mtype result;

/* What the checks know, and the protocol does not see. */
byte readers_inside, mishaps, deaths, disturbances, stalls;
bit writer_inside, torn;

/* These mean nothing outside one d_step. */
hidden byte n, m, count;

#define EACH(w)		for (w : 1 .. TASKS)
#define IS_QUEUED(w)	(t[w].state != NEW && t[w].state != LAPSED)
#define IS_AWAKE(w)	(t[w].state > ASLEEP)
#define IS_HEAD(w)	(head[t[w].writes] == w)
#define IS_RESERVED(w)	reserved[t[w].writes]
#define HAS_FOLLOWERS	(IS_QUEUED(1) + IS_QUEUED(2) + IS_QUEUED(3) > 1)
#define COUNTS(w)	(IS_QUEUED(w) && !t[w].placeholder)
#define MAY(used, max)	(used < max && mishaps < MISHAPS)

/* The queues. These are parts of a d_step. */

inline find_heads()
{
	head[READERS] = NOBODY;
	head[WRITERS] = NOBODY;
	first = NOBODY;
	EACH(n) {
		m = head[t[n].writes];
		head[t[n].writes] = (IS_QUEUED(n) && (!m || t[n].rank < t[m].rank) -> n : m);
		first = (IS_QUEUED(n) && (!first || t[n].rank < t[first].rank) -> n : first)
	}
	reserved[READERS] = reserved[READERS] && head[READERS];
	reserved[WRITERS] = reserved[WRITERS] && head[WRITERS]
}

inline dequeue(w)
{
	EACH(n) {
		t[n].rank = t[n].rank - (t[n].rank > t[w].rank)
	}
	ranks--;
	t[w].rank = 0;
	t[w].state = NEW;
	t[w].placeholder = 0;
	t[w].timed = 0;
	t[w].admitted = 0;
	find_heads()
}

inline wake(w, how)
{
	t[w].state = (t[w].state < how -> how : t[w].state)
}

/* For a step that cannot settle the word: the first waiters do that in their own. */
inline wake_heads()
{
	EACH(n) {
		if
		:: IS_HEAD(n) ->
			wake(n, WOKEN);
#ifndef BUG_NEXT_NOT_TIMED
			t[n].timed = 1
#endif
		:: else
		fi
	}
	skip
}

inline withdraw(w)
{
	count = IS_QUEUED(w);
	dequeue(w);
#ifndef BUG_WITHDRAW_WAKES_NOBODY
	if
	:: count -> wake_heads()
	:: else
	fi
#endif
}

/* The parts of a settle. */

inline reap()
{
	if
	:: t[owner].dead ->
		owner = NOBODY;
#ifndef BUG_SILENT_REAP
		died = 1
#endif
	:: else
	fi
}

#define MAY_TAKE	(self && t[self].writes && \
			 (claim == ACCEPTS || (claim == COMPETES && !reserved[WRITERS]) || \
			  (IS_HEAD(self) && (claim >= IN_TURN || \
					     (claim == BACKS_OFF && reserved[WRITERS])))))

/* The turn of a first waiter may end starvation mode. */
inline serve()
{
	if
	:: IS_HEAD(self) && IS_RESERVED(self) -> IS_RESERVED(self) = 0
	:: skip
	fi;
	d_step {
		dequeue(self);
		self = NOBODY;
		result = (died -> OWNERDEAD : GRANTED)
	}
}

inline update_head(w)
{
	if
	:: owner && !IS_RESERVED(w) -> IS_RESERVED(w) = 1	/* starvation mode is due */
	:: skip
	fi;
	if
	:: !owner -> wake(w, (IS_RESERVED(w) -> OFFERED : WOKEN))
	:: owner && w == self && claim == BACKS_OFF && !IS_RESERVED(w) -> wake(w, WOKEN)
	:: else
	fi
}

/* A placeholder can watch nobody, and so counts as awake. */
inline watch_head(w, id)
{
	if
#ifndef BUG_PLACEHOLDER_SLEEPS
	:: t[w].state == ASLEEP && t[w].placeholder -> wake(w, WOKEN)
#endif
	:: t[w].state == ASLEEP && !t[w].placeholder && id ->
		t[w].watch = (t[id].dead -> NOBODY : id);
#ifndef BUG_WATCH_THE_DEAD
		wake(w, (t[id].dead -> WOKEN : ASLEEP))
#endif
	:: else
	fi;
	if
#if defined(BUG_ONLY_OFFERS_LAPSE)
	:: IS_AWAKE(w) && (IS_RESERVED(w) || t[w].state == OFFERED) ->
#elif defined(BUG_OFFER_NEVER_LAPSES)
	:: IS_AWAKE(w) && !IS_RESERVED(w) && HAS_FOLLOWERS ->
#elif defined(BUG_PLACEHOLDER_NEVER_LAPSES)
	:: IS_AWAKE(w) && !t[w].placeholder ->
#else
	:: IS_AWAKE(w) && (IS_RESERVED(w) || t[w].state == OFFERED || HAS_FOLLOWERS) ->
#endif
		t[w].timed = 1
	:: else
	fi
}

inline set_lock_flags(barred)
{
	waiters = COUNTS(1) || COUNTS(2) || COUNTS(3);
	woken = waiters && IS_AWAKE(first);
	starving = barred
}

/* The lapse timer, which has the bucket's lock but does not freeze the word. */

#define MAY_BE_PREEMPTED(w)	(IS_HEAD(w) && t[w].state == WOKEN && !t[w].placeholder && \
				 !IS_RESERVED(w))

/* A lone waiter is timed if it was woken on its waker's CPU. That can rescue nobody else. */
#define EXPIRES(w)		(!bucket && (t[w].timed || (MAY_BE_PREEMPTED(w) && !HAS_FOLLOWERS)))

inline lapse(w)
{
	IS_RESERVED(w) = IS_RESERVED(w) && !IS_HEAD(w);
	t[w].state = LAPSED;
	t[w].timed = 0;
	t[w].admitted = 0;
	find_heads();
#ifndef BUG_LAPSE_WAKES_NOBODY
	wake_heads()
#endif
}

inline start_starvation_for(w)
{
	IS_RESERVED(w) = 1;
#ifdef BUG_PREEMPTED_NOT_TIMED_AGAIN
	t[w].timed = 0;
#else
	t[w].timed = HAS_FOLLOWERS;
#endif
#ifndef BUG_TIMER_LEAVES_WORD
	starving = 1
#endif
}

active proctype timer()
{
	byte due;
#ifdef BUG_TIMER_STORES_WORD
	byte seen;
#endif

end:	do
	:: atomic {
		if
		:: EXPIRES(1) -> due = 1
		:: EXPIRES(2) -> due = 2
		:: EXPIRES(3) -> due = 3
		fi;
		if
		:: d_step { lapse(due) }
		/* These are gosync_head_is_preempted(), before starvation mode is due and after. */
		:: MAY_BE_PREEMPTED(due) && !HAS_FOLLOWERS -> t[due].timed = 0
		:: d_step { MAY_BE_PREEMPTED(due) -> start_starvation_for(due) }
		fi;
		due = NOBODY
	}
#ifdef BUG_TIMER_STORES_WORD
	:: d_step { EXPIRES(first) && MAY_BE_PREEMPTED(first) -> bucket = 1; seen = owner };
		d_step { start_starvation_for(first); owner = seen; bucket = 0 }
#endif
	:: atomic { timeout -> assert(!t[1].pc && !t[2].pc && !t[3].pc); break }
	od
}

/* A process, whose id is @me. */

#define PC		t[me].pc
#define REASON		t[me].reason

inline enter(told)
{
	assert(!writer_inside && (!t[me].writes || !readers_inside));
	assert(told == torn || (told && !TOLD_ONLY_IF_TORN));
	writer_inside = t[me].writes;
	readers_inside = readers_inside + !t[me].writes;
	PC = INSIDE
}

inline go_outside()
{
	readers_inside = readers_inside - !t[me].writes;
	writer_inside = 0
}

/* The choice is made before the sleep, or a reason to leave would hide a stranded waiter. */
inline disturb()
{
	if
	:: MAY(disturbances, DISTURBANCES) ->
		disturbances++;
		mishaps++;
		if
		:: REASON = TIMEOUT
		:: REASON = SIGNAL
		:: PC == QUEUED -> REASON = KILL
		:: PC == QUEUED -> REASON = FAULT
		:: PC == QUEUED -> REASON = CHANCE
		fi
	:: skip
	fi
}

/* A lapsed waiter has kept its rank, and so rejoins by age. So does one with a placeholder. */
inline begin_own_step()
{
	if
	:: PC == LOCK_IOCTL -> disturb()
	:: else
	fi;
	if
	:: t[me].state == NEW && !REASON -> claim = BACKS_OFF
	:: claim = (PC == QUEUED && (REASON == SIGNAL || REASON == KILL) -> NO_CLAIM :
		    (t[me].state == ASLEEP -> IN_TURN :
		     (t[me].state == OFFERED -> ACCEPTS : COMPETES)))
	fi;
	d_step {
		self = me;
		ranks = ranks + (t[me].state == NEW);
		t[me].rank = (t[me].state == NEW -> ranks : t[me].rank);
		t[me].state = ASLEEP;
		t[me].placeholder = 0;
		t[me].timed = 0;
		t[me].spare = t[me].spare || t[me].again;
		t[me].again = 0;
		REASON = (REASON == CHANCE -> 0 : REASON);
		PC = QUEUED;
		find_heads()
	}
}

inline leave()
{
	d_step {
		if
		:: REASON == SIGNAL -> t[me].placeholder = 1; t[me].state = ASLEEP; t[me].timed = 0
		:: else -> dequeue(me)
		fi;
		self = NOBODY;
		result = REASON
	}
}

inline end_call()
{
	t[me].watch = NOBODY;
	t[me].spare = 0;
	t[me].again = 0;
	REASON = 0
}

inline end_step()
{
	if
	:: self && !REASON -> disturb()
	:: else
	fi;
	d_step {
		if
		:: result == GRANTED -> end_call(); enter(false)
		:: result == OWNERDEAD -> end_call(); enter(true)
		:: result == SIGNAL -> end_call(); PC = HANDLER
		:: result == TIMEOUT || result == KILL -> end_call(); PC = AFTER_CALL
		:: PC == UNLOCK_IOCTL -> released()
		:: PC == CONSISTENT_IOCTL -> PC = INSIDE
		:: else
		fi;
		self = NOBODY;
		claim = 0;
		result = 0;
		busy = 0;
		bucket = 0
	}
}

#define CALLED		(IS_AWAKE(me) || t[me].again || REASON)
#define STEP_IS_DUE	(PC == LOCK_IOCTL || PC == UNLOCK_IOCTL || PC == CONSISTENT_IOCTL || \
			 (PC == QUEUED && CALLED && REASON != FAULT))
#define GIVES_UP	(self && REASON && (!t[me].again || REASON != TIMEOUT))

/* The start of gosync_take_step() or gosync_change(), up to the first settle. */
inline begin_step()
{
	!bucket && STEP_IS_DUE ->
	bucket = 1;
#ifndef BUG_NO_FREEZE
	busy = 1;
#endif
	if
	:: PC == UNLOCK_IOCTL -> d_step { release() }
	:: PC == CONSISTENT_IOCTL -> assert(owner == me); died = 0; torn = 0
	:: else -> begin_own_step()
	fi;
	if
	:: self && claim == NO_CLAIM -> leave()
	:: else
	fi
}

/* The last part of settle(), which is called in a loop: a waiter that leaves settles again. */
inline leave_or_end_step()
{
	if
	:: GIVES_UP ->
		leave();
#ifdef BUG_LEAVE_UNSETTLED
		d_step { set_lock_flags(starving) };
		end_step();
		break
#endif
	:: else -> end_step(); break
	fi
}

#define IN_USER_SPACE	(PC && PC != QUEUED && PC != BURIAL && PC != FREEING)
#define MAY_DIE		(IN_USER_SPACE && MAY(deaths, DEATHS))

inline die()
{
	deaths++;
	mishaps++;
	t[me].dead = 1;
	if
	:: PC == INSIDE || PC == CONSISTENT_IOCTL -> torn = torn || t[me].writes; go_outside()
	:: else
	fi;
	PC = BURIAL
}

/* What else can become of a process, outside its steps. */
inline other_fates()
{
	if
	:: d_step {
		PC == BURIAL && !bucket ->
		count = 0;
		EACH(n) {
			count = count + (t[n].watch == me);
			t[n].watch = (t[n].watch == me -> NOBODY : t[n].watch)
		}
		if
		:: count -> wake_heads()
		:: else
		fi;
		PC = (t[me].placeholder -> FREEING : 0)
	}
	:: d_step {
		(PC == FREEING || (PC == QUEUED && REASON == FAULT)) && !bucket ->
		withdraw(me);
		end_call();
		PC = 0
	}
	:: d_step {
		PC == QUEUED && IS_AWAKE(me) && !REASON && !bucket && MAY(stalls, STALLS) ->
		stalls++;
		mishaps++;
		PC = 0
	}
	:: d_step { PC == HANDLER && !bucket -> PC = LOCK_IOCTL }
	:: d_step { PC == HANDLER && !bucket -> PC = 0 }
	fi
}

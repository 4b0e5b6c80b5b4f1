/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The Cond that processes share: sync/cond.c and its fast paths in gosync_fast.h,
 * under the names that the code has.
 *
 * Three consumers each wait until there is a token, or until the producer says that
 * it is over. The producer adds tokens, with a Signal for each. It may end with a
 * Broadcast, and then frees the Cond. It notifies with the lock or after releasing it.
 *
 * Mishaps are rationed. A wait may time out, which is much what a signal to the task
 * does too, or be killed. A holder of the lock may die, even one that owes a signal.
 * A waiter that has been woken may stall, which is to never run again. Checked are:
 *
 *  - when Signal returns, the oldest wait that it could have seen is over, so no
 *    later waiter has taken the signal; when Broadcast returns, all are;
 *  - when nothing more can happen, nobody sleeps although it is over, or beside a
 *    token, other than one token that a stalled waiter may have been signalled for;
 *  - the Cond's word is not written after it has been freed.
 *
 * mutex.pml checks the lock, so here it is only an owner, and a requeued waiter is
 * woken whenever the lock is free. There is no periodic tick. Left out are weak
 * memory ordering, read locks, the kernel's own Conds, faults, a wait without the
 * lock, and queues longer than a batch.
 */
#define CONSUMERS	3	/* with the ids 1 to 3 */
#define PRODUCER	4
#define NOBODY		0
#define SIGNALS		2
#define MISHAPS		2

/* The stamp of another Cond's lone waiter, in memory that has been used again. */
#define STRANGER	5

/* Where a task's place at the Cond, or its place at the lock, is. */
mtype = { OPEN, CLOSED, PARKED, QUEUED, DONE };

/* Why a task leaves. */
mtype = { TIMEOUT, KILL };

/* The Cond's word. WOKEN is a stamp other than 0, and a waiter's stamp is its id. */
bit waiters, busy;
byte stamp;

/* The bucket's lock, and the step's copy of the stamp. */
bit bucket;
byte state;

/* The Cond's open queue, the waiters parked at the lock, and the timer of the closed queue. */
typedef queue {
	byte at[CONSUMERS + 1]
};
queue open, parked;
bit timed;

#define HEAD		open.at[0]

typedef task {
	mtype at_cond, at_lock, reason;
	bit polled, owes, requeued, relays, kicked, dead, asleep
};
task t[PRODUCER + 1];

/* The lock, and what it guards. */
byte owner, tokens;
bit over;

/* A pass that tells parked waiters of a death has yet to run. */
bit telling;

/* What the checks know, and the protocol does not see. */
byte mishaps, arrivals;
byte oldest;	/* whose wait the Signal that is under way has to end */
bit freed, stalled;

/* In such a run nobody stalls, and the relay has to do without the timer. */
bit no_timer;

/* These mean nothing outside one d_step. */
hidden byte n, m, w;

#define EACH(i)		for (i : 1 .. CONSUMERS)

/* A waiter that has been signalled by B is still in the queue, but its wait is over. */
#define WAITS(i)	(t[i].at_cond == OPEN && (!t[i].polled || stamp == i))

#define MAY_STALL	(!no_timer && !stalled && mishaps < MISHAPS)

#ifdef BUG_NO_STAMP
#define IS_MINE(v, i)	(v != 0)
#else
#define IS_MINE(v, i)	(v == i)
#endif

/* The queues. These are parts of a d_step. */

inline append(q, id)
{
	m = (q.at[0] != 0) + (q.at[1] != 0);
	q.at[m] = id
}

inline remove(q, id)
{
	q.at[0] = (q.at[0] == id -> NOBODY : q.at[0]);
	q.at[1] = (q.at[1] == id -> NOBODY : q.at[1]);
	q.at[2] = (q.at[2] == id -> NOBODY : q.at[2]);
	for (m : 0 .. CONSUMERS - 1) {
		if
		:: !q.at[m] -> q.at[m] = q.at[m + 1]; q.at[m + 1] = NOBODY
		:: else
		fi
	}
	skip
}

inline finish(id)
{
	t[id].at_cond = DONE;
	remove(open, id)
}

inline finish_closed()
{
	EACH(n) {
		t[n].at_cond = (t[n].at_cond == CLOSED -> DONE : t[n].at_cond)
	}
	timed = 0
}

inline close_queue()
{
	EACH(n) {
		t[n].at_cond = (t[n].at_cond == OPEN -> CLOSED : t[n].at_cond);
		open.at[n - 1] = NOBODY
	}
	skip
}

/* The lock */

#define LOCK_IS_FREE	(!owner || t[owner].dead)

inline reap()
{
	if
	:: t[owner].dead ->
		owner = NOBODY;
#ifndef BUG_DEATH_LEAVES_PARKED
		EACH(n) {
			t[n].at_lock = (t[n].at_lock == PARKED -> DONE : t[n].at_lock);
			parked.at[n - 1] = NOBODY
		}
#endif
	:: else
	fi;
	skip
}

inline die()
{
	t[me].dead = 1;
	telling = 1
}

inline mishap()
{
	mishaps < MISHAPS -> mishaps++
}

/* Steps at the Cond */

inline freeze()
{
	!bucket;
	assert(!freed);
	bucket = 1;
	busy = 1;
	state = stamp
}

inline thaw()
{
	assert(!freed);
	waiters = HEAD != NOBODY;
	stamp = state;
	state = 0;
	busy = 0;
	bucket = 0
}

/* Any step ends the polling, and first looks whether B has happened. */
inline first_waiter()
{
	w = HEAD;
	if
#ifndef BUG_STEP_MISSES_B
	:: t[w].polled && !IS_MINE(state, w) -> finish(w)
#endif
	:: else
	fi;
	t[w].polled = 0;
	state = 0
}

inline join()
{
	d_step { freeze() };
	atomic {
		d_step {
			oldest = (oldest == me -> NOBODY : oldest);
			append(open, me);
			t[me].at_cond = OPEN;
			first_waiter()
		};
		if
#ifdef BUG_POLLS_BEHIND_OTHERS
		:: true ->
#else
		:: HEAD == me ->
#endif
			t[me].polled = 1; state = me; polls = 1
		:: skip
		fi;
		d_step { thaw() }
	}
}

inline release_and_park()
{
	d_step {
		owner = NOBODY;
		t[me].at_lock = PARKED;
		append(parked, me)
	}
}

/* A has the bucket's lock, so only B can come between its load and its compare-and-swap. */
inline finish_polling()
{
	if
	:: t[me].polled && HEAD == me && IS_MINE(stamp, me) ->
		assert(!freed);
#ifndef BUG_A_LEAVES_INVITATION
		stamp = 0
#endif
	:: t[me].polled && HEAD == me && !IS_MINE(stamp, me) -> finish(me)
	:: else
	fi;
	t[me].polled = 0;
	polls = 0
}

/* Whatever ends the wait, take_result() comes first, and keeps a step off a Cond that is gone. */
inline give_up()
{
	if
#ifdef BUG_CLOSED_WAITER_SETTLES
	:: t[me].at_cond == CLOSED -> freeze(); thaw(); t[me].at_cond = DONE
#else
	:: t[me].at_cond == CLOSED -> t[me].at_cond = DONE
#endif
	:: t[me].at_cond == DONE
	:: d_step { t[me].at_cond == OPEN -> freeze(); finish(me); first_waiter(); thaw() }
	fi
}

inline forward()
{
	if
	:: HEAD && !t[HEAD].polled ->
		w = HEAD;
		finish(w);
#ifndef BUG_FORWARDS_ONCE
		t[w].owes = HEAD != NOBODY
#endif
	:: else
	fi;
#ifdef BUG_FORWARD_SETTLES
	freeze();
	first_waiter();
	thaw();
#endif
	skip
}

/* A requeue does not wake the task. The lock does, later. */
#define IS_CALLED	(t[me].reason || t[me].at_lock == DONE || \
			 (t[me].at_cond == DONE && (!t[me].requeued || LOCK_IS_FREE)))

inline forget_wait()
{
	t[me].at_cond = 0;
	t[me].at_lock = 0;
	t[me].owes = 0;
	t[me].requeued = 0;
	t[me].kicked = 0
}

proctype consumer(byte me)
{
	bit polls;

	/* They are alike, so they come in the order of their ids. */
end_arrive:
	atomic {
		arrivals + 1 == me && LOCK_IS_FREE;
		if
		:: arrivals++
		:: me > 1 -> goto end
		fi;
lock:		skip;
		d_step { reap(); owner = me; forget_wait() };
		if
		:: mishap(); t[me].reason = 0; die(); goto end
		:: tokens || over || t[me].reason ->
			tokens = tokens - (tokens > 0);
			t[me].reason = 0;
			owner = NOBODY;
			goto end
		:: !tokens && !over && !t[me].reason
		fi
	};

#ifdef BUG_RELEASE_BEFORE_JOIN
	release_and_park();
	join();
#else
	join();
	release_and_park();
#endif

	/* The choice is made before the sleep, or a reason to leave would hide a lost signal. */
	atomic {
		if
		:: d_step { polls && !bucket -> finish_polling() }
		:: !polls
		fi;
		if
		:: mishap(); t[me].reason = TIMEOUT
		:: mishap(); t[me].reason = KILL
		:: skip
		fi;
		t[me].asleep = 1
	};
end_asleep:
	do
	:: atomic { IS_CALLED && !bucket -> t[me].asleep = 0; give_up() }; break
	:: d_step {
		t[me].kicked && !t[me].reason && t[me].at_cond != DONE ->
		t[me].kicked = 0;
		reap()	/* look_at_lock() */
	}
	:: atomic {
		(IS_CALLED || t[me].kicked) && MAY_STALL ->
		mishaps++;
		stalled = 1;
		t[me].asleep = 0;
		goto end
	}
	od;

	atomic {
		!bucket;
#ifndef BUG_NO_RELAY
		if
		:: d_step { t[me].relays -> finish_closed() }
		:: !t[me].relays
		fi;
#endif
		t[me].relays = 0;
		t[me].kicked = 0;
		d_step { remove(parked, me) };
		t[me].at_lock = 0
	};

	/*
	 * One that OWES takes the lock in the module, so it either dies as the holder or
	 * forwards. One that does not may take it in user space, and die before that.
	 */
	if
	:: d_step {
		t[me].reason == KILL && !bucket ->
#ifndef BUG_KILLED_KEEPS_SIGNAL
		if
		:: t[me].owes -> forward()
		:: else
		fi;
#endif
		forget_wait();
		t[me].reason = 0;
		die()
	};
		goto end
	:: atomic { t[me].reason != KILL && LOCK_IS_FREE -> goto lock }
	:: atomic {
		t[me].reason != KILL && MAY_STALL ->
		mishaps++;
		stalled = 1;
		t[me].reason = 0;
		forget_wait()
	}
	fi;
end:	false
}

/* The producer */

#define CAN_REQUEUE(i)	(owner == me && t[i].at_lock == PARKED)

inline requeue(id)
{
	t[id].requeued = 1;
	t[id].at_lock = QUEUED;
	remove(parked, id)
}

inline signal_step()
{
	d_step { freeze() };
	atomic {
		d_step {
			first_waiter();
#ifdef BUG_SIGNAL_TAKES_SECOND
			chosen = (open.at[1] -> open.at[1] : HEAD);
#else
			chosen = HEAD;
#endif
			if
			:: chosen -> finish(chosen); t[chosen].owes = HEAD != NOBODY
			:: else
			fi;
			thaw()
		};
		if
		:: d_step { CAN_REQUEUE(chosen) -> requeue(chosen) }
		:: skip
		fi;
		chosen = NOBODY
	}
}

inline signal()
{
	atomic {
		oldest = (WAITS(HEAD) -> HEAD : open.at[1]);
		oldest = (t[oldest].at_lock -> oldest : NOBODY)
	};
	if
	:: !waiters
	/* B */
#ifdef BUG_B_IGNORES_BUSY
	:: d_step { stamp -> stamp = 0; waiters = 0 }
#else
	:: d_step { stamp && !busy -> stamp = 0; waiters = 0 }
#endif
	:: waiters && (!stamp || busy) -> signal_step()
	fi;
	d_step { assert(!WAITS(oldest)); oldest = NOBODY }
}

/* With the lock held, the last waiter is requeued, and wakes the rest when it is woken itself. */
inline broadcast_step()
{
	d_step { freeze() };
	atomic {
		d_step {
			first_waiter();
			chosen = (open.at[2] -> open.at[2] : open.at[1]);
			close_queue();
			thaw()
		};
		if
		:: chosen && owner == me ->
			t[chosen].at_cond = DONE;
			t[chosen].relays = 1;
			if
#ifdef BUG_RELAY_NOT_TIMED
			:: skip
#else
			:: timed = 1
#endif
			:: !stalled -> no_timer = 1
			fi;
			if
			:: d_step { CAN_REQUEUE(chosen) -> requeue(chosen) }
			:: skip
			fi
		:: d_step { finish_closed() }
		fi;
		chosen = NOBODY
	}
}

inline broadcast()
{
	if
	:: !waiters
	:: waiters -> broadcast_step()
	fi;
	atomic {
		assert(!WAITS(1) && !WAITS(2) && !WAITS(3));
		freed = 1;
		waiters = 1;
		stamp = STRANGER
	}
}

proctype producer(byte me)
{
	byte signals, chosen;

	do
	:: break
	:: atomic {
			!over && LOCK_IS_FREE ->
			d_step { reap(); owner = me };
			if
			:: signals < SIGNALS -> signals++; tokens++
			:: over = 1
			fi;
			if
			:: mishap(); die(); break
			:: owner = NOBODY
			:: skip
			fi
		};
		if
		:: over -> broadcast()
		:: else -> signal()
		fi;
		atomic {
			if
			:: owner == me && mishaps < MISHAPS -> mishaps++; die(); break
			:: owner = (owner == me -> NOBODY : owner)
			fi
		}
	od;
end:	false
}

#define SLEEPERS	(t[1].asleep || t[2].asleep || t[3].asleep)

/*
 * The timer, and tell_of_death(). That kicks the first parked waiter and the last,
 * since one of them may never run.
 */
init
{
	atomic {
		run consumer(1);
		run consumer(2);
		run consumer(3);
		run producer(PRODUCER)
	};
	do
	:: d_step { timed && !bucket -> finish_closed() }
	:: d_step {
		telling ->
		telling = 0;
#if defined(BUG_DEATH_TOLD_TO_FIRST_ONLY)
		t[parked.at[0]].kicked = parked.at[0] != NOBODY
#elif !defined(BUG_DEATH_NOT_TOLD)
		EACH(n) {
			if
			:: parked.at[n - 1] != NOBODY &&
			   (n == 1 || n == PRODUCER - 1 || parked.at[n % (PRODUCER - 1)] == NOBODY) ->
				t[parked.at[n - 1]].kicked = 1
			:: else
			fi
		}
		skip
#endif
	}
	:: atomic { timeout -> assert(!SLEEPERS || (!over && tokens <= stalled)); break }
	od
}

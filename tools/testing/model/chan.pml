/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A channel of two slots, after uapi/gosync_slots.h and uapi/gosync_channel.h: reserve and
 * commit, take and ack, passing and skipping, the late range, the events, a close and a death.
 *
 * Process 1 may die at any step. Either it is one of two senders, with one receiver, or one of
 * two receivers, with one sender. A lost wake-up, slot or message leaves a process asleep.
 *
 * Left out: the module's queue, so an event wakes all who sleep on it; the head and the tail,
 * as if they were never old; and the age of late messages. A receiver's walk, its search of the
 * late range and a search for the dead are one step each. Memory is sequentially consistent.
 */
#define CAP		2
#define MESSAGES	3
#define VICTIM		1

#define FREE		0
#define RESERVED	1
#define FULL		2
#define PASSED		3
#define TAKEN		5
#define LATE		6

#define READABLE	0
#define WRITABLE	1

/* A slot's state is one byte. */
#define STATE(phase, owner, lap)	((phase) | (owner) << 3 | (lap) << 5)
#define PHASE(s)	((s) & 7)
#define OWNER(s)	((s) >> 3 & 3)
#define LAP(s)		((s) >> 5)
#define LEAD		(LAP(s) - pos / CAP)
#define HERE		(pos % CAP)
#define BEHIND		((pos + 1) % CAP)

byte state[CAP], data[CAP];
byte late;			/* a bit for each slot in the range */
bool armed[2], closed, dead, recovered;
byte asleep[2];			/* a bit for each process whose ticket is up to date */
byte senders;
bool committed[MESSAGES + 1], taken[MESSAGES + 1], acked[MESSAGES + 1];

inline notify(event)
{
	atomic {
		if
		:: armed[event] -> armed[event] = false; asleep[event] = 0
		:: else
		fi
	}
}

/* A process arms only after an attempt has failed, and then makes another before it sleeps. */
inline wait(event)
{
	atomic {
		pos = 0; s = 0;
		if
		:: ticket -> !(asleep[event] & 1 << id); ticket = false
		:: else ->
			armed[event] = true; asleep[event] = asleep[event] | 1 << id; ticket = true;
#ifdef BUG_SLEEPS_WITHOUT_LOOKING_AGAIN
			!(asleep[event] & 1 << id); ticket = false
#endif
		fi
	}
}

inline reap(i)
{
	atomic {
		if
		:: OWNER(state[i]) == VICTIM && PHASE(state[i]) == TAKEN ->
#ifdef BUG_DROPS_A_DEAD_TAKERS_MESSAGE
			state[i] = STATE(FREE, 0, LAP(state[i]) + 1)
#else
			state[i] = STATE(LATE, 0, LAP(state[i]))
#endif
		:: OWNER(state[i]) == VICTIM && PHASE(state[i]) != TAKEN ->
			state[i] = STATE(FREE, 0, LAP(state[i]) + 1)
#ifdef BUG_REAP_TRUSTS_THE_DEAD_TO_ANNOUNCE
		:: PHASE(state[i]) == LATE -> mine = true
#endif
		:: else
		fi
	}
	atomic { late = late | (PHASE(state[i]) == LATE && !mine) << i; mine = false }
}

inline recover()
{
	atomic { reap(0); reap(1); recovered = true }
	atomic { notify(READABLE); notify(WRITABLE) }
}

/* Read the first slot from @pos on that is not @used. */
inline look(used)
{
	atomic {
		do
		:: s = state[HERE];
			if
			:: used -> pos++
			:: else -> break
			fi
		od;
		skip
	}
}

inline send(message)
{
	do
	:: look(LEAD > 0 || (LEAD == 0 && PHASE(s) != FREE));
		if
		:: LEAD == 0 && PHASE(s) == FREE ->
			atomic {
				if
				:: state[HERE] == s -> state[HERE] = STATE(RESERVED, id, LAP(s)); break
				:: else
				fi
			}
		:: LEAD < 0 ->
			if
			:: PHASE(s) > FULL && LAP(state[BEHIND]) >= (pos + 1) / CAP ->
				atomic {
					if
					:: state[HERE] == s -> state[HERE] = s + STATE(0, 0, 1); pos++
					:: else
					fi
				}
			:: else ->
				if
				:: dead && !recovered -> recover(); pos = 0
				:: else -> wait(WRITABLE)
				fi
			fi
		fi
	od;
	atomic { data[HERE] = message; ticket = false; asleep[WRITABLE] = asleep[WRITABLE] & ~(1 << id) }
	atomic {
		assert(OWNER(state[HERE]) == id);
		s = (PHASE(state[HERE]) == PASSED -> LATE : FULL);
		state[HERE] = STATE(s, 0, LAP(state[HERE]));
		committed[message] = true
	}
	atomic {
#ifndef BUG_COMMIT_DOES_NOT_ANNOUNCE
		late = late | (s == LATE) << HERE;
#endif
		s = 0; pos = 0
	}
	notify(READABLE)
}

/* It sends the messages from @first to @last. The last sender to finish or die closes. */
proctype sender(byte id, first, last)
{
	byte pos, s;
	bool ticket, mine;

	{
		do
		:: first <= last -> send(first); first++
		:: else -> break
		od
	} unless { dead && id == VICTIM };
	atomic { pos = 0; s = 0; ticket = 0; first = 0; senders--; closed = !senders }
	notify(READABLE)
}

/* Leaves @pos and @s at the first message in line, or @s at 0. */
inline walk_to_message()
{
	do
	:: look(LEAD > 0 || (LEAD == 0 && PHASE(s) > FULL));
		if
		:: LEAD == 0 && PHASE(s) == FULL -> break
		:: LEAD < 0 || (LEAD == 0 && PHASE(s) == FREE) -> s = 0; break
		:: LEAD == 0 && PHASE(s) == RESERVED ->
			if
			:: PHASE(state[BEHIND]) == FULL && LAP(state[BEHIND]) >= (pos + 1) / CAP ->
				atomic {
					if
					:: state[HERE] == s -> state[HERE] = STATE(PASSED, OWNER(s), LAP(s)); pos++
					:: else
					fi
				}
			:: else -> s = 0; break
			fi
		fi
	od
}

#define IS_LATE(i)	((late & 1 << i) && PHASE(state[i]) == LATE)

inline find_late()
{
	atomic {
		late = IS_LATE(0) | IS_LATE(1) << 1;
		if
		:: late -> pos = !(late & 1); s = state[pos]
		:: else
		fi
	}
}

proctype receiver(byte id)
{
	byte pos, s;
	bool ticket, mine;

	{
		do
		:: if
			:: dead && !recovered -> recover()
			:: else
			fi;
			atomic { walk_to_message(); pos = (s -> pos : 0) }
			find_late();
			atomic {
				if
				:: s && state[HERE] == s ->
					state[HERE] = STATE(TAKEN, id, LAP(s));
					assert(committed[data[HERE]] && !acked[data[HERE]]);
					/* Messages 1 and 2 have the same sender. */
					assert(data[HERE] != 2 || taken[1]);
					taken[data[HERE]] = true;
					ticket = false; asleep[READABLE] = asleep[READABLE] & ~(1 << id);
					mine = true
				:: else
				fi
			}
			if
			:: mine ->
				notify(WRITABLE);
				atomic {
					assert(OWNER(state[HERE]) == id);
					acked[data[HERE]] = true; data[HERE] = 0;
					state[HERE] = STATE(FREE, 0, LAP(state[HERE]) + 1);
					mine = false; pos = 0; s = 0
				}
				notify(WRITABLE);
#ifndef BUG_ACK_IGNORES_A_CLOSE
				if
				:: closed -> notify(READABLE)
				:: else
				fi
#endif
			:: !mine && s -> atomic { pos = 0; s = 0 }
			:: !mine && !s && closed && PHASE(state[0]) == FREE && PHASE(state[1]) == FREE ->
				assert(committed[1] == acked[1] && committed[2] == acked[2] &&
				       committed[3] == acked[3]);
				break
			:: else -> wait(READABLE)
			fi
		od
	} unless { dead && id == VICTIM }
}

init
{
	atomic {
		if
		:: senders = 2; run sender(VICTIM, 1, 2); run sender(2, 3, 3); run receiver(3)
		:: senders = 1; run receiver(VICTIM); run receiver(2); run sender(3, 1, 3)
		fi
	}
	if
	:: atomic {
		dead = true;
#ifndef BUG_DEATH_WAKES_NOBODY
		asleep[READABLE] = 0; asleep[WRITABLE] = 0
#endif
	}
	:: skip
	fi
}

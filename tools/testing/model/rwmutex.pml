/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The RWMutex that processes share: the fast paths of gosync_fast.h, and the steps
 * of sync/rwmutex.c and sync/slots.c, under the same names. wait.inc has the
 * waiting, says what can go wrong for a process, and what is left out.
 *
 * Three processes each take the lock once and release it. In runs without a
 * mishap, a writer may lock twice. Checked are:
 *
 *  - a writer is alone, and whoever follows a dead one is told;
 *  - no fast reader passes a writer for which the lock is reserved, and no writer
 *    an admitted reader that has not lapsed;
 *  - nobody is stranded, even by a waiter that never runs again or a placeholder
 *    whose task never comes back.
 *
 * A spin is the choice of when to try the fast path, or not to.
 */
#define DEATHS		1
#define DISTURBANCES	1
#define STALLS		1
#define MISHAPS		2	/* of those three kinds together */

#define AFTER_CALL		0
#define TOLD_ONLY_IF_TORN	false

#include "wait.inc"

/* The rest of the word. */
bit hidden_readers, crowded;

#define NO_READ		(owner || starving || busy || died)
#define NO_LOCK		(NO_READ || hidden_readers)

/* One or two slots of a cache line. A slot is a reader's id, or NOBODY at a count of 0. */
byte slots, slot[2];
bit seized[2];

/* One write lock clears CROWDED, and it takes another to rely on that. */
bit twice;

/* Variables of the step that is under way; all 0 between steps. */
byte found, at;
bit admitting;

#define READER		head[READERS]
#define WRITER		head[WRITERS]
#define SLOTS_IN_USE	(crowded -> slots : 1)
#define ANY_ADMITTED	(t[1].admitted || t[2].admitted || t[3].admitted)
#define AFTER_WRITER	(PC == UNLOCK_IOCTL && t[me].writes)

#define MAY_READ	(self && !t[self].writes && claim >= IN_TURN && \
			 (!WRITER || t[self].admitted || t[self].rank < t[WRITER].rank || \
			  (IS_AWAKE(first) && !t[READER].admitted && !reserved[WRITERS])))
#define MAY_WRITE	(MAY_TAKE && !t[READER].admitted && (!reserved[WRITERS] || first == WRITER))

inline record_holder()
{
	d_step {
		found = NOBODY;
		EACH(n) {
			t[n].record = t[n].record && !t[n].dead;
			found = (!found && t[n].record -> n : found)
		}
		skip
	}
}

/*
 * From its seizure to its store nobody else can change a slot, so the two are
 * one transition here. Between slots, readers come and go.
 */
inline reader_find()
{
	do
	:: d_step {
		!found && at < SLOTS_IN_USE ->
		if
		:: slot[at] && !t[slot[at]].dead ->
			found = slot[at];
#ifndef BUG_SLOT_NOT_SEIZED
			seized[at] = 1
#endif
		:: else ->
			slot[at] = NOBODY;
			seized[at] = 0
		fi;
		at++
	}
	:: atomic {
		found || at >= SLOTS_IN_USE ->
		at = 0;
		if
		:: !found -> record_holder()
		:: else
		fi;
		break
	}
	od
}

inline reader_add()
{
	do
	:: d_step { at < slots && slot[at] && !t[slot[at]].dead -> at++ }
	:: atomic {
		at == slots || !slot[at] || t[slot[at]].dead ->
		if
		:: at < slots -> slot[at] = self; seized[at] = 0; crowded = crowded || at
		:: at == slots && t[self].spare -> t[self].record = 1
		:: else -> t[self].again = 1
		fi;
		at = 0;
		if
		:: !t[self].again -> serve()
		:: else
		fi;
		break
	}
	od
}

/*
 * A lapsed reader that rejoins in front of an admitted one is admitted too. Otherwise
 * it would be first and not admitted, and a writer could pass those behind it. The module
 * gets this by admitting readers by their age.
 */
inline admit_rejoiner()
{
	d_step {
		EACH(n) {
			t[me].admitted = t[me].admitted ||
					 (IS_QUEUED(me) && !t[me].writes && t[n].admitted &&
					  t[me].rank < t[n].rank)
		}
		skip
	}
}

inline admit_readers()
{
	if
	:: d_step {
		!owner && READER && (reserved[READERS] || AFTER_WRITER || !WRITER) ->
		EACH(n) {
			t[n].admitted = IS_QUEUED(n) && !t[n].writes
		}
		reserved[READERS] = 0
	}
	:: owner || !reserved[READERS]
	fi
}

inline wake_admitted()
{
	EACH(n) {
#ifdef BUG_HOT_READER_FORGOTTEN
		wake(n, (t[n].admitted && n != self -> OFFERED : NEW))
#else
		wake(n, (t[n].admitted -> OFFERED : NEW))
#endif
	}
#ifndef BUG_ADMITTED_NOT_TIMED
	watch_head(READER, NOBODY)
#else
	skip
#endif
}

/* For a first writer, @found is the reader that it has to wait for. */
inline update_first()
{
	if
	:: found -> reserved[WRITERS] = 1
	:: else -> update_head(first)
	fi;
#ifdef BUG_READER_NOT_WATCHED
	found = NOBODY;
#endif
	d_step {
		found = (found -> found : owner);
		watch_head(first, found)
	}
}

inline set_flags()
{
	record_holder();
	d_step {
#ifdef BUG_RECORDS_NOT_SHOWN
		found = NOBODY;
#endif
#ifdef BUG_ADMITTED_NOT_SHOWN
		hidden_readers = found > 0;
#else
		hidden_readers = admitting || found;
#endif
		set_lock_flags((reserved[READERS] || reserved[WRITERS] || (admitting && WRITER)));
#ifdef BUG_READERS_NOT_BARRED
		starving = starving && owner;
#endif
		found = NOBODY;
		admitting = 0
	}
}

/* Others run only around the accesses to slots. A jump into the atomic sequence resumes it. */
inline settle()
{
	atomic {
		reap();
#ifndef BUG_REJOINER_NOT_ADMITTED
		admit_rejoiner();
#endif
		admit_readers();
		if
		:: !owner && MAY_READ -> goto read
		:: !owner && MAY_WRITE -> goto write
		:: else -> goto served
		fi;
take:		if
		:: !found -> assert(!ANY_ADMITTED); crowded = 0; owner = self; serve()
		:: else -> found = NOBODY
		fi;
served:		if
		:: !owner && !t[READER].admitted && WRITER && first == WRITER && !IS_AWAKE(first) &&
		   !(first == self && claim == BACKS_OFF) -> goto find
		:: else
		fi;
update:		admitting = !owner && t[READER].admitted;
		if
		:: d_step { admitting -> wake_admitted() }
		:: !admitting && first -> update_first()
		:: !admitting && !first
		fi;
		set_flags();
		leave_or_end_step();
		goto settled
	};
read:	reader_add();
	goto served;
write:	reader_find();
	goto take;
find:	reader_find();
	goto update;
settled: skip
}

inline release()
{
	if
	:: t[me].writes -> assert(owner == me); owner = NOBODY
	:: slot[0] == me -> slot[0] = NOBODY; seized[0] = 0
	:: slot[1] == me -> slot[1] = NOBODY; seized[1] = 0
	:: else -> assert(t[me].record); t[me].record = 0
	fi
}

/* @undo: the release is of something that the fast path should not have taken. */
inline released()
{
	PC = (undo -> LOCK_IOCTL : (twice && t[me].writes -> START : 0));
	twice = twice && (undo || !t[me].writes);
	undo = 0;
	i = 0
}

/* Of two that are alike, the one with the lower id starts first. */
#define MAY_START	(PC == START && (t[me - 1].pc != START || t[me - 1].writes != t[me].writes))

proctype process(byte me)
{
	bit saw_crowded, undo;
	byte i;

end:	do
	/* The death of one that holds nothing and has no placeholder changes nothing. */
	:: d_step {
		MAY_DIE && PC != START && (PC != LOCK_IOCTL || t[me].placeholder) ->
		die();
		i = 0; undo = 0; saw_crowded = 0
	}
	:: other_fates()

	/* A spinner that never finds a good moment. */
	:: d_step { MAY_START && !bucket -> PC = LOCK_IOCTL }

	/* __gosync_fast_rlock() */
	:: d_step {
		MAY_START && !t[me].writes && !NO_READ ->
		saw_crowded = crowded;
		PC = JOIN_SLOT
	}
	:: d_step {
		PC == PICK_SLOT ->
		if
		:: saw_crowded -> PC = JOIN_SLOT
		:: !saw_crowded && !NO_READ -> crowded = 1; PC = JOIN_SLOT
		:: else -> PC = LOCK_IOCTL; i = 0
		fi
	}
	:: d_step {
		PC == JOIN_SLOT ->
		if
		:: !slot[i] -> slot[i] = me; PC = RECHECK; saw_crowded = 0
		:: slot[i] && i + 1 < slots -> i++; PC = PICK_SLOT
		:: else -> PC = LOCK_IOCTL; i = 0; saw_crowded = 0
		fi
	}
	:: d_step {
		PC == RECHECK ->
		if
#if defined(BUG_READER_IGNORES_BUSY)
		:: !(owner || starving || died) && (crowded || !i) ->
#elif defined(BUG_CROWDED_NOT_RECHECKED)
		:: !NO_READ ->
#else
		:: !NO_READ && (crowded || !i) ->
#endif
			assert(!reserved[WRITERS]);
			enter(false)
		:: else -> undo = 1; PC = RELEASE
		fi;
		i = 0
	}

	/* __gosync_fast_wlock(), without the first look, which exclusion must not need. */
	:: d_step {
		MAY_START && t[me].writes && !NO_LOCK ->
		assert(!ANY_ADMITTED);
		owner = me;
		saw_crowded = crowded;
		PC = SCAN
	}
	:: d_step {
		PC == SCAN ->
		if
		:: slot[i] -> undo = 1; PC = RELEASE; i = 0; saw_crowded = 0
		:: !slot[i] && saw_crowded && !i -> i++
		:: else -> PC = UNCROWD; i = 0
		fi
	}
	:: d_step {
		PC == UNCROWD ->
		crowded = crowded && (busy || !saw_crowded);
		saw_crowded = 0;
		enter(false)
	}

	:: d_step { PC == INSIDE -> go_outside(); PC = RELEASE }

	/* __gosync_fast_unlock() and __gosync_fast_runlock() */
	:: d_step {
		PC == RELEASE ->
		i = slot[1] == me;
		if
		:: t[me].writes && !died && !MUST_WAKE -> owner = NOBODY; released()
		:: slot[i] == me && !seized[i] -> slot[i] = NOBODY; released()
		:: else -> PC = UNLOCK_IOCTL; i = 0
		fi
	}
	/* The step that is under way may have the slot seized for a moment. */
	:: d_step { PC == RELEASE && busy -> PC = UNLOCK_IOCTL }

	:: atomic { begin_step() };
		do
		:: settle()
		od
	od
}

/* Two readers and a writer, with a slot and a record or a slot each; or two writers. */
init
{
	atomic {
		t[1].pc = START;
		t[2].pc = START;
		t[3].pc = START;
		t[3].writes = 1;
		if
		:: slots = 2; twice = 1; mishaps = MISHAPS
		:: slots = 1
		:: slots = 2
		:: slots = 1; t[2].writes = 1
		fi;
		run process(1);
		run process(2);
		run process(3)
	}
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The shared RWMutex: the fast paths of gosync_fast.h, and the steps of
 * core/rwmutex.c and core/slots.c, under the same names.
 *
 * Three processes each take the lock once and release it. One of them may die
 * at any point in user space, and one wait may be disturbed: it is a try, times
 * out, is ticked, or is interrupted and perhaps restarted. Failing both, a
 * writer may lock twice. Checked are:
 *
 *  - a writer is alone, and whoever follows a dead one is told;
 *  - no fast reader passes a starving writer, and no writer admitted readers;
 *  - nobody is stranded, which would be an invalid end state. Every run also
 *    exists without a tick, so none is relied on.
 *
 * Any comparison of times may go either way. A spin is the choice of when to
 * try the fast path, or not to. Memory is sequentially consistent, a process has
 * one thread, and there are fewer waiters and records than a batch.
 */
#define TASKS		3
#define NOBODY		0	/* ids start at 1 */
#define DEATHS		1
#define DISTURBANCES	1

mtype = {
	/* Where a process is: in user space, */
	START, PICK_SLOT, JOIN_SLOT, RECHECK, SCAN, UNCROWD, INSIDE, RELEASE, RESTART,
	/* or in the module. */
	LOCK_IOCTL, UNLOCK_IOCTL, QUEUED,
	/* Why a waiter takes a step that nobody asked for. */
	TIMEOUT, SIGNAL, TICK,
	/* How a wait ends, besides the first two of those. */
	GRANTED, OWNERDEAD
};

/*
 * The word; LOCKED is an owner other than NOBODY. BUSY turns every fast path
 * away, so a step can work in place, and BUSY stands for the bucket's lock too.
 */
byte owner;
bit busy, woken, starving, waiters, died, hidden_readers, crowded;

#define NO_READ		(owner || starving || busy || died)
#define NO_LOCK		(NO_READ || hidden_readers)
#define MUST_WAKE	(starving || busy || (waiters && !woken))

/* One or two slots of a cache line. A slot is a reader's id, or NOBODY at a count of 0. */
byte slots, slot[2];
bit seized[2];

typedef task {
	bit writes, dead, record, spare;
	bit awake, again, admitted;
	byte rank;	/* by age among all who wait, from 1; 0 if not queued */
	byte watch;	/* whose death kicks it */
	mtype result
};
task t[TASKS + 1];

/* The two queues. */
byte queued, reader, writer, first;
bit readers_starve, writers_starve;

/* Variables of the step that is under way; all 0 between steps. */
byte self, next, found, at, n;
bit polite, after_writer, admitting;

/* What the checks know. */
byte readers_inside, deaths, disturbances;
bit writer_inside, torn;

#define SELF_WANTS(w)	(self && t[self].rank && t[self].writes == w && !polite)
#define MAY_READ	(!writer || t[self].admitted || t[self].rank < t[writer].rank || \
			 (t[first].awake && !t[reader].admitted && !writers_starve))
#define SLOTS_IN_USE	(crowded -> slots : 1)
#define EACH_TASK	for (n : 1 .. TASKS)

inline find_heads()
{
	reader = NOBODY;
	writer = NOBODY;
	first = NOBODY;
	EACH_TASK {
		if
		:: t[n].rank && t[n].writes && (!writer || t[n].rank < t[writer].rank) -> writer = n
		:: t[n].rank && !t[n].writes && (!reader || t[n].rank < t[reader].rank) ->
			reader = n
		:: else
		fi;
		first = (t[n].rank == 1 -> n : first)
	}
	n = 0;
	readers_starve = readers_starve && reader;
	writers_starve = writers_starve && writer
}

/* A restarted wait keeps its age, and so may come anywhere. */
inline enqueue(w, restarted)
{
	if
	:: restarted && queued >= 1 -> at = 1
	:: restarted && queued >= 2 -> at = 2
	:: at = queued + 1
	fi;
	queued++;
	d_step {
		EACH_TASK {
			t[n].rank = t[n].rank + (t[n].rank >= at)
		}
		t[w].rank = at;
		at = 0;
		find_heads()
	}
}

inline finish(w, how)
{
	d_step {
		EACH_TASK {
			t[n].rank = t[n].rank - (t[n].rank > t[w].rank)
		}
		queued--;
		t[w].rank = 0;
		t[w].awake = 0;
		t[w].again = 0;
		t[w].admitted = 0;
		t[w].watch = NOBODY;
		t[w].result = how;
		find_heads()
	}
}

/* A handoff may end the episode. */
inline serve(w)
{
	if
	:: w == writer && writers_starve -> writers_starve = 0
	:: skip
	fi;
	finish(w, (died -> OWNERDEAD : GRANTED))
}

inline record_holder()
{
	d_step {
		found = NOBODY;
		EACH_TASK {
			t[n].record = t[n].record && !t[n].dead;
			found = (!found && t[n].record -> n : found)
		}
		n = 0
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

inline serve_reader()
{
	do
	:: d_step { at < slots && slot[at] && !t[slot[at]].dead -> at++ }
	:: atomic {
		at < slots && (!slot[at] || t[slot[at]].dead) ->
		slot[at] = self;
		seized[at] = 0;
		crowded = crowded || at;
		at = 0;
		serve(self);
		break
	}
	:: atomic {
		at == slots ->
		at = 0;
		if
		:: t[self].spare -> t[self].record = 1; serve(self)
		:: else -> t[self].again = 1
		fi;
		break
	}
	od
}

inline reap()
{
	if
	:: t[owner].dead ->
		owner = NOBODY;
#ifndef BUG_DEATH_NOT_TOLD
		died = 1
#endif
	:: else
	fi
}

inline admit_readers()
{
	if
	:: !owner && reader && (readers_starve || after_writer || !writer) ->
		d_step {
			EACH_TASK {
				t[n].admitted = t[n].rank && !t[n].writes
			}
			n = 0;
			readers_starve = 0
		}
	:: owner || !readers_starve
	fi
}

inline next_writer()
{
	if
	:: owner || t[reader].admitted
	:: else ->
		if
		:: writers_starve -> next = (first == writer -> writer : NOBODY)
		:: else -> next = (SELF_WANTS(1) -> self : NOBODY)
		fi
	fi
}

inline wake_admitted()
{
	d_step {
		EACH_TASK {
#ifdef BUG_POLITE_READER_FORGOTTEN
			t[n].awake = t[n].awake || (t[n].admitted && n != self)
#else
			t[n].awake = t[n].awake || t[n].admitted
#endif
		}
		n = 0
	}
}

#define FIRST_STARVES	(first == writer -> writers_starve : readers_starve)

inline tend()
{
	if
	:: first == self && polite && !FIRST_STARVES -> t[first].awake = 1
	:: else ->
		if
		:: !owner -> t[first].awake = 1
		:: owner && first == writer -> writers_starve = 1
		:: owner && first == reader -> readers_starve = 1
		:: owner
		fi
	fi
}

/* For a first writer, @found is the reader that it has to wait for. */
inline tend_first()
{
	if
	:: found -> writers_starve = 1
	:: !found && !t[first].again -> tend()
	:: else
	fi;
#ifdef BUG_READER_NOT_WATCHED
	found = NOBODY;
#endif
	if
	:: !t[first].awake && (found || owner) -> t[first].watch = (found -> found : owner)
	:: else
	fi
}

inline set_flags()
{
	record_holder();
#ifdef BUG_RECORDS_NOT_SHOWN
	found = NOBODY;
#endif
	hidden_readers = admitting || found;
	starving = readers_starve || writers_starve || (admitting && writer);
#ifdef BUG_READERS_NOT_BARRED
	starving = starving && owner;
#endif
#ifdef BUG_ADMITTED_NOT_SHOWN
	hidden_readers = found > 0;
#endif
	woken = t[first].awake;
	waiters = queued > 0;
	found = NOBODY;
	admitting = 0
}

inline settle()
{
	atomic {
		reap();
		admit_readers();
		next = (!owner && SELF_WANTS(0) && MAY_READ -> self : NOBODY)
	}
	if
	:: d_step { next -> next = NOBODY }; serve_reader()
	:: else
	fi;

	atomic { next_writer() }
	if
	:: next ->
		reader_find();
		atomic {
			if
			:: !found -> crowded = 0; owner = next; serve(next)
			:: else
			fi;
			found = NOBODY;
			next = NOBODY
		}
	:: else
	fi;

	if
	:: !owner && !t[reader].admitted && writer && first == writer && !t[first].awake &&
	   !(first == self && polite) -> reader_find()
	:: else
	fi;
	atomic {
		admitting = !owner && t[reader].admitted;
		if
		:: admitting -> wake_admitted()
		:: !admitting && first -> tend_first()
		:: else
		fi;
		set_flags()
	}
}

inline disturb()
{
	if
	:: disturbances < DISTURBANCES ->
		disturbances++;
		if
		:: reason = TIMEOUT
		:: reason = SIGNAL
		:: pc == QUEUED -> reason = TICK
		fi
	:: reason = 0
	fi
}

inline enter(told)
{
	assert(!writer_inside && (!t[me].writes || !readers_inside));
	assert(told || !torn);
	writer_inside = t[me].writes;
	readers_inside = readers_inside + !t[me].writes;
	pc = INSIDE
}

inline leave()
{
	readers_inside = readers_inside - !t[me].writes;
	writer_inside = 0
}

/* @undo: the release is of something that the fast path should not have taken. */
inline released()
{
	pc = (undo -> LOCK_IOCTL : 0);
	undo = 0;
	i = 0
}

/* The start of a step: gosync_join(), step_again() or gosync_change(). */
inline freeze()
{
	busy = 1;
	if
	:: pc == LOCK_IOCTL ->
		self = me;
		disturb();
		if
		:: !reason -> polite = 1
		:: skip
		fi;
		enqueue(me, restarted);
		restarted = 0
	:: pc == QUEUED ->
		self = me;
		t[me].spare = t[me].spare || t[me].again;
		t[me].awake = 0;
		t[me].again = 0;
		t[me].watch = (t[t[me].watch].dead -> NOBODY : t[me].watch);
		if
		:: reason == SIGNAL -> finish(me, SIGNAL)
		:: reason == TICK -> reason = 0
		:: else
		fi
	:: pc == UNLOCK_IOCTL && t[me].writes ->
		assert(owner == me);
		owner = NOBODY;
		after_writer = 1
	:: pc == UNLOCK_IOCTL && !t[me].writes ->
		if
		:: slot[0] == me -> slot[0] = NOBODY; seized[0] = 0
		:: slot[1] == me -> slot[1] = NOBODY; seized[1] = 0
		:: else -> assert(t[me].record); t[me].record = 0
		fi
	fi
}

inline thaw()
{
	if
	:: pc == UNLOCK_IOCTL -> released()
	:: else ->
		pc = QUEUED;
		if
		:: !t[me].rank -> reason = 0
		:: t[me].rank && !reason -> disturb()
		:: else
		fi
	fi;
	self = NOBODY;
	polite = 0;
	after_writer = 0;
	busy = 0
}

#define IN_USER_SPACE	(pc && pc != QUEUED)
#define CALLED		(t[me].awake || t[me].again || t[t[me].watch].dead || reason)
#define STEP_IS_DUE	(pc == LOCK_IOCTL || pc == UNLOCK_IOCTL || \
			 (pc == QUEUED && t[me].rank && CALLED))
#define GIVES_UP	(self && t[me].rank && reason && (!t[me].again || reason == SIGNAL))

proctype process(byte me)
{
	mtype pc = START, reason;
	bit saw_crowded, undo, restarted;
	byte i;

	do
	/* One write lock clears CROWDED, and it takes another to rely on that. */
	:: d_step {
		!pc && t[me].writes && slots == 2 && !deaths && !disturbances ->
		deaths = DEATHS;
		disturbances = DISTURBANCES;
		pc = START
	}
	:: !pc -> break

	:: d_step {
		IN_USER_SPACE && deaths < DEATHS ->
		deaths++;
		t[me].dead = 1;
		if
		:: pc == INSIDE -> torn = t[me].writes; leave()
		:: else
		fi;
		pc = 0; i = 0; undo = 0; saw_crowded = 0; restarted = 0
	}

	/* A spinner that never finds a good moment. */
	:: d_step { pc == START -> pc = LOCK_IOCTL }

	/* __gosync_fast_rlock() */
	:: d_step {
		pc == START && !t[me].writes && !NO_READ ->
		saw_crowded = crowded;
		pc = JOIN_SLOT
	}
	:: d_step {
		pc == PICK_SLOT ->
		if
		:: saw_crowded -> pc = JOIN_SLOT
		:: !saw_crowded && !NO_READ -> crowded = 1; pc = JOIN_SLOT
		:: else -> pc = LOCK_IOCTL; i = 0
		fi
	}
	:: d_step {
		pc == JOIN_SLOT ->
		if
		:: !slot[i] -> slot[i] = me; pc = RECHECK; saw_crowded = 0
		:: slot[i] && i + 1 < slots -> i++; pc = PICK_SLOT
		:: else -> pc = LOCK_IOCTL; i = 0; saw_crowded = 0
		fi
	}
	:: d_step {
		pc == RECHECK ->
		if
#if defined(BUG_READER_IGNORES_BUSY)
		:: !(owner || starving || died) && (crowded || !i) ->
#elif defined(BUG_CROWDED_NOT_RECHECKED)
		:: !NO_READ ->
#else
		:: !NO_READ && (crowded || !i) ->
#endif
			assert(busy || !writers_starve);
			enter(false)
		:: else -> undo = 1; pc = RELEASE
		fi;
		i = 0
	}

	/* __gosync_fast_wlock(), without the first look, which exclusion must not need. */
	:: d_step {
		pc == START && t[me].writes && !NO_LOCK ->
		assert(!t[reader].admitted);
		owner = me;
		saw_crowded = crowded;
		pc = SCAN
	}
	:: d_step {
		pc == SCAN ->
		if
		:: slot[i] -> undo = 1; pc = RELEASE; i = 0; saw_crowded = 0
		:: !slot[i] && saw_crowded && !i -> i++
		:: else -> pc = UNCROWD; i = 0
		fi
	}
	:: d_step {
		pc == UNCROWD ->
		crowded = crowded && (busy || !saw_crowded);
		saw_crowded = 0;
		enter(false)
	}

	:: d_step { pc == INSIDE -> leave(); pc = RELEASE }

	/* __gosync_fast_unlock() and __gosync_fast_runlock() */
	:: d_step {
		pc == RELEASE ->
		i = slot[1] == me;
		if
		:: t[me].writes && !died && !MUST_WAKE -> owner = NOBODY; released()
		:: slot[i] == me && !seized[i] -> slot[i] = NOBODY; released()
		:: else -> pc = UNLOCK_IOCTL; i = 0
		fi
	}
	/* The step that is under way may have the slot seized for a moment. */
	:: d_step { pc == RELEASE && busy -> pc = UNLOCK_IOCTL }

	/* The wait's result is published after the thaw. */
	:: d_step {
		pc == QUEUED && !t[me].rank && !busy ->
		if
		:: t[me].result == SIGNAL -> pc = RESTART
		:: t[me].result == TIMEOUT -> pc = 0
		:: else -> enter(t[me].result == OWNERDEAD)
		fi;
		t[me].result = 0;
		t[me].spare = 0;
		reason = 0
	}
	:: d_step { pc == RESTART -> pc = LOCK_IOCTL; restarted = 1 }
	/* Stopped, and never continued. */
	:: d_step { pc == RESTART -> pc = 0 }

	:: atomic { !busy && STEP_IS_DUE -> freeze() };
		do
		:: settle();
			if
			:: atomic {
				GIVES_UP ->
				finish(me, reason);
#ifdef BUG_LEAVER_DOES_NOT_SETTLE
				thaw();
				break
#endif
			}
			:: atomic { !GIVES_UP -> thaw(); break }
			fi
		od
	od
}

/* Two readers and a writer, with a slot and a record or a slot each; or two writers. */
init
{
	atomic {
		t[3].writes = 1;
		if
		:: slots = 1
		:: slots = 2
		:: slots = 1; t[2].writes = 1
		fi;
		run process(1);
		run process(2);
		run process(3)
	}
}

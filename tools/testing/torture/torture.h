/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Actors, which are kthreads and threads of processes, use the primitives at
 * random and check each other. A supervisor kills, stops and signals them. Now
 * and then it has them all park, which shows that none is stuck, and audits the
 * objects. They meet in the arena, which the module lets processes map.
 */
#ifndef GOSYNC_TORTURE_H
#define GOSYNC_TORTURE_H

#ifdef __KERNEL__
#include <gosync/gosync.h>
#include <linux/string.h>
#else
#include <errno.h>
#include <gosync.h>
#include <kselftest.h>
#include <stdbool.h>
#include <stdint.h>
#endif

#define NR_PROCESSES	5
#define NR_THREADS	2	/* of each process */
#define FIRST_KTHREAD	(NR_PROCESSES * NR_THREADS)
#define NR_ACTORS	16
#define NR_ONCES	256
#define NR_TOKENS	2

#define GET(x)		__atomic_load_n(&(x), __ATOMIC_SEQ_CST)
#define PUT(x, v)	__atomic_store_n(&(x), v, __ATOMIC_SEQ_CST)
#define INC(x)		__atomic_fetch_add(&(x), 1, __ATOMIC_SEQ_CST)
#define SET(x, bits)	__atomic_fetch_or(&(x), bits, __ATOMIC_SEQ_CST)
#define CLEAR(x, bits)	__atomic_fetch_and(&(x), ~(bits), __ATOMIC_SEQ_CST)

enum primitive { MUTEX, RWMUTEX, SEMA, WAITGROUP, ONCE, NR_PRIMITIVES };
enum scope { SHARED, KERNEL, NR_SCOPES };
enum manner { FOREVER, TRY, TIMED, INTERRUPTIBLE, KILLABLE, NR_MANNERS };
enum fault { NO_FAULT, PROCESS_BARGES, KTHREAD_BARGES, DEATH_HIDDEN, NEVER_UNLOCKED };

/*
 * A guard has a bit for each actor in each of these roles, all in one word so
 * that an actor sees them as they were at the moment it came in.
 *
 * ALONE	is inside, and nobody else may be
 * SHARING	is inside, as a reader, with a token, or counted by a WaitGroup
 * AT_STAKE	is in a call that may leave it the owner of something
 * DOOMED	is being killed, so its other bits may be those of a dead actor
 */
enum role { ALONE, SHARING, AT_STAKE, DOOMED };

#define AS(role, actors)	((uint64_t)(actors) << (role) * NR_ACTORS)
#define WHO(role, roles)	((uint16_t)((roles) >> (role) * NR_ACTORS))

struct guard {
	uint64_t roles;
	unsigned int dirty;		/* the next to come in must be told EOWNERDEAD */
	unsigned int room;		/* for how many to share */

	/* Since the last audit. */
	unsigned int deaths_at_stake, deaths_inside, repairs;

	unsigned long taken, refused, ownerdead, waits, holders_killed;
};

struct site {
	struct gosync_mutex mutex;
	struct gosync_rwmutex rwmutex;
	struct gosync_sema sema;
	struct gosync_sema empty;	/* for a case of a select that is never ready */
	struct gosync_waitgroup waitgroup;
	struct gosync_cond conds[NR_PRIMITIVES];
	struct guard guards[NR_PRIMITIVES];

	/* Odd while the WaitGroup counts that actor. */
	unsigned int errands[NR_ACTORS];

	struct onces {
		struct gosync_once once[NR_ONCES];
		bool succeeded[NR_ONCES];
		unsigned int next;	/* those before it have returned 0 to somebody */
	} onces;
};

struct arena {
	struct site sites[NR_SCOPES];
	enum primitive focus;		/* what most actors use just now, so that they meet */
	enum fault fault;
	unsigned int pause;		/* while not 0, actors copy it to parked[] and wait */
	unsigned int parked[NR_ACTORS];
	pid_t pids[NR_ACTORS];
	unsigned int failures;
	char reports[NR_ACTORS][128];	/* of the first failures */
	unsigned int reported;		/* 0, or 1 more than the first of those to be complete */
};

struct actor {
	struct arena *arena;
	unsigned int index;
	uint64_t random;
	const struct lock_type *type;	/* in use now */
};

/* One way to use one object. The calls return 0 or a positive errno. */
struct lock_type {
	void (*exercise)(struct actor *a);
	enum scope scope;
	enum primitive primitive;
	enum role role;
	int (*take)(struct site *s, enum manner how, unsigned int us);
	int (*release)(struct site *s);
	/* On the lock's Cond, or for the WaitGroup. */
	int (*wait)(struct site *s, enum manner how, unsigned int us);
	int (*repair)(struct site *s);
	/* What it takes comes back by itself after a death. */
	bool lent;
};

#define DEFINE_VOID(name, call)			\
	static inline int name(struct site *s)	\
	{					\
		call;				\
		return 0;			\
	}

/* These calls are spelt alike in the kernel and in the library. */
DEFINE_VOID(put_mutex, gosync_mutex_unlock(&s->mutex))
DEFINE_VOID(put_write, gosync_rwmutex_unlock(&s->rwmutex))
DEFINE_VOID(put_read, gosync_rwmutex_runlock(&s->rwmutex))
DEFINE_VOID(put_token, gosync_sema_release(&s->sema, 1))
DEFINE_VOID(put_count, gosync_waitgroup_done(&s->waitgroup))

/* actor.c */
unsigned int random_below(uint64_t *state, unsigned int n);
const char *scope_name(enum scope scope);
const char *primitive_name(enum primitive primitive);
void torture_report(struct arena *arena, const char *scope, const char *object, const char *what);
void torture_fail(struct arena *arena, enum scope scope, enum primitive p, const char *what);
void exercise_lock(struct actor *a);
void exercise_waitgroup(struct actor *a);
void exercise_once(struct actor *a);
void act(struct actor *a);

/* kernel_locks.c and user_locks.c */
extern const struct lock_type lock_types[];
extern const unsigned int nr_lock_types;
void nap(unsigned int us);

#ifndef __KERNEL__
/* audit.c */
void doom(struct arena *arena, unsigned int actors);
void bury(struct arena *arena, unsigned int actors);
void audit(struct arena *arena);
#endif

#endif

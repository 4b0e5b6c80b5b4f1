// SPDX-License-Identifier: MIT
#include "contend.h"

/* Past the user's cap on records a reader is told, and can do better than to wait. */
static bool must_repeat(int err)
{
	return err && err != ENOMEM && gosync_outwait(err);
}

static void change(const char *call, unsigned long cmd, void *rw, unsigned int flags)
{
	gosync_must_hold(call, gosync_op_surely(cmd, rw, 0, flags));
}

/* The calls for a struct gosync_@name, which has that @shape. */
#define DEFINE_RWMUTEX(name, shape)								\
static int name##_lock(struct gosync_##name *rw, struct gosync_wait *args)			\
{												\
	return gosync_write_acquired(rw, gosync_contend(&rw->word, shape, GOSYNC_WANT_WRITE,	\
							GOSYNC_IOC_RWMUTEX_LOCK, args));	\
}												\
												\
static int name##_rlock(struct gosync_##name *rw, struct gosync_wait *args)			\
{												\
	return gosync_acquired(rw, gosync_contend(&rw->word, shape, GOSYNC_WANT_READ,		\
						  GOSYNC_IOC_RWMUTEX_RLOCK, args));		\
}												\
												\
int gosync_##name##_lock(struct gosync_##name *rw)						\
{												\
	return gosync_must_hold(__func__, PERSIST(name##_lock(rw, WAIT_FOREVER)));		\
}												\
												\
int gosync_##name##_rlock(struct gosync_##name *rw)						\
{												\
	int err;										\
												\
	do {											\
		err = name##_rlock(rw, WAIT_FOREVER);						\
	} while (must_repeat(err));								\
	return err == ENOMEM ? err : gosync_must_hold(__func__, err);				\
}												\
												\
int gosync_##name##_trylock(struct gosync_##name *rw)						\
{												\
	return name##_lock(rw, WAIT_TRY);							\
}												\
												\
int gosync_##name##_tryrlock(struct gosync_##name *rw)						\
{												\
	return name##_rlock(rw, WAIT_TRY);							\
}												\
												\
DEFINE_UNTIL(gosync_##name##_lock_until, name##_lock(rw, &args), struct gosync_##name *rw)	\
DEFINE_UNTIL(gosync_##name##_rlock_until, name##_rlock(rw, &args), struct gosync_##name *rw)	\
												\
void gosync_##name##_unlock(struct gosync_##name *rw)						\
{												\
	gosync_releasing(rw);									\
	gosync_unlock_word(__func__, &rw->word, shape, GOSYNC_IOC_RWMUTEX_UNLOCK);		\
}												\
												\
void gosync_##name##_runlock(struct gosync_##name *rw)						\
{												\
	unsigned int id = __gosync_self();							\
												\
	gosync_releasing(gosync_readers_of(rw));						\
	MUST(gosync_runlock_at(&rw->word, shape, id, __gosync_first_slot(shape, id)));		\
}												\
												\
void gosync_##name##_abandon(struct gosync_##name *rw)						\
{												\
	gosync_releasing(rw);									\
	change(__func__, GOSYNC_IOC_RWMUTEX_UNLOCK, rw, SHAPE_FLAGS(shape) | GOSYNC_OP_ABANDON);	\
}												\
												\
void gosync_##name##_consistent(struct gosync_##name *rw)					\
{												\
	change(__func__, GOSYNC_IOC_RWMUTEX_CONSISTENT, rw, SHAPE_FLAGS(shape));		\
}

DEFINE_RWMUTEX(rwmutex, 0)
DEFINE_RWMUTEX(small_rwmutex, GOSYNC_SMALL_SHAPE)

int __gosync_rwmutex_rlock(struct gosync_rwmutex *rw)
	__attribute__((__alias__("gosync_rwmutex_rlock")));

void __gosync_rwmutex_runlock(struct gosync_rwmutex *rw, unsigned int slot)
{
	gosync_must_hold("gosync_rwmutex_runlock", gosync_runlock_at(&rw->word, 0, __gosync_self(), slot));
}

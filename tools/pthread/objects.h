/* SPDX-License-Identifier: MIT */
/*
 * How gosync's objects lie inside glibc's. This is a stored format: each object has
 * a mark with its version, 1, by which every process tells that it has been taken
 * over. An object without that mark, or with another version's, is left to glibc.
 *
 * To glibc a lock that has been taken over is held by somebody else, for good. So a
 * process without this library waits for it, and its try fails with EBUSY. Such a
 * process writes to the fields that glibc waits with, so ours keep clear of those.
 *
 * A word has to be aligned to 8 bytes, and a 32-bit program aligns the objects only
 * to 4. So there the layout depends on the address.
 */
#ifndef GOSYNC_PTHREAD_OBJECTS_H
#define GOSYNC_PTHREAD_OBJECTS_H

#include <linux/gosync_word.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define IS_64_BIT	(sizeof(long) == 8)

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ &&
	       offsetof(pthread_mutex_t, __data.__kind) == (IS_64_BIT ? 16 : 12) &&
	       offsetof(pthread_rwlock_t, __data.__cur_writer) == (IS_64_BIT ? 24 : 28) &&
	       sizeof(pthread_rwlock_t) == (IS_64_BIT ? 56 : 32) && sizeof(pthread_cond_t) == 48,
	       "glibc has other layouts on this architecture");

typedef uint32_t __attribute__((__may_alias__)) field_t;

/* Other threads may be using the field, but nothing is ordered by it. */
#define GET(field)		__atomic_load_n(field, __ATOMIC_RELAXED)
#define SET(field, value)	__atomic_store_n(field, value, __ATOMIC_RELAXED)

/* 4 if @object is not aligned to 8 bytes, and otherwise 0. */
static inline unsigned int skew_of(const void *object)
{
	return IS_64_BIT ? 0 : (uintptr_t)object & 4;
}

static inline void *part_of(void *object, unsigned int offset)
{
	return (char *)object + offset;
}

/*
 * A mutex. glibc finds __lock taken, and in the low bits of __kind an error-checking
 * mutex, which only its owner can unlock. __owner is never a thread's id.
 *
 *			word	owner	depth
 *	64-bit		24	8	4
 *	32-bit		16	8	4
 *	32-bit, skewed	4	16	20
 *
 * The owner is set while a thread is between its lock call and its unlock call. The
 * depth counts further holds of a recursive mutex.
 */
#define GLIBC_CONTENDED		2
#define GLIBC_KIND		(PTHREAD_MUTEX_ERRORCHECK | 0x80)	/* and process-shared */
#define MUTEX_RECURSIVE		0x00000400
#define MUTEX_ERRORCHECK	0x00000800
#define MUTEX_ROBUST		0x00001000
#define MUTEX_PRIVATE		0x00002000
#define MUTEX_UNRECOVERABLE	0x00004000
#define MUTEX_MARK		0x00610000
#define MUTEX_MARK_MASK		0x00ff0000
#define MUTEX_COND_WAITERS	0xff000000	/* of a private one; it wraps */
#define MUTEX_OWNED		0x80000000	/* in the owner, beside the thread's id */

static inline field_t *mutex_kind(pthread_mutex_t *m)
{
	return part_of(m, offsetof(pthread_mutex_t, __data.__kind));
}

static inline bool mutex_is_ours(pthread_mutex_t *m)
{
	return (GET(mutex_kind(m)) & MUTEX_MARK_MASK) == MUTEX_MARK;
}

static inline struct gosync_word *mutex_word(pthread_mutex_t *m)
{
	return part_of(m, IS_64_BIT ? 24 : skew_of(m) ? 4 : 16);
}

static inline field_t *mutex_owner(pthread_mutex_t *m)
{
	return part_of(m, skew_of(m) ? 16 : 8);
}

static inline field_t *mutex_depth(pthread_mutex_t *m)
{
	return part_of(m, skew_of(m) ? 20 : 4);
}

/*
 * An rwlock. In __readers, at 0, glibc finds a writer inside and a crowd of readers that
 * wait, to which its own add. Its futexes, at 8 and 12, are 1. But in 32 bits we need
 * the second, so there a writer without this library spins where it would sleep.
 *
 *			mark	word	slots		writer
 *	64-bit		28	16	32, 40, 48	24
 *	32-bit		12	16	24		4
 *	32-bit, skewed	28	12	20		4
 *
 * The writer has the id of the thread that is between its write lock and its unlock.
 * At 24 glibc takes it for __cur_writer, so it must never be a plain id. At 4 glibc
 * counts its waiting writers, which is what the low bits are for. In the skewed layout
 * glibc may set WOKEN in a word without waiters, which does no harm.
 */
#define GLIBC_WRITE_LOCKED	0x40000003
#define RWLOCK_MARK		0x67100000
#define RWLOCK_PREFERS_WRITERS	0x00000001
#define RWLOCK_SHAPE		(IS_64_BIT ? GOSYNC_SHAPE(2, 3) : GOSYNC_SHAPE(1, 1))
#define RWLOCK_NO_WRITER	(IS_64_BIT ? 0x80000000 : 0x100)
#define RWLOCK_WRITER		0x7ffffe00U

static inline field_t *rwlock_kind(pthread_rwlock_t *rw)
{
	return part_of(rw, IS_64_BIT || skew_of(rw) ? 28 : 12);
}

static inline bool rwlock_is_ours(pthread_rwlock_t *rw)
{
	return (GET(rwlock_kind(rw)) & ~RWLOCK_PREFERS_WRITERS) == RWLOCK_MARK;
}

static inline struct gosync_word *rwlock_word(pthread_rwlock_t *rw)
{
	return part_of(rw, 16 - skew_of(rw));
}

static inline field_t *rwlock_writer(pthread_rwlock_t *rw)
{
	return part_of(rw, IS_64_BIT ? 24 : 4);
}

/*
 * A condition variable. The mark, at 12, is the top half of a count of waits that
 * glibc never reaches. glibc finds no waiters, so its signals change nothing.
 *
 *			gate	word
 *	aligned		0	16
 *	32-bit, skewed	4	20
 *
 * The gate is a mutex: see cond.c.
 */
#define COND_MARK		0x67100000
#define COND_MONOTONIC		0x00000001

static inline field_t *cond_kind(pthread_cond_t *cond)
{
	return part_of(cond, 12);
}

static inline bool cond_is_ours(pthread_cond_t *cond)
{
	return (GET(cond_kind(cond)) & ~COND_MONOTONIC) == COND_MARK;
}

static inline struct gosync_mutex *cond_gate(pthread_cond_t *cond)
{
	return part_of(cond, skew_of(cond));
}

static inline struct gosync_cond *cond_word(pthread_cond_t *cond)
{
	return part_of(cond, 16 + skew_of(cond));
}

#endif

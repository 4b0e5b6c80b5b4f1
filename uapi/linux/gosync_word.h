/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * What gosync's objects look like in memory. The layouts are the same in the
 * kernel and in every process, and they outlive both in files: changing one
 * changes the stored format.
 *
 * This header includes nothing, so that it serves any libc.
 */
#ifndef _UAPI_LINUX_GOSYNC_WORD_H
#define _UAPI_LINUX_GOSYNC_WORD_H

struct gosync_word {
	unsigned long long bits __attribute__((__aligned__(8)));
#ifdef __cplusplus
	gosync_word() = default;
	constexpr gosync_word(int zero) : bits(zero) {}
	gosync_word(const gosync_word &) = delete;
	void operator = (const gosync_word &) = delete;
#endif
};

/*
 * Every object starts with a word of this shape. The flags and the count of
 * waiters are hints, which the module recomputes from its queue at each step.
 *
 * LOCKED	a mutex, a write lock or a Once is held
 * WOKEN	the first waiter is awake, so a release need wake nobody
 * STARVING	the object is reserved for the first waiter; nobody may overtake
 * WAITERS	how many wait, up to 2047
 * BUSY		the module is working on the word and will overwrite it
 * SPINNERS	how many newcomers spin; only ever a reason not to join them
 * TURN		counts releases, so that a spinner can tell one hold from the next
 * OWNER	the id of the process that holds the lock
 * DIED		a holder, or a process that a WaitGroup counted, has died
 */
#define GOSYNC_LOCKED		0x0000000000000001ULL
#define GOSYNC_WOKEN		0x0000000000000002ULL
#define GOSYNC_STARVING		0x0000000000000004ULL
#define GOSYNC_WAITERS		0x0000000000003ff8ULL
#define GOSYNC_BUSY		0x0000000000004000ULL
#define GOSYNC_SPINNERS		0x00000000000c0000ULL
#define GOSYNC_TURN		0x00000000fff00000ULL
#define GOSYNC_OWNER		0x7fffffff00000000ULL
#define GOSYNC_DIED		0x8000000000000000ULL

/* The value 1 in a field, and the field's value in a word. */
#define GOSYNC_ONE(field)	((field) & (~(field) + 1))
#define GOSYNC_GET(field, v)	(((v) & (field)) / GOSYNC_ONE(field))

struct gosync_mutex {
	struct gosync_word word;
};

/* A mutex that can no longer be taken once its function has succeeded. */
#define GOSYNC_ONCE_DONE	0x0000000000008000ULL

struct gosync_once {
	struct gosync_word word;
};

/*
 * TOKENS	in place of OWNER and DIED; it includes those that are lent
 * LENT		the module knows of borrowers. STARVING is set too, to stop the fast paths.
 */
#define GOSYNC_SEMA_TOKENS	0xffffffff00000000ULL
#define GOSYNC_SEMA_LENT	0x0000000000008000ULL

struct gosync_sema {
	struct gosync_word word;
};

/* Has WAITERS and BUSY. WOKEN means that the only waiter polls the word, and has stamped it. */
#define GOSYNC_COND_STAMP	0x7fffffff00000000ULL

struct gosync_cond {
	struct gosync_word word;
};

/*
 * The counter is COUNT, which nobody owns, plus CLAIMS, which processes do. ROUND
 * counts its rises from zero, for a waiter that is not in the queue yet.
 */
#define GOSYNC_WAITGROUP_ROUND	0x0000000000000007ULL
#define GOSYNC_WAITGROUP_CLAIMS	0x00000000ffff8000ULL
#define GOSYNC_WAITGROUP_COUNT	0x7fffffff00000000ULL

struct gosync_waitgroup {
	struct gosync_word word;
};

/*
 * An RWMutex is a mutex's word, for writers, and slots that count readers.
 *
 * HIDDEN	the module knows of readers that are in no slot
 * CROWDED	slots other than the first of each cache line may be in use
 * INTENT	a spinning writer asks readers to hold back; it binds nobody
 */
#define GOSYNC_RWMUTEX_HIDDEN	0x0000000000008000ULL
#define GOSYNC_RWMUTEX_CROWDED	0x0000000000010000ULL
#define GOSYNC_RWMUTEX_INTENT	0x0000000000020000ULL

/*
 * A slot holds a process's id in OWNER, which means nothing while COUNT is 0.
 *
 * VERSION	counts arrivals, so that two equal readings show that none came
 * WRITER	only the module may change the slot: a writer waits for it to empty
 */
#define GOSYNC_SLOT_COUNT	0x00000000000fffffULL
#define GOSYNC_SLOT_VERSION	0x00000000fff00000ULL
#define GOSYNC_SLOT_WRITER	0x8000000000000000ULL

#define GOSYNC_RWMUTEX_LINES	15
#define GOSYNC_LINE_SLOTS	8
#define GOSYNC_RWMUTEX_SLOTS	(GOSYNC_RWMUTEX_LINES * GOSYNC_LINE_SLOTS)

struct gosync_rwmutex {
	struct gosync_word word;
	struct gosync_word reserved[GOSYNC_LINE_SLOTS - 1];
	struct gosync_word slots[GOSYNC_RWMUTEX_SLOTS];
};

/*
 * An RWMutex can also be small. Its shape says where its slots are, in words from
 * its own, and how many there are; together they come to no more than 8 words. All
 * its users have to agree on that. The shape of a struct gosync_rwmutex is 0.
 */
#define GOSYNC_SHAPE(first, slots)	((first) << 4 | (slots))
#define GOSYNC_SHAPE_FIRST(shape)	((shape) ? (shape) >> 4 : GOSYNC_LINE_SLOTS)
#define GOSYNC_SHAPE_SLOTS(shape)	((shape) ? (shape) & 0xf : GOSYNC_RWMUTEX_SLOTS)
#define GOSYNC_SHAPE_SIZE(shape) \
	((GOSYNC_SHAPE_FIRST(shape) + GOSYNC_SHAPE_SLOTS(shape)) * sizeof(struct gosync_word))

#define GOSYNC_SMALL_SHAPE	GOSYNC_SHAPE(1, 3)

struct gosync_small_rwmutex {
	struct gosync_word word;
	struct gosync_word slots[GOSYNC_SHAPE_SLOTS(GOSYNC_SMALL_SHAPE)];
};

/*
 * For a structure that a driver shares with processes. In the kernel they are
 * types of their own, since only the gosync_shared_*() calls distrust a word.
 */
#ifdef __KERNEL__
struct gosync_shared_mutex {
	struct gosync_word word;
};

struct gosync_shared_sema {
	struct gosync_word word;
};

struct gosync_shared_rwmutex {
	struct gosync_word word;
	struct gosync_word rest[sizeof(struct gosync_rwmutex) / sizeof(struct gosync_word) - 1];
};

struct gosync_shared_cond {
	struct gosync_word word;
};

struct gosync_shared_waitgroup {
	struct gosync_word word;
};

struct gosync_shared_once {
	struct gosync_word word;
};
#else
#define gosync_shared_mutex	gosync_mutex
#define gosync_shared_sema	gosync_sema
#define gosync_shared_rwmutex	gosync_rwmutex
#define gosync_shared_cond	gosync_cond
#define gosync_shared_waitgroup	gosync_waitgroup
#define gosync_shared_once	gosync_once
#endif

#endif /* _UAPI_LINUX_GOSYNC_WORD_H */

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Lockdep is opt-in. A zeroed object has no room for a lockdep map, and lockdep
 * objects to an unlock by another task, which gosync allows. So the map is a
 * class, kept apart from the locks. A driver names it once, in a lock type of its
 * own, or at each call if a lock's class is known only at run time.
 *
 * A lock with a class must be released by the task that took it. Without
 * CONFIG_DEBUG_LOCK_ALLOC a class takes no space and adds no code.
 */
#ifndef GOSYNC_LOCKDEP_H
#define GOSYNC_LOCKDEP_H

#include <gosync/mutex.h>
#include <gosync/rwmutex.h>
#include <linux/build_bug.h>
#include <linux/instruction_pointer.h>
#include <linux/lockdep.h>

/**
 * struct gosync_lock_class - locks that lockdep is to treat as one
 * @key: names the class
 * @map: stands for whichever of its locks a task holds
 */
struct gosync_lock_class {
#ifdef CONFIG_DEBUG_LOCK_ALLOC
	struct lock_class_key key;
	struct lockdep_map map;
#endif
};

#ifdef CONFIG_DEBUG_LOCK_ALLOC
#define __GOSYNC_LOCK_CLASS(class) \
	{ .map = { .name = #class, .key = &class.key, .wait_type_inner = LD_WAIT_SLEEP } }
#else
#define __GOSYNC_LOCK_CLASS(...)	{}
#endif

/**
 * DEFINE_GOSYNC_LOCK_CLASS() - define a class, which must have static storage
 * @class: the variable, and the name in lockdep's reports
 */
#define DEFINE_GOSYNC_LOCK_CLASS(class)	struct gosync_lock_class class = __GOSYNC_LOCK_CLASS(class)

#define GOSYNC_LOCKDEP_READ	1
#define GOSYNC_LOCKDEP_TRY	2

/**
 * gosync_lockdep_acquire() - tell lockdep of a lock, for the forms that have no _class call
 * @class: the lock's class
 * @subclass: 0, or the nesting level if the task holds another lock of @class
 * @flags: GOSYNC_LOCKDEP_READ for a read lock, GOSYNC_LOCKDEP_TRY for a try
 *
 * Call it before a wait, so that a deadlock is reported before it happens, and
 * call gosync_lockdep_release() if the wait fails. For a try, call it after success.
 */
static __always_inline void gosync_lockdep_acquire(struct gosync_lock_class *class,
						   unsigned int subclass, unsigned int flags)
{
	/* A reader is not recursive: it queues behind a waiting writer. */
	lock_acquire(&class->map, subclass, !!(flags & GOSYNC_LOCKDEP_TRY),
		     !!(flags & GOSYNC_LOCKDEP_READ), 1, NULL, _THIS_IP_);
}

/**
 * gosync_lockdep_release() - undo the task's last gosync_lockdep_acquire() of a class
 * @class: the lock's class
 */
static __always_inline void gosync_lockdep_release(struct gosync_lock_class *class)
{
	lock_release(&class->map, _THIS_IP_);
}

/**
 * gosync_lockdep_assert_held() - warn unless the task holds a lock of a class
 * @class: the class
 */
static __always_inline void gosync_lockdep_assert_held(struct gosync_lock_class *class)
{
	lockdep_assert(lock_is_held(&class->map) != LOCK_STATE_NOT_HELD);
}

/* The result of @wait, which is 0 or an errno, with lockdep told of it. */
#define __gosync_checked_wait(class, flags, wait) ({					\
	int __err;									\
											\
	gosync_lockdep_acquire(&(class), 0, flags);					\
	__err = (wait);									\
	if (__err)									\
		gosync_lockdep_release(&(class));					\
	__err;										\
})

/*
 * The calls for one side of a struct @name. @kind is mutex or rwmutex, and @r is
 * "r" for the reader's side and otherwise empty.
 */
#define __GOSYNC_CHECKED_SIDE(name, class, kind, r, flags)				\
static __always_inline __maybe_unused void						\
name##_##r##lock_nested(struct name *l, unsigned int subclass)				\
{											\
	gosync_lockdep_acquire(&(class), subclass, flags);				\
	gosync_##kind##_##r##lock(&l->kind);						\
}											\
static __always_inline __maybe_unused void name##_##r##lock(struct name *l)		\
{											\
	name##_##r##lock_nested(l, 0);							\
}											\
static __always_inline __maybe_unused int __must_check					\
name##_##r##lock_interruptible(struct name *l)						\
{											\
	return __gosync_checked_wait(class, flags,					\
			gosync_##kind##_##r##lock_interruptible(&l->kind));		\
}											\
static __always_inline __maybe_unused int __must_check					\
name##_##r##lock_killable(struct name *l)						\
{											\
	return __gosync_checked_wait(class, flags,					\
			gosync_##kind##_##r##lock_killable(&l->kind));			\
}											\
static __always_inline __maybe_unused int __must_check					\
name##_##r##lock_timeout(struct name *l, long timeout)					\
{											\
	return __gosync_checked_wait(class, flags,					\
			gosync_##kind##_##r##lock_timeout(&l->kind, timeout));		\
}											\
static __always_inline __maybe_unused bool __must_check					\
name##_try##r##lock(struct name *l)							\
{											\
	if (!gosync_##kind##_try##r##lock(&l->kind))					\
		return false;								\
	gosync_lockdep_acquire(&(class), 0, (flags) | GOSYNC_LOCKDEP_TRY);		\
	return true;									\
}											\
static __always_inline __maybe_unused void name##_##r##unlock(struct name *l)		\
{											\
	gosync_lockdep_release(&(class));						\
	gosync_##kind##_##r##unlock(&l->kind);						\
}

/**
 * DEFINE_GOSYNC_MUTEX_TYPE() - define a type of mutex that lockdep checks
 * @name: of the struct, of its guard, and the prefix of its calls
 * @class: the struct gosync_lock_class of all mutexes of this type
 *
 * The struct's only member is a struct gosync_mutex named mutex. The calls are
 * name_lock, _lock_interruptible, _lock_killable, _lock_timeout, _trylock and
 * _unlock, as for that; and name_lock_nested, which also takes a subclass.
 */
#define DEFINE_GOSYNC_MUTEX_TYPE(name, class)						\
	struct name {									\
		struct gosync_mutex mutex;						\
	};										\
	__GOSYNC_CHECKED_SIDE(name, class, mutex, /* no r */, 0)			\
	__GOSYNC_GUARDS(name, struct name, name##_lock, name##_trylock, name##_unlock)	\
	static_assert(sizeof(struct name) == sizeof(struct gosync_mutex))

/**
 * DEFINE_GOSYNC_RWMUTEX_TYPE() - define a type of RWMutex that lockdep checks
 * @name: of the struct, and the prefix of its calls and its guards
 * @class: the struct gosync_lock_class of all locks of this type
 *
 * The struct's only member is a struct gosync_rwmutex named rwmutex. It has the
 * calls of a mutex type, and for readers name_rlock with the same forms,
 * name_tryrlock and name_runlock. The guards are name_write and name_read.
 */
#define DEFINE_GOSYNC_RWMUTEX_TYPE(name, class)						\
	struct name {									\
		struct gosync_rwmutex rwmutex;						\
	};										\
	__GOSYNC_CHECKED_SIDE(name, class, rwmutex, /* no r */, 0)			\
	__GOSYNC_CHECKED_SIDE(name, class, rwmutex, r, GOSYNC_LOCKDEP_READ)		\
	__GOSYNC_GUARDS(name##_write, struct name,					\
			name##_lock, name##_trylock, name##_unlock)			\
	__GOSYNC_GUARDS(name##_read, struct name,					\
			name##_rlock, name##_tryrlock, name##_runlock)			\
	static_assert(sizeof(struct name) == sizeof(struct gosync_rwmutex))

/**
 * gosync_mutex_lock_class() - gosync_mutex_lock(), checked by lockdep
 * @m: the mutex
 * @class: its class
 */
static __always_inline void gosync_mutex_lock_class(struct gosync_mutex *m,
						    struct gosync_lock_class *class)
{
	gosync_lockdep_acquire(class, 0, 0);
	gosync_mutex_lock(m);
}

/**
 * gosync_mutex_unlock_class() - gosync_mutex_unlock(), checked by lockdep
 * @m: the mutex
 * @class: its class
 */
static __always_inline void gosync_mutex_unlock_class(struct gosync_mutex *m,
						      struct gosync_lock_class *class)
{
	gosync_lockdep_release(class);
	gosync_mutex_unlock(m);
}

/**
 * gosync_rwmutex_lock_class() - gosync_rwmutex_lock(), checked by lockdep
 * @rw: the lock
 * @class: its class
 */
static __always_inline void gosync_rwmutex_lock_class(struct gosync_rwmutex *rw,
						      struct gosync_lock_class *class)
{
	gosync_lockdep_acquire(class, 0, 0);
	gosync_rwmutex_lock(rw);
}

/**
 * gosync_rwmutex_unlock_class() - gosync_rwmutex_unlock(), checked by lockdep
 * @rw: the lock
 * @class: its class
 */
static __always_inline void gosync_rwmutex_unlock_class(struct gosync_rwmutex *rw,
							struct gosync_lock_class *class)
{
	gosync_lockdep_release(class);
	gosync_rwmutex_unlock(rw);
}

/**
 * gosync_rwmutex_rlock_class() - gosync_rwmutex_rlock(), checked by lockdep
 * @rw: the lock
 * @class: its class
 */
static __always_inline void gosync_rwmutex_rlock_class(struct gosync_rwmutex *rw,
						       struct gosync_lock_class *class)
{
	gosync_lockdep_acquire(class, 0, GOSYNC_LOCKDEP_READ);
	gosync_rwmutex_rlock(rw);
}

/**
 * gosync_rwmutex_runlock_class() - gosync_rwmutex_runlock(), checked by lockdep
 * @rw: the lock
 * @class: its class
 */
static __always_inline void gosync_rwmutex_runlock_class(struct gosync_rwmutex *rw,
							 struct gosync_lock_class *class)
{
	gosync_lockdep_release(class);
	gosync_rwmutex_runlock(rw);
}

#endif

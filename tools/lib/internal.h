/* SPDX-License-Identifier: MIT */
#ifndef GOSYNC_INTERNAL_H
#define GOSYNC_INTERNAL_H

/*
 * In a 32-bit library the plain _until calls take the 32-bit struct timespec, and
 * their _time64 twins the other, whatever time_t the build's flags ask for. So this
 * file has to be included before any header of libc's.
 */
#undef _TIME_BITS

#define GOSYNC_BUILDING
#include <errno.h>
#include <gosync.h>
#include <gosync_spin.h>
#include <linux/gosync.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* What the module said at enrolment. */
extern unsigned int gosync_pause_ns, gosync_cpus;

/* The module's counter, or NULL if it could not be mapped: see try.c. */
extern const unsigned int *gosync_epoch;

/* device.c: these return 0 or a positive errno. */
int gosync_enrol(void);
int gosync_connect(void);
int gosync_ioctl(unsigned long cmd, void *arg, int *value);
int gosync_ioctl_interruptible(unsigned long cmd, void *arg, int *value);

/* error.c */
void gosync_die(const char *call, int err) __attribute__((__noreturn__, __cold__));

/* fork.c */
pid_t gosync_fork_sharing(pid_t (*forker)(void *word, void *object, unsigned long cmd), void *object,
			  unsigned long cmd);

/* region.c: open a region that exists, whatever its size. */
int gosync_region_find(const char *path, size_t *size, unsigned int layout, void **mem);

/* call.c */
int gosync_op(unsigned long cmd, void *object, int value, unsigned int flags);
int gosync_op_surely(unsigned long cmd, void *object, int value, unsigned int flags);
int gosync_sleep(unsigned long cmd, struct gosync_wait *args);
int gosync_deadline(struct gosync_wait *args, int64_t sec, long nsec);
struct gosync_spin_context gosync_spin_context(void);
bool gosync_outwait(int err);

#pragma GCC visibility pop

/* Always inline, so that each primitive's copy holds only its own branches. */
#define SPECIALISED	static inline __attribute__((__always_inline__))

/* The result of @call, which is made again for as long as it fails for want of a resource. */
#define PERSIST(call) ({							\
	int result_;								\
										\
	do {									\
		result_ = (call);						\
	} while (__gosync_rare(result_) && gosync_outwait(result_));		\
	result_;								\
})

/* For a call that has no way to return an error. */
#define MUST(call)					\
	do {						\
		int err_ = (call);			\
							\
		if (err_)				\
			gosync_die(__func__, err_);	\
	} while (0)

/* For one that returns only with what it waited for. */
static inline int gosync_must_hold(const char *call, int err)
{
	if (err && err != EOWNERDEAD)
		gosync_die(call, err);
	return err;
}

#define SHAPE_FLAGS(shape)	((unsigned int)(shape) * GOSYNC_ONE(GOSYNC_FLAGS_SHAPE))

#define WAIT_FOREVER	(&(struct gosync_wait){ 0 })
#define WAIT_TRY	(&(struct gosync_wait){ .flags = GOSYNC_WAIT_TRY })

/*
 * Define the call "name(params, deadline)" as "call", which finds the deadline
 * in a struct gosync_wait named args; once for each struct timespec there is.
 */
#define DEFINE_UNTIL_AS(name, type, call, ...)					\
	int name(__VA_ARGS__, const struct type *deadline)			\
	{									\
		struct gosync_wait args = { 0 };				\
										\
		return !deadline ? EINVAL :					\
		       gosync_deadline(&args, deadline->tv_sec, deadline->tv_nsec) ?: (call); \
	}

#if defined(__GLIBC__) && __TIMESIZE == 32
struct gosync_timespec64 {
	int64_t tv_sec;
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
	long padding;
#endif
	long tv_nsec;
};

#define DEFINE_UNTIL(name, call, ...)							\
	int name##_time64(__VA_ARGS__, const struct gosync_timespec64 *deadline);	\
	_Static_assert(sizeof(time_t) == 4, "include internal.h first");		\
	DEFINE_UNTIL_AS(name##_time64, gosync_timespec64, call, __VA_ARGS__)	\
	DEFINE_UNTIL_AS(name, timespec, call, __VA_ARGS__)
#else
#define DEFINE_UNTIL(name, call, ...)	DEFINE_UNTIL_AS(name, timespec, call, __VA_ARGS__)
#endif

/* ThreadSanitizer's, if the program has it. It sees nothing else of what this library does. */
void __tsan_acquire(void *addr) __attribute__((__weak__));
void __tsan_release(void *addr) __attribute__((__weak__));

/* Returns @err, the result of a wait for @object. */
static inline int gosync_acquired(void *object, int err)
{
	if (__gosync_rare(__tsan_acquire) && (!err || err == EOWNERDEAD))
		__tsan_acquire(object);
	return err;
}

static inline void gosync_releasing(void *object)
{
	if (__gosync_rare(__tsan_release))
		__tsan_release(object);
}

/* Readers order themselves before the next writer, but not before each other. */
static inline void *gosync_readers_of(void *rw)
{
	return (struct gosync_word *)rw + 1;
}

static inline int gosync_write_acquired(void *rw, int err)
{
	return gosync_acquired(rw, gosync_acquired(gosync_readers_of(rw), err));
}

#endif

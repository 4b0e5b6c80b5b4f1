/* SPDX-License-Identifier: GPL-2.0 */
/* What every selftest needs: shared memory, children, time, and the raw device. */
#ifndef GOSYNC_SELFTESTS_UTIL_H
#define GOSYNC_SELFTESTS_UTIL_H

#include <errno.h>
#include <gosync.h>
#include <linux/gosync.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

#define MS		1000000LL
#define SEC		(1000 * MS)

/* How long a test waits for what must happen. Only a failure takes that long. */
#define PATIENCE	(20 * SEC)

/* How often the module's first waiter looks round unprompted. */
#define TICK		(100 * MS)

#define LOAD(x)		__atomic_load_n(&(x), __ATOMIC_SEQ_CST)
#define STORE(x, v)	__atomic_store_n(&(x), v, __ATOMIC_SEQ_CST)
#define ADD(x, n)	__atomic_add_fetch(&(x), n, __ATOMIC_SEQ_CST)

/* An assertion for children and helpers, where the harness's cannot be used. */
#define CHECK(cond)	((cond) ? (void)0 : check_failed(__FILE__, __LINE__, #cond))

/* Whether @cond comes true within PATIENCE. */
#define EVENTUALLY(cond) ({					\
	int64_t end_ = now_ns() + PATIENCE;			\
	bool met_;						\
								\
	while (!(met_ = (cond)) && now_ns() < end_)		\
		sleep_ns(MS / 2);				\
	met_;							\
})

/* Run the statements in a child, which then exits with 0. It dies with its parent. */
#define CHILD(...) ({				\
	pid_t pid_ = fork_child();		\
						\
	if (!pid_) {				\
		__VA_ARGS__;			\
		_exit(0);			\
	}					\
	pid_;					\
})

/* How many sleep on an object, by its word. */
#define WAITERS(object)	((int)GOSYNC_GET(GOSYNC_WAITERS, LOAD((object)->word.bits)))

void check_failed(const char *file, int line, const char *cond) __attribute__((__noreturn__));

int64_t now_ns(void);
void sleep_ns(int64_t ns);
struct timespec after_ns(int64_t ns);

/* Zeroed pages from /dev/gosync, which forked children share. */
void *shared_alloc(size_t size);

/* How often this process has gone to sleep. */
long count_sleeps(void);

/* Whether a process's first thread is in an interruptible sleep. */
bool is_asleep(pid_t pid);

unsigned int read_number(const char *path);
bool file_has(const char *path, const char *text);
void write_file(const char *path, const char *format, ...)
	__attribute__((__format__(printf, 2, 3)));

/* Change one of the module's parameters, until the end of the current test. */
void set_parameter(const char *name, unsigned int value);

/* For a test of the waiters' order, which on a busy host a waiter could lose by lapsing. */
static inline void let_nobody_lapse(void)
{
	set_parameter("lapse_us", 3600U * 1000 * 1000);
}

/* For a test of a wake-up, whose loss the tick would make up for. */
static inline void stop_the_tick(void)
{
	set_parameter("tick_ms", 3600 * 1000);
}

#define ONE_USER	4001
#define OTHER_USER	4002

/* For a child, which still dies with its parent afterwards. */
void become(uid_t uid);

pid_t fork_child(void);
/* Wait for a child. Returns its exit status, or minus the signal that ended it. */
int reap(pid_t pid);
void kill_and_reap(pid_t pid);
/* Returns once the child has stopped. */
void stop_child(pid_t pid);

/* Raw ioctls, on a descriptor of their own. They return what the ioctl does, or minus errno. */
int raw_ioctl(unsigned long cmd, void *arg);
int raw_wait(unsigned long cmd, void *object, unsigned int flags);
int raw_op(unsigned long cmd, void *object, int value, unsigned int flags);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * libgosync: Go's synchronisation primitives for processes that share memory.
 *
 * An object of all-zero bytes is ready for use, and needs no destruction. It
 * must be aligned to 8 bytes, and not be copied or moved once used.
 *
 * Calls return 0 or a positive errno, and leave errno alone. Only a select returns
 * EINTR. What a call cannot report ends the process, with one line on standard error.
 */
#ifndef GOSYNC_H
#define GOSYNC_H

#include <linux/gosync_case.h>
#include <linux/gosync_chan.h>
#include <linux/gosync_fast.h>
#include <sys/select.h>
#include <sys/types.h>
#include <time.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GOSYNC_MUST_CHECK	__attribute__((__warn_unused_result__))

/* Strict C99's <time.h> does not have it. */
struct timespec;

/* A 32-bit program with a 64-bit time_t has another struct timespec, and so other entry points. */
#if defined(__GLIBC__) && defined(__USE_TIME_BITS64) && __SIZEOF_LONG__ == 4 && \
	__TIMESIZE == 32 && !defined(GOSYNC_BUILDING)
#define GOSYNC_TIMED(name)	__asm__(#name "_time64")
#else
#define GOSYNC_TIMED(name)
#endif

/**
 * gosync_init() - enrol this process now, and check that gosync can be used
 * @mem: where objects are to live, or NULL
 *
 * The first call that needs the module does this by itself, but may not be able
 * to report a failure. The library opens the device when it is loaded, so chroot()
 * and a change of user need no preparation, as long as the program leaves that
 * descriptor open. One that closes all its descriptors calls this afterwards.
 *
 * Return: 0; ENOENT or ENODEV if the module is not loaded; EACCES without
 * permission on /dev/gosync; EPROTO if the module is of another version; ENOMEM;
 * EINVAL if @mem is misaligned; EFAULT if it is not writable memory; EOPNOTSUPP
 * if it is device memory or DAX; EMEDIUMTYPE if it is from memfd_secret(); or
 * another error from open().
 */
int GOSYNC_MUST_CHECK gosync_init(void *mem);

/**
 * gosync_strerror() - describe an error's cause and cure
 * @err: what a call returned
 *
 * Return: one line of text, which is never freed.
 */
const char *gosync_strerror(int err);

/**
 * gosync_after() - make a deadline for the calls that end in _until
 * @ns: how many nanoseconds from now; it may be negative
 *
 * Return: that time on CLOCK_MONOTONIC, or the nearest that fits a struct timespec.
 */
struct timespec gosync_after(long long ns) GOSYNC_TIMED(gosync_after);

/**
 * gosync_region_open() - create or open a file of shared memory, and map it
 * @path: the file; a name without a slash is one in /dev/shm
 * @size: of the memory, in bytes
 * @layout: a number of the caller's own, which it changes when the memory's layout changes
 * @mem: receives the memory's address, which is aligned to a page, or NULL after a failure
 *
 * Any number of processes may call this at once, and be stopped or killed inside
 * it. All get the same memory, which starts as zeroes and has its storage
 * allocated. A new file is private to its user. It stays until it is unlinked.
 *
 * Return: 0; EPROTO if the file is no region, or one of another size or layout;
 * EACCES if another user may have planted it in a directory that they share;
 * ENOSPC; EFBIG if @size is past RLIMIT_FSIZE or the address space; EINVAL if @size
 * is 0 or @path is empty; ELOOP if the name is a symbolic link; EOPNOTSUPP if the
 * filesystem cannot create a file atomically; or another error from open() or mmap().
 */
int GOSYNC_MUST_CHECK gosync_region_open(const char *path, size_t size, unsigned int layout,
					 void **mem);

/**
 * gosync_region_open_mode() - create or open a region that other users may use
 * @path: as for gosync_region_open()
 * @size: likewise
 * @layout: likewise
 * @mode: the permissions of a new file, whatever the umask: 0660, say. In a shared
 *	directory, another user's file is accepted only if @mode lets that user in.
 * @mem: receives the memory's address
 *
 * Return: as gosync_region_open(), and EINVAL unless @mode includes 0600 and is
 * within 0777.
 */
int GOSYNC_MUST_CHECK gosync_region_open_mode(const char *path, size_t size, unsigned int layout,
					      mode_t mode, void **mem);

/**
 * gosync_region_close() - unmap a region
 * @mem: from gosync_region_open(), or NULL
 *
 * The file and its contents stay. Release the locks in it first.
 */
void gosync_region_close(void *mem);

/**
 * gosync_mutex_lock() - take a mutex
 * @m: the mutex
 *
 * The mutex belongs to the process, and any of its threads may unlock it. It is
 * not recursive. This call always returns with the lock.
 *
 * Return: 0, or EOWNERDEAD if a holder died and nobody has called
 * gosync_mutex_consistent() since.
 */
int GOSYNC_MUST_CHECK gosync_mutex_lock(struct gosync_mutex *m);

/**
 * gosync_mutex_trylock() - take a mutex if that needs no wait
 * @m: the mutex
 *
 * It may overtake waiters, unless one is starving. A loop of tries asks the module
 * about once a millisecond whether the holder lives, and at once after a death.
 *
 * Return: 0 or EOWNERDEAD with the lock. Without it: EBUSY, or an error as from
 * gosync_init().
 */
int GOSYNC_MUST_CHECK gosync_mutex_trylock(struct gosync_mutex *m);

/**
 * gosync_mutex_lock_until() - take a mutex, unless time runs out
 * @m: the mutex
 * @deadline: absolute, on CLOCK_MONOTONIC
 *
 * A free mutex is taken even after the deadline.
 *
 * Return: 0 or EOWNERDEAD with the lock. Without it: ETIMEDOUT; EINVAL if
 * @deadline is no valid time; or an error as from gosync_init().
 */
int GOSYNC_MUST_CHECK gosync_mutex_lock_until(struct gosync_mutex *m,
					      const struct timespec *deadline)
	GOSYNC_TIMED(gosync_mutex_lock_until);

/**
 * gosync_mutex_unlock() - release a mutex
 * @m: the mutex
 *
 * The next holder may free or unmap @m at once. If this process does not hold
 * it, the process ends.
 */
void gosync_mutex_unlock(struct gosync_mutex *m);

/**
 * gosync_mutex_consistent() - declare the data repaired after EOWNERDEAD
 * @m: the mutex, held
 *
 * Until some holder calls this, every locker gets EOWNERDEAD.
 */
void gosync_mutex_consistent(struct gosync_mutex *m);

/**
 * gosync_mutex_abandon() - release a mutex as the holder's death would
 * @m: the mutex, held
 *
 * The next locker gets EOWNERDEAD, and the waiters of Conds on @m wake. The end of
 * one thread is no death, so a thread that may exit or be cancelled with the data
 * half changed calls this from a clean-up handler.
 */
void gosync_mutex_abandon(struct gosync_mutex *m);

/**
 * gosync_mutex_fork() - fork a child that takes over the caller's hold
 * @m: the mutex, held
 *
 * After a plain fork() a shared mutex stays the parent's. Here it is the child's
 * by the time that either returns, and is never free in between, so the parent
 * may exit at once. If the parent dies inside this call, so does the child.
 *
 * Return: as fork(): the child's PID, 0 in the child, or -1 with errno set, no
 * child, and the hold unchanged. EPERM means that the caller does not hold @m,
 * which is shared.
 */
pid_t GOSYNC_MUST_CHECK gosync_mutex_fork(struct gosync_mutex *m);

/**
 * gosync_rwmutex_lock() - lock for writing
 * @rw: the lock
 *
 * While it waits for readers to leave, new ones wait behind it. This call
 * always returns with the lock.
 *
 * Return: 0, or EOWNERDEAD if a writer died and nobody has called
 * gosync_rwmutex_consistent() since.
 */
int GOSYNC_MUST_CHECK gosync_rwmutex_lock(struct gosync_rwmutex *rw);

/**
 * gosync_rwmutex_trylock() - lock for writing if that needs no wait
 * @rw: the lock
 *
 * Return: as gosync_mutex_trylock().
 */
int GOSYNC_MUST_CHECK gosync_rwmutex_trylock(struct gosync_rwmutex *rw);

/**
 * gosync_rwmutex_lock_until() - lock for writing, unless time runs out
 * @rw: the lock
 * @deadline: absolute, on CLOCK_MONOTONIC
 *
 * If it gives up, the readers behind it get in.
 *
 * Return: as gosync_mutex_lock_until().
 */
int GOSYNC_MUST_CHECK gosync_rwmutex_lock_until(struct gosync_rwmutex *rw,
						const struct timespec *deadline)
	GOSYNC_TIMED(gosync_rwmutex_lock_until);

/**
 * gosync_rwmutex_unlock() - release a write lock
 * @rw: the lock
 *
 * The next holder may free or unmap @rw at once. If this process is not the
 * writer, the process ends.
 */
void gosync_rwmutex_unlock(struct gosync_rwmutex *rw);

/**
 * gosync_rwmutex_rlock() - lock for reading
 * @rw: the lock
 *
 * A thread that has a read lock must not take another: a writer may wait in
 * between. The first 120 processes to hold the lock at a time are counted
 * inside it, and further ones by the module.
 *
 * Return: 0 or EOWNERDEAD with the lock, or ENOMEM without it past the cap for
 * this user. A reader cannot repair the data: it unlocks, and takes the write
 * lock for that.
 */
int GOSYNC_MUST_CHECK gosync_rwmutex_rlock(struct gosync_rwmutex *rw);

/**
 * gosync_rwmutex_tryrlock() - lock for reading if that needs no wait
 * @rw: the lock
 *
 * Return: as gosync_mutex_trylock().
 */
int GOSYNC_MUST_CHECK gosync_rwmutex_tryrlock(struct gosync_rwmutex *rw);

/**
 * gosync_rwmutex_rlock_until() - lock for reading, unless time runs out
 * @rw: the lock
 * @deadline: absolute, on CLOCK_MONOTONIC
 *
 * Return: as gosync_mutex_lock_until().
 */
int GOSYNC_MUST_CHECK gosync_rwmutex_rlock_until(struct gosync_rwmutex *rw,
						 const struct timespec *deadline)
	GOSYNC_TIMED(gosync_rwmutex_rlock_until);

/**
 * gosync_rwmutex_runlock() - release a read lock
 * @rw: the lock
 *
 * If this process has none, the process ends.
 */
void gosync_rwmutex_runlock(struct gosync_rwmutex *rw);

/**
 * gosync_rwmutex_consistent() - declare the data repaired after EOWNERDEAD
 * @rw: the lock, held for writing
 */
void gosync_rwmutex_consistent(struct gosync_rwmutex *rw);

/**
 * gosync_rwmutex_abandon() - release a write lock as the writer's death would
 * @rw: the lock, held for writing
 *
 * See gosync_mutex_abandon().
 */
void gosync_rwmutex_abandon(struct gosync_rwmutex *rw);

/**
 * gosync_rwmutex_fork() - fork a child that takes over the write lock, or one read lock
 * @rw: the lock, held
 *
 * Return: as gosync_mutex_fork().
 */
pid_t GOSYNC_MUST_CHECK gosync_rwmutex_fork(struct gosync_rwmutex *rw);

/**
 * gosync_small_rwmutex_lock() - lock for writing
 * @rw: the lock
 *
 * Return: as gosync_rwmutex_lock().
 */
int GOSYNC_MUST_CHECK gosync_small_rwmutex_lock(struct gosync_small_rwmutex *rw);

/**
 * gosync_small_rwmutex_trylock() - lock for writing if that needs no wait
 * @rw: the lock
 *
 * Return: as gosync_rwmutex_trylock().
 */
int GOSYNC_MUST_CHECK gosync_small_rwmutex_trylock(struct gosync_small_rwmutex *rw);

/**
 * gosync_small_rwmutex_lock_until() - lock for writing, unless time runs out
 * @rw: the lock
 * @deadline: absolute, on CLOCK_MONOTONIC
 *
 * Return: as gosync_rwmutex_lock_until().
 */
int GOSYNC_MUST_CHECK gosync_small_rwmutex_lock_until(struct gosync_small_rwmutex *rw,
						      const struct timespec *deadline)
	GOSYNC_TIMED(gosync_small_rwmutex_lock_until);

/**
 * gosync_small_rwmutex_unlock() - release a write lock
 * @rw: the lock
 *
 * As gosync_rwmutex_unlock().
 */
void gosync_small_rwmutex_unlock(struct gosync_small_rwmutex *rw);

/**
 * gosync_small_rwmutex_rlock() - lock for reading
 * @rw: the lock
 *
 * Three processes at a time are counted inside the lock, and further ones by the module.
 *
 * Return: as gosync_rwmutex_rlock().
 */
int GOSYNC_MUST_CHECK gosync_small_rwmutex_rlock(struct gosync_small_rwmutex *rw);

/**
 * gosync_small_rwmutex_tryrlock() - lock for reading if that needs no wait
 * @rw: the lock
 *
 * Return: as gosync_rwmutex_tryrlock().
 */
int GOSYNC_MUST_CHECK gosync_small_rwmutex_tryrlock(struct gosync_small_rwmutex *rw);

/**
 * gosync_small_rwmutex_rlock_until() - lock for reading, unless time runs out
 * @rw: the lock
 * @deadline: absolute, on CLOCK_MONOTONIC
 *
 * Return: as gosync_rwmutex_rlock_until().
 */
int GOSYNC_MUST_CHECK gosync_small_rwmutex_rlock_until(struct gosync_small_rwmutex *rw,
						       const struct timespec *deadline)
	GOSYNC_TIMED(gosync_small_rwmutex_rlock_until);

/**
 * gosync_small_rwmutex_runlock() - release a read lock
 * @rw: the lock
 *
 * As gosync_rwmutex_runlock().
 */
void gosync_small_rwmutex_runlock(struct gosync_small_rwmutex *rw);

/**
 * gosync_small_rwmutex_consistent() - declare the data repaired after EOWNERDEAD
 * @rw: the lock
 *
 * As gosync_rwmutex_consistent().
 */
void gosync_small_rwmutex_consistent(struct gosync_small_rwmutex *rw);

/**
 * gosync_small_rwmutex_abandon() - release a write lock as the writer's death would
 * @rw: the lock
 *
 * As gosync_rwmutex_abandon().
 */
void gosync_small_rwmutex_abandon(struct gosync_small_rwmutex *rw);

/**
 * gosync_cond_wait() - release a mutex, wait for a signal, and lock again
 * @cond: the Cond
 * @m: held on entry and on every return
 *
 * All who wait on @cond at one time must name the same lock.
 *
 * Test the condition in a loop. The wait also ends when a signal handler runs,
 * when the process is stopped and continued, and when a holder of the lock
 * dies. It is not a cancellation point.
 *
 * Return: 0, or EOWNERDEAD from taking the lock again.
 */
int GOSYNC_MUST_CHECK gosync_cond_wait(struct gosync_cond *cond, struct gosync_mutex *m);

/**
 * gosync_cond_wait_until() - wait on a Cond over a mutex, until a deadline
 * @cond: the Cond
 * @m: held on entry and on every return
 * @deadline: absolute, on CLOCK_MONOTONIC
 *
 * Return: 0, ETIMEDOUT, or EOWNERDEAD, which outranks it; EINVAL if @deadline
 * is no valid time.
 */
int GOSYNC_MUST_CHECK gosync_cond_wait_until(struct gosync_cond *cond, struct gosync_mutex *m,
					     const struct timespec *deadline)
	GOSYNC_TIMED(gosync_cond_wait_until);

/**
 * gosync_cond_wait_read() - release a read lock, wait for a signal, and lock again
 * @cond: the Cond
 * @rw: held for reading, on entry and on every return
 *
 * Return: 0, or EOWNERDEAD from taking the lock again.
 */
int GOSYNC_MUST_CHECK gosync_cond_wait_read(struct gosync_cond *cond, struct gosync_rwmutex *rw);

/**
 * gosync_cond_wait_read_until() - wait on a Cond over a read lock, until a deadline
 * @cond: the Cond
 * @rw: held for reading, on entry and on every return
 * @deadline: absolute, on CLOCK_MONOTONIC
 *
 * Return: 0, ETIMEDOUT, or EOWNERDEAD, which outranks it; EINVAL if @deadline
 * is no valid time.
 */
int GOSYNC_MUST_CHECK gosync_cond_wait_read_until(struct gosync_cond *cond,
						  struct gosync_rwmutex *rw,
						  const struct timespec *deadline)
	GOSYNC_TIMED(gosync_cond_wait_read_until);

/**
 * gosync_cond_wait_write() - release a write lock, wait for a signal, and lock again
 * @cond: the Cond
 * @rw: held for writing, on entry and on every return
 *
 * Return: 0, or EOWNERDEAD from taking the lock again.
 */
int GOSYNC_MUST_CHECK gosync_cond_wait_write(struct gosync_cond *cond, struct gosync_rwmutex *rw);

/**
 * gosync_cond_wait_write_until() - wait on a Cond over a write lock, until a deadline
 * @cond: the Cond
 * @rw: held for writing, on entry and on every return
 * @deadline: absolute, on CLOCK_MONOTONIC
 *
 * Return: 0, ETIMEDOUT, or EOWNERDEAD, which outranks it; EINVAL if @deadline
 * is no valid time.
 */
int GOSYNC_MUST_CHECK gosync_cond_wait_write_until(struct gosync_cond *cond,
						   struct gosync_rwmutex *rw,
						   const struct timespec *deadline)
	GOSYNC_TIMED(gosync_cond_wait_write_until);

/**
 * gosync_cond_signal() - end the oldest wait, if there is one
 * @cond: the Cond
 *
 * Call it before unlocking: then, should the process die first, the waiters
 * wake all the same.
 */
void gosync_cond_signal(struct gosync_cond *cond);

/**
 * gosync_cond_broadcast() - end every wait so far
 * @cond: the Cond
 *
 * @cond may be freed as soon as this returns.
 */
void gosync_cond_broadcast(struct gosync_cond *cond);

/**
 * gosync_waitgroup_add() - change the counter, and at zero end every wait
 * @wg: the group
 * @delta: what to add
 *
 * These counts have no owner, and no death undoes them. If they would leave the
 * range 0 to 2^31 - 1, the process ends.
 */
void gosync_waitgroup_add(struct gosync_waitgroup *wg, int delta);

/**
 * gosync_waitgroup_done() - take one off the counter
 * @wg: the group
 *
 * It spends one of this process's claims if there is one, and else one count of
 * gosync_waitgroup_add().
 */
void gosync_waitgroup_done(struct gosync_waitgroup *wg);

/**
 * gosync_waitgroup_claim() - count this process, until its done or its death
 * @wg: the group
 *
 * An exec is a death: a worker that execs claims in the new program.
 *
 * Return: 0. Without a count: ENOMEM past the cap for this user, or an error as
 * from gosync_init().
 */
int GOSYNC_MUST_CHECK gosync_waitgroup_claim(struct gosync_waitgroup *wg);

/**
 * gosync_waitgroup_go() - count one, and run a function in a new thread
 * @wg: the group
 * @fn: the function; its end, or its thread's, is the done
 * @arg: @fn's argument
 *
 * The count is a claim: if the process dies first, waiters get EOWNERDEAD.
 *
 * Return: 0. Without a count: an error from pthread_create(), or as from
 * gosync_waitgroup_claim().
 */
int GOSYNC_MUST_CHECK gosync_waitgroup_go(struct gosync_waitgroup *wg, void (*fn)(void *arg),
					  void *arg);

/**
 * gosync_waitgroup_fork() - fork a child that is counted until its done or its death
 * @wg: the group, in shared memory
 *
 * The child is counted even if it dies before its first instruction. The caller
 * still has to reap it.
 *
 * Return: as fork(): the child's PID, 0 in the child, or -1 with errno set and
 * nothing counted.
 */
pid_t GOSYNC_MUST_CHECK gosync_waitgroup_fork(struct gosync_waitgroup *wg);

/**
 * gosync_waitgroup_wait() - wait until the counter is zero
 * @wg: the group
 *
 * @wg may be used again at once, even if others waited for the same zero. It may
 * be freed at once, unless another waiter has yet to fall asleep.
 *
 * Return: 0, or EOWNERDEAD if a counted process died before its done and nobody
 * has called gosync_waitgroup_consistent() since.
 */
int GOSYNC_MUST_CHECK gosync_waitgroup_wait(struct gosync_waitgroup *wg);

/**
 * gosync_waitgroup_wait_until() - wait for zero, unless time runs out
 * @wg: the group
 * @deadline: absolute, on CLOCK_MONOTONIC
 *
 * Return: 0 or EOWNERDEAD at zero. Otherwise: ETIMEDOUT; EINVAL if @deadline is
 * no valid time; or an error as from gosync_init().
 */
int GOSYNC_MUST_CHECK gosync_waitgroup_wait_until(struct gosync_waitgroup *wg,
						  const struct timespec *deadline)
	GOSYNC_TIMED(gosync_waitgroup_wait_until);

/**
 * gosync_waitgroup_consistent() - forget the deaths that a wait has reported
 * @wg: the group
 */
void gosync_waitgroup_consistent(struct gosync_waitgroup *wg);

/**
 * gosync_once_do() - call a function, unless a call through this Once has succeeded
 * @once: the Once
 * @fn: returns 0 or an errno
 * @arg: @fn's argument
 *
 * Other callers wait while @fn runs. If it fails, throws, is cancelled or dies,
 * the next caller runs its own. After a success this is one load.
 *
 * Return: 0 once some caller's @fn has succeeded, or the error of this
 * caller's.
 */
int GOSYNC_MUST_CHECK gosync_once_do(struct gosync_once *once, int (*fn)(void *arg), void *arg);

/**
 * gosync_sema_acquire() - take a token
 * @sema: the semaphore
 *
 * Tokens have no owner: one that a dead process had taken is gone. But see
 * gosync_sema_borrow().
 */
void gosync_sema_acquire(struct gosync_sema *sema);

/**
 * gosync_sema_tryacquire() - take a token if that needs no wait
 * @sema: the semaphore
 *
 * Return: 0 with a token. Without one: EBUSY, or an error as from
 * gosync_init().
 */
int GOSYNC_MUST_CHECK gosync_sema_tryacquire(struct gosync_sema *sema);

/**
 * gosync_sema_acquire_until() - take a token, unless time runs out
 * @sema: the semaphore
 * @deadline: absolute, on CLOCK_MONOTONIC
 *
 * Return: 0 with a token. Without one: ETIMEDOUT; EINVAL if @deadline is no
 * valid time; or an error as from gosync_init().
 */
int GOSYNC_MUST_CHECK gosync_sema_acquire_until(struct gosync_sema *sema,
						const struct timespec *deadline)
	GOSYNC_TIMED(gosync_sema_acquire_until);

/**
 * gosync_sema_release() - add tokens
 * @sema: the semaphore
 * @n: how many, up to 2^31 - 1
 *
 * It may be called from a signal handler. Past 2^32 - 1 tokens the process
 * ends.
 */
void gosync_sema_release(struct gosync_sema *sema, unsigned int n);

/**
 * gosync_sema_borrow() - take a token that comes back if this process dies
 * @sema: the semaphore
 *
 * The loan is the process's, and ends with gosync_sema_return(), an exit or an
 * exec. A forked child does not inherit it. While any token is lent, each call on
 * @sema is a system call.
 *
 * Return: 0 with a token. Without one: ENOMEM past the cap for this user, or an
 * error as from gosync_init().
 */
int GOSYNC_MUST_CHECK gosync_sema_borrow(struct gosync_sema *sema);

/**
 * gosync_sema_tryborrow() - borrow a token if that needs no wait
 * @sema: the semaphore
 *
 * Return: as gosync_sema_borrow(), or EBUSY.
 */
int GOSYNC_MUST_CHECK gosync_sema_tryborrow(struct gosync_sema *sema);

/**
 * gosync_sema_borrow_until() - borrow a token, unless time runs out
 * @sema: the semaphore
 * @deadline: absolute, on CLOCK_MONOTONIC
 *
 * Return: as gosync_sema_borrow(); ETIMEDOUT; or EINVAL if @deadline is no valid time.
 */
int GOSYNC_MUST_CHECK gosync_sema_borrow_until(struct gosync_sema *sema,
					       const struct timespec *deadline)
	GOSYNC_TIMED(gosync_sema_borrow_until);

/**
 * gosync_sema_return() - give back a borrowed token
 * @sema: the semaphore
 *
 * If this process has borrowed none, the process ends.
 */
void gosync_sema_return(struct gosync_sema *sema);

/**
 * gosync_chan_size() - say how much memory a channel needs
 * @capacity: how many messages it is to hold, from 1 to 2^20
 * @max_len: of a message, up to 2^30 bytes
 *
 * Return: the bytes, or 0 if a size is out of range or the channel too large to map.
 */
size_t gosync_chan_size(size_t capacity, size_t max_len);

/**
 * gosync_chan_init() - make a channel in zeroed memory, or join the one that is there
 * @c: gosync_chan_size() bytes; aligned to 64, no two messages share a cache line
 * @capacity: how many messages it holds
 * @max_len: of a message
 *
 * Any number of processes may call this at any time.
 *
 * Return: 0; EINVAL if a size is out of range; EPROTO if the memory has something
 * else, such as a channel of other sizes; or an error as from gosync_init().
 */
int GOSYNC_MUST_CHECK gosync_chan_init(struct gosync_chan *c, size_t capacity, size_t max_len);

/**
 * gosync_chan_open() - create or open a channel in a file
 * @path: as for gosync_region_open()
 * @capacity: how many messages it holds
 * @max_len: of a message
 * @c: receives the channel, or NULL. Give it to gosync_region_close() to unmap it.
 *
 * If both sizes are 0 the channel has to exist, and may have any.
 *
 * Return: as gosync_region_open() and gosync_chan_init().
 */
int GOSYNC_MUST_CHECK gosync_chan_open(const char *path, size_t capacity, size_t max_len,
				       struct gosync_chan **c);

/**
 * gosync_chan_send() - copy a message into a channel
 * @c: the channel
 * @msg: its bytes
 * @len: how many
 *
 * It waits for room. Whenever the sender dies, the message is sent whole or not at all.
 *
 * Return: 0; EPIPE if the channel is closed; EMSGSIZE if the message is too long for
 * it; EPROTO if it is damaged, or no channel; or an error as from gosync_init().
 */
int GOSYNC_MUST_CHECK gosync_chan_send(struct gosync_chan *c, const void *msg, size_t len);

/**
 * gosync_chan_trysend() - send a message if there is room
 * @c: the channel
 * @msg: its bytes
 * @len: how many
 *
 * Return: as gosync_chan_send(), or EBUSY.
 */
int GOSYNC_MUST_CHECK gosync_chan_trysend(struct gosync_chan *c, const void *msg, size_t len);

/**
 * gosync_chan_send_until() - send a message, unless time runs out
 * @c: the channel
 * @msg: its bytes
 * @len: how many
 * @deadline: absolute, on CLOCK_MONOTONIC
 *
 * Return: as gosync_chan_send(); ETIMEDOUT; or EINVAL if @deadline is no valid time.
 */
int GOSYNC_MUST_CHECK gosync_chan_send_until(struct gosync_chan *c, const void *msg, size_t len,
					     const struct timespec *deadline)
	GOSYNC_TIMED(gosync_chan_send_until);

/**
 * gosync_chan_recv() - copy a message out of a channel, and remove it
 * @c: the channel
 * @buf: receives its bytes
 * @size: of @buf
 * @len: unless NULL, receives its length, also with EMSGSIZE
 *
 * It waits for one. Delivery is at most once: a receiver that dies loses the message.
 *
 * Return: 0; EPIPE once the channel is closed, and nothing is queued, reserved or
 * taken; EMSGSIZE if @buf is too small, and the message stays; or another error as
 * from gosync_chan_send().
 */
int GOSYNC_MUST_CHECK gosync_chan_recv(struct gosync_chan *c, void *buf, size_t size, size_t *len);

/**
 * gosync_chan_tryrecv() - receive a message if there is one
 * @c: the channel
 * @buf: receives its bytes
 * @size: of @buf
 * @len: unless NULL, receives its length, also with EMSGSIZE
 *
 * Return: as gosync_chan_recv(), or EBUSY.
 */
int GOSYNC_MUST_CHECK gosync_chan_tryrecv(struct gosync_chan *c, void *buf, size_t size,
					  size_t *len);

/**
 * gosync_chan_recv_until() - receive a message, unless time runs out
 * @c: the channel
 * @buf: receives its bytes
 * @size: of @buf
 * @len: unless NULL, receives its length, also with EMSGSIZE
 * @deadline: absolute, on CLOCK_MONOTONIC
 *
 * Return: as gosync_chan_recv(); ETIMEDOUT; or EINVAL if @deadline is no valid time.
 */
int GOSYNC_MUST_CHECK gosync_chan_recv_until(struct gosync_chan *c, void *buf, size_t size,
					     size_t *len, const struct timespec *deadline)
	GOSYNC_TIMED(gosync_chan_recv_until);

/**
 * gosync_chan_reserve() - get room in a channel, to write a message in place
 * @c: the channel
 * @m: receives the room: its data, and as its len the most that fits
 *
 * gosync_chan_commit() sends the message. gosync_chan_nack() drops it, and so does
 * the death of this process. Meanwhile others go past it.
 *
 * Return: as gosync_chan_send().
 */
int GOSYNC_MUST_CHECK gosync_chan_reserve(struct gosync_chan *c, struct gosync_msg *m);

/**
 * gosync_chan_tryreserve() - reserve room if there is any
 * @c: the channel
 * @m: receives the room: its data, and as its len the most that fits
 *
 * Return: as gosync_chan_reserve(), or EBUSY.
 */
int GOSYNC_MUST_CHECK gosync_chan_tryreserve(struct gosync_chan *c, struct gosync_msg *m);

/**
 * gosync_chan_reserve_until() - reserve room, unless time runs out
 * @c: the channel
 * @m: receives the room: its data, and as its len the most that fits
 * @deadline: absolute, on CLOCK_MONOTONIC
 *
 * Return: as gosync_chan_reserve(); ETIMEDOUT; or EINVAL if @deadline is no valid time.
 */
int GOSYNC_MUST_CHECK gosync_chan_reserve_until(struct gosync_chan *c, struct gosync_msg *m,
						const struct timespec *deadline)
	GOSYNC_TIMED(gosync_chan_reserve_until);

/**
 * gosync_chan_commit() - send a reserved message
 * @c: the channel
 * @m: from gosync_chan_reserve(), with its len set; its data becomes NULL
 *
 * It succeeds even if the channel has been closed since the reservation.
 *
 * Return: 0; EMSGSIZE, and the room stays reserved; or EPERM if @m is no reservation
 * of this process's.
 */
int GOSYNC_MUST_CHECK gosync_chan_commit(struct gosync_chan *c, struct gosync_msg *m);

/**
 * gosync_chan_take() - get a message, which stays in the channel until its ack
 * @c: the channel
 * @m: receives the message
 *
 * Delivery is at least once. If this process dies before gosync_chan_ack(), the
 * message goes to another receiver, ahead of newer ones.
 *
 * Return: as gosync_chan_recv().
 */
int GOSYNC_MUST_CHECK gosync_chan_take(struct gosync_chan *c, struct gosync_msg *m);

/**
 * gosync_chan_trytake() - take a message if there is one
 * @c: the channel
 * @m: receives the message
 *
 * Return: as gosync_chan_take(), or EBUSY.
 */
int GOSYNC_MUST_CHECK gosync_chan_trytake(struct gosync_chan *c, struct gosync_msg *m);

/**
 * gosync_chan_take_until() - take a message, unless time runs out
 * @c: the channel
 * @m: receives the message
 * @deadline: absolute, on CLOCK_MONOTONIC
 *
 * Return: as gosync_chan_take(); ETIMEDOUT; or EINVAL if @deadline is no valid time.
 */
int GOSYNC_MUST_CHECK gosync_chan_take_until(struct gosync_chan *c, struct gosync_msg *m,
					     const struct timespec *deadline)
	GOSYNC_TIMED(gosync_chan_take_until);

/**
 * gosync_chan_ack() - remove a message that was taken
 * @c: the channel
 * @m: from gosync_chan_take(); its data becomes NULL
 *
 * If this process does not have the message, the process ends.
 */
void gosync_chan_ack(struct gosync_chan *c, struct gosync_msg *m);

/**
 * gosync_chan_nack() - give back a message that was taken, or drop a reservation
 * @c: the channel
 * @m: the message; its data becomes NULL
 *
 * It does what the death of this process would. The next receiver, which may be the
 * caller, gets the message ahead of newer ones.
 */
void gosync_chan_nack(struct gosync_chan *c, struct gosync_msg *m);

/**
 * gosync_chan_close() - say that nothing more will be sent
 * @c: the channel
 *
 * Receivers still get what is in it. Anyone may close it, any number of times, and
 * it stays closed. This does not unmap it.
 */
void gosync_chan_close(struct gosync_chan *c);

/**
 * struct gosync_case - one of the things that a select or a poll waits for
 * @op: GOSYNC_CASE_LOCK, _RLOCK, _WLOCK, _SMALL_RLOCK, _SMALL_WLOCK, _ACQUIRE, _BORROW or
 *	_WAIT for an object; _SEND, _RECV or _TAKE for a channel; _READABLE or _WRITABLE
 *	for a descriptor; or _NONE, which is never ready
 * @object: the mutex, RWMutex, semaphore, WaitGroup or channel
 * @fd: the descriptor. It is also ready after an error or a hang-up, and nothing is
 *	read from it or written to it.
 * @flags: 0
 * @buffer: of _SEND: the message. Of _RECV: receives it.
 * @size: of @buffer
 * @msg: of _TAKE: receives the message. Of _RECV, unless NULL: receives its len.
 */
struct gosync_case {
	unsigned int op;
	void *object;
	int fd;
	unsigned int flags;
	void *buffer;
	size_t size;
	struct gosync_msg *msg;
};

/**
 * gosync_select() - do exactly one of several waits
 * @cases: what to wait for
 * @n: how many, from 0 to GOSYNC_MAX_CASES
 * @chosen: receives the index of the case that was done or has failed, or else -1
 *
 * Among cases that are ready it picks at random, and a free object takes no system
 * call. Otherwise it waits in every object's queue, as a plain wait does in one. It is
 * not a cancellation point.
 *
 * Return: 0, EOWNERDEAD, EPIPE or EMSGSIZE, as the chosen case's own call would. With
 * nothing done: EINTR after a signal handler has run, even with SA_RESTART; EINVAL;
 * EBADF; ENOMEM past the cap for this user; or an error as from gosync_init().
 */
int GOSYNC_MUST_CHECK gosync_select(const struct gosync_case *cases, int n, int *chosen);

/**
 * gosync_tryselect() - do one of several cases, if that needs no wait
 * @cases: what to try
 * @n: how many
 * @chosen: as for gosync_select()
 *
 * Return: as gosync_select(), with EBUSY in place of EINTR.
 */
int GOSYNC_MUST_CHECK gosync_tryselect(const struct gosync_case *cases, int n, int *chosen);

/**
 * gosync_select_until() - do one of several waits, unless time runs out
 * @cases: what to wait for
 * @n: how many
 * @chosen: as for gosync_select(), but left alone if @deadline is no valid time
 * @deadline: absolute, on CLOCK_MONOTONIC
 *
 * A case that is ready is done even after the deadline.
 *
 * Return: as gosync_select(), or ETIMEDOUT.
 */
int GOSYNC_MUST_CHECK gosync_select_until(const struct gosync_case *cases, int n, int *chosen,
					  const struct timespec *deadline)
	GOSYNC_TIMED(gosync_select_until);

/**
 * gosync_pselect() - select, with another signal mask while it waits
 * @cases: what to wait for
 * @n: how many
 * @chosen: as for gosync_select()
 * @mask: the signals to block meanwhile, or NULL to change nothing
 *
 * Block a signal, test the flag that its handler sets, and call this with a mask that
 * lets the signal in: it then cannot come between the test and the sleep. As with
 * ppoll(), it stays pending if a case is ready.
 *
 * Return: as gosync_select().
 */
int GOSYNC_MUST_CHECK gosync_pselect(const struct gosync_case *cases, int n, int *chosen,
				     const sigset_t *mask);

/**
 * gosync_pselect_until() - select with a signal mask, unless time runs out
 * @cases: what to wait for
 * @n: how many
 * @chosen: as for gosync_select_until()
 * @mask: as for gosync_pselect()
 * @deadline: absolute, on CLOCK_MONOTONIC
 *
 * Return: as gosync_select_until().
 */
int GOSYNC_MUST_CHECK gosync_pselect_until(const struct gosync_case *cases, int n, int *chosen,
					   const sigset_t *mask, const struct timespec *deadline)
	GOSYNC_TIMED(gosync_pselect_until);

struct gosync_poll;

/**
 * gosync_poll_open() - make one descriptor of a set of cases, for an event loop
 * @cases: what to wait for; they are copied
 * @n: how many, from 0 to GOSYNC_MAX_CASES
 * @p: receives the set, or NULL
 *
 * The set waits in each object's queue until it is closed, but takes nothing outside
 * gosync_poll_try(). It belongs to this process: a forked child can only close its copy.
 *
 * Return: 0; EINVAL; EBADF; EPERM for a descriptor that epoll refuses, such as a regular
 * file's; EMFILE; ENOMEM past the cap for this user; or an error as from gosync_init().
 */
int GOSYNC_MUST_CHECK gosync_poll_open(const struct gosync_case *cases, int n,
				       struct gosync_poll **p);

/**
 * gosync_poll_fd() - get the descriptor of a set
 * @p: the set
 *
 * Give it to poll(), epoll or io_uring. Do not read it or close it.
 *
 * Return: a descriptor that is readable when gosync_poll_try() may succeed.
 */
int gosync_poll_fd(const struct gosync_poll *p);

/**
 * gosync_poll_try() - do one case of a set, if one has been woken and is ready
 * @p: the set
 * @chosen: as for gosync_select()
 *
 * Objects that are ready take turns. Every case goes on waiting afterwards. With
 * edge-triggered epoll, call this until it returns EBUSY.
 *
 * Return: as gosync_tryselect(), or EPERM in another process than the one that opened @p.
 */
int GOSYNC_MUST_CHECK gosync_poll_try(struct gosync_poll *p, int *chosen);

/**
 * gosync_poll_close() - leave the queues of a set, and free it
 * @p: the set, or NULL
 *
 * What gosync_poll_try() has taken stays taken. The objects may be gone already.
 */
void gosync_poll_close(struct gosync_poll *p);

/*
 * The calls whose cost a function call would double are also inline, unless
 * ThreadSanitizer has to be told of them. Nothing below is for direct use.
 */
#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define GOSYNC_NO_INLINE
#endif
#endif

/* Points to this process's member id, which is 0 until it has enrolled, and after a fork. */
extern const unsigned int *__gosync_id;

int __gosync_mutex_lock(struct gosync_mutex *m);
void __gosync_mutex_unlock(struct gosync_mutex *m);
int __gosync_rwmutex_rlock(struct gosync_rwmutex *rw);
void __gosync_rwmutex_runlock(struct gosync_rwmutex *rw, unsigned int slot);
int __gosync_once_do(struct gosync_once *once, int (*fn)(void *arg), void *arg);

GOSYNC_FAST unsigned int __gosync_self(void)
{
	return __atomic_load_n(__atomic_load_n(&__gosync_id, __ATOMIC_ACQUIRE), __ATOMIC_ACQUIRE);
}

#if !defined(GOSYNC_NO_INLINE) && !defined(GOSYNC_BUILDING) && !defined(__SANITIZE_THREAD__)
GOSYNC_FAST int gosync_mutex_lock(struct gosync_mutex *m)
{
	unsigned int id = __gosync_self();

	return __gosync_rare(!id || !__gosync_fast_lock(&m->word, id)) ? __gosync_mutex_lock(m) : 0;
}

GOSYNC_FAST void gosync_mutex_unlock(struct gosync_mutex *m)
{
	if (__gosync_rare(!__gosync_fast_unlock(&m->word, __gosync_self())))
		__gosync_mutex_unlock(m);
}

GOSYNC_FAST int gosync_rwmutex_rlock(struct gosync_rwmutex *rw)
{
	unsigned int id = __gosync_self(), slot = __gosync_home_slot(id);
	int got = id ? __gosync_fast_rlock_or_defer(rw, id, &slot) : 0;

	if (__gosync_rare(got == GOSYNC_FAST_UNDO))
		__gosync_rwmutex_runlock(rw, slot);
	return __gosync_rare(got <= 0) ? __gosync_rwmutex_rlock(rw) : 0;
}

GOSYNC_FAST void gosync_rwmutex_runlock(struct gosync_rwmutex *rw)
{
	unsigned int id = __gosync_self(), slot = __gosync_home_slot(id);

	if (__gosync_rare(!__gosync_fast_runlock(rw, id, slot)))
		__gosync_rwmutex_runlock(rw, slot);
}

GOSYNC_FAST int gosync_once_do(struct gosync_once *once, int (*fn)(void *arg), void *arg)
{
	return __gosync_load(&once->word) & GOSYNC_ONCE_DONE ? 0 : __gosync_once_do(once, fn, arg);
}
#endif

#ifdef __cplusplus
}
#endif

#endif /* GOSYNC_H */

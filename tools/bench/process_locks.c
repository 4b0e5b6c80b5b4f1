// SPDX-License-Identifier: GPL-2.0
/* The locks that processes can be measured on. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <gosync.h>
#include <linux/futex.h>
#include <linux/gosync.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/sem.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define SURELY(call)	(__builtin_expect(!!(call), 0) ? errx(1, "%s failed", #call) : (void)0)
#include "counting.h"
#include "gosync_locks.h"
#include "select_locks.h"

static const struct timespec far_future = { INT32_MAX };

/* The descriptor of the locks that need one. */
static int fd = -1;

static __always_inline bool go_try(void *l)
{
	return !gosync_mutex_trylock(l);
}

BENCH_TRY(go_trying, go_try, bench_relax, go_unlock)

BENCH_CALL(go_timed_lock, SURELY(gosync_mutex_lock_until(l, &far_future)))
BENCH_LOCK(go_timed, go_timed_lock, go_unlock)

BENCH_LOCK(go_counting, bench_counting_lock, bench_counting_unlock)

static void go_counted(struct bench_task *t)
{
	bench_count_into(t);
	go_counting(t);
}

static void open_device(void)
{
	fd = open(GOSYNC_DEVICE, O_RDWR);
}

BENCH_CALL(raw_lock, SURELY(ioctl(fd, GOSYNC_IOC_MUTEX_LOCK, &(struct gosync_wait){ (uintptr_t)l })))
BENCH_CALL(raw_unlock,
	   SURELY(ioctl(fd, GOSYNC_IOC_MUTEX_UNLOCK, &(struct gosync_op){ (uintptr_t)l })))
BENCH_LOCK(raw_task, raw_lock, raw_unlock)

static void mutex_new_with(void *l, int robustness)
{
	pthread_mutexattr_t attr;

	pthread_mutexattr_init(&attr);
	pthread_mutexattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attr, robustness);
	SURELY(pthread_mutex_init(l, &attr));
}

BENCH_CALL(mutex_new, mutex_new_with(l, PTHREAD_MUTEX_STALLED))
BENCH_CALL(robust_new, mutex_new_with(l, PTHREAD_MUTEX_ROBUST))
BENCH_CALL(mutex_take, SURELY(pthread_mutex_lock(l)))
BENCH_CALL(mutex_give, pthread_mutex_unlock(l))
BENCH_LOCK(mutex_task, mutex_take, mutex_give)

static __always_inline bool mutex_try(void *l)
{
	return !pthread_mutex_trylock(l);
}

BENCH_TRY(mutex_trying, mutex_try, bench_relax, mutex_give)

BENCH_CALL(mutex_timed_take, SURELY(pthread_mutex_clocklock(l, CLOCK_MONOTONIC, &far_future)))
BENCH_LOCK(mutex_timed, mutex_timed_take, mutex_give)

/* The operation is a whole life: a child is born, takes the lock once, and exits. */
static void live_once(void *l, void (*take)(void *l), void (*give)(void *l))
{
	pid_t pid = fork();
	int status;

	if (!pid) {
		take(l);
		give(l);
		_exit(0);
	}
	SURELY(pid < 0 || waitpid(pid, &status, 0) != pid || status);
	take(l);
}

BENCH_CALL(go_life, live_once(l, go_lock, go_unlock))
BENCH_LOCK(go_lives, go_life, go_unlock)
BENCH_CALL(mutex_life, live_once(l, mutex_take, mutex_give))
BENCH_LOCK(mutex_lives, mutex_life, mutex_give)

static int sysv_id;

static int sysv_begin(struct bench_run *run)
{
	sysv_id = run->shape.locks > 1 ? -1 : semget(IPC_PRIVATE, 1, 0600);
	return sysv_id < 0 || semctl(sysv_id, 0, SETVAL, 1) ? -EINVAL : 0;
}

static void sysv_end(struct bench_run *run)
{
	semctl(sysv_id, 0, IPC_RMID);
}

BENCH_CALL(sysv_take, SURELY(semop(sysv_id, &(struct sembuf){ 0, -1, SEM_UNDO }, 1)))
BENCH_CALL(sysv_give, SURELY(semop(sysv_id, &(struct sembuf){ 0, 1, SEM_UNDO }, 1)))
BENCH_LOCK(sysv_task, sysv_take, sysv_give)

static FILE *flock_file;

static int flock_begin(struct bench_run *run)
{
	flock_file = run->shape.locks > 1 ? NULL : tmpfile();
	return flock_file ? 0 : -EINVAL;
}

static void flock_end(struct bench_run *run)
{
	fclose(flock_file);
}

/* The lock belongs to the open file, so each task needs its own. */
static void flock_attach(void)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fileno(flock_file));
	fd = open(path, O_RDWR);
}

BENCH_CALL(flock_take, SURELY(flock(fd, LOCK_EX)))
BENCH_CALL(flock_give, SURELY(flock(fd, LOCK_UN)))
BENCH_LOCK(flock_task, flock_take, flock_give)

BENCH_CALL(sem_new, SURELY(sem_init(l, 1, 1)))
BENCH_CALL(sem_take, SURELY(sem_wait(l)))
BENCH_CALL(sem_give, sem_post(l))
BENCH_SEMA(sem_task, sem_take, sem_give)

/* The least that a semaphore between processes can do: one futex call to sleep, one to wake. */
struct futex_sema {
	uint32_t tokens;
	uint32_t waiters;
};

BENCH_CALL(futex_new, ((struct futex_sema *)l)->tokens = 1)

static void futex_take(void *l)
{
	struct futex_sema *s = l;
	uint32_t n = __atomic_load_n(&s->tokens, __ATOMIC_RELAXED);

	do {
		while (!n) {
			__atomic_add_fetch(&s->waiters, 1, __ATOMIC_SEQ_CST);
			syscall(SYS_futex, &s->tokens, FUTEX_WAIT, 0, NULL);
			__atomic_sub_fetch(&s->waiters, 1, __ATOMIC_RELAXED);
			n = __atomic_load_n(&s->tokens, __ATOMIC_RELAXED);
		}
	} while (!__atomic_compare_exchange_n(&s->tokens, &n, n - 1, true, __ATOMIC_ACQUIRE,
					      __ATOMIC_RELAXED));
}

static void futex_give(void *l)
{
	struct futex_sema *s = l;

	__atomic_add_fetch(&s->tokens, 1, __ATOMIC_SEQ_CST);
	if (__atomic_load_n(&s->waiters, __ATOMIC_SEQ_CST))
		syscall(SYS_futex, &s->tokens, FUTEX_WAKE, 1);
}

BENCH_SEMA(futex_task, futex_take, futex_give)

static void rw_new(void *l)
{
	pthread_rwlockattr_t attr;

	pthread_rwlockattr_init(&attr);
	pthread_rwlockattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	SURELY(pthread_rwlock_init(l, &attr));
}

BENCH_CALL(rw_wtake, SURELY(pthread_rwlock_wrlock(l)))
BENCH_CALL(rw_rtake, SURELY(pthread_rwlock_rdlock(l)))
BENCH_CALL(rw_give, pthread_rwlock_unlock(l))
BENCH_LOCK(rw_task, rw_wtake, rw_give, rw_rtake, rw_give)

struct monitor {
	pthread_mutex_t mutex;
	pthread_cond_t cond[BENCH_CONDS];
	int count;
};

static void monitor_new(void *l)
{
	struct monitor *m = l;
	pthread_condattr_t attr;
	int i;

	mutex_new(l);
	pthread_condattr_init(&attr);
	pthread_condattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	for (i = 0; i < BENCH_CONDS; i++)
		SURELY(pthread_cond_init(&m->cond[i], &attr));
}

static void monitor_wait(void *l, int side)
{
	SURELY(pthread_cond_wait(&((struct monitor *)l)->cond[side], l));
}

static void monitor_signal(void *l, int side)
{
	pthread_cond_signal(&((struct monitor *)l)->cond[side]);
}

static void monitor_broadcast(void *l, int side)
{
	pthread_cond_broadcast(&((struct monitor *)l)->cond[side]);
}

BENCH_QUEUE(monitor_task, mutex_take, mutex_give, monitor_wait, monitor_signal, monitor_broadcast)

static void group_add(void *l, int n)
{
	struct monitor *m = l;

	mutex_take(m);
	m->count += n;
	if (!m->count)
		monitor_broadcast(m, 0);
	mutex_give(m);
}

static void group_wait(void *l)
{
	struct monitor *m = l;

	mutex_take(m);
	while (m->count)
		monitor_wait(m, 0);
	mutex_give(m);
}

BENCH_CALL(group_done, group_add(l, -1))
BENCH_GROUP(group_task, group_add, group_done, group_wait)

const struct bench_lock bench_locks[] = {
	BENCH_GOSYNC_LOCKS,
	BENCH_SELECT_LOCKS,
	{ "gosync-try", go_trying },
	{ "gosync-timed", go_timed },
	{ "gosync-counted", go_counted },
	{ "gosync-ioctl", raw_task, .attach = open_device },
	{ "gosync-life", go_lives },
	{ "glibc", mutex_task, mutex_new },
	{ "glibc-robust", mutex_task, robust_new },
	{ "glibc-try", mutex_trying, robust_new },
	{ "glibc-timed", mutex_timed, robust_new },
	{ "glibc-life", mutex_lives, robust_new },
	{ "sysv", sysv_task, .begin = sysv_begin, .end = sysv_end },
	{ "flock", flock_task, .attach = flock_attach, .begin = flock_begin, .end = flock_end },
	{ "sem_t", sem_task, sem_new },
	{ "futex", futex_task, futex_new },
	{ "glibc-rwlock", rw_task, rw_new },
	{ "glibc-cond", monitor_task, monitor_new },
	{ "glibc-group", group_task, monitor_new, .begin = group_task_begin },
	{}
};

// SPDX-License-Identifier: GPL-2.0
/* gosync-bench-worker: the workloads that are in C, which are LMDB, TDB and bare pthread calls. */
#include <err.h>
#include <pthread.h>

#include "../../pthread/programs/store.h"
#include "worker.h"

static const struct store *store;
static __u32 seed;

/* The key's slot is counted up under the database's lock, so a fault of exclusion shows. */
static void increment(struct bench_task *t, __u32 key)
{
	struct bench_slot *slot = bench_slot(t->run, key);
	__u64 seen;

	store->begin(key);
	seen = slot->count;
	store->put(key, seen + 1);
	slot->count = seen + 1;
	store->commit(key);
	t->result.added++;
}

static void use_store(struct bench_task *t, __u32 n)
{
	const struct bench_shape *s = &t->run->shape;
	__u32 key;

	while (n--) {
		key = (__u64)bench_random(&seed) * s->locks >> 22;
		if (bench_random(&seed) >> 12 < s->writes)
			increment(t, key);
		else
			store->fetch(key);
	}
}

static void store_task(struct bench_task *t)
{
	seed = t->index * 2654435761U;
	repeat(t, use_store);
}

static int open_store(struct bench_run *run, const struct store *which)
{
	store = which;
	store_fill(store, run->shape.locks, run->shape.count);
	return prepare_warm_up(run);
}

static int open_lmdb(struct bench_run *run)
{
	return open_store(run, &lmdb_counters);
}

static int open_tdb(struct bench_run *run)
{
	return open_store(run, &tdb_counters);
}

static void attach_store(void)
{
	store->attach();
	warm_up(use_store);
}

static void remove_store(struct bench_run *run)
{
	store->remove();
}

static void init_mutex(void *lock, int robustness)
{
	pthread_mutexattr_t attr;

	pthread_mutexattr_init(&attr);
	pthread_mutexattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attr, robustness);
	pthread_mutex_init(lock, &attr);
}

BENCH_CALL(init_robust, init_mutex(l, PTHREAD_MUTEX_ROBUST))
BENCH_CALL(init_normal, init_mutex(l, PTHREAD_MUTEX_STALLED))

static void init_rwlock(void *lock)
{
	pthread_rwlockattr_t attr;

	pthread_rwlockattr_init(&attr);
	pthread_rwlockattr_setpshared(&attr, PTHREAD_PROCESS_SHARED);
	pthread_rwlock_init(lock, &attr);
}

/* Each process has its own. */
static pthread_mutex_t private_mutex = PTHREAD_MUTEX_INITIALIZER;

#define SHARED_LOCK	((void *)bench_slot(t->run, 0)->lock)

#define PAIR(name, object, take, give)					\
	static void name##_pairs(struct bench_task *t, __u32 n)		\
	{								\
		void *l = (object);					\
									\
		while (n--) {						\
			if (take(l) || give(l))				\
				errx(1, "%s failed", #take);		\
		}							\
	}								\
	static void name(struct bench_task *t)				\
	{								\
		repeat(t, name##_pairs);				\
	}

PAIR(mutex_task, SHARED_LOCK, pthread_mutex_lock, pthread_mutex_unlock)
PAIR(read_task, SHARED_LOCK, pthread_rwlock_rdlock, pthread_rwlock_unlock)
PAIR(write_task, SHARED_LOCK, pthread_rwlock_wrlock, pthread_rwlock_unlock)
PAIR(private_task, &private_mutex, pthread_mutex_lock, pthread_mutex_unlock)

const struct bench_lock bench_locks[] = {
	{ "lmdb", store_task, .attach = attach_store, .begin = open_lmdb, .end = remove_store },
	{ "tdb", store_task, .attach = attach_store, .begin = open_tdb, .end = remove_store },
	{ "robust", mutex_task, init_robust },
	{ "normal", mutex_task, init_normal },
	{ "rdlock", read_task, init_rwlock },
	{ "wrlock", write_task, init_rwlock },
	{ "private", private_task },
	{}
};

int main(void)
{
	return serve_cell();
}

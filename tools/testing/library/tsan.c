// SPDX-License-Identifier: GPL-2.0
/*
 * For ThreadSanitizer: one thread writes a variable and another reads it, and
 * only the primitive orders the two. With "racy" the write comes just too late.
 *
 * usage: library-tsan PRIMITIVE [racy]
 */
#include <err.h>
#include <gosync.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

static struct gosync_mutex mutex;
static struct gosync_rwmutex rw;
static struct gosync_sema sema;
static struct gosync_waitgroup wg;
static struct gosync_once once;
static struct gosync_cond cond;

/* The sanitizer keeps its records by 8 bytes, where a neighbour's access can overwrite one. */
static long long data;
static int written, waiting;
static bool racy, signalled;

static void must(int error)
{
	if (error)
		errx(1, "%s", gosync_strerror(error));
}

/* Relaxed, so that it fixes the order of events and tells the sanitizer nothing. */
static void await(int *flag)
{
	while (!__atomic_load_n(flag, __ATOMIC_RELAXED))
		usleep(1000);
}

static void use_mutex(bool first)
{
	must(gosync_mutex_lock(&mutex));
	gosync_mutex_unlock(&mutex);
}

static void use_rwmutex(bool reader)
{
	must(reader ? gosync_rwmutex_rlock(&rw) : gosync_rwmutex_lock(&rw));
	(reader ? gosync_rwmutex_runlock : gosync_rwmutex_unlock)(&rw);
}

static void write_then_read(bool first)
{
	use_rwmutex(!first);
}

static void read_twice(bool first)
{
	use_rwmutex(true);
}

static void use_sema(bool first)
{
	if (first)
		gosync_sema_release(&sema, 1);
	else
		gosync_sema_acquire(&sema);
}

static void use_waitgroup(bool first)
{
	if (first)
		gosync_waitgroup_done(&wg);
	else
		must(gosync_waitgroup_wait(&wg));
}

static int nothing(void *arg)
{
	return 0;
}

static void use_once(bool first)
{
	must(gosync_once_do(&once, nothing, NULL));
}

/* The reader sleeps first, so the module releases and retakes the mutex for it. */
static void use_cond(bool first)
{
	if (first)
		await(&waiting);
	must(gosync_mutex_lock(&mutex));
	__atomic_store_n(&waiting, 1, __ATOMIC_RELAXED);
	signalled |= first;
	gosync_cond_signal(&cond);
	while (!signalled)
		must(gosync_cond_wait(&cond, &mutex));
	gosync_mutex_unlock(&mutex);
}

static const struct primitive {
	const char *name;
	void (*use)(bool first);
	bool blocks;
} primitives[] = {
	{ "mutex", use_mutex },
	{ "write-read", write_then_read },
	{ "read-write", use_rwmutex },
	{ "read-read", read_twice },
	{ "once", use_once },
	{ "sema", use_sema, true },
	{ "waitgroup", use_waitgroup, true },
	{ "cond", use_cond, true },
	{ NULL }
}, *p = primitives;

static void *writer(void *arg)
{
	if (!racy)
		data = 1;
	p->use(true);
	if (racy)
		data = 1;
	__atomic_store_n(&written, 1, __ATOMIC_RELAXED);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	long long seen;

	while (argc > 1 && p->name && strcmp(p->name, argv[1]))
		p++;
	if (argc < 2 || !p->name)
		errx(2, "no such primitive");
	racy = argc > 2;
	must(gosync_init(NULL));
	gosync_waitgroup_add(&wg, 1);
	must(pthread_create(&thread, NULL, writer, NULL));
	if (!p->blocks)
		await(&written);
	p->use(false);
	await(&written);
	seen = data;
	must(pthread_join(thread, NULL));
	return seen != 1;
}

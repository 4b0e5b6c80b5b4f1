// SPDX-License-Identifier: MIT
/*
 * A prefork server's cache. Workers share it under an RWMutex and are killed at
 * any instruction, yet no reader ever sees half an entry.
 */
#include <err.h>
#include <errno.h>
#include <gosync.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORKERS	4
#define ENTRIES	64
#define KILLS	20
#define REPAIRS	3

/* An entry is whole if its value is the square of its key. */
static struct cache {
	struct gosync_rwmutex lock;
	struct entry {
		long key, value;
	} entries[ENTRIES];
	long repairs;
} *cache;

static void write_lock(void)
{
	if (gosync_rwmutex_lock(&cache->lock) != EOWNERDEAD)
		return;
	/* A writer died, perhaps between key and value. A cache may simply forget. */
	for (int i = 0; i < ENTRIES; i++)
		cache->entries[i] = (struct entry){ 0, 0 };
	cache->repairs++;
	gosync_rwmutex_consistent(&cache->lock);
}

/* Returns -1 for a miss. */
static long look_up(long key)
{
	const struct entry *e = &cache->entries[key % ENTRIES];
	int err = gosync_rwmutex_rlock(&cache->lock);
	long value;

	if (err && err != EOWNERDEAD)
		return -1;
	/* After a death nothing can be trusted. The miss makes this worker a writer, who repairs. */
	value = !err && e->key == key ? e->value : -1;
	gosync_rwmutex_runlock(&cache->lock);
	return value;
}

static void fill(long key)
{
	struct entry *e = &cache->entries[key % ENTRIES];

	write_lock();
	e->key = key;
	usleep(100);	/* the slow part */
	e->value = key * key;
	gosync_rwmutex_unlock(&cache->lock);
}

static pid_t start_worker(void)
{
	pid_t pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (pid)
		return pid;
	srandom(getpid());
	for (;;) {
		long key = random() % (2 * ENTRIES), value = look_up(key);

		if (value < 0)
			fill(key);
		else if (value != key * key)
			errx(1, "read half an entry");
	}
}

/* Returns whether the worker had ended by itself. */
static int kill_worker(pid_t pid)
{
	int status;

	kill(pid, SIGKILL);
	return waitpid(pid, &status, 0) < 0 || !WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL;
}

int main(void)
{
	int kills, failed = 0, error;
	pid_t workers[WORKERS];
	long repairs = 0;

	cache = mmap(NULL, sizeof(*cache), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (cache == MAP_FAILED)
		err(1, "mmap");
	error = gosync_init(cache);
	if (error)
		errx(1, "%s", gosync_strerror(error));

	for (int i = 0; i < WORKERS; i++)
		workers[i] = start_worker();
	for (kills = 0; !failed && (kills < KILLS || repairs < REPAIRS); kills++) {
		usleep(5000);
		failed += kill_worker(workers[kills % WORKERS]);
		workers[kills % WORKERS] = start_worker();
		write_lock();
		repairs = cache->repairs;
		gosync_rwmutex_unlock(&cache->lock);
	}
	for (int i = 0; i < WORKERS; i++)
		failed += kill_worker(workers[i]);
	printf("%d workers killed, %ld repairs, %d failures\n", kills, repairs, failed);
	return !!failed;
}

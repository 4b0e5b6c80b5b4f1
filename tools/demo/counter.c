// SPDX-License-Identifier: MIT
/* Processes share a counter through /dev/gosync, and one of them is killed holding the lock. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <gosync.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORKERS	4
#define ROUNDS	250000

struct shared {
	struct gosync_mutex lock;
	long counter;
	int deaths;
};

static void count(struct shared *s)
{
	int i;

	for (i = 0; i < ROUNDS; i++) {
		if (gosync_mutex_lock(&s->lock) == EOWNERDEAD) {
			s->deaths++;
			gosync_mutex_consistent(&s->lock);
		}
		s->counter++;
		gosync_mutex_unlock(&s->lock);
	}
}

int main(void)
{
	struct shared *s = mmap(NULL, sizeof(*s), PROT_READ | PROT_WRITE, MAP_SHARED,
				open("/dev/gosync", O_RDWR), 0);
	int i;

	if (s == MAP_FAILED)
		err(1, "/dev/gosync");
	for (i = 0; i <= WORKERS; i++) {
		if (fork())
			continue;
		if (i < WORKERS)
			count(s);
		else if (!gosync_mutex_lock(&s->lock))
			raise(SIGKILL);
		_exit(0);
	}
	count(s);
	while (wait(NULL) > 0)
		;
	s->deaths += gosync_mutex_lock(&s->lock) == EOWNERDEAD;

	printf("%d processes added %d each: the counter is %ld.\n", WORKERS + 1, ROUNDS, s->counter);
	printf("Another was killed holding the lock: %d locker was told, and none hung.\n", s->deaths);
	return s->counter != (WORKERS + 1) * ROUNDS || s->deaths != 1;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * A slot is two locks, for the reasons that lock.c gives. A token that is borrowed from
 * a semaphore in the file gives the order and the listing. A lock on one byte of the
 * file is inherited by the command and its children, and outlasts a truncation.
 */
#include <fcntl.h>
#include <sys/ioctl.h>

#include "slots.h"
#include "snapshot.h"

/* How often to look for a byte that a dead command's children have let go. */
#define RETRY_NS	(20 * NSEC_PER_MSEC)

struct attempt {
	unsigned int slots;
	int64_t deadline;
};

static struct gosync_sema *sema_of(struct gosync_rwmutex *rw)
{
	return (void *)((char *)rw - offsetof(struct lockfile, lock) + SLOTS_OFFSET);
}

/* Unlike the library's calls, this does not end the process if the file has been truncated. */
static int step(unsigned long cmd, struct gosync_sema *sema, int value)
{
	return ioctl(inspect_device(), cmd, &(struct gosync_op){ (uintptr_t)sema, value }) ? errno : 0;
}

/*
 * The tokens are only ever borrowed, so their count is the number of slots. The latest
 * caller sets it, and its next step on the semaphore wakes those who now fit in.
 */
static int set_tokens(struct gosync_sema *sema, unsigned long long slots)
{
	unsigned long long v;
	int error = 0;

	while (!error && GOSYNC_GET(GOSYNC_SEMA_TOKENS, v = __gosync_peek(&sema->word)) != slots) {
		/* Any step waits for one that is under way, and mends a word that a crash left busy. */
		if (v & GOSYNC_BUSY)
			error = step(GOSYNC_IOC_SEMA_RELEASE, sema, 1);
		else
			(void)__gosync_cas(&sema->word, &v, (v & ~GOSYNC_SEMA_TOKENS) | slots << 32);
	}
	return error;
}

static int borrow(struct gosync_rwmutex *rw, void *attempt)
{
	const struct attempt *a = attempt;
	struct timespec deadline = to_timespec(a->deadline);

	return set_tokens(sema_of(rw), a->slots) ?: gosync_sema_borrow_until(sema_of(rw), &deadline);
}

static int lock_bytes(const struct open_lockfile *f, short type, off_t start, off_t length)
{
	struct flock lock = { .l_type = type, .l_whence = SEEK_SET, .l_start = start, .l_len = length };

	return fcntl(f->fd, F_OFD_SETLK, &lock) ? errno : 0;
}

static int lock_any_byte(const struct open_lockfile *f, unsigned int slots)
{
	int error = EAGAIN;
	unsigned int i;

	for (i = 0; i < slots && error == EAGAIN; i++)
		error = lock_bytes(f, F_WRLCK, i, 1);
	return error;
}

int take_slot(const struct open_lockfile *f, unsigned int slots, int64_t deadline)
{
	struct timespec pause = to_timespec(RETRY_NS);
	int error = with_whole_lockfile(f, borrow, &(struct attempt){ slots, deadline });

	while (!error && (error = lock_any_byte(f, slots)) == EAGAIN) {
		error = clock_ns(CLOCK_MONOTONIC) >= deadline ? ETIMEDOUT : 0;
		if (!error)
			nanosleep(&pause, NULL);
	}
	return error;
}

/* If the file has been emptied and made again, those who wait find no tokens until we set them. */
static int give_back(struct gosync_rwmutex *rw, void *slots)
{
	struct gosync_sema *sema = sema_of(rw);

	if (!(__gosync_peek(&sema->word) & GOSYNC_SEMA_TOKENS))
		set_tokens(sema, *(unsigned int *)slots);
	return step(GOSYNC_IOC_SEMA_RETURN, sema, 0);
}

/* The byte goes first, so that whoever gets the token finds it free. */
void release_slot(const struct open_lockfile *f, unsigned int slots)
{
	lock_bytes(f, F_UNLCK, 0, slots);
	with_lockfile(f, give_back, &slots);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * A lock file is made in two steps: write the header, then extend the file. Any
 * number of processes may repeat either at any time without touching the lock,
 * so making it needs no lock, and whoever comes next finishes what a dead one began.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "lockfile.h"

/* Above the numbers that a shell script redirects, and so above the standard streams. */
#define LOWEST_FD	10

/* After so many faults in a row, the cause is not that someone has just truncated the file. */
#define MAX_FAULTS	100

static const struct lockfile_header header = { .magic = "GOSYNCLK", .version = 1 };

static struct stat stat_of(int fd, const char *path)
{
	struct stat st;

	if (fstat(fd, &st))
		err(EX_OSERR, "%s", path);
	return st;
}

int open_regular(const char *path, int flags)
{
	int fd = open(path, flags | O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);

	if (fd < 0)
		err(errno == EROFS || errno == ENOSPC ? EX_CANTCREAT :
		    errno == ENOMEM || errno == EMFILE || errno == ENFILE ? EX_OSERR : EX_NOINPUT,
		    "cannot open %s for reading and writing", path);
	if (!S_ISREG(stat_of(fd, path).st_mode))
		errx(EX_NOINPUT, "%s is not a regular file", path);
	return fd;
}

/*
 * The size of a lock file, 0 for an empty file, or -1 for any other. One read
 * gives the header and the size, so that a truncation cannot come between them.
 */
static ssize_t lockfile_size(int fd, const char *path)
{
	struct {
		struct lockfile_header header;
		char rest[sizeof(struct lockfile)];
	} found = {};
	ssize_t size = pread(fd, &found, sizeof(found), 0);

	if (size < 0)
		err(EX_IOERR, "cannot read %s", path);
	if (memcmp(found.header.magic, header.magic, sizeof(header.magic)))
		return size ? -1 : 0;
	if (size >= (ssize_t)sizeof(header) && found.header.version != header.version)
		errx(EX_NOINPUT, "%s is a lock file of version %u, and this gosyncctl knows only %u",
		     path, found.header.version, header.version);
	if (memcmp(&found.header, &header, sizeof(header)) ||
	    (size != sizeof(header) && size != sizeof(struct lockfile)))
		errx(EX_NOINPUT, "%s is a damaged lock file: remove it once nobody uses it", path);
	return size;
}

bool is_lockfile(int fd, const char *path)
{
	return lockfile_size(fd, path) > 0;
}

void *map_object(int fd, const char *path, uint64_t offset, size_t size)
{
	struct stat st = stat_of(fd, path);
	/* On hugetlbfs the block size is the page size, and elsewhere that does no harm. */
	size_t skip = offset % (st.st_blksize % getpagesize() ? getpagesize() : st.st_blksize);
	char *map;

	if (offset + size > (uint64_t)st.st_size)
		errx(EX_NOINPUT, "%s is too short for %zu bytes at offset %" PRIu64, path, size, offset);
	map = mmap(NULL, skip + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset - skip);
	if (map == MAP_FAILED)
		err(EX_OSERR, "cannot map %s", path);
	return map + skip;
}

static void write_header(const struct open_lockfile *f)
{
	if (pwrite(f->fd, &header, sizeof(header), 0) != sizeof(header))
		err(EX_CANTCREAT, "cannot write %s", f->path);
}

static void prepare_lockfile(const struct open_lockfile *f)
{
	ssize_t size = lockfile_size(f->fd, f->path);

	if (size < 0)
		errx(EX_NOINPUT, "%s holds something else: name a lock file, or a new or empty file",
		     f->path);
	if (size == sizeof(struct lockfile))
		return;
	if (!size)
		write_header(f);
	if (ftruncate(f->fd, sizeof(struct lockfile)))
		err(EX_CANTCREAT, "cannot extend %s", f->path);
	/* Had the file been emptied just before that, it would be all zeros for good. */
	write_header(f);
}

void open_lockfile(struct open_lockfile *f, const char *path)
{
	int fd = open_regular(path, O_CREAT);
	struct lockfile *file;

	f->path = path;
	f->fd = fcntl(fd, F_DUPFD_CLOEXEC, LOWEST_FD);
	if (f->fd < 0)
		err(EX_OSERR, "cannot get a descriptor from %d up for %s", LOWEST_FD, path);
	close(fd);
	prepare_lockfile(f);
	file = mmap(NULL, sizeof(*file), PROT_READ | PROT_WRITE, MAP_SHARED, f->fd, 0);
	if (file == MAP_FAILED)
		err(EX_OSERR, "cannot map %s", path);
	f->rw = &file->lock;
}

static sigjmp_buf truncated;

/* The same signal from another process keeps its usual meaning. */
static void leave_the_call(int number, siginfo_t *info, void *context)
{
	if (info->si_code > 0 || info->si_pid == getpid())
		siglongjmp(truncated, 1);
	signal(number, SIG_DFL);
	raise(number);
}

/*
 * Touching a lock beyond the end of the file raises SIGBUS, and the library aborts
 * at the unlock of one that has come back zeroed.
 */
int with_lockfile(const struct open_lockfile *f, int (*fn)(struct gosync_rwmutex *rw, void *arg),
		  void *arg)
{
	struct sigaction bus, abrt, leave = { .sa_sigaction = leave_the_call, .sa_flags = SA_SIGINFO };
	int error;

	sigaction(SIGBUS, NULL, &bus);
	sigaction(SIGABRT, NULL, &abrt);
	if (sigsetjmp(truncated, true)) {
		error = EFAULT;
	} else {
		sigaction(SIGBUS, &leave, NULL);
		sigaction(SIGABRT, &leave, NULL);
		error = fn(f->rw, arg);
	}
	sigaction(SIGBUS, &bus, NULL);
	sigaction(SIGABRT, &abrt, NULL);
	return error;
}

int with_whole_lockfile(const struct open_lockfile *f, int (*fn)(struct gosync_rwmutex *rw, void *arg),
			void *arg)
{
	int error, faults = 0;

	do {
		prepare_lockfile(f);
		error = with_lockfile(f, fn, arg);
	} while (error == EFAULT && ++faults < MAX_FAULTS);
	return error;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * A lock file is made in two steps: write the header, then extend the file. Any
 * number of processes may repeat either at any time without touching the lock,
 * so making it needs no lock, and whoever comes next finishes what a dead one began.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "lockfile.h"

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

bool is_lockfile(int fd, const char *path)
{
	struct lockfile_header found = {};
	off_t size;

	if (pread(fd, &found, sizeof(found), 0) < 0)
		err(EX_IOERR, "cannot read %s", path);
	if (memcmp(found.magic, header.magic, sizeof(header.magic)))
		return false;
	size = stat_of(fd, path).st_size;
	if (size >= (off_t)sizeof(header) && found.version != header.version)
		errx(EX_NOINPUT, "%s is a lock file of version %u, and this gosyncctl knows only %u",
		     path, found.version, header.version);
	if (memcmp(&found, &header, sizeof(header)) ||
	    (size != sizeof(header) && size != sizeof(struct lockfile)))
		errx(EX_NOINPUT, "%s is a damaged lock file: remove it once nobody uses it", path);
	return true;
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

struct gosync_rwmutex *open_lockfile(const char *path)
{
	int fd = open_regular(path, O_CREAT);
	struct lockfile *file;

	if (!stat_of(fd, path).st_size && pwrite(fd, &header, sizeof(header), 0) != sizeof(header))
		err(EX_CANTCREAT, "cannot write %s", path);
	if (!is_lockfile(fd, path))
		errx(EX_NOINPUT, "%s holds something else: name a lock file, or a new or empty file",
		     path);
	if (stat_of(fd, path).st_size == sizeof(header) && ftruncate(fd, sizeof(*file)))
		err(EX_CANTCREAT, "cannot extend %s", path);
	file = map_object(fd, path, 0, sizeof(*file));
	close(fd);
	return &file->lock;
}

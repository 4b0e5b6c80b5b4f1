// SPDX-License-Identifier: MIT
/*
 * Regions: files of one page of header, followed by the caller's memory.
 *
 * A file gets its name with its header and its length, but without storage for the
 * memory. Every process that finds it so allocates the storage before it returns.
 * So nobody waits for the creator, and processes that start together need the
 * space once, where each would need its own if storage came before the name.
 *
 * A process that cannot allocate removes the file, unless another has marked it as
 * in use. flock() keeps those two apart, and nobody waits for it:
 *
 *	has allocated			has failed to
 *	-------------			-------------
 *	LOCK_SH				LOCK_EX
 *	if (the name is still there)	if (the name is still there && !in_use)
 *		in_use = 1			unlink
 *	unlock				unlock
 */
#include "name.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE	23
#endif

#define REGION_MAGIC	"GOSYNCRG"
#define REGION_VERSION	1

/* A stored format, in the machine's byte order. Documentation/regions.rst describes it. */
struct header {
	char magic[8];
	uint32_t version;
	uint32_t layout;
	uint64_t size;
	uint64_t offset;	/* of the memory, which is the file's page size */
	uint32_t in_use;
	uint32_t reserved;
};

_Static_assert(sizeof(struct header) == 40, "the header is the same on every architecture");

/* What the caller has asked for. A size of 0 stands for that of the existing file. */
struct request {
	size_t size;
	unsigned int layout;
};

/* An open file, with the header and the length that it has if it is the region asked for. */
struct region {
	int fd;
	struct header header;
	size_t page, length;
};

/*
 * What gosync_region_close() unmaps. This lies just below the memory, in a private
 * page, since other processes could change a length that was kept in the file.
 */
struct mapping {
	void *start;
	size_t length;
};

static int describe(struct region *r, int fd, const struct request *request)
{
	struct statfs fs;

	if (fstatfs(fd, &fs))
		return errno;
	r->fd = fd;
	r->page = (uint32_t)fs.f_type == HUGETLBFS_MAGIC ? (size_t)fs.f_bsize : (size_t)getpagesize();
	r->length = r->page + ((request->size + r->page - 1) & ~(r->page - 1));
	r->header = (struct header){
		.version = REGION_VERSION,
		.layout = request->layout,
		.size = request->size,
		.offset = r->page,
	};
	memcpy(r->header.magic, REGION_MAGIC, sizeof(r->header.magic));
	return request->size > PTRDIFF_MAX - 2 * r->page ? EFBIG : 0;
}

/* hugetlbfs would reserve pages here, and report their lack as ENOMEM. allocate() gets them. */
static void *map_file(const struct region *r, void *addr, size_t offset, size_t length)
{
	return mmap(addr, length, PROT_READ | PROT_WRITE,
		    MAP_SHARED | MAP_NORESERVE | (addr ? MAP_FIXED : 0), r->fd, offset);
}

static int map_memory(const struct region *r, void **mem)
{
	size_t small = getpagesize();
	char *start = mmap(NULL, r->length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), *memory;
	int err;

	if (start == MAP_FAILED)
		return errno;
	/* The next boundary of the file's pages, which leaves at least a small page below. */
	memory = start + r->page - (uintptr_t)start % r->page;
	if (mprotect(memory - small, small, PROT_READ | PROT_WRITE) ||
	    map_file(r, memory, r->page, r->length - r->page) == MAP_FAILED) {
		err = errno;
		munmap(start, r->length);
		return err;
	}
	((struct mapping *)memory)[-1] = (struct mapping){ start, r->length };
	*mem = memory;
	return 0;
}

/* posix_fallocate() would write zeroes instead, over what another process has just stored. */
static int allocate_by_faults(const struct region *r, size_t length)
{
	void *mem = map_file(r, NULL, 0, length);
	int err;

	if (mem == MAP_FAILED)
		return errno;
	err = madvise(mem, length, MADV_POPULATE_WRITE) ? errno : 0;
	munmap(mem, length);
	/* EFAULT stands for the SIGBUS that a store would have got. */
	return err == EFAULT ? ENOSPC : err;
}

/* Give storage to the file's first @length bytes, and leave their contents alone. */
static int allocate(const struct region *r, size_t length)
{
	sigset_t all, old;
	int err;

	/* At a signal, older kernels' tmpfs undoes its work. A timer could keep it from ending. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	do {
		err = fallocate(r->fd, 0, 0, length) ? errno : 0;
	} while (err == EINTR);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	return err == EOPNOTSUPP ? allocate_by_faults(r, length) : err;
}

/* Through a mapping, since hugetlbfs has no write(). */
static int write_header(const struct region *r)
{
	struct header *stored = map_file(r, NULL, 0, r->page);

	if (stored == MAP_FAILED)
		return errno;
	*stored = r->header;
	munmap(stored, r->page);
	return 0;
}

/* Check that the file has the expected header, and learn whether it is in use. */
static int read_header(struct region *r)
{
	struct header stored;
	ssize_t n = pread(r->fd, &stored, sizeof(stored), 0);

	if (n < 0)
		return errno;
	if (n != sizeof(stored))
		return EPROTO;
	r->header.in_use = !!stored.in_use;
	return memcmp(&stored, &r->header, sizeof(stored)) ? EPROTO : 0;
}

/* Find out what can be known in advance, so that a hopeless file never gets a name. */
static int check_room(const struct region *r)
{
	struct rlimit limit;
	struct statfs fs;
	void *mem = NULL;
	int err;

	if (getrlimit(RLIMIT_FSIZE, &limit) || fstatfs(r->fd, &fs))
		return errno;
	/* ftruncate() would raise SIGXFSZ. */
	if (r->length > limit.rlim_cur)
		return EFBIG;
	/* A filesystem with no limit reports no blocks. */
	if (fs.f_blocks && fs.f_bsize && r->length / fs.f_bsize > fs.f_bfree)
		return ENOSPC;
	err = map_memory(r, &mem);
	gosync_region_close(mem);
	return err;
}

static int fill_new_file(int fd, const void *request)
{
	struct region r;
	int err = describe(&r, fd, request) ?: check_room(&r);

	if (err)
		return err;
	if (ftruncate(fd, r.length))
		return errno;
	err = allocate(&r, r.page) ?: write_header(&r);
	if (err)
		return err;
	/* After a power failure, a name without its header would be refused for good. */
	return fsync(fd) ? errno : 0;
}

/* Returns ENOENT if the file has been removed. */
static int mark_in_use(struct region *r, const struct gosync_name *name)
{
	int err;

	/* Whoever has it exclusively has found no space, and is about to remove the file. */
	if (flock(r->fd, LOCK_SH | LOCK_NB))
		return errno == EWOULDBLOCK ? ENOSPC : errno;
	r->header.in_use = 1;
	err = gosync_name_leads_to(name, r->fd) ? write_header(r) : ENOENT;
	/* close() would not release it, since a mapping keeps the file open. */
	flock(r->fd, LOCK_UN);
	return err;
}

static void remove_if_unused(struct region *r, const struct gosync_name *name)
{
	if (flock(r->fd, LOCK_EX | LOCK_NB))
		return;
	if (!read_header(r) && !r->header.in_use && gosync_name_leads_to(name, r->fd))
		unlinkat(name->dir, name->base, 0);
	flock(r->fd, LOCK_UN);
}

/* Check that the file is the region asked for, and see to it that all of it has storage. */
static int make_usable(struct region *r, const struct gosync_name *name)
{
	int err = read_header(r);
	struct stat st;

	if (err)
		return err;
	if (fstat(r->fd, &st))
		return errno;
	if ((uint64_t)st.st_size != r->length)
		return EPROTO;
	/* One that is in use can have holes too, if it is a copy or comes from a backup. */
	if (r->header.in_use)
		return (uint64_t)st.st_blocks * 512 < r->length ? allocate(r, r->length) : 0;

	err = allocate(r, r->length);
	if (err)
		remove_if_unused(r, name);
	else
		err = mark_in_use(r, name);
	/* Another process may have succeeded where this one failed. */
	return err && !read_header(r) && r->header.in_use ? 0 : err;
}

/* read_header() checks the rest. */
static int adopt_size(int fd, struct request *request)
{
	struct header stored = {};

	if (pread(fd, &stored, sizeof(stored), 0) < 0)
		return errno;
	request->size = stored.size;
	return request->size && request->size <= PTRDIFF_MAX / 2 ? 0 : EPROTO;
}

static int open_existing(const struct gosync_name *name, struct request *request, void **mem)
{
	struct region r;
	int fd, err = gosync_name_open(name, &fd);

	if (err)
		return err;
	err = request->size ? 0 : adopt_size(fd, request);
	err = err ?: describe(&r, fd, request) ?: make_usable(&r, name) ?: map_memory(&r, mem);
	close(fd);
	return err;
}

/* The creator too opens the file by its name, which /proc and gosyncctl then show. */
static int open_or_create(const struct gosync_name *name, struct request *request, void **mem)
{
	bool may_create = request->size;
	int err, failure = 0;

	for (;;) {
		err = open_existing(name, request, mem);
		if (err == EINTR)
			continue;
		if (err != ENOENT || !may_create)
			return err;
		/* Only now, since the space that we lacked may have gone to this very region. */
		if (failure && failure != EEXIST && failure != EINTR)
			return failure;
		failure = gosync_name_create(name, fill_new_file, request);
	}
}

static int open_path(const char *path, struct request *request, mode_t mode, void **mem)
{
	int cancel, err, saved = errno;
	struct gosync_name name;

	if (!path)
		return EINVAL;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	do {
		err = gosync_name_resolve(&name, path, mode);
	} while (err == EINTR);
	if (!err) {
		err = open_or_create(&name, request, mem);
		close(name.dir);
	}
	pthread_setcancelstate(cancel, NULL);
	errno = saved;
	return err;
}

int gosync_region_find(const char *path, size_t *size, unsigned int layout, void **mem)
{
	struct request request = { 0, layout };
	int err = open_path(path, &request, 0600, mem);

	*size = request.size;
	return err;
}

int gosync_region_open_mode(const char *path, size_t size, unsigned int layout, mode_t mode,
			    void **mem)
{
	if (!mem)
		return EINVAL;
	*mem = NULL;
	if (!size || (mode & ~0777) || (mode & 0600) != 0600)
		return EINVAL;
	return open_path(path, &(struct request){ size, layout }, mode, mem);
}

int gosync_region_open(const char *path, size_t size, unsigned int layout, void **mem)
{
	return gosync_region_open_mode(path, size, layout, 0600, mem);
}

void gosync_region_close(void *mem)
{
	const struct mapping *end = mem;
	int saved = errno;

	if (mem)
		munmap(end[-1].start, end[-1].length);
	errno = saved;
}

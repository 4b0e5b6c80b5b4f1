// SPDX-License-Identifier: MIT
/*
 * Creating a file so that its name and its contents appear together.
 *
 * The file is made with O_TMPFILE and then linked, so it vanishes if its creator
 * dies. That needs a filesystem with O_TMPFILE, and one of /proc, Linux 6.10 and
 * CAP_DAC_READ_SEARCH. Otherwise it is made under a temporary name and renamed,
 * and whoever succeeds removes the temporary files of the others.
 */
#include "name.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* musl has neither the flag nor renameat2(). */
#ifndef RENAME_NOREPLACE
#define RENAME_NOREPLACE	1
#endif

struct contents {
	int (*fill)(int fd, const void *arg);
	const void *arg;
};

static int prepare(const struct gosync_name *name, int fd, const struct contents *contents)
{
	/* Unlike the mode of open(), this one is not subject to the umask. */
	return fchmod(fd, name->mode) ? errno : contents->fill(fd, contents->arg);
}

static int link_unnamed(const struct gosync_name *name, int fd)
{
	char path[sizeof("/proc/thread-self/fd/2147483647")];

	if (!linkat(fd, "", name->dir, name->base, AT_EMPTY_PATH))
		return 0;
	if (errno != ENOENT)
		return errno;
	/* Not /proc/self, whose descriptors are gone once the first thread has exited. */
	snprintf(path, sizeof(path), "/proc/thread-self/fd/%u", fd);
	if (!linkat(AT_FDCWD, path, name->dir, name->base, AT_SYMLINK_FOLLOW))
		return 0;
	return errno == ENOENT || errno == EACCES ? EOPNOTSUPP : errno;
}

static int create_unnamed(const struct gosync_name *name, const struct contents *contents)
{
	int err, fd = openat(name->dir, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	if (fd < 0)
		return errno;
	err = prepare(name, fd, contents) ?: link_unnamed(name, fd);
	close(fd);
	return err;
}

/* Remove the files whose names start with the first @len bytes of @prefix. */
static void remove_temporaries(const struct gosync_name *name, const char *prefix, size_t len)
{
	int fd = openat(name->dir, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;

	if (!dir) {
		if (fd >= 0)
			close(fd);
		return;
	}
	while ((entry = readdir(dir))) {
		if (!strncmp(entry->d_name, prefix, len))
			unlinkat(name->dir, entry->d_name, 0);
	}
	closedir(dir);
}

static int rename_temporary(const struct gosync_name *name, const char *temporary)
{
	if (!syscall(SYS_renameat2, name->dir, temporary, name->dir, name->base, RENAME_NOREPLACE))
		return 0;
	/* The process that was first has removed our file. */
	if (errno == ENOENT)
		return EEXIST;
	return errno == EINVAL ? EOPNOTSUPP : errno;
}

static int create_by_rename(const struct gosync_name *name, const struct contents *contents)
{
	char temporary[NAME_MAX + 1];
	int err, fd, len = snprintf(temporary, sizeof(temporary), ".%.200s.gosync-", name->base);
	unsigned long long suffix;

	/* Random, so that no other user can take the name first. */
	if (getrandom(&suffix, sizeof(suffix), 0) < 0)
		return errno;
	snprintf(temporary + len, sizeof(temporary) - len, "%016llx", suffix);
	fd = openat(name->dir, temporary, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
	if (fd < 0)
		return errno;
	err = prepare(name, fd, contents) ?: rename_temporary(name, temporary);
	close(fd);
	if (err)
		unlinkat(name->dir, temporary, 0);
	else
		remove_temporaries(name, temporary, len);
	return err;
}

int gosync_name_create(const struct gosync_name *name, int (*fill)(int fd, const void *arg),
		       const void *arg)
{
	const struct contents contents = { fill, arg };
	int err = create_unnamed(name, &contents);

	return err == EOPNOTSUPP ? create_by_rename(name, &contents) : err;
}

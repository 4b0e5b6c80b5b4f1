// SPDX-License-Identifier: MIT
/* Finding a file by name, and refusing one that another user has planted. */
#include "name.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define GROUP_WRITE	0020
#define GROUP_RW	0060
#define OTHERS_WRITE	0002
#define OTHERS_RW	0006

int gosync_name_resolve(struct gosync_name *name, const char *path, mode_t mode)
{
	const char *slash = strrchr(path, '/');
	char *dir;
	int err;

	name->base = slash ? slash + 1 : path;
	name->mode = mode;
	if (!*name->base)
		return slash ? EISDIR : EINVAL;
	dir = slash ? strndup(path, name->base - path) : strdup("/dev/shm");
	if (!dir)
		return ENOMEM;
	name->dir = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
	err = name->dir < 0 ? errno : 0;
	free(dir);
	return err;
}

/* Whether a user other than the caller and root can put a file in @dir. */
static bool is_shared(const struct stat *dir)
{
	return (dir->st_mode & (GROUP_WRITE | OTHERS_WRITE)) ||
	       (dir->st_uid && dir->st_uid != geteuid());
}

static bool caller_is_in_group(gid_t gid)
{
	int n = getgroups(0, NULL);
	gid_t *groups = n > 0 ? calloc(n, sizeof(*groups)) : NULL;
	bool found = gid == getegid();

	for (n = groups ? getgroups(n, groups) : 0; n > 0; n--)
		found |= groups[n - 1] == gid;
	free(groups);
	return found;
}

/* Whether the owner of @file is among the users that @mode lets in. */
static bool owner_is_trusted(const struct stat *dir, const struct stat *file, mode_t mode)
{
	if (file->st_uid == geteuid() || (mode & OTHERS_RW) == OTHERS_RW)
		return true;
	if ((mode & GROUP_RW) != GROUP_RW)
		return false;
	/* A set-group-ID directory gives its group to the files of all who can write there. */
	if ((dir->st_mode & S_ISGID) && file->st_gid == dir->st_gid)
		return !(dir->st_mode & OTHERS_WRITE);
	/* Elsewhere a user can give a file only a group that the user is in. */
	return caller_is_in_group(file->st_gid);
}

static int check_file(const struct gosync_name *name, const struct stat *file)
{
	struct stat dir;

	if (fstat(name->dir, &dir))
		return errno;
	if (S_ISDIR(file->st_mode))
		return EISDIR;
	/* A hard link has the owner of its target, and does not tell who made it. */
	if (is_shared(&dir) && (S_ISLNK(file->st_mode) || file->st_nlink > 1 ||
				!owner_is_trusted(&dir, file, name->mode)))
		return EACCES;
	if (S_ISLNK(file->st_mode))
		return ELOOP;
	return S_ISREG(file->st_mode) ? 0 : EPROTO;
}

int gosync_name_open(const struct gosync_name *name, int *fd)
{
	struct stat file;
	int err;

	/* Look first, since merely opening a FIFO or a device has effects. */
	if (fstatat(name->dir, name->base, &file, AT_SYMLINK_NOFOLLOW))
		return errno;
	err = check_file(name, &file);
	if (err)
		return err;

	/* The name may have changed hands meanwhile, so the check that counts is the second. */
	*fd = openat(name->dir, name->base, O_RDWR | O_NOFOLLOW | O_NOCTTY | O_CLOEXEC);
	if (*fd < 0)
		return errno;
	err = fstat(*fd, &file) ? errno : check_file(name, &file);
	if (err)
		close(*fd);
	return err;
}

bool gosync_name_leads_to(const struct gosync_name *name, int fd)
{
	struct stat named, opened;

	return !fstatat(name->dir, name->base, &named, AT_SYMLINK_NOFOLLOW) && !fstat(fd, &opened) &&
	       named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

/* SPDX-License-Identifier: MIT */
/* A file's name in a directory that other users may write. Calls return 0 or a positive errno. */
#ifndef GOSYNC_NAME_H
#define GOSYNC_NAME_H

#include "internal.h"

/**
 * struct gosync_name - where a file is, or is to be
 * @dir: an O_PATH descriptor of the directory, which the caller closes
 * @base: the last component of the path
 * @mode: the permissions of a new file, and so the users whose files are trusted
 */
struct gosync_name {
	int dir;
	const char *base;
	mode_t mode;
};

#pragma GCC visibility push(hidden)

/* Find the directory of @path. A path without a slash is a name in /dev/shm. */
int gosync_name_resolve(struct gosync_name *name, const char *path, mode_t mode);

/* Open the file, if it is a regular one that no untrusted user can have planted. */
int gosync_name_open(const struct gosync_name *name, int *fd);

/* Whether the name still leads to the file that is open as @fd. */
bool gosync_name_leads_to(const struct gosync_name *name, int fd);

/*
 * Create the file, which gets its name only after @fill has succeeded on it.
 * EEXIST means that another process was first.
 */
int gosync_name_create(const struct gosync_name *name, int (*fill)(int fd, const void *arg),
		       const void *arg);

#pragma GCC visibility pop

#endif

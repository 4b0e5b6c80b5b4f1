/* SPDX-License-Identifier: GPL-2.0 */
/* The files of "gosyncctl lock". This is a stored format: see Documentation/gosyncctl.rst. */
#ifndef GOSYNCCTL_LOCKFILE_H
#define GOSYNCCTL_LOCKFILE_H

#include <gosync.h>
#include <stddef.h>

#include "ctl.h"

struct lockfile_header {
	char magic[8];
	uint32_t version;
	uint8_t reserved[52];
};

struct lockfile {
	struct lockfile_header header;
	struct gosync_rwmutex lock;
};

/* The semaphore of --slots is the last of the words that an RWMutex leaves unused. */
#define SLOTS_OFFSET	(offsetof(struct lockfile, lock.slots) - sizeof(struct gosync_sema))

/* Open a regular file for reading and writing. */
int open_regular(const char *path, int flags);
/* Whether it is a lock file. One that is damaged, or of another version, ends the program. */
bool is_lockfile(int fd, const char *path);
void *map_object(int fd, const char *path, uint64_t offset, size_t size);

/**
 * struct open_lockfile - a lock file in use
 * @path: for messages
 * @fd: for flock(); it is closed on exec
 * @rw: the lock. Anyone may truncate the file, so touch it only through with_lockfile().
 */
struct open_lockfile {
	const char *path;
	int fd;
	struct gosync_rwmutex *rw;
};

/* Open @path, which is made a lock file if it is missing or empty. */
void open_lockfile(struct open_lockfile *f, const char *path);
/* Returns what @fn does, or EFAULT if it touched the lock while the file was truncated. */
int with_lockfile(const struct open_lockfile *f, int (*fn)(struct gosync_rwmutex *rw, void *arg),
		  void *arg);
/* The same, but a file that has been emptied is made a lock file again, and @fn repeated. */
int with_whole_lockfile(const struct open_lockfile *f, int (*fn)(struct gosync_rwmutex *rw, void *arg),
			void *arg);

#endif

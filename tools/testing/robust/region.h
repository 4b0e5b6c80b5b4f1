/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of regions share. Each test has a /dev/shm of its own, and works in it. */
#ifndef GOSYNC_ROBUST_REGION_H
#define GOSYNC_ROBUST_REGION_H

#include <dirent.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "actor.h"
#include "disk.h"

#define SHM	"/dev/shm"
#define NAME	"./region"
#define SIZE	(256 * 1024 + 1)
#define LAYOUT	7
#define PAGE	4096

/* Room for one region of SIZE and for many headers, but not for two regions. */
#define ROOM_FOR_ONE	"size=500k"

static inline void mount_shm(const char *type, const char *options)
{
	CHECK(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	CHECK(!mount("shm", SHM, type, 0, options) && !chdir(SHM));
}

/* Open a region and close it again. Every call has to leave errno alone. */
static inline int try_region(const char *path, size_t size, unsigned int layout, mode_t mode)
{
	void *mem = &mem;
	int err;

	errno = EDOM;
	err = gosync_region_open_mode(path, size, layout, mode, &mem);
	CHECK(!mem == !!err);
	gosync_region_close(mem);
	CHECK(errno == EDOM);
	return err;
}

static inline int try_open(const char *path)
{
	return try_region(path, SIZE, LAYOUT, 0600);
}

static inline int *must_open(const char *path)
{
	void *mem;

	CHECK(!gosync_region_open(path, SIZE, LAYOUT, &mem) && !((uintptr_t)mem % PAGE));
	return mem;
}

static inline int count_files(const char *path)
{
	DIR *dir = opendir(path);
	int n = 0;

	CHECK(dir);
	while (readdir(dir))
		n++;
	closedir(dir);
	return n - 2;
}

static inline struct stat stat_of(const char *path)
{
	struct stat st;

	CHECK(!lstat(path, &st));
	return st;
}

static inline bool has_all_storage(const char *path)
{
	struct stat st = stat_of(path);

	return st.st_blocks * 512 >= st.st_size;
}

static inline long used_blocks(void)
{
	struct statfs fs;

	CHECK(!statfs(".", &fs));
	return fs.f_blocks - fs.f_bfree;
}

/* Use up the filesystem with a file named "filler". */
static inline void fill_up(void)
{
	int fd = open("filler", O_CREAT | O_WRONLY | O_APPEND, 0600);
	static const char page[PAGE];

	while (write(fd, page, sizeof(page)) > 0)
		;
	CHECK(errno == ENOSPC);
	close(fd);
}

/* From now on, system call @nr fails with @err if its argument @arg has one of @bits. */
static inline void refuse_call(int nr, int arg, unsigned int bits, int err)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, nr, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[arg])),
		BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, bits, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | err),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { ARRAY_SIZE(filter), filter };

	CHECK(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program));
}

static inline void do_without_tmpfile(void)
{
	refuse_call(SYS_openat, 2, O_TMPFILE & ~O_DIRECTORY, EOPNOTSUPP);
}

/* As for a user without privileges before Linux 6.10. */
static inline void do_without_empty_path(void)
{
	refuse_call(SYS_linkat, 4, AT_EMPTY_PATH, ENOENT);
}

#endif

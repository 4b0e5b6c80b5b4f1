/* SPDX-License-Identifier: GPL-2.0 */
/* An ext4 filesystem on a loop device, which goes when the test program does. */
#ifndef GOSYNC_ROBUST_DISK_H
#define GOSYNC_ROBUST_DISK_H

#include <fcntl.h>
#include <linux/loop.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "util.h"

#define DISK	"/tmp/disk"
#define IMAGE	"/tmp/ext4.img"

static inline void mount_disk(void)
{
	struct loop_config config = { open(IMAGE, O_RDWR), .info.lo_flags = LO_FLAGS_AUTOCLEAR };
	int control = open("/dev/loop-control", O_RDWR), writer, reader;
	char loop[32];

	snprintf(loop, sizeof(loop), "/dev/loop%d", ioctl(control, LOOP_CTL_GET_FREE));
	writer = open(loop, O_RDWR);
	CHECK(!ioctl(writer, LOOP_CONFIGURE, &config));
	/* Its last close would clear it, and a kernel may refuse to mount it under a writer. */
	reader = open(loop, O_RDONLY);
	close(writer);
	CHECK(!mount(loop, DISK, "ext4", 0, NULL));
	close(reader);
	close(control);
	close(config.fd);
}

static inline void make_disk(void)
{
	CHECK(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	CHECK(!mount("tmp", "/tmp", "tmpfs", 0, NULL));
	CHECK(!mkdir(DISK, 0755) && !system("zcat /usr/local/share/ext4.img.gz >" IMAGE));
	mount_disk();
}

static inline int new_disk_file(void)
{
	return open(DISK, O_TMPFILE | O_RDWR, 0600);
}

#endif

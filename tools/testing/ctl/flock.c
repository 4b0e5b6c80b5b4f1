// SPDX-License-Identifier: GPL-2.0
/* As "flock -n FILE COMMAND...", which the guest's busybox lacks. */
#include <err.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int fd = open(argv[1], O_RDONLY);

	if (fd < 0)
		err(66, "%s", argv[1]);
	if (flock(fd, LOCK_EX | LOCK_NB))
		return 1;
	execvp(argv[2], argv + 2);
	err(127, "%s", argv[2]);
}

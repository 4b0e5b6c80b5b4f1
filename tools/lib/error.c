// SPDX-License-Identifier: MIT
#include "internal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NO_DEVICE \
	"there is no " GOSYNC_DEVICE ": run 'modprobe gosync'; in a container or a chroot, pass the device in"
#define OF_A_REGION	". Of a region or a channel: "

const char *gosync_strerror(int err)
{
	switch (err) {
	case ENOENT:
		return NO_DEVICE OF_A_REGION "its directory is missing";
	case ENODEV:
		return NO_DEVICE;
	case EACCES:
		return "no permission to open " GOSYNC_DEVICE
		       ": check its mode; after dropping privileges, leave libgosync's descriptor open" OF_A_REGION
		       "it is another user's, or may have been planted";
	case EPROTO:
		return "libgosync and the gosync module are of different versions: upgrade both" OF_A_REGION
		       "it is damaged, or none of this size and layout";
	case ENOMEM:
		return "out of memory, or past this user's cap: see the module's max_per_user";
	case EINVAL:
		return "an argument is out of range, or the object is not aligned to 8 bytes";
	case EFAULT:
		return "the object's memory is unmapped, read-only or truncated: keep it mapped";
	case EOPNOTSUPP:
		return "the object is in device memory or DAX, or spans two files: move it" OF_A_REGION
		       "this filesystem cannot hold one";
	case EMEDIUMTYPE:
		return "the object is in memfd_secret() memory, which the kernel cannot reach: move it";
	case EPERM:
		return "this process does not hold the lock: release only what it has taken";
	case EPIPE:
		return "the channel is closed";
	case EMSGSIZE:
		return "the message is too long for the channel, or for the buffer";
	case ERANGE:
		return "negative WaitGroup counter: call done once for each count";
	case EOVERFLOW:
		return "the counter would overflow: look for releases or adds too many";
	case EOWNERDEAD:
		return "a holder died: repair the data, and mark the lock consistent";
	default:
		return strerror(err);
	}
}

void gosync_die(const char *call, int err)
{
	dprintf(STDERR_FILENO, "%s: %s\n", call, gosync_strerror(err));
	abort();
}

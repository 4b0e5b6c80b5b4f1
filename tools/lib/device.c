// SPDX-License-Identifier: MIT
/*
 * The process's connection to the module: its id, and a descriptor.
 *
 * The descriptor is opened, and the id's page mapped, when the library is loaded.
 * By its first lock the program may have reached its limits on descriptors or
 * mappings, changed its root or dropped privileges.
 *
 * A program may close that descriptor and reuse its number. So the module sets
 * a flag of ours at every close of the device, after which the descriptor is
 * checked, and replaced if need be, before it is used again. The process stays
 * a member, and keeps its locks, all the while.
 */
#include "internal.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* In a page that a forked child finds zeroed, so that it enrols afresh. */
struct self {
	unsigned int id;
	unsigned int closed;
	bool notified;	/* the module keeps @closed up to date */
	bool ready;	/* the descriptor is good, unless @closed */
	pthread_mutex_t lock;
};

static const struct self nobody;
const unsigned int *__gosync_id = &nobody.id;

unsigned int gosync_pause_ns, gosync_cpus;
const unsigned int *gosync_epoch;

/* These a child inherits, in case it can no longer open the device. */
static int device_fd = -1;
static dev_t device_number;

/* Above those that programs and shells expect to get, but within the smallest table. */
#define HIGH_FD		63

#define LOAD(x)		__atomic_load_n(&(x), __ATOMIC_SEQ_CST)
#define STORE(x, v)	__atomic_store_n(&(x), v, __ATOMIC_SEQ_CST)

static int map_self(struct self **self)
{
	const unsigned int *id = LOAD(__gosync_id);
	struct self *page;
	int err;

	if (id == &nobody.id) {
		page = mmap(NULL, sizeof(*page), PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (page == MAP_FAILED)
			return errno;
		err = madvise(page, sizeof(*page), MADV_WIPEONFORK) ? errno : 0;
		if (!err && __atomic_compare_exchange_n(&__gosync_id, &id, &page->id, false,
							__ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
			id = &page->id;
		else
			munmap(page, sizeof(*page));
		if (err)
			return err;
	}
	*self = (struct self *)id;
	return 0;
}

static bool still_open(void)
{
	struct stat st;

	return device_fd >= 0 && !fstat(device_fd, &st) && S_ISCHR(st.st_mode) &&
	       st.st_rdev == device_number;
}

static int check_device(int fd)
{
	struct stat st;
	__u32 version;

	if (fstat(fd, &st))
		return errno;
	if (!S_ISCHR(st.st_mode) || ioctl(fd, GOSYNC_IOC_VERSION, &version))
		return ENODEV;
	device_number = st.st_rdev;
	return version == GOSYNC_ABI_VERSION ? 0 : EPROTO;
}

static int open_device(void)
{
	int err, high, fd = open(GOSYNC_DEVICE, O_RDWR | O_CLOEXEC | O_NOCTTY);

	STORE(device_fd, -1);
	if (fd < 0)
		return errno == ENXIO ? ENODEV : errno == EPERM ? EACCES : errno;

	high = fcntl(fd, F_DUPFD_CLOEXEC, HIGH_FD);
	/* A daemon that has closed its standard streams expects to get those numbers back. */
	if (high < 0 && fd <= STDERR_FILENO)
		high = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	if (high >= 0 || fd <= STDERR_FILENO) {
		close(fd);
		if (high < 0)
			return EMFILE;
		fd = high;
	}
	err = check_device(fd);
	if (err)
		close(fd);
	else
		STORE(device_fd, fd);
	return err;
}

/* A failure shows again at the first call, which can report it. */
static void __attribute__((__constructor__(101))) open_early(void)
{
	int saved = errno;
	struct self *self;

	if (!map_self(&self) && device_fd < 0)
		open_device();
	errno = saved;
}

static int enrol(struct self *self)
{
	struct gosync_enrol args = { .closed = (uintptr_t)&self->closed };
	void *epoch;

	while (ioctl(device_fd, GOSYNC_IOC_ENROL, &args)) {
		if (errno != EINTR)
			return errno;
	}
	/* Another copy of this library may have been first. We then check at every call. */
	self->notified = args.closed == (uintptr_t)&self->closed;
	gosync_pause_ns = args.pause_ns;
	gosync_cpus = args.cpus;
	/* Now, since a seccomp filter may forbid it later. A child inherits the mapping. */
	if (!gosync_epoch) {
		epoch = mmap(NULL, sizeof(*gosync_epoch), PROT_READ, MAP_SHARED, device_fd,
			     GOSYNC_MMAP_EPOCH);
		STORE(gosync_epoch, epoch == MAP_FAILED ? NULL : epoch);
	}
	STORE(self->id, args.id);
	return 0;
}

static int connect_locked(struct self *self)
{
	int err;

	/* In this order, and the other way round in is_ready(): no thread sees both clear. */
	STORE(self->ready, false);
	STORE(self->closed, 0);
	err = still_open() ? 0 : open_device();
	if (!err && !self->id)
		err = enrol(self);
	STORE(self->ready, !err && self->notified);
	return err;
}

/* A signal handler may need the device too, and a cancellation would leave the lock held. */
static int connect_device(int *fd)
{
	struct self *self = NULL;
	int cancel, type, err = map_self(&self);
	sigset_t all, old;

	if (err)
		return err;
	pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &type);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	pthread_mutex_lock(&self->lock);
	err = connect_locked(self);
	*fd = device_fd;
	pthread_mutex_unlock(&self->lock);
	pthread_setcancelstate(cancel, NULL);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	pthread_setcanceltype(type, NULL);
	return err;
}

static bool is_ready(void)
{
	const struct self *self = (const struct self *)LOAD(__gosync_id);

	return !LOAD(self->closed) && LOAD(self->ready);
}

int gosync_enrol(void)
{
	int fd, saved = errno, err = __gosync_self() ? 0 : connect_device(&fd);

	errno = saved;
	return err;
}

/* Makes the call until it is not told to start again and, if it @persists, not interrupted. */
SPECIALISED int call(unsigned long cmd, void *arg, int *value, bool persists)
{
	int fd, err, saved = errno;

	do {
		fd = is_ready() ? LOAD(device_fd) : -1;
		err = fd < 0 ? connect_device(&fd) : 0;
		if (err)
			break;
		*value = ioctl(fd, cmd, arg);
		err = *value < 0 ? errno : 0;
	} while ((persists && err == EINTR) || err == EAGAIN);
	errno = saved;
	return err;
}

int gosync_ioctl(unsigned long cmd, void *arg, int *value)
{
	return call(cmd, arg, value, true);
}

int gosync_ioctl_interruptible(unsigned long cmd, void *arg, int *value)
{
	return call(cmd, arg, value, false);
}

/* Make sure that the process has a descriptor, and has enrolled. */
int gosync_connect(void)
{
	__u32 version;
	int value;

	return gosync_ioctl(GOSYNC_IOC_VERSION, &version, &value);
}

int gosync_init(void *mem)
{
	return mem ? gosync_op(GOSYNC_IOC_CHECK, mem, 0, 0) : gosync_connect();
}

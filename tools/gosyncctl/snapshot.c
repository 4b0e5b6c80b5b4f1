// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <gosync.h>
#include <sys/ioctl.h>

#include "snapshot.h"

static const char *const type_names[] = {
	[GOSYNC_TYPE_MUTEX] = "mutex",
	[GOSYNC_TYPE_SEMA] = "sema",
	[GOSYNC_TYPE_RWMUTEX] = "rwmutex",
	[GOSYNC_TYPE_COND] = "cond",
	[GOSYNC_TYPE_WAITGROUP] = "waitgroup",
	[GOSYNC_TYPE_ONCE] = "once",
	[GOSYNC_TYPE_CHAN] = "chan",
};

const char *type_name(unsigned int type)
{
	return type < ARRAY_SIZE(type_names) && type_names[type] ? type_names[type] : "unknown";
}

unsigned int parse_type(const char *name)
{
	unsigned int type;

	for (type = 0; type < ARRAY_SIZE(type_names); type++) {
		if (type_names[type] && !strcasecmp(name, type_names[type]))
			return type;
	}
	if (!strcasecmp(name, "small-rwmutex") || !strcasecmp(name, "small_rwmutex"))
		return TYPE_SMALL_RWMUTEX;
	usage_error("the type must be mutex, rwmutex, small-rwmutex, cond, waitgroup, once, sema or chan, not '%s'",
		    name);
}

/* The kernel names the memory of the device, and MAP_ANONYMOUS, as if files had been removed. */
const char *lock_file(const struct gosync_info *lock)
{
	if (!*lock->name)
		return lock->flags & GOSYNC_INFO_KERNEL ? "[kernel]" : "[private]";
	if (!strcmp(lock->name, "/dev/zero (deleted)"))
		return "[shared]";
	return strcmp(lock->name, GOSYNC_DEVICE " (deleted)") ? lock->name : GOSYNC_DEVICE;
}

int inspect_device(void)
{
	static int fd = -1;

	if (fd < 0) {
		need_gosync();
		fd = open(GOSYNC_DEVICE, O_RDWR | O_CLOEXEC);
	}
	if (fd < 0)
		err(EX_UNAVAILABLE, GOSYNC_DEVICE);
	return fd;
}

/*
 * Returns the size of the answer, or -1 with errno. Room that it does not use is
 * never touched, and costs nothing.
 */
static ssize_t ask(struct snapshot *s, void *object, unsigned int type)
{
	struct gosync_inspect args = {
		.size = 1 << 20,
		.addr = (uintptr_t)object,
		.type = type & ~GOSYNC_FLAGS_SHAPE,
		.flags = type & GOSYNC_FLAGS_SHAPE,
	};

	for (;;) {
		args.size *= 2;
		s->buffer = need_memory(malloc(args.size));
		args.buffer = (uintptr_t)s->buffer;
		if (!ioctl(inspect_device(), object ? GOSYNC_IOC_SHOW : GOSYNC_IOC_LIST, &args))
			return args.size;
		if (errno != ENOSPC)
			return -1;
		free(s->buffer);
	}
}

static int by_arrival(const void *pa, const void *pb)
{
	const struct gosync_info *a = ((const struct party *)pa)->info;
	const struct gosync_info *b = ((const struct party *)pb)->info;

	return ORDER(a->kind, b->kind) ?: ORDER(a->id, b->id) ?: ORDER(a->pid, b->pid);
}

static int by_place(const void *pa, const void *pb)
{
	const struct gosync_info *a = ((const struct lock *)pa)->info;
	const struct gosync_info *b = ((const struct lock *)pb)->info;

	return strcmp(a->name, b->name) ?: ORDER(a->offset, b->offset) ?: ORDER(a->id, b->id);
}

/* The module may report a waiter twice if its queue moves meanwhile. */
static void sort_parties(struct lock *l)
{
	struct party *p;
	size_t n = 0;

	if (l->nr_parties)
		qsort(l->parties, l->nr_parties, sizeof(*p), by_arrival);
	for_each_party(p, l) {
		if (n && is_waiter(p) && !by_arrival(p, &l->parties[n - 1]))
			continue;
		l->nr_waiters += is_waiter(p);
		l->parties[n++] = *p;
	}
	l->nr_parties = n;
}

void snapshot_take(struct snapshot *s, void *object, unsigned int type)
{
	const struct gosync_info *info;
	struct lock *l = NULL;
	ssize_t at, size;

	*s = (struct snapshot){};
	size = ask(s, object, type);
	if (size < 0)
		errx(EX_OSERR, "cannot inspect: %s",
		     gosync_strerror(errno == ENOTTY ? EPROTO : errno));
	for (at = 0; at < size; at += info->size) {
		info = (const void *)(s->buffer + at);
		if (info->kind == GOSYNC_INFO_LOCK) {
			s->locks = grow(s->locks, s->nr_locks, sizeof(*l));
			l = &s->locks[s->nr_locks++];
			*l = (struct lock){ .info = info };
		} else if (l && (info->kind == GOSYNC_INFO_HOLDER || info->kind == GOSYNC_INFO_WAITER)) {
			l->parties = grow(l->parties, l->nr_parties, sizeof(*l->parties));
			l->parties[l->nr_parties++] = (struct party){ .info = info };
		}
	}
	for_each_lock(l, s)
		sort_parties(l);
	if (s->nr_locks)
		qsort(s->locks, s->nr_locks, sizeof(*l), by_place);
}

void snapshot_free(struct snapshot *s)
{
	struct lock *l;

	for_each_lock(l, s)
		free(l->parties);
	free(s->locks);
	free(s->buffer);
}

bool caller_holds(void *object, unsigned int type)
{
	const struct gosync_info *info;
	struct snapshot s = {};
	ssize_t at, size = ask(&s, object, type);
	/* Of the errors, only these two say that the memory has gone. */
	bool holds = size < 0 && errno != EFAULT && errno != EAGAIN;

	for (at = 0; at < size; at += info->size) {
		info = (const void *)(s.buffer + at);
		holds |= info->kind == GOSYNC_INFO_HOLDER && info->pid == getpid();
	}
	free(s.buffer);
	return holds;
}

/* Every lock involves PID 0. */
bool lock_involves(const struct lock *l, pid_t pid)
{
	const struct party *p;

	for_each_party(p, l) {
		if (p->info->pid == pid)
			return true;
	}
	return !pid;
}

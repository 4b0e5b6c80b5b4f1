/* SPDX-License-Identifier: GPL-2.0 */
/* The module's answer to who holds and who waits. */
#ifndef GOSYNCCTL_SNAPSHOT_H
#define GOSYNCCTL_SNAPSHOT_H

#include <linux/gosync_inspect.h>

#include "ctl.h"

/* A type for snapshot_take(), with the shape where the ioctl's flags have it. */
#define TYPE_SMALL_RWMUTEX	(GOSYNC_TYPE_RWMUTEX | GOSYNC_SMALL_SHAPE * GOSYNC_ONE(GOSYNC_FLAGS_SHAPE))

/* A holder or a waiter. */
struct party {
	const struct gosync_info *info;
	bool deadlocked;
	bool waits_for_itself;	/* the deadlock is of its own process alone */
};

/* Its holders come first, and then its waiters in order of arrival. */
struct lock {
	const struct gosync_info *info;
	struct party *parties;
	size_t nr_parties, nr_waiters;
};

/* Ordered by file and offset. */
struct snapshot {
	char *buffer;
	struct lock *locks;
	size_t nr_locks;
};

#define for_each_lock(l, s)	for (l = (s)->locks; l < (s)->locks + (s)->nr_locks; l++)
#define for_each_party(p, l)	for (p = (l)->parties; p < (l)->parties + (l)->nr_parties; p++)

static inline bool is_waiter(const struct party *p)
{
	return p->info->kind == GOSYNC_INFO_WAITER;
}

/* The descriptor for what follows. The first call opens it, or ends the program. */
int inspect_device(void);
/* Of one object of that type, or with NULL of all that have waiters. */
void snapshot_take(struct snapshot *s, void *object, unsigned int type);
void snapshot_free(struct snapshot *s);
/* Whether this process holds @object, which may have been cut off the end of its file. */
bool caller_holds(void *object, unsigned int type);
bool lock_involves(const struct lock *l, pid_t pid);
const char *lock_file(const struct gosync_info *lock);
const char *type_name(unsigned int type);
unsigned int parse_type(const char *name);

void mark_deadlocks(struct snapshot *s);

#endif

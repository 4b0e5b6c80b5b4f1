/* SPDX-License-Identifier: GPL-2.0 */
/* The cases of a process's select or pollable descriptor, as the module keeps them. */
#ifndef GOSYNC_SHARED_CASES_H
#define GOSYNC_SHARED_CASES_H

#include <linux/gosync.h>

#include "handle.h"
#include "wait/set.h"

/**
 * struct gosync_user_case - one case
 * @choice: its wait, once it has joined its set
 * @handle: on its object, while @is_open
 * @args: as the process gave them
 * @class: of its wait, or NULL if it has no object
 * @is_open: see @handle
 */
struct gosync_user_case {
	struct gosync_choice choice;
	struct gosync_handle handle;
	struct gosync_select_case args;
	const struct gosync_class *class;
	bool is_open;
};

/**
 * struct gosync_cases - the cases of one set
 * @member: whose they are
 * @quota: is charged for @room objects
 * @room: the size of @at
 * @count: how many of @at are in use
 * @descriptors: how many of those are about a file descriptor
 * @at: the cases
 */
struct gosync_cases {
	struct gosync_member *member;
	struct gosync_quota *quota;
	unsigned int room;
	unsigned int count;
	unsigned int descriptors;
	struct gosync_user_case at[];
};

struct gosync_cases *gosync_cases_read(struct gosync_member *m, u64 addr, u32 count, bool briefly);
void gosync_cases_close(struct gosync_cases *cases);
void gosync_cases_put(struct gosync_cases *cases);
void gosync_cases_free(struct gosync_cases *cases);

int __must_check gosync_case_open(struct gosync_cases *cases, struct gosync_user_case *c,
				  struct gosync_user_case *last);
int __must_check gosync_case_prepare(struct gosync_user_case *c);
void gosync_case_close(struct gosync_user_case *c);

static inline bool gosync_case_has_fd(const struct gosync_user_case *c)
{
	return c->args.op == GOSYNC_CASE_READABLE || c->args.op == GOSYNC_CASE_WRITABLE;
}

/* What an ioctl returns for case @i, whose wait has ended with @result. */
static inline int gosync_case_outcome(unsigned int i, int result)
{
	/* These two say nothing about the case: the call has to be made again. */
	if (result == -EAGAIN || result == -EINTR)
		return result;
	return i | -result << GOSYNC_CHOSEN_BITS;
}

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Each way to be kept waiting, behind one interface. A Cond's wait is too unlike the others. */
#ifndef GOSYNC_SELFTESTS_KINDS_H
#define GOSYNC_SELFTESTS_KINDS_H

#include "util.h"

/* @block works on a zeroed object. After @unblock, any number of waiters can pass in turn. */
struct kind {
	unsigned long cmd;
	void (*block)(void *object);
	void (*unblock)(void *object);
	/* The library's plain wait, and then @leave. */
	void (*pass)(void *object);
	/* Give back what a wait got. */
	void (*leave)(void *object);
	/* NULL where the library has no such call. */
	int (*try)(void *object);
	int (*until)(void *object, const struct timespec *deadline);
};

extern const struct kind mutex_kind, sema_kind, writer_kind, writer_behind_reader_kind, reader_kind,
	waitgroup_kind, once_kind, once_done_kind;

#define ADD_KIND(fixture, name)	FIXTURE_VARIANT_ADD(fixture, name) { &name##_kind }

#endif

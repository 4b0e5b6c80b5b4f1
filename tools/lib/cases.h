/* SPDX-License-Identifier: MIT */
/* What select.c has for poll.c. */
#ifndef GOSYNC_CASES_H
#define GOSYNC_CASES_H

#include "internal.h"

#pragma GCC visibility push(hidden)

int gosync_check_cases(const struct gosync_case *cases, int n);
struct gosync_select_case gosync_module_case(const struct gosync_case *c);
int gosync_outcome(const struct gosync_case *cases, int value, int *chosen);
int gosync_try_channels(const struct gosync_case *cases, int n, int *chosen);
int gosync_try_descriptors(const struct gosync_case *cases, int n, int *chosen);

#pragma GCC visibility pop

static inline bool gosync_has_fd(const struct gosync_case *c)
{
	return c->op == GOSYNC_CASE_READABLE || c->op == GOSYNC_CASE_WRITABLE;
}

#endif

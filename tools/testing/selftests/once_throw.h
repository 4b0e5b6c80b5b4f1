/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GOSYNC_SELFTESTS_ONCE_THROW_H
#define GOSYNC_SELFTESTS_ONCE_THROW_H

#include <gosync.h>

#ifdef __cplusplus
extern "C"
#endif
/* Throws what @fn returns from inside @once. Returns what it then catches, or -1. */
int throw_through(struct gosync_once *once, int (*fn)(void *arg), void *arg);

#endif

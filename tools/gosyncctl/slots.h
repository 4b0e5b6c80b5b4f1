/* SPDX-License-Identifier: GPL-2.0 */
/* The option --slots of "gosyncctl lock". */
#ifndef GOSYNCCTL_SLOTS_H
#define GOSYNCCTL_SLOTS_H

#include "lockfile.h"

#define MAX_SLOTS	4096

/* Take one of the file's @slots. Returns 0, ETIMEDOUT at @deadline, or another errno. */
int take_slot(const struct open_lockfile *f, unsigned int slots, int64_t deadline);
void release_slot(const struct open_lockfile *f, unsigned int slots);

#endif

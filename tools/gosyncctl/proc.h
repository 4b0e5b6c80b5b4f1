/* SPDX-License-Identifier: GPL-2.0 */
/* What /proc and the cgroup files say of a process. Where they cannot be read, the answer is no. */
#ifndef GOSYNCCTL_PROC_H
#define GOSYNCCTL_PROC_H

#include "ctl.h"

bool is_gone(pid_t pid);
/* End the program unless @pid is a process, or 0. */
void need_process(pid_t pid);

/* "stopped", "traced" or "frozen", if that is why no thread of @pid runs; or else NULL. */
const char *why_halted(pid_t pid);

/* Whether each thread of @pid is among @tids, or has ended, or is joining such a thread. */
bool only_these_can_act(pid_t pid, const pid_t *tids, size_t nr_tids);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* Running a command, and standing in for it towards signals. */
#ifndef GOSYNCCTL_CHILD_H
#define GOSYNCCTL_CHILD_H

#include "ctl.h"

/* Keep signals pending, for run_child() to pass on; and let them take effect again. */
void hold_signals(void);
void allow_signals(void);

/*
 * Call it after hold_signals(). The command is killed if this process is.
 * Returns a status as from wait().
 */
int run_child(char **command);

/* If run_child() was sent @signal, let it end this process now. */
void die_if_sent(int signal);

#endif

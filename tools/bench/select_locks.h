/* SPDX-License-Identifier: GPL-2.0 */
/* The ways in which a process can wait for one of many semaphores. */
#ifndef GOSYNC_BENCH_SELECT_LOCKS_H
#define GOSYNC_BENCH_SELECT_LOCKS_H

#include "workload.h"

#define DECLARE_SELECT(name)	void name(struct bench_task *t)

DECLARE_SELECT(go_select_task);
DECLARE_SELECT(go_epoll_task);
DECLARE_SELECT(waitv_task);
DECLARE_SELECT(eventfd_poll_task);
DECLARE_SELECT(eventfd_epoll_task);

int eventfds_begin(struct bench_run *run);
void eventfds_end(struct bench_run *run);

#define BENCH_SELECT_LOCKS									\
	{ "gosync-select", go_select_task },							\
	{ "gosync-epoll", go_epoll_task },							\
	{ "futex_waitv", waitv_task },								\
	{ "eventfd-poll", eventfd_poll_task, .begin = eventfds_begin, .end = eventfds_end },	\
	{ "eventfd-epoll", eventfd_epoll_task, .begin = eventfds_begin, .end = eventfds_end }

#endif

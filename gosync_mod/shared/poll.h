/* SPDX-License-Identifier: GPL-2.0 */
/* A set that waits on behalf of a descriptor, and not of a task. */
#ifndef GOSYNC_SHARED_POLL_H
#define GOSYNC_SHARED_POLL_H

#include <linux/poll.h>

struct gosync_cases;
struct gosync_member;
struct gosync_poller;

struct gosync_poller *gosync_poller_create(struct gosync_cases *cases);
__poll_t gosync_poller_poll(struct gosync_poller *p, struct file *file, poll_table *table);
int gosync_poller_try(struct gosync_poller *p);
int gosync_poller_end(struct gosync_poller *p);
void gosync_poller_destroy(struct gosync_poller *p);
void gosync_pollers_end_all(struct gosync_member *m);

#endif

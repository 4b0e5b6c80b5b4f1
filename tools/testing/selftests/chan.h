/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of channels share. Their messages are single numbers. */
#ifndef GOSYNC_SELFTESTS_CHAN_H
#define GOSYNC_SELFTESTS_CHAN_H

#include "sets.h"

static inline struct gosync_chan *new_chan(size_t capacity, size_t max_len)
{
	struct gosync_chan *c = shared_alloc(gosync_chan_size(capacity, max_len));

	CHECK(!gosync_chan_init(c, capacity, max_len));
	return c;
}

static inline void put(struct gosync_chan *c, int number)
{
	CHECK(!gosync_chan_send(c, &number, sizeof(number)));
}

static inline int try_put(struct gosync_chan *c, int number)
{
	return gosync_chan_trysend(c, &number, sizeof(number));
}

/* These two return the number, or minus the error. */
static inline int get(struct gosync_chan *c)
{
	int number, err = gosync_chan_recv(c, &number, sizeof(number), NULL);

	return err ? -err : number;
}

static inline int try_get(struct gosync_chan *c)
{
	int number, err = gosync_chan_tryrecv(c, &number, sizeof(number), NULL);

	return err ? -err : number;
}

static inline int number_in(const struct gosync_msg *m)
{
	CHECK(m->len == sizeof(int));
	return *(int *)m->data;
}

/* A child that has made @call for @n messages, and keeps them until it is killed. */
static inline pid_t hoarder(struct gosync_chan *c, int (*call)(struct gosync_chan *c, struct gosync_msg *m),
			    int n)
{
	struct stage *s = new_stage();
	struct gosync_msg m;
	pid_t pid = fork_child();

	while (!pid && n--)
		CHECK(!call(c, &m));
	if (!pid) {
		STORE(s->cue, 1);
		pause();
	}
	await_cue(s, 1);
	return pid;
}

#endif

// SPDX-License-Identifier: MIT
/*
 * The module's descriptor stands for the cases that have objects. If others are about
 * descriptors, the caller gets an epoll descriptor that contains those and the module's.
 */
#include "cases.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "chan.h"

/* So many messages in a row may come from one channel without the module being asked. */
#define CHAN_RUN	32

struct gosync_poll {
	int objects;		/* the module's descriptor */
	int epoll;		/* or -1 */
	unsigned int tries;	/* objects and descriptors take turns to go first */
	int busy_channel;	/* the case that the last try did, if that is a channel's; or -1 */
	unsigned int run;	/* of tries that began with it */
	unsigned int owner;	/* the member that opened it */
	int n;
	struct gosync_case cases[];
};

static int open_objects(struct gosync_poll *p)
{
	struct gosync_select_case list[GOSYNC_MAX_CASES];
	struct gosync_poll_open args = { .cases = (uintptr_t)list, .count = p->n };
	int i;

	for (i = 0; i < p->n; i++) {
		list[i] = gosync_has_fd(&p->cases[i]) ? (struct gosync_select_case){ 0 } :
							gosync_module_case(&p->cases[i]);
	}
	return gosync_ioctl(GOSYNC_IOC_POLL_OPEN, &args, &p->objects);
}

/* An epoll set has one entry for each descriptor, however many cases name it. */
static int add_descriptor(struct gosync_poll *p, int fd)
{
	struct epoll_event event = { 0 };
	const struct gosync_case *c;

	for (c = p->cases; c < p->cases + p->n; c++) {
		if (gosync_has_fd(c) && c->fd == fd)
			event.events |= c->op == GOSYNC_CASE_READABLE ? EPOLLIN : EPOLLOUT;
	}
	/* It has the number of one of ours only if it was not open. */
	if (fd == p->objects || fd == p->epoll)
		return EBADF;
	return epoll_ctl(p->epoll, EPOLL_CTL_ADD, fd, &event) && errno != EEXIST ? errno : 0;
}

static int open_epoll(struct gosync_poll *p)
{
	struct epoll_event event = { .events = EPOLLIN };

	p->epoll = epoll_create1(EPOLL_CLOEXEC);
	return p->epoll < 0 || epoll_ctl(p->epoll, EPOLL_CTL_ADD, p->objects, &event) ? errno : 0;
}

static int open_all(struct gosync_poll *p)
{
	int i, err = open_objects(p);

	p->owner = __gosync_self();
	for (i = 0; !err && i < p->n; i++) {
		const struct gosync_case *c = &p->cases[i];

		if (gosync_has_fd(c))
			err = (p->epoll < 0 ? open_epoll(p) : 0) ?: add_descriptor(p, c->fd);
		else if (gosync_is_chan_case(c))
			err = gosync_chan_offer_case(c);
	}
	return err;
}

int gosync_poll_open(const struct gosync_case *cases, int n, struct gosync_poll **result)
{
	int i, saved = errno, err = gosync_check_cases(cases, n);
	struct gosync_poll *p = err ? NULL : malloc(sizeof(*p) + n * sizeof(*cases));

	if (p) {
		*p = (struct gosync_poll){ .objects = -1, .epoll = -1, .busy_channel = -1, .n = n };
		for (i = 0; i < n; i++)
			p->cases[i] = cases[i];
	}
	err = err ?: p ? open_all(p) : ENOMEM;
	if (err)
		gosync_poll_close(p);
	*result = err ? NULL : p;
	errno = saved;
	return err;
}

int gosync_poll_fd(const struct gosync_poll *p)
{
	return p->epoll < 0 ? p->objects : p->epoll;
}

static int ask_module(struct gosync_poll *p, int *chosen)
{
	int value, err, saved = errno;

	do {
		value = ioctl(p->objects, GOSYNC_IOC_POLL_TRY, 0);
		err = value < 0 ? errno : 0;
		/* Our waiters are in their queues: a waker has seen that, or we see its change. */
		__atomic_thread_fence(__ATOMIC_SEQ_CST);
		if (!err)
			err = gosync_outcome(p->cases, value, chosen);
	} while (value < 0 ? err == EAGAIN || err == EINTR : err == EBUSY);
	errno = saved;
	/* Nobody wakes a waiter that has lapsed, and it has only now gone back in. */
	if (err == EBUSY)
		err = gosync_try_channels(p->cases, p->n, chosen);
	return err;
}

/* A channel that is left with messages keeps the descriptor readable, since its waiter stays woken. */
static int try_objects(struct gosync_poll *p, int *chosen)
{
	int err = EBUSY, i = __atomic_load_n(&p->busy_channel, __ATOMIC_RELAXED);

	if (i >= 0 && p->owner == __gosync_self() &&
	    __atomic_add_fetch(&p->run, 1, __ATOMIC_RELAXED) % CHAN_RUN)
		err = gosync_chan_try_case(&p->cases[i]);
	if (err != EBUSY) {
		*chosen = i;
		return err;
	}
	err = ask_module(p, chosen);
	i = -1;
	if (!err && gosync_is_chan_case(&p->cases[*chosen]))
		i = *chosen;
	__atomic_store_n(&p->busy_channel, i, __ATOMIC_RELAXED);
	return err;
}

int gosync_poll_try(struct gosync_poll *p, int *chosen)
{
	bool descriptors_first;
	int err = EBUSY;

	*chosen = -1;
	if (p->epoll < 0)
		return try_objects(p, chosen);
	descriptors_first = __atomic_fetch_add(&p->tries, 1, __ATOMIC_RELAXED) % 2;
	if (descriptors_first)
		err = gosync_try_descriptors(p->cases, p->n, chosen);
	if (err == EBUSY)
		err = try_objects(p, chosen);
	if (err == EBUSY && !descriptors_first)
		err = gosync_try_descriptors(p->cases, p->n, chosen);
	return err;
}

/* Not close(), which is a cancellation point. */
void gosync_poll_close(struct gosync_poll *p)
{
	int saved = errno;

	if (!p)
		return;
	if (p->epoll >= 0)
		syscall(SYS_close, p->epoll);
	if (p->objects >= 0) {
		/* A child may have a copy of the descriptor. In that child this does nothing. */
		ioctl(p->objects, GOSYNC_IOC_POLL_END, 0);
		syscall(SYS_close, p->objects);
	}
	free(p);
	errno = saved;
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Each task has shape.count semaphores, side by side in its slot, and waits for any of
 * them. One token goes round the tasks, through another semaphore in each lap. So a task
 * that is alone always finds a case ready, and with more tasks each has to sleep.
 */
#include <err.h>
#include <errno.h>
#include <gosync.h>
#include <linux/futex.h>
#include <poll.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "select_locks.h"

#define SURELY(call)	(__builtin_expect(!!(call), 0) ? errx(1, "%s failed", #call) : (void)0)

/**
 * struct select_ops - one way to wait for many semaphores
 * @open: get ready to wait for the @n of task @task
 * @post: give a token to one of those of task @task
 * @wait: take a token from one of the caller's, and return which
 */
struct select_ops {
	void (*open)(struct bench_run *run, __u32 task, __u32 n);
	void (*post)(struct bench_run *run, __u32 task, __u32 i);
	__u32 (*wait)(__u32 n);
};

/* An operation is a lap. Task 0 ends the run by sending the token round once more. */
static __always_inline void select_loop(struct bench_task *t, const struct select_ops ops)
{
	struct bench_run *run = t->run;
	__u32 i = 0, n = run->shape.count, next = (t->index + 1) % run->shape.tasks;
	struct bench_slot *data = bench_slot(run, 0);
	struct bench_pace pace = { .batch = 1 };
	__u32 left = 1;
	__u64 since;
	bool closed;

	t->result.refused = run->shape.loop != BENCH_SELECT;
	if (t->result.refused)
		return;
	ops.open(run, t->index, n);
	do {
		if (t->index)
			t->result.faults += ops.wait(n) != i;
		closed = data->closed;
		data->count++;
		t->result.added++;
		since = t->index ? 0 : bench_since(t);
		ops.post(run, next, i);
		if (!t->index)
			t->result.faults += ops.wait(n) != i;
		if (since)
			bench_waited(t, since);
		i = i + 1 < n ? i + 1 : 0;
		if (!t->index && !closed && !--left) {
			data->closed = !bench_goes_on(t, &pace, true);
			left = pace.batch;
		}
	} while (!closed);
}

#define DEFINE_SELECT(name, ...)					\
	DECLARE_SELECT(name)						\
	{								\
		select_loop(t, (struct select_ops){ __VA_ARGS__ });	\
	}

static __always_inline void *semaphore(struct bench_run *run, __u32 task, __u32 i)
{
	return &bench_slot(run, task)->lock[i];
}

static int epoll_fd;

static void watch(int fd, __u32 i)
{
	if (!i)
		epoll_fd = epoll_create1(0);
	SURELY(epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN, { .u32 = i } }));
}

static __always_inline __u32 next_event(void)
{
	struct epoll_event event;

	while (epoll_wait(epoll_fd, &event, 1, -1) != 1)
		SURELY(errno != EINTR);
	return event.data.u32;
}

static struct gosync_case cases[GOSYNC_MAX_CASES];
static struct gosync_poll *set;

static void go_open(struct bench_run *run, __u32 task, __u32 n)
{
	while (n--)
		cases[n] = (struct gosync_case){ GOSYNC_CASE_ACQUIRE, semaphore(run, task, n) };
}

static __always_inline void go_post(struct bench_run *run, __u32 task, __u32 i)
{
	gosync_sema_release(semaphore(run, task, i), 1);
}

static __always_inline __u32 go_select(__u32 n)
{
	int chosen;

	SURELY(gosync_select(cases, n, &chosen));
	return chosen;
}

DEFINE_SELECT(go_select_task, go_open, go_post, go_select)

static void go_open_epoll(struct bench_run *run, __u32 task, __u32 n)
{
	go_open(run, task, n);
	SURELY(gosync_poll_open(cases, n, &set));
	watch(gosync_poll_fd(set), 0);
}

static __always_inline __u32 go_epoll(__u32 n)
{
	int err, chosen;

	do {
		next_event();
		err = gosync_poll_try(set, &chosen);
	} while (err == EBUSY);
	SURELY(err);
	return chosen;
}

DEFINE_SELECT(go_epoll_task, go_open_epoll, go_post, go_epoll)

/* The least that futex_waitv() needs: a word for each semaphore, and a flag for the sleeper. */
static struct futex_waitv futexes[GOSYNC_MAX_CASES];
static __u32 *asleep;

static void waitv_open(struct bench_run *run, __u32 task, __u32 n)
{
	asleep = &bench_slot(run, task)->queued;
	while (n--)
		futexes[n] = (struct futex_waitv){ 0, (uintptr_t)semaphore(run, task, n), FUTEX_32 };
}

static __always_inline void waitv_post(struct bench_run *run, __u32 task, __u32 i)
{
	__u32 *tokens = semaphore(run, task, i);

	__atomic_add_fetch(tokens, 1, __ATOMIC_SEQ_CST);
	if (__atomic_load_n(&bench_slot(run, task)->queued, __ATOMIC_SEQ_CST))
		syscall(SYS_futex, tokens, FUTEX_WAKE, 1);
}

static __always_inline __u32 waitv_wait(__u32 n)
{
	long i = 0;

	for (;;) {
		for (i = i < 0 ? 0 : i; i < n; i++) {
			__u32 *tokens = (__u32 *)(uintptr_t)futexes[i].uaddr;

			if (__atomic_load_n(tokens, __ATOMIC_RELAXED)) {
				__atomic_sub_fetch(tokens, 1, __ATOMIC_SEQ_CST);
				return i;
			}
		}
		__atomic_store_n(asleep, 1, __ATOMIC_SEQ_CST);
		i = syscall(SYS_futex_waitv, futexes, n, 0, NULL, 0);
		SURELY(i < 0 && errno != EAGAIN && errno != EINTR);
		__atomic_store_n(asleep, 0, __ATOMIC_RELAXED);
	}
}

DEFINE_SELECT(waitv_task, waitv_open, waitv_post, waitv_wait)

/* By task, and then by semaphore. */
static int *eventfds;
static __u32 nr_eventfds;
static struct pollfd polled[GOSYNC_MAX_CASES];

void eventfds_end(struct bench_run *run)
{
	while (nr_eventfds)
		close(eventfds[--nr_eventfds]);
	free(eventfds);
}

int eventfds_begin(struct bench_run *run)
{
	__u32 n = run->shape.tasks * run->shape.count;
	int err = 0;

	eventfds = calloc(n + 1, sizeof(*eventfds));
	if (!eventfds)
		return -ENOMEM;
	while (!err && nr_eventfds < n) {
		eventfds[nr_eventfds] = eventfd(0, EFD_SEMAPHORE);
		if (eventfds[nr_eventfds] < 0)
			err = -errno;
		else
			nr_eventfds++;
	}
	if (err)
		eventfds_end(run);
	return err;
}

static void eventfd_open(struct bench_run *run, __u32 task, __u32 n)
{
	__u32 i;

	for (i = 0; i < n; i++)
		polled[i] = (struct pollfd){ eventfds[task * n + i], POLLIN };
}

static __always_inline void eventfd_post(struct bench_run *run, __u32 task, __u32 i)
{
	SURELY(eventfd_write(eventfds[task * run->shape.count + i], 1));
}

static __always_inline __u32 eventfd_take(__u32 i)
{
	eventfd_t token;

	SURELY(eventfd_read(polled[i].fd, &token));
	return i;
}

static __always_inline __u32 eventfd_poll(__u32 n)
{
	__u32 i = 0;

	while (poll(polled, n, -1) < 1)
		SURELY(errno != EINTR);
	while (!polled[i].revents)
		i++;
	return eventfd_take(i);
}

DEFINE_SELECT(eventfd_poll_task, eventfd_open, eventfd_post, eventfd_poll)

static void eventfd_open_epoll(struct bench_run *run, __u32 task, __u32 n)
{
	__u32 i;

	eventfd_open(run, task, n);
	for (i = 0; i < n; i++)
		watch(polled[i].fd, i);
}

static __always_inline __u32 eventfd_epoll(__u32 n)
{
	return eventfd_take(next_event());
}

DEFINE_SELECT(eventfd_epoll_task, eventfd_open_epoll, eventfd_post, eventfd_epoll)

// SPDX-License-Identifier: GPL-2.0
/* A pollable set under epoll, io_uring and libevent. */
#include <event2/event.h>
#include <liburing.h>
#include <sys/epoll.h>

#include "sets.h"

/* An event loop takes tokens and bytes from a child. */
struct loop {
	struct stage *s;
	struct gosync_poll *set;
	int pipe[2];
	int taken, total;
	bool drains;
	struct event_base *base;
};

static void on_readable(struct loop *l)
{
	int err, chosen;
	char byte;

	do {
		err = gosync_poll_try(l->set, &chosen);
		CHECK(!err || err == EBUSY);
		CHECK(chosen != 1 || read(l->pipe[0], &byte, 1) == 1);
		STORE(l->s->count, l->taken += !err);
	} while (!err && l->drains);
}

static void run_epoll(struct loop *l, unsigned int flags)
{
	struct epoll_event event = { EPOLLIN | flags };
	int fd = epoll_create1(0);

	l->drains = flags & EPOLLET;
	CHECK(!epoll_ctl(fd, EPOLL_CTL_ADD, gosync_poll_fd(l->set), &event));
	while (l->taken < l->total) {
		CHECK(epoll_wait(fd, &event, 1, PATIENCE_MS) == 1);
		on_readable(l);
	}
}

static void run_level(struct loop *l)
{
	run_epoll(l, 0);
}

static void run_edge(struct loop *l)
{
	run_epoll(l, EPOLLET);
}

static void run_uring(struct loop *l)
{
	struct __kernel_timespec patience = { PATIENCE / SEC };
	struct io_uring_cqe *cqe;
	struct io_uring ring;
	bool armed = false;

	l->drains = true;
	CHECK(!io_uring_queue_init(8, &ring, 0));
	while (l->taken < l->total) {
		if (!armed) {
			io_uring_prep_poll_multishot(io_uring_get_sqe(&ring), gosync_poll_fd(l->set), POLLIN);
			CHECK(io_uring_submit(&ring) == 1);
		}
		CHECK(!io_uring_wait_cqe_timeout(&ring, &cqe, &patience) && cqe->res > 0);
		armed = cqe->flags & IORING_CQE_F_MORE;
		io_uring_cqe_seen(&ring, cqe);
		on_readable(l);
	}
	io_uring_queue_exit(&ring);
}

static void on_event(evutil_socket_t fd, short what, void *loop)
{
	struct loop *l = loop;

	CHECK(what == EV_READ);
	on_readable(l);
	if (l->taken == l->total)
		event_base_loopbreak(l->base);
}

static void run_libevent(struct loop *l)
{
	struct event *event;

	l->base = event_base_new();
	event = event_new(l->base, gosync_poll_fd(l->set), EV_READ | EV_PERSIST, on_event, l);
	CHECK(!event_add(event, &(struct timeval){ PATIENCE / SEC }));
	CHECK(!event_base_dispatch(l->base));
}

/* In bursts of up to four, after each of which the loop has to catch up and go to sleep. */
static void feed(struct loop *l, bool bytes)
{
	for (int i = 1; i <= l->total; i++) {
		if (bytes && i % 5 == 0)
			CHECK(write(l->pipe[1], "", 1) == 1);
		else
			gosync_sema_release(&l->s->sema, 1);
		if (i % 4 == 0 || i % 7 == 0)
			CHECK(EVENTUALLY(LOAD(l->s->count) == i));
	}
}

FIXTURE(loops) {
};

FIXTURE_VARIANT(loops) {
	void (*run)(struct loop *l);
};

#define ADD_LOOP(name)	FIXTURE_VARIANT_ADD(loops, name) { run_##name }

ADD_LOOP(level);
ADD_LOOP(edge);
ADD_LOOP(uring);
ADD_LOOP(libevent);

FIXTURE_SETUP(loops)
{
	stop_the_tick();
}

FIXTURE_TEARDOWN(loops)
{
}

TEST_F(loops, miss_nothing)
{
	for (int n = 1; n <= 2; n++) {
		struct loop l = { new_stage(), .total = scaled(300) };
		pid_t feeder;

		ASSERT_EQ(0, pipe(l.pipe));
		l.set = open_set((struct gosync_case[]){ TOKEN(&l.s->sema), READABLE(l.pipe[0]) }, n);
		feeder = CHILD(feed(&l, n == 2));
		variant->run(&l);
		ASSERT_EQ(0, reap(feeder));
		ASSERT_EQ(l.total, l.taken);
		ASSERT_EQ(0, TOKENS(&l.s->sema));
		gosync_poll_close(l.set);
	}
}

TEST_HARNESS_MAIN

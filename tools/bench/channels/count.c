// SPDX-License-Identifier: GPL-2.0
/*
 * Where a nanosecond is an instruction, print what a send and a receive cost when they do not
 * wait, what a message to a sleeping receiver costs both sides, and how often that one slept.
 */
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "queue.h"

#define BATCH	128
#define BATCHES	32

struct shape shape = { .senders = 1, .receivers = 1, .capacity = 1024, .len = 48, .channels = 1 };
static uint64_t msg[6];

static void send_one(void)
{
	queue_send(0, msg, sizeof(msg));
}

static void receive_one(void)
{
	must(queue_recv(0, msg) == sizeof(msg));
}

static double batch(void (*call)(void))
{
	uint64_t start = now_ns();

	for (int i = 0; i < BATCH; i++)
		call();
	return (double)(now_ns() - start) / BATCH;
}

static int compare(const void *a, const void *b)
{
	return (*(double *)a > *(double *)b) - (*(double *)a < *(double *)b);
}

/* The median leaves out the first lap's page faults, and the timer's interrupts. */
static void print_median(double *costs)
{
	qsort(costs, BATCHES, sizeof(*costs), compare);
	printf("%.0f ", costs[BATCHES / 2]);
}

static void set_priority(int priority)
{
	struct sched_param param = { .sched_priority = priority };

	must(!sched_setscheduler(0, SCHED_FIFO, &param));
}

int main(void)
{
	double sends[BATCHES], receives[BATCHES], wakes[BATCHES];
	struct rusage usage;
	int status;
	pid_t pid;

	queue_create(0);
	queue_attach(0, true, 0);
	queue_attach(0, false, 0);
	for (int i = 0; i < BATCHES; i++) {
		sends[i] = batch(send_one);
		receives[i] = batch(receive_one);
	}

	/* The receiver outranks the sender, so it is asleep again before a send returns. */
	set_priority(2);
	pid = fork();
	must(pid >= 0);
	if (!pid) {
		queue_attach(0, false, 0);
		for (int i = 0; i < BATCHES; i++)
			batch(receive_one);
		return 0;
	}
	set_priority(1);
	for (int i = 0; i < BATCHES; i++)
		wakes[i] = batch(send_one);
	must(wait4(pid, &status, 0, &usage) == pid && !status);

	print_median(sends);
	print_median(receives);
	print_median(wakes);
	printf("%.2f\n", (double)usage.ru_nvcsw / (BATCH * BATCHES));
	return 0;
}

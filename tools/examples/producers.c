// SPDX-License-Identifier: MIT
/*
 * Two producers send their standard input to any number of consumers, which print it and
 * end when both producers have finished or died. They may start in any order.
 */
#include <err.h>
#include <errno.h>
#include <gosync.h>
#include <stdio.h>
#include <string.h>

#define PRODUCERS	2
#define MAX_LEN		256
#define LAYOUT		1	/* goes up whenever struct group changes */

struct group {
	struct gosync_once once;
	struct gosync_waitgroup producers;
};

static int expect(void *g)
{
	gosync_waitgroup_add(&((struct group *)g)->producers, PRODUCERS);
	return 0;
}

static int open_group(const char *path, void **g)
{
	return gosync_region_open(path, sizeof(struct group), LAYOUT, g) ?:
	       gosync_once_do(&((struct group *)*g)->once, expect, *g);
}

/* A producer swaps its count for a claim, which its death gives up. */
static int produce(struct gosync_chan *lines, struct group *g)
{
	int error = gosync_waitgroup_claim(&g->producers);
	char line[MAX_LEN];

	if (error)
		return error;
	gosync_waitgroup_add(&g->producers, -1);
	while (!error && fgets(line, sizeof(line), stdin))
		error = gosync_chan_send(lines, line, strlen(line));
	gosync_waitgroup_done(&g->producers);
	return error;
}

/* A consumer closes the channel when the group is done, and then drains it. */
static int consume(struct gosync_chan *lines, struct group *g)
{
	struct gosync_msg m;
	struct gosync_case cases[] = {
		{ .op = GOSYNC_CASE_TAKE, .object = lines, .msg = &m },
		{ .op = GOSYNC_CASE_WAIT, .object = &g->producers },
	};
	int error, chosen;

	/* EOWNERDEAD says that the group is done, and that a producer died. */
	while (!(error = gosync_select(cases, 2, &chosen)) || error == EOWNERDEAD) {
		if (chosen == 1) {
			gosync_chan_close(lines);
			cases[1].op = GOSYNC_CASE_NONE;
		} else if (fwrite(m.data, 1, m.len, stdout) == m.len && !fflush(stdout)) {
			gosync_chan_ack(lines, &m);
		} else {
			err(1, "cannot write");
		}
	}
	return error == EPIPE ? 0 : error;
}

int main(int argc, char **argv)
{
	struct gosync_chan *lines;
	void *g = NULL;
	int error;

	if (argc != 4 || (strcmp(argv[1], "produce") && strcmp(argv[1], "consume")))
		errx(2, "usage: producers produce|consume CHANNEL GROUP");
	error = gosync_chan_open(argv[2], 64, MAX_LEN, &lines) ?: open_group(argv[3], &g);
	if (error == EPROTO)
		errx(1, "%s or %s holds something else", argv[2], argv[3]);
	if (!error)
		error = strcmp(argv[1], "produce") ? consume(lines, g) : produce(lines, g);
	if (error)
		errx(1, "%s", gosync_strerror(error));
	return 0;
}

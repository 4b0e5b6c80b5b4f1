// SPDX-License-Identifier: GPL-2.0
#include "ctl.h"

static int run_bench(int argc, char **argv)
{
	argv[0] = format("%s/gosync-bench", own_directory());
	execv(argv[0], argv);
	err(EX_UNAVAILABLE, "cannot run %s", argv[0]);
}

const struct command bench_command = {
	.name = "bench",
	.summary = "compare gosync with its peers, on this machine",
	.run = run_bench,
};

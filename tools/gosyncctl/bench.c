// SPDX-License-Identifier: GPL-2.0
#include <libgen.h>

#include "ctl.h"

static int run_bench(int argc, char **argv)
{
	char *self = realpath("/proc/self/exe", NULL);

	if (!self)
		err(EX_OSERR, "cannot tell where gosyncctl is installed: /proc/self/exe");
	argv[0] = format("%s/gosync-bench", dirname(self));
	execv(argv[0], argv);
	err(EX_UNAVAILABLE, "cannot run %s", argv[0]);
}

const struct command bench_command = {
	.name = "bench",
	.summary = "compare gosync with its peers, on this machine",
	.run = run_bench,
};

/* SPDX-License-Identifier: GPL-2.0 */
/* The main() of a test program that needs gosync_partner loaded while it runs. */
#ifndef GOSYNC_ROBUST_PARTNER_MAIN_H
#define GOSYNC_ROBUST_PARTNER_MAIN_H

#include "../selftests/util.h"
#include "harness.h"

static pid_t harness;

/* The harness exits instead of returning, and so do the tests that it forks. */
static void unload(void)
{
	if (getpid() == harness)
		CHECK(EVENTUALLY(!system("rmmod gosync_partner")));
}

int main(int argc, char **argv)
{
	harness = getpid();
	CHECK(!system("insmod /modules/gosync_partner.ko") && !atexit(unload));
	return test_harness_run(argc, argv);
}

#endif

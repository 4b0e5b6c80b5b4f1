// SPDX-License-Identifier: GPL-2.0
/* Warns or crashes when it is loaded, so that the guest runner has something to catch. */
#include <linux/module.h>

static bool crash;
module_param(crash, bool, 0444);
MODULE_PARM_DESC(crash, "Crash the kernel, and do not just warn");

static int __init fault_init(void)
{
	if (crash)
		panic("a crash on purpose");
	WARN(1, "a warning on purpose\n");
	return 0;
}
module_init(fault_init);

static void __exit fault_exit(void)
{
}
module_exit(fault_exit);

MODULE_DESCRIPTION("Faults for the test of gosync's guest runner");
MODULE_LICENSE("GPL");

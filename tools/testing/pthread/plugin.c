// SPDX-License-Identifier: GPL-2.0
/* For preloaded.c to load with RTLD_DEEPBIND. */
#include "whose.h"

/* The program has one too. Only if deep binding still works does the plugin call its own. */
int wanted_kind(void)
{
	return PTHREAD_PROCESS_SHARED;
}

const char *plugin_whose(void)
{
	return whose(wanted_kind());
}

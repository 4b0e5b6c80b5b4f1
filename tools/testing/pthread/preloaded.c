// SPDX-License-Identifier: GPL-2.0
/* Print who has a process-shared mutex, who a private one, and who that of a plugin, if one is named. */
#include <dlfcn.h>
#include <stdio.h>

#include "whose.h"

int wanted_kind(void)
{
	return PTHREAD_PROCESS_PRIVATE;
}

int main(int argc, char **argv)
{
	void *plugin = argc > 1 ? dlopen(argv[1], RTLD_LAZY | RTLD_DEEPBIND) : NULL;

	printf("%s %s", whose(PTHREAD_PROCESS_SHARED), whose(wanted_kind()));
	if (argc > 1)
		printf(" %s", plugin ? ((__typeof__(&plugin_whose))dlsym(plugin, "plugin_whose"))() : dlerror());
	return puts("") < 0;
}

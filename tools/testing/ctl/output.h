/* SPDX-License-Identifier: GPL-2.0 */
/* Running gosyncctl, and comparing what it prints. */
#ifndef GOSYNC_CTL_OUTPUT_H
#define GOSYNC_CTL_OUTPUT_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util.h"

/* Never freed: each test is a process of its own. */
#define TEXT(...) ({					\
	char *text_;					\
							\
	CHECK(asprintf(&text_, __VA_ARGS__) >= 0);	\
	text_;						\
})

/* The output of a command that must succeed. */
static inline char *ctl(const char *args)
{
	FILE *pipe = popen(TEXT("exec gosyncctl %s", args), "r");
	char *output = NULL;
	size_t size = 0;

	CHECK(pipe);
	if (getdelim(&output, &size, '\0', pipe) < 0)
		output = "";
	CHECK(!pclose(pipe));
	return output;
}

static inline bool prints(const char *args, const char *expected)
{
	char *output = ctl(args);

	if (strcmp(output, expected))
		dprintf(STDERR_FILENO, "# %s printed:\n%s# and not:\n%s", args, output, expected);
	return !strcmp(output, expected);
}

#define PRINTS(args, ...)	prints(args, TEXT(__VA_ARGS__))

#endif

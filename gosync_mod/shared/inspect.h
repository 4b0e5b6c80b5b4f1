/* SPDX-License-Identifier: GPL-2.0 */
/* Who holds and who waits, as far as the current task may know. */
#ifndef GOSYNC_SHARED_INSPECT_H
#define GOSYNC_SHARED_INSPECT_H

#include <linux/gosync_inspect.h>

/* Takes each record of the answer, and its name. It may sleep; an error ends the answer. */
struct gosync_sink {
	int (*put)(struct gosync_sink *sink, struct gosync_info *info, const char *name);
};

int __must_check gosync_inspect_all(struct gosync_sink *sink);
int __must_check gosync_inspect_one(struct gosync_sink *sink, u64 addr, unsigned int type,
				    unsigned int shape);

#endif

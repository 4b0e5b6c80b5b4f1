/* SPDX-License-Identifier: GPL-2.0 */
/* What is in a channel, for those who inspect it. */
#ifndef GOSYNC_SHARED_SURVEY_H
#define GOSYNC_SHARED_SURVEY_H

#include <linux/types.h>

struct file;
struct mm_struct;

/**
 * struct gosync_survey - a channel's slots, each as it was at some moment
 * @config: the channel's, or 0 if that cannot be read or is no channel's
 * @closed: whether it is
 * @length: how many messages wait
 * @nr_owners: how many slots a process has
 * @owners: for each of those, sorted: its state's OWNER, and GOSYNC_TYPE_SENDER or
 *	_RECEIVER. The caller frees it with kvfree(), also after an error.
 */
struct gosync_survey {
	u64 config;
	bool closed;
	unsigned int length;
	unsigned int nr_owners;
	u64 *owners;
};

int __must_check gosync_survey_channel(struct gosync_survey *survey, struct mm_struct *mm,
				       const struct file *file, unsigned long addr);

#endif

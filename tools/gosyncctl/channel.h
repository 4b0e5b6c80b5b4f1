/* SPDX-License-Identifier: GPL-2.0 */
/* Channels in files. */
#ifndef GOSYNCCTL_CHANNEL_H
#define GOSYNCCTL_CHANNEL_H

#include <gosync.h>

/* As gosync_chan_open(), but a name with no slash is in the current directory. */
int open_channel(const char *path, size_t capacity, size_t max_len, struct gosync_chan **c);
/* The size of the channel that has this header. If it is no channel's, the program ends. */
size_t channel_size(const struct gosync_chan *c, const char *path);

#endif

/* SPDX-License-Identifier: GPL-2.0 */
/* What robust_abi_test shares with each build of peer.c, on the peer's standard input. */
#ifndef GOSYNC_ROBUST_PEER_H
#define GOSYNC_ROBUST_PEER_H

#include <gosync.h>

#define PEER_ROUNDS	100
#define PEER_REGION	"/dev/shm/peers"
#define PEER_CHANNEL	"/dev/shm/peers.chan"
#define PEER_LAYOUT	0x80000001

struct meeting {
	/* Each ABI has to pad after these in the same way. */
	int turns;
	struct gosync_mutex mutex;
	int writes;
	struct gosync_rwmutex rw;
	struct gosync_cond cond;
	struct gosync_sema sema;
	struct gosync_waitgroup start;
	int long_size, time_size, glibc;
};

#endif

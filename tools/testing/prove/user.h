/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GOSYNC_PROVE_USER_H
#define GOSYNC_PROVE_USER_H

#include <sys/prctl.h>

#include "util.h"

#define ONE_USER	4001
#define OTHER_USER	4002

/* For a child. A change of user would otherwise let it outlive its parent. */
static inline void become(uid_t uid)
{
	CHECK(!setresgid(uid, uid, uid) && !setresuid(uid, uid, uid));
	CHECK(!prctl(PR_SET_PDEATHSIG, SIGKILL));
}

#endif

// SPDX-License-Identifier: GPL-2.0
#include "once_throw.h"

int throw_through(struct gosync_once *once, int (*fn)(void *arg), void *arg)
{
	auto call = [=] { return fn(arg); };
	auto thrower = [](void *p) -> int { throw (*static_cast<decltype(call) *>(p))(); };

	try {
		if (gosync_once_do(once, thrower, &call))
			return -1;
	} catch (int caught) {
		return caught;
	}
	return -1;
}

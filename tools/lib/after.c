// SPDX-License-Identifier: MIT
/* Deadlines from delays. */
#include "internal.h"

#define NSEC_PER_SEC	1000000000

/* Returns the seconds of the time @ns from now. Adding the two parts apart avoids an overflow. */
static int64_t from_now(long long ns, long *nsec)
{
	struct timespec now = { 0 };
	int64_t rest;

	clock_gettime(CLOCK_MONOTONIC, &now);
	/* One second is borrowed, so that the rest is positive whatever the sign of @ns. */
	rest = ns % NSEC_PER_SEC + now.tv_nsec + NSEC_PER_SEC;
	*nsec = rest % NSEC_PER_SEC;
	return now.tv_sec + ns / NSEC_PER_SEC + rest / NSEC_PER_SEC - 1;
}

struct timespec gosync_after(long long ns)
{
	long nsec;
	int64_t sec = from_now(ns, &nsec);

	if (sec == (time_t)sec)
		return (struct timespec){ .tv_sec = sec, .tv_nsec = nsec };
	if (sec < 0)
		return (struct timespec){ .tv_sec = INT32_MIN };
	return (struct timespec){ .tv_sec = INT32_MAX, .tv_nsec = NSEC_PER_SEC - 1 };
}

#if defined(__GLIBC__) && __TIMESIZE == 32
struct gosync_timespec64 gosync_after_time64(long long ns);

struct gosync_timespec64 gosync_after_time64(long long ns)
{
	struct gosync_timespec64 deadline = { 0 };

	deadline.tv_sec = from_now(ns, &deadline.tv_nsec);
	return deadline;
}
#endif

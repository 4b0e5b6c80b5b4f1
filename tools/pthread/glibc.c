// SPDX-License-Identifier: MIT
#include "glibc.h"

#include <dlfcn.h>
#include <string.h>

#define DEFINE_POINTER(name)	void *gosync_glibc_##name;
GLIBC_FUNCTIONS(DEFINE_POINTER)
DEFINE_POINTER(dlopen)

/* It must not fail on the way, since dlsym() would call malloc(), which may be what called us. */
static void *find(const char *name)
{
#if defined(__x86_64__) || defined(__i386__)
	/* Before 2.36, dlsym() gives the functions for the condition variables of 2002. */
	if (!strncmp(name, "pthread_cond_", strlen("pthread_cond_")) && !strstr(name, "clock"))
		return dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
#endif
	return dlsym(RTLD_NEXT, name);
}

#define FIND(name)	__atomic_store_n(&gosync_glibc_##name, find(#name), __ATOMIC_RELEASE);

/* All at once and early: dlsym() takes a lock, whose holder may be waiting for our caller. */
void __attribute__((__constructor__(101))) gosync_find_glibc(void)
{
	/* After deepbind.c has been at work, we would find our own. */
	if (__atomic_load_n(&gosync_glibc_dlopen, __ATOMIC_ACQUIRE))
		return;
	GLIBC_FUNCTIONS(FIND)
	FIND(dlopen)
}

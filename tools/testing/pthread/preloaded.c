// SPDX-License-Identifier: GPL-2.0
/* Use a process-shared mutex and a private one, and print whose each is. */
#include <pthread.h>
#include <stdio.h>

static const char *whose(int pshared)
{
	pthread_mutexattr_t attr;
	pthread_mutex_t m;

	if (pthread_mutexattr_init(&attr) || pthread_mutexattr_setpshared(&attr, pshared) ||
	    pthread_mutex_init(&m, &attr) || pthread_mutex_lock(&m) || pthread_mutex_unlock(&m))
		return "broken";
	/* To glibc, one that has been taken over looks held. */
	return m.__data.__lock ? "gosync" : "glibc";
}

int main(void)
{
	printf("%s %s\n", whose(PTHREAD_PROCESS_SHARED), whose(PTHREAD_PROCESS_PRIVATE));
	return 0;
}

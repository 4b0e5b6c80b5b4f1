// SPDX-License-Identifier: MIT
#include "internal.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

void gosync_waitgroup_add(struct gosync_waitgroup *wg, int delta)
{
	gosync_releasing(wg);
	if (!__gosync_fast_add(&wg->word, delta))
		MUST(gosync_op_surely(GOSYNC_IOC_WAITGROUP_ADD, wg, delta, 0));
}

/* A claim of ours would show in the word, but only the module knows whose each one is. */
void gosync_waitgroup_done(struct gosync_waitgroup *wg)
{
	gosync_releasing(wg);
	if ((__gosync_peek(&wg->word) & GOSYNC_WAITGROUP_CLAIMS) || !__gosync_fast_add(&wg->word, -1))
		MUST(gosync_op_surely(GOSYNC_IOC_WAITGROUP_DONE, wg, 0, 0));
}

int gosync_waitgroup_claim(struct gosync_waitgroup *wg)
{
	return gosync_op(GOSYNC_IOC_WAITGROUP_CLAIM, wg, 0, 0);
}

void gosync_waitgroup_consistent(struct gosync_waitgroup *wg)
{
	MUST(gosync_op_surely(GOSYNC_IOC_WAITGROUP_CONSISTENT, wg, 0, 0));
}

static int spin_and_sleep(struct gosync_waitgroup *wg, struct gosync_wait *args)
{
	args->addr = (uintptr_t)wg;
	args->round = args->round ?: __gosync_round(__gosync_peek(&wg->word));
	if (__gosync_self() && __gosync_spin_for_zero(&wg->word, args->round, gosync_spin_context()))
		return 0;
	return gosync_sleep(GOSYNC_IOC_WAITGROUP_WAIT, args);
}

static int await(struct gosync_waitgroup *wg, struct gosync_wait *args)
{
	return gosync_acquired(wg, __gosync_fast_wait(&wg->word) ? 0 : spin_and_sleep(wg, args));
}

int gosync_waitgroup_wait(struct gosync_waitgroup *wg)
{
	/* One for all attempts, so that a zero between two of them counts. */
	struct gosync_wait args = { 0 };

	return gosync_must_hold(__func__, PERSIST(await(wg, &args)));
}

DEFINE_UNTIL(gosync_waitgroup_wait_until, await(wg, &args), struct gosync_waitgroup *wg)

struct errand {
	struct gosync_waitgroup *wg;
	void (*fn)(void *arg);
	void *arg;
};

static void finish_errand(void *wg)
{
	gosync_waitgroup_done(wg);
}

static void *run_errand(void *data)
{
	struct errand e = *(struct errand *)data;

	free(data);
	pthread_cleanup_push(finish_errand, e.wg);
	e.fn(e.arg);
	pthread_cleanup_pop(1);
	return NULL;
}

int gosync_waitgroup_go(struct gosync_waitgroup *wg, void (*fn)(void *arg), void *arg)
{
	int saved = errno, err = gosync_waitgroup_claim(wg);
	struct errand *e;
	pthread_t thread;

	if (err)
		return err;
	e = malloc(sizeof(*e));
	if (e)
		*e = (struct errand){ wg, fn, arg };
	err = e ? pthread_create(&thread, NULL, run_errand, e) : ENOMEM;
	if (err) {
		free(e);
		gosync_waitgroup_done(wg);
	} else {
		pthread_detach(thread);
	}
	errno = saved;
	return err;
}

/* Fails if the child is dead and was not counted. One that cannot be counted must not run on. */
static bool count_child(struct gosync_waitgroup *wg, pid_t pid, const int *child_counted)
{
	int err = gosync_op(GOSYNC_IOC_WAITGROUP_CLAIM, wg, pid, GOSYNC_OP_BIRTH);

	if (!err || __atomic_load_n(child_counted, __ATOMIC_SEQ_CST))
		return true;
	if (err != ESRCH)
		kill(pid, SIGKILL);
	return false;
}

/*
 * A claim of the parent's keeps the counter up while parent and child both try
 * to make the child's; the module takes only the first. The parent then spends
 * its own, unless the child is gone without ever having had one: that is a death.
 */
static pid_t fork_counted(void *word, void *wg, unsigned long claim)
{
	int *child_counted = word, err = gosync_op(claim, wg, 0, 0);
	pid_t pid;

	if (err) {
		errno = err;
		return -1;
	}
	pid = fork();
	err = pid < 0 ? errno : 0;
	if (!pid) {
		MUST(gosync_op_surely(claim, wg, 0, GOSYNC_OP_BIRTH));
		__atomic_store_n(child_counted, 1, __ATOMIC_SEQ_CST);
		return 0;
	}

	if (pid > 0 && !count_child(wg, pid, child_counted))
		MUST(gosync_op_surely(GOSYNC_IOC_WAITGROUP_DONE, wg, 0, GOSYNC_OP_ABANDON));
	else
		gosync_waitgroup_done(wg);
	errno = err ?: errno;
	return pid;
}

pid_t gosync_waitgroup_fork(struct gosync_waitgroup *wg)
{
	return gosync_fork_sharing(fork_counted, wg, GOSYNC_IOC_WAITGROUP_CLAIM);
}

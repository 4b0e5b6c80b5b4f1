// SPDX-License-Identifier: GPL-2.0
/* GOSYNC_IOC_SELECT: a process's select, which may also wait for descriptors and swap signal masks. */
#include <linux/file.h>
#include <linux/poll.h>
#include <linux/uaccess.h>

#include "dev.h"
#include "shared/cases.h"

#define LIMITS		(GOSYNC_WAIT_TRY | GOSYNC_WAIT_DEADLINE)

/**
 * struct select - lives on the caller's stack
 * @set: its waits for objects
 * @cases: all that it waits for
 * @first: the case that each pass starts at
 * @may_repeat: a channel's case was chosen, which the caller may find that it cannot do
 * @files: its entries in the wait queues of files, if it has descriptors
 */
struct select {
	struct gosync_set set;
	struct gosync_cases *cases;
	unsigned int first;
	bool may_repeat;
	struct poll_wqueues *files;
};

/* Go through the indexes of the cases, once round from the first. @n counts them. */
#define for_each_case(sel, i, n)							\
	for ((i) = (sel)->first, (n) = 0; (n) < (sel)->set.count;			\
	     (n)++, (i) = (i) + 1 < (sel)->set.count ? (i) + 1 : 0)

/* An error or a hang-up counts as ready: a read or a write then reports it at once. */
static int poll_file(const struct gosync_select_case *args, poll_table *table)
{
	struct file *file = fget(args->value);
	__poll_t events;

	if (!file)
		return -EBADF;
	table->_key = (args->op == GOSYNC_CASE_READABLE ? EPOLLIN : EPOLLOUT) | EPOLLERR | EPOLLHUP;
	events = vfs_poll(file, table) & table->_key;
	fput(file);
	return events ? 0 : -EBUSY;
}

static int poll_files(struct gosync_set *set, int *chosen)
{
	struct select *sel = container_of(set, struct select, set);
	unsigned int i, n;
	int ret;

	/* Before we look, so that a later event ends the sleep. Pairs with the kernel's pollwake(). */
	smp_store_mb(sel->files->triggered, 0);
	for_each_case(sel, i, n) {
		if (!gosync_case_has_fd(&sel->cases->at[i]))
			continue;
		ret = poll_file(&sel->cases->at[i].args, &sel->files->pt);
		if (ret != -EBUSY) {
			*chosen = i;
			return ret;
		}
	}
	/* The first pass has put us in all the wait queues. */
	sel->files->pt._qproc = NULL;
	return sel->files->error ?: -EBUSY;
}

static noinline_for_stack int wait_with_files(struct select *sel, int *chosen)
{
	struct poll_wqueues files;
	int ret;

	poll_initwait(&files);
	if (sel->set.terms.sleeper.deadline == GOSYNC_TRY)
		files.pt._qproc = NULL;
	sel->files = &files;
	sel->set.look_elsewhere = poll_files;
	sel->set.terms.sleeper.triggered = &files.triggered;
	ret = gosync_set_wait(&sel->set, sel->first, chosen);
	sel->set.terms.sleeper.triggered = NULL;
	sel->files = NULL;
	poll_freewait(&files);
	return ret;
}

/* Neighbours in one page share a pin, and with it a reading of the clock. */
static int enqueue_on_all(struct select *sel, int *chosen)
{
	struct gosync_user_case *c, *last = NULL;
	struct gosync_set *set = &sel->set;
	unsigned int i, n;
	int ret = -EBUSY;

	for_each_case(sel, i, n) {
		c = &sel->cases->at[i];
		if (!c->class)
			continue;
		ret = gosync_case_open(sel->cases, c, last) ?: gosync_case_prepare(c);
		if (ret) {
			*chosen = i;
			return ret;
		}
		if (!last || c->handle.ref.on_disk || (c->args.addr ^ last->args.addr) & PAGE_MASK)
			set->terms.now = ktime_get();
		last = c;
		gosync_set_add(set, i, c->class, &c->handle.ref);
		ret = gosync_set_step(set, i) ? c->choice.waiter.result : -EBUSY;
		if (ret != -EBUSY) {
			*chosen = i;
			break;
		}
	}
	if (last)
		gosync_memory_let_go(&last->handle.memory);
	return ret;
}

static int run(struct select *sel)
{
	int chosen = -1, ret = enqueue_on_all(sel, &chosen);

	if (ret == -EBUSY && sel->cases->descriptors)
		ret = wait_with_files(sel, &chosen);
	else if (ret == -EBUSY)
		ret = gosync_set_wait(&sel->set, sel->first, &chosen);
	ret = gosync_set_leave(&sel->set, ret, &chosen);
	gosync_cases_close(sel->cases);
	sel->may_repeat = chosen >= 0 && sel->cases->at[chosen].args.op >= GOSYNC_CASE_SEND;
	return chosen < 0 ? ret : gosync_case_outcome(chosen, ret);
}

/* Tell a call that is to be made again how long it has waited, and for which rounds. */
static int save_progress(const struct select *sel, struct gosync_select __user *uargs, u64 addr)
{
	struct gosync_select_case __user *ucases = u64_to_user_ptr(addr);
	const struct gosync_user_case *c = sel->cases->at;
	unsigned int i;

	for (i = 0; i < sel->set.count; i++) {
		if (c[i].args.op == GOSYNC_CASE_WAIT && put_user(c[i].choice.arg, &ucases[i].value))
			return -EFAULT;
	}
	return put_user(sel->set.terms.waited, &uargs->waited_ns);
}

static void swap_sigmask(u64 bits, sigset_t *old)
{
	sigset_t mask;

	siginitset(&mask, bits & ~(sigmask(SIGKILL) | sigmask(SIGSTOP)));
	sigprocmask(SIG_SETMASK, &mask, old);
}

/* A signal that has ended the wait is delivered first, and its handler's return restores @old. */
static void put_back_sigmask(sigset_t *old, bool interrupted)
{
	if (interrupted) {
		current->saved_sigmask = *old;
		set_restore_sigmask();
	} else {
		sigprocmask(SIG_SETMASK, old, NULL);
	}
}

static bool is_valid(const struct gosync_select *args)
{
	return !args->reserved && !(args->flags & ~(LIMITS | GOSYNC_SELECT_SIGMASK)) &&
	       (args->flags & LIMITS) != LIMITS &&
	       (args->flags & GOSYNC_WAIT_DEADLINE || !args->deadline_ns) &&
	       (args->flags & GOSYNC_SELECT_SIGMASK || !args->sigmask) &&
	       (args->first < args->count || !args->first);
}

long gosync_ioctl_select(void __user *arg)
{
	struct gosync_member *member;
	struct gosync_select args;
	struct select sel;
	sigset_t old;
	int ret;

	if (copy_from_user(&args, arg, sizeof(args)))
		return -EFAULT;
	if (!is_valid(&args))
		return -EINVAL;
	member = gosync_member_self();
	if (IS_ERR(member))
		return PTR_ERR(member);
	sel.cases = gosync_cases_read(member, args.cases, args.count, true);
	if (IS_ERR(sel.cases))
		return PTR_ERR(sel.cases);

	sel.first = array_index_nospec(args.first, args.count);
	sel.set.terms = GOSYNC_TERMS(TASK_INTERRUPTIBLE, gosync_user_deadline(args.flags, args.deadline_ns));
	sel.set.terms.waited = min_t(u64, args.waited_ns, GOSYNC_MAX_WAITED);
	sel.set.terms.sleeper.restarts = true;
	gosync_set_init(&sel.set, &sel.cases->at->choice, sizeof(*sel.cases->at), args.count);
	if (args.flags & GOSYNC_SELECT_SIGMASK)
		swap_sigmask(args.sigmask, &old);
	ret = run(&sel);

	/* If no handler runs, as after a stop or the freezer, the kernel makes the call again. */
	if (ret == -EINTR || ret == -EAGAIN)
		ret = save_progress(&sel, arg, args.cases) ?:
		      signal_pending(current) ? -ERESTARTNOHAND : -EAGAIN;
	else if (sel.may_repeat)
		ret = save_progress(&sel, arg, args.cases) ?: ret;
	if (args.flags & GOSYNC_SELECT_SIGMASK)
		put_back_sigmask(&old, ret == -ERESTARTNOHAND);
	gosync_cases_put(sel.cases);
	return ret;
}

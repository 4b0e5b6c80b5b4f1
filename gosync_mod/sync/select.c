// SPDX-License-Identifier: GPL-2.0
/* What each kind of case waits for, and the select of kthreads. wait/set.c has the waiting. */
#include <gosync/select.h>
#include <gosync_look.h>
#include <linux/nospec.h>
#include <linux/random.h>
#include <linux/sched/debug.h>
#include <linux/slab.h>

#include "contend.h"
#include "wait/set.h"

#define DEFINE_FAST(name, want)							\
	static int name(struct gosync_word *word)				\
	{									\
		return __gosync_fast_take(gosync_kthread(word, want), false);	\
	}

DEFINE_FAST(fast_lock, GOSYNC_WANT_MUTEX)
DEFINE_FAST(fast_rlock, GOSYNC_WANT_READ)
DEFINE_FAST(fast_wlock, GOSYNC_WANT_WRITE)

/* A kind without a fast path is only for processes. */
static const struct {
	const struct gosync_class *class;
	int (*fast)(struct gosync_word *word);
} kinds[] = {
	[GOSYNC_CASE_LOCK] = { &gosync_mutex_class, fast_lock },
	[GOSYNC_CASE_RLOCK] = { &gosync_reader_class, fast_rlock },
	[GOSYNC_CASE_WLOCK] = { &gosync_writer_class, fast_wlock },
	[GOSYNC_CASE_ACQUIRE] = { &gosync_sema_class, __gosync_fast_acquire },
	[GOSYNC_CASE_WAIT] = { &gosync_waitgroup_class, __gosync_fast_wait },
	[GOSYNC_CASE_BORROW] = { &gosync_sema_class },
	[GOSYNC_CASE_SMALL_RLOCK] = { &gosync_reader_class },
	[GOSYNC_CASE_SMALL_WLOCK] = { &gosync_writer_class },
	[GOSYNC_CASE_SEND] = { &gosync_sender_class },
	[GOSYNC_CASE_RECV] = { &gosync_receiver_class },
	[GOSYNC_CASE_TAKE] = { &gosync_receiver_class },
};

/* The class of a case's wait, or NULL if @op is not about an object. */
const struct gosync_class *gosync_case_class(u32 op)
{
	return op < ARRAY_SIZE(kinds) ? kinds[array_index_nospec(op, ARRAY_SIZE(kinds))].class : NULL;
}

static bool try_case(const struct gosync_case *c)
{
	return kinds[c->op].fast(c->object) ||
	       !gosync_kthread_wait(kinds[c->op].class, c->object, TASK_UNINTERRUPTIBLE, 0, false);
}

/* A word's flags may be out of date, so a select that will not wait asks about those too. */
static bool is_worth_a_try(const struct gosync_case *c, bool waits)
{
	struct gosync_word *word = c->object;

	return __gosync_looks_ready(c->op, word) ||
	       (!waits && c->op && (__gosync_peek(word) & GOSYNC_STARVING));
}

static noinline int look(const struct gosync_case *cases, int n, int *chosen, bool waits)
{
	struct gosync_candidates ready;
	int i;

	ready.count = 0;
	for (i = 0; i < n; i++) {
		if (cases[i].flags || cases[i].op >= ARRAY_SIZE(kinds) ||
		    (cases[i].op && !kinds[cases[i].op].fast))
			return -EINVAL;
		if (is_worth_a_try(&cases[i], waits))
			ready.index[ready.count++] = i;
	}
	while (ready.count) {
		i = __gosync_draw(&ready, ready.count > 1 ? get_random_u32() : 0);
		if (try_case(&cases[i])) {
			*chosen = i;
			return 0;
		}
	}
	return -EBUSY;
}

struct kthread_case {
	struct gosync_choice choice;
	struct gosync_ref ref;
};

static int enqueue_on_all(struct gosync_set *set, struct kthread_case *room,
			  const struct gosync_case *cases, int *chosen)
{
	unsigned int i;

	for (i = 0; i < set->count; i++) {
		struct gosync_word *word = cases[i].object;

		if (!cases[i].op)
			continue;
		room[i].ref = *GOSYNC_REF(word);
		room[i].choice.arg = 0;
		gosync_set_add(set, i, kinds[cases[i].op].class, &room[i].ref);
		if (gosync_set_step(set, i)) {
			*chosen = i;
			return room[i].choice.waiter.result;
		}
	}
	return -EBUSY;
}

int __sched __gosync_select(const struct gosync_case *cases, int n, int *chosen, unsigned int state,
			    long timeout)
{
	struct kthread_case *room;
	struct gosync_set set;
	int ret;

	might_sleep_if(timeout > 0);
	*chosen = -1;
	if (n < 0 || n > GOSYNC_MAX_CASES)
		return -EINVAL;
	ret = look(cases, n, chosen, timeout > 0);
	if (ret != -EBUSY || timeout <= 0)
		return ret;

	set.terms = GOSYNC_TERMS(state, gosync_deadline(timeout));
	room = kvmalloc_array(n, sizeof(*room), GFP_KERNEL_ACCOUNT);
	if (!room)
		return -ENOMEM;
	gosync_set_init(&set, &room->choice, sizeof(*room), n);
	ret = enqueue_on_all(&set, room, cases, chosen);
	if (ret == -EBUSY)
		ret = gosync_set_wait(&set, reciprocal_scale(get_random_u32(), n), chosen);
	ret = gosync_set_leave(&set, ret, chosen);
	kvfree(room);
	return ret;
}
EXPORT_SYMBOL_GPL(__gosync_select);

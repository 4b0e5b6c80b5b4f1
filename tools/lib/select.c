// SPDX-License-Identifier: MIT
/*
 * A select looks at its objects here, and does a case that is ready by that object's
 * own try. Only if there is none does it go to the module, which enqueues on all
 * and dequeues from the rest.
 *
 * The look cannot see that a descriptor is ready, or that a holder has died. So that
 * an object which is always ready does not starve those cases, one select in so many
 * asks the module about them first.
 */
#include "cases.h"

#include <gosync_look.h>
#include <string.h>

#include "chan.h"
#include "try.h"

#define ASK_PERIOD	64

static __thread struct {
	uint64_t random;
	unsigned int id;	/* of the process that seeded it */
	unsigned int looks;	/* that found a case ready, since the module was last asked */
	/* The last set whose holders the module was asked about, and the epoch before that. */
	const struct gosync_case *asked;
	unsigned int epoch;
} thread;

/* A linear congruential generator, of which only the high bits are any good. */
static uint32_t random_bits(void)
{
	thread.random = thread.random * 6364136223846793005ULL + 1442695040888963407ULL;
	return thread.random >> 32;
}

static __attribute__((__cold__)) int prepare_thread(void)
{
	int err = gosync_enrol();

	thread.id = __gosync_self();
	thread.random = (uint64_t)thread.id << 32 ^ (uintptr_t)&thread;
	random_bits();
	return err;
}

#define DEFINE_TRY(name, call)		\
	static int name(void *object)	\
	{				\
		return call(object);	\
	}

DEFINE_TRY(try_lock, gosync_mutex_trylock)
DEFINE_TRY(try_rlock, gosync_rwmutex_tryrlock)
DEFINE_TRY(try_wlock, gosync_rwmutex_trylock)
DEFINE_TRY(try_small_rlock, gosync_small_rwmutex_tryrlock)
DEFINE_TRY(try_small_wlock, gosync_small_rwmutex_trylock)
DEFINE_TRY(try_acquire, gosync_sema_tryacquire)
DEFINE_TRY(try_borrow, gosync_sema_tryborrow)

/* Claims may be those of the dead, which only the module can tell. */
static int try_wait(void *wg)
{
	struct gosync_wait args = { .addr = (uintptr_t)wg, .flags = GOSYNC_WAIT_TRY };
	struct gosync_word *word = wg;

	if (__gosync_fast_wait(word))
		return gosync_acquired(wg, 0);
	if (__gosync_peek(word) & GOSYNC_WAITGROUP_COUNT)
		return EBUSY;
	return gosync_acquired(wg, gosync_sleep(GOSYNC_IOC_WAITGROUP_WAIT, &args));
}

/*
 * By op. @try is NULL if there is no object, or if that is a channel. A case is @owned
 * if a death can make it ready, and only the module can tell.
 */
static const struct {
	int (*try)(void *object);
	int (*acquired)(void *object, int err);
	bool owned;
} kinds[] = {
	[GOSYNC_CASE_LOCK] = { try_lock, gosync_acquired, true },
	[GOSYNC_CASE_RLOCK] = { try_rlock, gosync_acquired, true },
	[GOSYNC_CASE_WLOCK] = { try_wlock, gosync_write_acquired, true },
	[GOSYNC_CASE_ACQUIRE] = { try_acquire, gosync_acquired },
	[GOSYNC_CASE_WAIT] = { try_wait, gosync_acquired, true },
	[GOSYNC_CASE_READABLE] = {},
	[GOSYNC_CASE_WRITABLE] = {},
	[GOSYNC_CASE_BORROW] = { try_borrow, gosync_acquired },
	[GOSYNC_CASE_SMALL_RLOCK] = { try_small_rlock, gosync_acquired, true },
	[GOSYNC_CASE_SMALL_WLOCK] = { try_small_wlock, gosync_write_acquired, true },
	[GOSYNC_CASE_SEND] = {},
	[GOSYNC_CASE_RECV] = {},
	[GOSYNC_CASE_TAKE] = {},
};

SPECIALISED bool is_valid(const struct gosync_case *c)
{
	return c->op < sizeof(kinds) / sizeof(*kinds) && !c->flags;
}

int gosync_check_cases(const struct gosync_case *cases, int n)
{
	if (n < 0 || n > GOSYNC_MAX_CASES)
		return EINVAL;
	while (n--) {
		if (!is_valid(&cases[n]))
			return EINVAL;
	}
	return 0;
}

struct gosync_select_case gosync_module_case(const struct gosync_case *c)
{
	if (gosync_is_chan_case(c))
		return (struct gosync_select_case){ .addr = (uintptr_t)gosync_case_event(c), .op = c->op };
	if (kinds[c->op].try)
		return (struct gosync_select_case){ .addr = (uintptr_t)c->object, .op = c->op };
	return (struct gosync_select_case){ .op = c->op, .value = c->op ? c->fd : 0 };
}

/*
 * The result of a call whose ioctl has returned @value. For a channel the module has
 * only said that a try is worth making, so that result may be EBUSY.
 */
int gosync_outcome(const struct gosync_case *cases, int value, int *chosen)
{
	const struct gosync_case *c = &cases[GOSYNC_CHOSEN_INDEX(value)];
	int err = GOSYNC_CHOSEN_ERRNO(value);

	if (gosync_is_chan_case(c) && !err)
		err = gosync_chan_try_case(c);
	*chosen = err == EBUSY ? -1 : c - cases;
	return kinds[c->op].try ? kinds[c->op].acquired(c->object, err) : err;
}

/* Have the module select among the cases, of which @list is its copy. */
SPECIALISED int ask_module(const struct gosync_case *cases, int n, int *chosen,
			   struct gosync_select *args, const struct gosync_select_case *list)
{
	int value;

	args->cases = (uintptr_t)list;
	args->count = n;
	args->first = (uint64_t)random_bits() * n >> 32;
	return gosync_ioctl_interruptible(GOSYNC_IOC_SELECT, args, &value) ?:
	       gosync_outcome(cases, value, chosen);
}

static __attribute__((__noinline__)) int try_in_module(const struct gosync_case *cases, int n,
						       int *chosen,
						       bool (*wanted)(const struct gosync_case *c))
{
	struct gosync_select args = { .flags = GOSYNC_WAIT_TRY };
	struct gosync_select_case list[GOSYNC_MAX_CASES];
	int err, i = 0;

	while (i < n && !wanted(&cases[i]))
		i++;
	if (i == n)
		return EBUSY;
	for (i = 0; i < n; i++) {
		list[i] = (struct gosync_select_case){ 0 };
		if (wanted(&cases[i]))
			list[i] = gosync_module_case(&cases[i]);
	}
	do
		err = ask_module(cases, n, chosen, &args, list);
	while (err == EINTR);
	return err;
}

int gosync_try_descriptors(const struct gosync_case *cases, int n, int *chosen)
{
	return try_in_module(cases, n, chosen, gosync_has_fd);
}

static bool may_be_ready_unseen(const struct gosync_case *c)
{
	return gosync_has_fd(c) || (kinds[c->op].owned && !__gosync_looks_ready(c->op, c->object));
}

/* The epoch advances at each death that the module notices, and until then the answer stands. */
static __attribute__((__cold__)) int try_unseen(const struct gosync_case *cases, int n, int *chosen)
{
	const unsigned int *counter = __atomic_load_n(&gosync_epoch, __ATOMIC_ACQUIRE);
	unsigned int epoch = counter ? __atomic_load_n(counter, __ATOMIC_ACQUIRE) : thread.epoch + 1;
	bool no_news = cases == thread.asked && epoch == thread.epoch;

	/* Not a fixed period, which could keep meeting the same one of a thread's sets. */
	thread.looks = random_bits() >> 29;
	thread.asked = cases;
	thread.epoch = epoch;
	if (no_news)
		return gosync_try_descriptors(cases, n, chosen);
	return try_in_module(cases, n, chosen, may_be_ready_unseen);
}

SPECIALISED int try_candidates(const struct gosync_case *cases, struct gosync_candidates *candidates,
			       int *chosen)
{
	unsigned int i;
	int err;

	while (candidates->count) {
		i = __gosync_draw(candidates, candidates->count > 1 ? random_bits() : 0);
		if (kinds[cases[i].op].try)
			err = kinds[cases[i].op].try(cases[i].object);
		else
			err = gosync_chan_try_case(&cases[i]);
		if (err != EBUSY) {
			*chosen = i;
			return err;
		}
	}
	return EBUSY;
}

int gosync_try_channels(const struct gosync_case *cases, int n, int *chosen)
{
	struct gosync_candidates channels;
	int i;

	channels.count = 0;
	for (i = 0; i < n; i++) {
		if (gosync_is_chan_case(&cases[i]))
			channels.index[channels.count++] = i;
	}
	return try_candidates(cases, &channels, chosen);
}

static int look(const struct gosync_case *cases, int n, int *chosen)
{
	struct gosync_candidates ready;
	unsigned int count = 0;
	int i, err;

	*chosen = -1;
	if (n < 0 || n > GOSYNC_MAX_CASES)
		return EINVAL;
	for (i = 0; i < n; i++) {
		if (!is_valid(&cases[i]))
			return EINVAL;
		if (__gosync_looks_ready(cases[i].op, cases[i].object))
			ready.index[count++] = i;
	}
	if (__gosync_rare(!thread.id || thread.id != __gosync_self())) {
		err = prepare_thread();
		if (err)
			return err;
	}
	if (count && __gosync_rare(++thread.looks >= ASK_PERIOD)) {
		err = try_unseen(cases, n, chosen);
		if (err != EBUSY)
			return err;
	}
	ready.count = count;
	return try_candidates(cases, &ready, chosen);
}

/* The objects that did not look ready get their tries too, which know of deaths. */
int gosync_tryselect(const struct gosync_case *cases, int n, int *chosen)
{
	int i, err = look(cases, n, chosen);
	struct gosync_candidates rest;

	if (err != EBUSY)
		return err;
	rest.count = 0;
	for (i = 0; i < n; i++) {
		if (kinds[cases[i].op].try)
			rest.index[rest.count++] = i;
	}
	err = try_candidates(cases, &rest, chosen);
	return err != EBUSY ? err : gosync_try_descriptors(cases, n, chosen);
}

/* The kernel's signals are the first 64 of the C library's, which keeps them in longs. */
static uint64_t kernel_mask(const sigset_t *mask)
{
	unsigned long words[2];

	memcpy(words, mask, sizeof(words));
	return sizeof(long) == sizeof(uint64_t) ? words[0] : words[0] | (uint64_t)words[1] << 32;
}

static __attribute__((__noinline__)) int sleep_in_module(const struct gosync_case *cases, int n,
							 int *chosen, const sigset_t *mask,
							 const struct gosync_wait *limit)
{
	struct gosync_select args = {
		.deadline_ns = limit->deadline_ns,
		.sigmask = mask ? kernel_mask(mask) : 0,
		.flags = limit->flags | (mask ? GOSYNC_SELECT_SIGMASK : 0),
	};
	struct gosync_select_case list[GOSYNC_MAX_CASES];
	bool channels = false;
	int i, err;

	for (i = 0; i < n; i++) {
		list[i] = gosync_module_case(&cases[i]);
		channels |= gosync_is_chan_case(&cases[i]);
	}
	if (!channels)
		return ask_module(cases, n, chosen, &args, list);

	/* Another task may beat us to a channel. The wait then goes on, with its age and its rounds. */
	do {
		for (i = 0; i < n; i++) {
			if (gosync_is_chan_case(&cases[i]))
				list[i].value = gosync_chan_arm_case(&cases[i]);
		}
		err = gosync_try_channels(cases, n, chosen);
		if (err == EBUSY)
			err = ask_module(cases, n, chosen, &args, list);
	} while (err == EBUSY);
	return err;
}

SPECIALISED int select_within(const struct gosync_case *cases, int n, int *chosen,
			      const sigset_t *mask, const struct gosync_wait *limit)
{
	int err = look(cases, n, chosen);

	return err != EBUSY ? err : sleep_in_module(cases, n, chosen, mask, limit);
}

static const struct gosync_wait no_limit;

int gosync_select(const struct gosync_case *cases, int n, int *chosen)
{
	return select_within(cases, n, chosen, NULL, &no_limit);
}

int gosync_pselect(const struct gosync_case *cases, int n, int *chosen, const sigset_t *mask)
{
	return select_within(cases, n, chosen, mask, &no_limit);
}

DEFINE_UNTIL(gosync_select_until, select_within(cases, n, chosen, NULL, &args),
	     const struct gosync_case *cases, int n, int *chosen)

DEFINE_UNTIL(gosync_pselect_until, select_within(cases, n, chosen, mask, &args),
	     const struct gosync_case *cases, int n, int *chosen, const sigset_t *mask)

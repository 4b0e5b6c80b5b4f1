// SPDX-License-Identifier: GPL-2.0
/* What an actor does and checks. Both the module and the program are built from this file. */
#include "torture.h"

#define MAX_TIMEOUT_US	5000

/* A linear congruential generator, of which only the high bits are any good. */
unsigned int random_below(uint64_t *state, unsigned int n)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (*state >> 32) * n >> 32;
}

const char *scope_name(enum scope scope)
{
	return scope == SHARED ? "shared" : "kernel";
}

const char *primitive_name(enum primitive primitive)
{
	static const char *const names[] = { "mutex", "rwmutex", "sema", "waitgroup", "once" };

	return names[primitive];
}

/* The caller may be killed half way: the failure then counts, and the next one is shown. */
void torture_report(struct arena *arena, const char *scope, const char *object, const char *what)
{
	unsigned int n = INC(arena->failures);

	if (n >= ARRAY_SIZE(arena->reports))
		return;
	snprintf(arena->reports[n], sizeof(arena->reports[n]), "%s %s: %s", scope, object, what);
	__sync_bool_compare_and_swap(&arena->reported, 0, n + 1);
}

void torture_fail(struct arena *arena, enum scope scope, enum primitive p, const char *what)
{
	torture_report(arena, scope_name(scope), primitive_name(p), what);
}

static void require(struct actor *a, bool holds, const char *otherwise)
{
	if (!holds)
		torture_fail(a->arena, a->type->scope, a->type->primitive, otherwise);
}

static unsigned int pick(struct actor *a, unsigned int n)
{
	return random_below(&a->random, n);
}

static bool is_kthread(const struct actor *a)
{
	return a->index >= FIRST_KTHREAD;
}

/* Faults are of the mutex: the kthreads' own for the one that is theirs, else the processes'. */
static bool broken(const struct actor *a, enum fault fault)
{
	return GET(a->arena->fault) == fault && a->type->primitive == MUTEX &&
	       (fault == KTHREAD_BARGES ? a->type->scope == KERNEL : !is_kthread(a));
}

static struct site *site_of(const struct actor *a)
{
	return &a->arena->sites[a->type->scope];
}

static struct guard *guard_of(const struct actor *a)
{
	return &site_of(a)->guards[a->type->primitive];
}

static struct gosync_cond *cond_of(const struct actor *a)
{
	return &site_of(a)->conds[a->type->primitive];
}

static uint64_t me(const struct actor *a, enum role role)
{
	return AS(role, 1U << a->index);
}

static enum manner pick_how(struct actor *a)
{
	return pick(a, 2) ? FOREVER : pick(a, is_kthread(a) ? NR_MANNERS : INTERRUPTIBLE);
}

/* Whether a call got what it asked for. If not, its error must be one that @how allows. */
static bool succeeded(struct actor *a, int err, enum manner how)
{
	bool interruptible = is_kthread(a) && (how >= INTERRUPTIBLE || a->type->scope == SHARED);

	if (err == EOWNERDEAD) {
		require(a, a->type->scope == SHARED && a->type->primitive != SEMA,
			"EOWNERDEAD where no owner can die");
		INC(guard_of(a)->ownerdead);
	} else if (err) {
		require(a, (err == EBUSY && how == TRY) || (err == ETIMEDOUT && how == TIMED) ||
			(err == EINTR && interruptible), "an error that the call may not return");
		INC(guard_of(a)->refused);
	}
	return !err || err == EOWNERDEAD;
}

/* Mostly shorter than a spin; sometimes long enough for starvation mode. */
static void work(struct actor *a)
{
	unsigned int n = pick(a, 200);

	if (!pick(a, 8))
		nap(pick(a, 1500));
	while (n--)
		__gosync_relax();
}

static void check_company(struct actor *a, uint64_t roles)
{
	unsigned int others = ~(WHO(DOOMED, roles) | 1U << a->index);
	unsigned int n = 0, sharers = WHO(SHARING, roles) & others;

	for (; sharers; sharers &= sharers - 1)
		n++;
	require(a, !(WHO(ALONE, roles) & others) && !(n && a->type->role == ALONE),
		"an exclusive holder is not alone");
	require(a, n < GET(guard_of(a)->room), "more holders than tokens");
}

static void come_in(struct actor *a)
{
	check_company(a, SET(guard_of(a)->roles, me(a, a->type->role)));
	INC(guard_of(a)->taken);
}

static void go_out(struct actor *a)
{
	check_company(a, CLEAR(guard_of(a)->roles, me(a, a->type->role)));
}

/* Sometimes the repair is left to the next holder, who must be told as well. */
static void critical_section(struct actor *a, bool told)
{
	struct guard *g = guard_of(a);
	bool writes = a->type->repair, repairs = writes && told && pick(a, 4);

	come_in(a);
	if (broken(a, DEATH_HIDDEN))
		told = false;
	require(a, told || !GET(g->dirty), "no EOWNERDEAD, though the data awaits repair");
	if (writes)
		PUT(g->dirty, true);
	work(a);
	if (writes)
		PUT(g->dirty, told && !repairs);
	go_out(a);
	if (repairs) {
		require(a, !a->type->repair(site_of(a)), "the repair was refused");
		INC(g->repairs);
	}
}

/* Only odd actors wait with no deadline, so that there is always somebody to signal. */
static void use_cond(struct actor *a)
{
	enum manner how = a->index % 2 ? pick_how(a) : TIMED;
	int err;

	if (!pick(a, 16))
		gosync_cond_broadcast(cond_of(a));
	else if (!pick(a, 4))
		gosync_cond_signal(cond_of(a));
	if (pick(a, 8) || how == TRY || GET(a->arena->pause))
		return;

	err = a->type->wait(site_of(a), how, pick(a, MAX_TIMEOUT_US));
	succeeded(a, err, how);
	INC(guard_of(a)->waits);
	critical_section(a, err == EOWNERDEAD);
}

/* Take the object, run @inside and release it. */
static void hold(struct actor *a, enum manner how, void (*inside)(struct actor *a, bool told))
{
	bool reads = a->type->primitive == RWMUTEX && a->type->role == SHARING;
	int err;

	if (!reads && !a->type->lent)
		SET(guard_of(a)->roles, me(a, AT_STAKE));
	err = a->type->take(site_of(a), how, pick(a, MAX_TIMEOUT_US));
	if (succeeded(a, err, how)) {
		inside(a, err == EOWNERDEAD);
		if (!broken(a, NEVER_UNLOCKED))
			require(a, !a->type->release(site_of(a)), "the release was refused");
	}
	CLEAR(guard_of(a)->roles, me(a, AT_STAKE));
}

static void use_lock(struct actor *a, bool told)
{
	critical_section(a, told);
	if (a->type->wait)
		use_cond(a);
}

void exercise_lock(struct actor *a)
{
	if (broken(a, PROCESS_BARGES) || broken(a, KTHREAD_BARGES)) {
		come_in(a);
		work(a);
		go_out(a);
	} else {
		hold(a, pick_how(a), use_lock);
	}
}

static void run_errand(struct actor *a, bool told)
{
	come_in(a);
	INC(site_of(a)->errands[a->index]);
	work(a);
	INC(site_of(a)->errands[a->index]);
	go_out(a);
}

/* Each errand that was under way before the wait must be over after it. */
static void await_errands(struct actor *a)
{
	enum manner how = pick_how(a);
	unsigned int before[NR_ACTORS], doomed, i;
	struct site *s = site_of(a);

	how = how == TRY ? TIMED : how;
	for (i = 0; i < NR_ACTORS; i++)
		before[i] = GET(s->errands[i]);
	if (!succeeded(a, a->type->wait(s, how, pick(a, MAX_TIMEOUT_US)), how))
		return;

	INC(guard_of(a)->waits);
	/* bury() ends an errand before it takes back the doom. */
	doomed = WHO(DOOMED, GET(guard_of(a)->roles));
	for (i = 0; i < NR_ACTORS; i++)
		require(a, !(before[i] % 2) || doomed & 1U << i || GET(s->errands[i]) != before[i],
			"a wait ended before a done");
}

void exercise_waitgroup(struct actor *a)
{
	if (pick(a, 3))
		hold(a, FOREVER, run_errand);
	else
		await_errands(a);
}

struct attempt {
	struct actor *actor;
	unsigned int index;
	bool failed;
};

/* It fails more often than not, so that each Once is contended for a while. */
static int initialise(void *arg)
{
	struct attempt *at = arg;
	struct actor *a = at->actor;
	struct onces *o = &site_of(a)->onces;

	come_in(a);
	require(a, GET(o->next) == at->index, "the function ran after a call had returned 0");
	work(a);
	at->failed = pick(a, 4);
	if (!at->failed)
		PUT(o->succeeded[at->index], true);
	go_out(a);
	return !at->failed ? 0 : is_kthread(a) ? -EIO : EIO;
}

void exercise_once(struct actor *a)
{
	struct onces *o = &site_of(a)->onces;
	struct attempt at = { a, GET(o->next) };
	int err;

	if (at.index == NR_ONCES)
		return;
	err = gosync_once_do(&o->once[at.index], initialise, &at);
	require(a, !err == !at.failed, "the result is not that of the caller's function");
	if (err)
		return;
	require(a, GET(o->succeeded[at.index]), "0 was returned before any function had succeeded");
	__atomic_compare_exchange_n(&o->next, &at.index, at.index + 1, false, __ATOMIC_SEQ_CST,
				    __ATOMIC_SEQ_CST);
}

static void pass_signal(struct actor *a, bool told)
{
	gosync_cond_signal(cond_of(a));
}

/* Each actor that parks ends one wait on each Cond, so a lost signal strands a waiter. */
static void park(struct actor *a, unsigned int pause)
{
	if (a->arena->parked[a->index] != pause) {
		for (a->type = lock_types; a->type < lock_types + nr_lock_types; a->type++) {
			if (a->type->wait && a->type->role == ALONE)
				hold(a, FOREVER, pass_signal);
		}
		PUT(a->arena->parked[a->index], pause);
	}
	nap(10000);
}

void act(struct actor *a)
{
	unsigned int pause = GET(a->arena->pause);

	if (pause) {
		park(a, pause);
		return;
	}
	do
		a->type = &lock_types[pick(a, nr_lock_types)];
	while (a->type->primitive != GET(a->arena->focus) && pick(a, 32));
	a->type->exercise(a);
	work(a);
}

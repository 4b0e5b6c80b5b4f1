// SPDX-License-Identifier: GPL-2.0
/* What the victim and the others do in a trial, and what must be true after each blow. */
#include <kselftest.h>
#include <linux/gosync_inspect.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>

#include "step.h"

/* Of libgosync, which is linked in. */
extern unsigned int gosync_pause_ns, gosync_cpus;

#define ALONE		0x100	/* in stage->inside, where a reader counts 1 */
#define EXPIRED		(&(struct timespec){})

static struct stage {
	union {
		struct gosync_word word;
		struct gosync_mutex mutex;
		struct gosync_rwmutex rw;
		struct gosync_small_rwmutex small;
		struct gosync_sema sema;
		struct gosync_waitgroup wg;
		struct gosync_once once;
	};
	struct gosync_cond cond;
	struct gosync_sema empty;
	unsigned int inside, victim_id, successes;
	bool ready, returned, errand_over;
} *stage;

struct judge {
	void (*death)(void);
	void (*stop)(void);
	void (*end)(void);
};

/* One way to hold the object. */
struct side {
	const struct judge *judge;
	bool (*held)(void);		/* by the victim, going by the object's memory */
	int (*lock)(void);
	void (*unlock)(void);
	int (*wait)(void);		/* a waiter's whole turn, if not a lock and an unlock */
	int (*try)(void);
	int (*until)(const struct timespec *deadline);
	int (*cond_wait)(void);
	void (*repair)(void);
	const struct side *exclusive;	/* of a side that is shared */
};

static const struct scenario *scenario;
static const struct side *rival;	/* while the tracer holds it */
static unsigned long long seen;		/* the word at the moment of the blow */
static bool held;

static struct {
	pthread_t thread;
	bool started, done;
	int result;
} waiter;

static const struct side writer, reader, sema;

static void come_in(const struct side *side)
{
	unsigned int inside = ADD(stage->inside, side->exclusive ? 1 : ALONE);

	CHECK(side->exclusive ? inside < ALONE : inside == ALONE);
}

static void go_out(const struct side *side)
{
	ADD(stage->inside, side->exclusive ? -1 : -ALONE);
}

/* Pass through the critical section, if @err says that we are in it. */
static int pass(const struct side *side, int err)
{
	if (!err || err == EOWNERDEAD) {
		come_in(side);
		go_out(side);
		side->unlock();
	}
	return err;
}

static void take_as_rival(const struct side *side)
{
	int err = side->lock();

	CHECK(!err || (err == EOWNERDEAD && scenario->flags & AFTER_DEATH));
	come_in(side);
	rival = side;
}

static void release_rival(void)
{
	if (!rival)
		return;
	go_out(rival);
	rival->unlock();
	rival = NULL;
}

static void *run_waiter(void *unused)
{
	const struct side *side = scenario->waiter;

	waiter.result = side->wait ? side->wait() : pass(side, side->lock());
	STORE(waiter.done, true);
	return NULL;
}

static void start_waiter(struct gosync_word *word)
{
	waiter.started = true;
	waiter.done = false;
	CHECK(!pthread_create(&waiter.thread, NULL, run_waiter, NULL));
	sched_yield();
	CHECK(EVENTUALLY(LOAD(word->bits) & GOSYNC_WAITERS));
}

/* Nobody else touches the object meanwhile, so the waiter has to get on by itself. */
static void join_waiter(int expected)
{
	if (!waiter.started)
		return;
	CHECK(!pthread_join(waiter.thread, NULL));
	CHECK(waiter.result == expected);
	waiter.started = false;
}

static bool waiter_is_done(void)
{
	return waiter.started && LOAD(waiter.done);
}

static int old_death(void)
{
	return scenario->flags & AFTER_DEATH && seen & GOSYNC_DIED ? EOWNERDEAD : 0;
}

/* Locks, and a semaphore of one token. */

static const struct side *exclusive_side(void)
{
	return scenario->side->exclusive ?: scenario->side;
}

static void lock_after_death(void)
{
	const struct side *side = exclusive_side();
	int expected = held && scenario->side->repair ? EOWNERDEAD : old_death();

	if (held && side == &sema) {
		CHECK(side->try() == EBUSY);
		side->unlock();
	}
	join_waiter(expected);
	CHECK(pass(side, side->try()) == expected);
}

/* If it can, the tracer holds the lock while the victim goes on with what it saw before. */
static void lock_during_stop(void)
{
	const struct side *side = exclusive_side();

	if (held) {
		CHECK(side->try() == EBUSY && !waiter_is_done());
		return;
	}
	join_waiter(0);
	if (side == &writer)
		CHECK(pass(&reader, reader.lock()) == old_death());
	take_as_rival(side);
}

static void lock_at_end(void)
{
	join_waiter(0);
	CHECK(!pass(exclusive_side(), exclusive_side()->try()));
	CHECK(exclusive_side() != &sema || GOSYNC_GET(GOSYNC_SEMA_TOKENS, stage->word.bits) == 1);
}

static const struct judge lock_judge = { lock_after_death, lock_during_stop, lock_at_end };

static bool owns(void)
{
	return seen & GOSYNC_LOCKED && GOSYNC_GET(GOSYNC_OWNER, seen) == stage->victim_id;
}

static bool reads(void)
{
	for (int i = 0; i < GOSYNC_RWMUTEX_SLOTS; i++) {
		if (__gosync_slot_counts(LOAD(stage->rw.slots[i].bits), stage->victim_id))
			return true;
	}
	return false;
}

/* A waiter that has left the queue may have the token instead. */
static bool has_token(void)
{
	return !(seen & GOSYNC_SEMA_TOKENS) && !rival && (!waiter.started || seen & GOSYNC_WAITERS);
}

#define DEFINE_CALL(type, name, call)	static type name(void) { return call; }
#define DEFINE_TIMED(name, call, object) \
	static int name(const struct timespec *deadline) { return call(&stage->object, deadline); }

DEFINE_CALL(int, mutex_lock, gosync_mutex_lock(&stage->mutex))
DEFINE_CALL(void, mutex_unlock, gosync_mutex_unlock(&stage->mutex))
DEFINE_CALL(int, mutex_try, gosync_mutex_trylock(&stage->mutex))
DEFINE_TIMED(mutex_until, gosync_mutex_lock_until, mutex)
DEFINE_CALL(int, mutex_wait, gosync_cond_wait(&stage->cond, &stage->mutex))
DEFINE_CALL(void, mutex_repair, gosync_mutex_consistent(&stage->mutex))

static const struct side mutex = {
	&lock_judge, owns, mutex_lock, mutex_unlock, NULL, mutex_try, mutex_until, mutex_wait,
	mutex_repair,
};

DEFINE_CALL(int, write_lock, gosync_rwmutex_lock(&stage->rw))
DEFINE_CALL(void, write_unlock, gosync_rwmutex_unlock(&stage->rw))
DEFINE_CALL(int, write_try, gosync_rwmutex_trylock(&stage->rw))
DEFINE_TIMED(write_until, gosync_rwmutex_lock_until, rw)
DEFINE_CALL(int, write_wait, gosync_cond_wait_write(&stage->cond, &stage->rw))
DEFINE_CALL(void, write_repair, gosync_rwmutex_consistent(&stage->rw))

static const struct side writer = {
	&lock_judge, owns, write_lock, write_unlock, NULL, write_try, write_until, write_wait,
	write_repair,
};

DEFINE_CALL(int, read_lock, gosync_rwmutex_rlock(&stage->rw))
DEFINE_CALL(void, read_unlock, gosync_rwmutex_runlock(&stage->rw))
DEFINE_CALL(int, read_try, gosync_rwmutex_tryrlock(&stage->rw))
DEFINE_TIMED(read_until, gosync_rwmutex_rlock_until, rw)
DEFINE_CALL(int, read_wait, gosync_cond_wait_read(&stage->cond, &stage->rw))

static const struct side reader = {
	&lock_judge, reads, read_lock, read_unlock, NULL, read_try, read_until, read_wait,
	.exclusive = &writer,
};

DEFINE_CALL(int, sema_acquire, (gosync_sema_acquire(&stage->sema), 0))
DEFINE_CALL(void, sema_release, gosync_sema_release(&stage->sema, 1))
DEFINE_CALL(int, sema_try, gosync_sema_tryacquire(&stage->sema))
DEFINE_TIMED(sema_until, gosync_sema_acquire_until, sema)

static const struct side sema = {
	&lock_judge, has_token, sema_acquire, sema_release, NULL, sema_try, sema_until,
};

/* The tracer's own loans are those of the rival and the waiter. */
static bool has_loan(void)
{
	uint64_t buffer[64] = {};
	struct gosync_inspect args = { (uintptr_t)buffer, sizeof(buffer), (uintptr_t)stage, GOSYNC_TYPE_SEMA };
	const struct gosync_info *lock = (void *)buffer, *holder;

	CHECK(!raw_ioctl(GOSYNC_IOC_SHOW, &args));
	holder = (void *)lock + lock->size;
	return holder->kind == GOSYNC_INFO_HOLDER && holder->pid != getpid();
}

DEFINE_CALL(int, loan_borrow, gosync_sema_borrow(&stage->sema))
DEFINE_CALL(void, loan_return, gosync_sema_return(&stage->sema))
DEFINE_CALL(int, loan_try, gosync_sema_tryborrow(&stage->sema))

static const struct side loan = { &lock_judge, has_loan, loan_borrow, loan_return, NULL, loan_try };

static bool reads_small(void)
{
	return __gosync_slot_counts(LOAD(stage->small.slots[stage->victim_id % 3].bits), stage->victim_id);
}

DEFINE_CALL(int, small_lock, gosync_small_rwmutex_lock(&stage->small))
DEFINE_CALL(void, small_unlock, gosync_small_rwmutex_unlock(&stage->small))
DEFINE_CALL(int, small_try, gosync_small_rwmutex_trylock(&stage->small))
DEFINE_CALL(void, small_repair, gosync_small_rwmutex_consistent(&stage->small))
DEFINE_CALL(int, small_rlock, gosync_small_rwmutex_rlock(&stage->small))
DEFINE_CALL(void, small_runlock, gosync_small_rwmutex_runlock(&stage->small))

static const struct side small_writer = {
	&lock_judge, owns, small_lock, small_unlock, NULL, small_try, .repair = small_repair,
};

static const struct side small_reader = {
	&lock_judge, reads_small, small_rlock, small_runlock, .exclusive = &small_writer,
};

static int await_ready(void)
{
	int err = mutex_lock();

	while (!err && !LOAD(stage->ready))
		err = mutex_wait();
	return pass(&mutex, err);
}

static const struct side signal_waiter = { .wait = await_ready };

#define TRACED(call) ({		\
	int err_;		\
				\
	trace_begin();		\
	err_ = (call);		\
	trace_end();		\
	err_;			\
})

static void locks(const struct side *side)
{
	CHECK(!pass(side, TRACED(side->lock())));
}

/* Even an uncontended try may find the tracer inside, after a stop. */
static void tries(const struct side *side)
{
	int err = pass(side, TRACED(side->try()));

	CHECK(!err || err == EBUSY);
}

static void times_out(const struct side *side)
{
	int err = pass(side, TRACED(side->until(EXPIRED)));

	CHECK(!err || err == ETIMEDOUT);
}

static void unlocks(const struct side *side)
{
	CHECK(!side->lock());
	TRACED((side->unlock(), 0));
}

static void repairs(const struct side *side)
{
	trace_begin();
	CHECK(side->lock() == EOWNERDEAD);
	side->repair();
	side->unlock();
	trace_end();
}

static void waits_on_cond(const struct side *side)
{
	CHECK(!side->lock());
	CHECK(!pass(side, TRACED(side->cond_wait())));
}

static void notify(void (*call)(struct gosync_cond *cond))
{
	CHECK(!mutex_lock());
	STORE(stage->ready, true);
	TRACED((call(&stage->cond), 0));
	mutex_unlock();
}

static void signals(const struct side *side)
{
	notify(gosync_cond_signal);
}

static void broadcasts(const struct side *side)
{
	notify(gosync_cond_broadcast);
}

/* Sets. Beside the object each has a case that is never ready. */

static const struct gosync_case *set_for(const struct side *side)
{
	static struct gosync_case cases[2];

	cases[0] = (struct gosync_case){ GOSYNC_CASE_ACQUIRE, &stage->empty };
	cases[1] = (struct gosync_case){
		side == &mutex ? GOSYNC_CASE_LOCK : side == &writer ? GOSYNC_CASE_WLOCK :
		side == &reader ? GOSYNC_CASE_RLOCK : side == &loan ? GOSYNC_CASE_BORROW :
		GOSYNC_CASE_ACQUIRE, stage
	};
	return cases;
}

static void selects(const struct side *side)
{
	const struct gosync_case *cases = set_for(side);
	int chosen;

	CHECK(!pass(side, TRACED(gosync_select(cases, 2, &chosen))) && chosen == 1);
}

static int poll_until_done(struct gosync_poll *p)
{
	int err, chosen;

	while ((err = gosync_poll_try(p, &chosen)) == EBUSY)
		poll(&(struct pollfd){ gosync_poll_fd(p), POLLIN }, 1, -1);
	gosync_poll_close(p);
	return chosen == 1 ? err : EPROTO;
}

/* The set is in the queue from the start, which has the tracer release the object. */
static void polls(const struct side *side)
{
	struct gosync_poll *p;

	CHECK(!gosync_poll_open(set_for(side), 2, &p));
	CHECK(!pass(side, TRACED(poll_until_done(p))));
}

/* WaitGroup */

DEFINE_CALL(int, group_add, (gosync_waitgroup_add(&stage->wg, 1), 0))
DEFINE_CALL(int, group_claim, gosync_waitgroup_claim(&stage->wg))
DEFINE_CALL(void, group_done, gosync_waitgroup_done(&stage->wg))
DEFINE_CALL(int, group_wait, gosync_waitgroup_wait(&stage->wg))
DEFINE_TIMED(group_until, gosync_waitgroup_wait_until, wg)

static bool is_counted(void)
{
	return !rival && seen & (GOSYNC_WAITGROUP_COUNT | GOSYNC_WAITGROUP_CLAIMS);
}

/* A plain count has no owner, so the tracer takes it off. */
static void group_after_death(void)
{
	int expected = seen & GOSYNC_WAITGROUP_CLAIMS ? EOWNERDEAD : old_death();

	if (held && seen & GOSYNC_WAITGROUP_COUNT) {
		CHECK(group_until(EXPIRED) == ETIMEDOUT);
		group_done();
	}
	join_waiter(expected);
	CHECK(group_until(EXPIRED) == expected);
}

static void group_during_stop(void)
{
	if (held)
		CHECK(!waiter_is_done());
	else
		join_waiter(0);
	CHECK(group_until(EXPIRED) == (held ? ETIMEDOUT : old_death()));
}

static void group_at_end(void)
{
	join_waiter(0);
	CHECK(!group_until(EXPIRED));
}

/* The word does not say whose a claim is. A wait may report the parent, but never skip a child. */
static void fork_after_death(void)
{
	bool over;
	int err;

	STORE(stage->ready, true);
	err = group_wait();
	over = LOAD(stage->errand_over);
	while (wait(NULL) > 0)
		;
	CHECK(err ? err == EOWNERDEAD && held && !stage->returned : over == stage->errand_over);
}

static const struct judge group_judge = { group_after_death, group_during_stop, group_at_end };
static const struct judge fork_judge = { fork_after_death, group_during_stop, group_at_end };
static const struct side count = { &group_judge, is_counted, group_add, group_done, group_wait };
static const struct side claim = { &group_judge, is_counted, group_claim, group_done, group_wait };
static const struct side parent = { &fork_judge, is_counted };

static void waits_for_group(const struct side *side)
{
	CHECK(!TRACED(group_wait()) && !LOAD(stage->inside));
}

static void gives_up_on_group(const struct side *side)
{
	int err = TRACED(group_until(EXPIRED));

	CHECK(err == ETIMEDOUT || (!err && !LOAD(stage->inside)));
}

static void forgets_death(const struct side *side)
{
	TRACED((gosync_waitgroup_consistent(&stage->wg), 0));
}

static void errand(void *unused)
{
	CHECK(EVENTUALLY(LOAD(stage->ready)));
	STORE(stage->errand_over, true);
}

static void see_errand_through(void)
{
	STORE(stage->ready, true);
	CHECK(!group_wait() && LOAD(stage->errand_over));
}

static void starts_thread(const struct side *side)
{
	CHECK(!TRACED(gosync_waitgroup_go(&stage->wg, errand, NULL)));
	see_errand_through();
}

static void starts_child(const struct side *side)
{
	pid_t pid;

	trace_begin();
	pid = gosync_waitgroup_fork(&stage->wg);
	if (!pid) {
		errand(NULL);
		group_done();
		_exit(0);
	}
	STORE(stage->returned, true);
	trace_end();
	see_errand_through();
	CHECK(!reap(pid));
}

/* Once */

static int initialise(void *unused)
{
	CHECK(!LOAD(stage->inside));
	ADD(stage->successes, 1);
	return 0;
}

DEFINE_CALL(int, once_do, gosync_once_do(&stage->once, initialise, NULL))
DEFINE_CALL(int, once_begin, -raw_wait(GOSYNC_IOC_ONCE_BEGIN, &stage->once, 0))
DEFINE_CALL(void, once_fail, CHECK(!raw_op(GOSYNC_IOC_ONCE_FAIL, &stage->once, 0, 0)))

/* A victim that had not marked the Once done may have got through its function all the same. */
static void once_after_death(void)
{
	join_waiter(0);
	CHECK(!once_do());
	CHECK(stage->successes == 1 || (stage->successes == 2 && held));
}

static void once_at_end(void)
{
	join_waiter(0);
	CHECK(!once_do() && stage->successes == 1);
}

static void once_during_stop(void)
{
	if (held)
		CHECK(raw_wait(GOSYNC_IOC_ONCE_BEGIN, &stage->once, GOSYNC_WAIT_TRY) == -EBUSY &&
		      !waiter_is_done());
	else
		once_at_end();
}

static const struct judge once_judge = { once_after_death, once_during_stop, once_at_end };
static const struct side once = { &once_judge, owns, once_begin, once_fail, once_do };

static void does_once(const struct side *side)
{
	CHECK(!TRACED(once_do()));
}

static int begin_inside(void *fails)
{
	trace_begin();
	return fails ? EIO : initialise(NULL);
}

static void finishes_once(const struct side *side)
{
	CHECK(!gosync_once_do(&stage->once, begin_inside, NULL));
	trace_end();
}

static void fails_once(const struct side *side)
{
	CHECK(gosync_once_do(&stage->once, begin_inside, stage) == EIO);
	trace_end();
}

/* @other is a side that excludes @side. */
#define LOCK_SCENARIOS(name, side, other)					\
	{ name ": lock", side, locks },						\
	{ name ": lock, contended", side, locks, other },			\
	{ name ": try", side, tries },						\
	{ name ": try, contended", side, tries, other, NULL, NEVER_HOLDS },	\
	{ name ": timed lock", side, times_out },				\
	{ name ": timed lock, contended", side, times_out, other, NULL, NEVER_HOLDS }, \
	{ name ": unlock", side, unlocks },					\
	{ name ": unlock, with a waiter", side, unlocks, NULL, other }

/* The longest come first, so that the CPUs finish together. */
const struct scenario scenarios[] = {
	{ "cond: signal, with a waiter", &mutex, signals, NULL, &signal_waiter },
	{ "cond: broadcast, with a waiter", &mutex, broadcasts, NULL, &signal_waiter },
	{ "waitgroup: fork", &parent, starts_child },
	{ "waitgroup: go", &claim, starts_thread },
	LOCK_SCENARIOS("writer", &writer, &reader),
	{ "writer: lock, behind a writer", &writer, locks, &writer },
	{ "writer: unlock, with a waiting writer", &writer, unlocks, NULL, &writer },
	{ "writer: repair", &writer, repairs, .flags = AFTER_DEATH },
	LOCK_SCENARIOS("reader", &reader, &writer),
	LOCK_SCENARIOS("mutex", &mutex, &mutex),
	{ "mutex: repair", &mutex, repairs, .flags = AFTER_DEATH },
	{ "mutex: lock, and enrol", &mutex, locks, .flags = NOT_ENROLLED },
	LOCK_SCENARIOS("sema", &sema, &sema),
	{ "loan: borrow", &loan, locks },
	{ "loan: borrow, contended", &loan, locks, &loan },
	{ "loan: return, with a waiter", &loan, unlocks, NULL, &loan },
	{ "small writer: lock, contended", &small_writer, locks, &small_reader },
	{ "small reader: lock", &small_reader, locks },
	{ "small reader: unlock, with a waiter", &small_reader, unlocks, NULL, &small_writer },
	{ "select: loan, contended", &loan, selects, &loan },
	{ "select: mutex", &mutex, selects },
	{ "select: mutex, contended", &mutex, selects, &mutex },
	{ "select: writer, contended", &writer, selects, &reader },
	{ "select: reader, contended", &reader, selects, &writer },
	{ "select: sema, contended", &sema, selects, &sema },
	{ "poll: mutex, contended", &mutex, polls, &mutex },
	{ "poll: writer, contended", &writer, polls, &reader },
	{ "cond: wait over a mutex", &mutex, waits_on_cond, .flags = SIGNALLED },
	{ "cond: wait over a write lock", &writer, waits_on_cond, .flags = SIGNALLED },
	{ "cond: wait over a read lock", &reader, waits_on_cond, .flags = SIGNALLED },
	{ "cond: signal", &mutex, signals },
	{ "cond: broadcast", &mutex, broadcasts },
	{ "waitgroup: add", &count, locks },
	{ "waitgroup: done", &count, unlocks },
	{ "waitgroup: done, with a waiter", &count, unlocks, NULL, &count },
	{ "waitgroup: claim", &claim, locks },
	{ "waitgroup: claimed done, with a waiter", &claim, unlocks, NULL, &count },
	{ "waitgroup: wait", &count, waits_for_group, .flags = NEVER_HOLDS },
	{ "waitgroup: wait, contended", &count, waits_for_group, &count, NULL, NEVER_HOLDS },
	{ "waitgroup: timed wait", &count, gives_up_on_group, &count, NULL, NEVER_HOLDS },
	{ "waitgroup: repair", &count, forgets_death, .flags = AFTER_DEATH | NEVER_HOLDS },
	{ "once: do", &once, does_once },
	{ "once: do, contended", &once, does_once, &once },
	{ "once: success, with a waiter", &once, finishes_once, NULL, &once },
	{ "once: failure, with a waiter", &once, fails_once, NULL, &once },
};

const unsigned int nr_scenarios = ARRAY_SIZE(scenarios);

void set_stage(const struct scenario *s)
{
	if (!stage)
		stage = shared_alloc(sizeof(*stage));
	memset(stage, 0, sizeof(*stage));
	scenario = s;
	if (s->flags & AFTER_DEATH)
		stage->word.bits = GOSYNC_DIED;
	if (s->side == &sema || s->side == &loan)
		sema_release();
	if (s->rival)
		take_as_rival(s->rival);
	if (s->waiter == &signal_waiter)
		start_waiter(&stage->cond.word);
}

/* A spin of a few rounds, on a machine so big that spinners count themselves in the word. */
void play_victim(void)
{
	if (!(scenario->flags & NOT_ENROLLED)) {
		CHECK(!gosync_init(NULL));
		stage->victim_id = __gosync_self();
		gosync_pause_ns = 8000;
		gosync_cpus = 64;
	}
	scenario->victim(scenario->side);
}

void victim_has_begun(void)
{
	if (scenario->waiter && !waiter.started)
		start_waiter(&stage->word);
}

/* A wait on a Cond joins the queue first, and then releases the lock. */
bool victim_sleeps(void)
{
	if (rival)
		return WAITERS(stage);
	return scenario->flags & SIGNALLED && WAITERS(&stage->cond) && !victim_holds();
}

void wake_victim(void)
{
	if (!rival) {
		take_as_rival(exclusive_side());
		gosync_cond_signal(&stage->cond);
	}
	release_rival();
}

bool victim_holds(void)
{
	seen = LOAD(stage->word.bits);
	/* Nobody else has been near the lock. */
	if (scenario->flags & NOT_ENROLLED)
		stage->victim_id = GOSYNC_GET(GOSYNC_OWNER, seen);
	held = scenario->side->held();
	return held;
}

void judge_death(void)
{
	release_rival();
	scenario->side->judge->death();
}

void judge_stop(void)
{
	release_rival();
	scenario->side->judge->stop();
}

void judge_end(void)
{
	release_rival();
	scenario->side->judge->end();
}

// SPDX-License-Identifier: GPL-2.0
/* A driver and a process wake each other, through objects in a page that they share. */
#include <sys/ioctl.h>

#include "partner.h"
#include "partner_main.h"
#include "plain.h"

#define PAGE	((size_t)sysconf(_SC_PAGESIZE))

_Static_assert(sizeof(union object) == PARTNER_SECOND, "the driver's objects are an array of ours");

static const struct {
	enum partner_op take, release, cond_wait;
} ops[KINDS] = {
	[MUTEX] = { PARTNER_LOCK, PARTNER_UNLOCK, PARTNER_COND_WAIT },
	[WRITE] = { PARTNER_WLOCK, PARTNER_WUNLOCK, PARTNER_COND_WAIT_WRITE },
	[READ] = { PARTNER_RLOCK, PARTNER_RUNLOCK, PARTNER_COND_WAIT_READ },
	[SEMA] = { PARTNER_ACQUIRE, PARTNER_RELEASE },
	[GROUP] = { PARTNER_WAIT, PARTNER_DONE },
};

static int device;
static bool pinned;

/* Have the driver make a call on @o. Returns 0 or a positive errno. */
static int driver(enum partner_op op, union object *o)
{
	return ioctl(device, PARTNER_IOC(op), pinned ? (uintptr_t)o : (uintptr_t)o % PAGE) ? errno : 0;
}

static void open_device(bool pin)
{
	device = open("/dev/gosync_partner", O_RDWR);
	CHECK(device >= 0);
	pinned = pin;
}

FIXTURE(page) {
	union object *objects;
};

FIXTURE_VARIANT(page) {
	bool pinned;
};

FIXTURE_VARIANT_ADD(page, of_the_driver) { false };
FIXTURE_VARIANT_ADD(page, of_the_process) { true };

FIXTURE_SETUP(page)
{
	open_device(variant->pinned);
	self->objects = pinned ? anon_shared(PAGE) : map_file(device, PAGE);
	stop_the_tick();
}

FIXTURE_TEARDOWN(page)
{
}

TEST_F(page, process_wakes_driver)
{
	union object *o = self->objects;
	struct actor *waiter;

	for (enum primitive kind = MUTEX; kind <= GROUP; kind++) {
		bar(o, kind);
		waiter = SLEEPER(o, report(driver(ops[kind].take, o)));
		unbar(o, kind);
		ASSERT_EQ(0, outcome(waiter)) TH_LOG("kind %d", kind);
		/* The hold is the kernel's, and does not end with the task that took it. */
		ASSERT_EQ(0, reap(waiter->pid));
		if (kind <= READ) {
			EXPECT_EQ(EBUSY, try_lock(o, rival_of(kind)));
			EXPECT_EQ(0, driver(ops[kind].release, o));
			EXPECT_EQ(0, try_lock(o, rival_of(kind)));
		}
		memset(o, 0, sizeof(*o));
	}
}

TEST_F(page, reading_process_wakes_writing_driver)
{
	union object *o = self->objects;
	struct actor *waiter;

	ASSERT_EQ(0, take(o, READ));
	waiter = SLEEPER(o, report(driver(PARTNER_WLOCK, o)));
	unlock(o, READ);
	EXPECT_EQ(0, outcome(waiter));
}

TEST_F(page, driver_wakes_process)
{
	static const struct {
		enum primitive held, wanted;
	} cases[] = {
		{ MUTEX, MUTEX }, { WRITE, WRITE }, { WRITE, READ }, { READ, WRITE },
		{ SEMA, SEMA }, { GROUP, GROUP },
	};
	union object *o = self->objects;
	struct actor *waiter;

	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		enum primitive held = cases[i].held;

		if (held != SEMA)
			ASSERT_EQ(0, driver(held == GROUP ? PARTNER_ADD : ops[held].take, o));
		waiter = SLEEPER(o, pass_through(o, cases[i].wanted));
		ASSERT_EQ(0, driver(ops[held].release, o));
		ASSERT_EQ(0, outcome(waiter)) TH_LOG("case %d", i);
		memset(o, 0, sizeof(*o));
	}
}

static void wait_in_driver(union object *cond, union object *lock, enum primitive side)
{
	report(driver(ops[side].take, lock) ?: driver(ops[side].cond_wait, cond) ?:
	       driver(ops[side].release, lock));
}

static void wait_in_process(union object *cond, union object *lock, enum primitive side)
{
	CHECK(!take(lock, side) && !cond_wait_over(cond, lock, side));
	unlock(lock, side);
	report(0);
}

/* Of three waiters, a Signal ends the first's wait and a Broadcast the others'. */
TEST_F(page, process_notifies_driver)
{
	union object *cond = self->objects, *lock = cond + 1;
	struct actor *waiters[3];

	for (enum primitive side = MUTEX; side <= READ; side++) {
		for (int i = 0; i < ARRAY_SIZE(waiters); i++)
			waiters[i] = SLEEPER(cond, wait_in_driver(cond, lock, side));
		bar(lock, side);
		gosync_cond_signal(&cond->cond);
		unbar(lock, side);
		ASSERT_EQ(0, outcome(waiters[0])) TH_LOG("side %d", side);
		EXPECT_EQ(2, WAITERS(cond));
		bar(lock, side);
		gosync_cond_broadcast(&cond->cond);
		unbar(lock, side);
		ASSERT_EQ(0, outcome(waiters[1])) TH_LOG("side %d", side);
		ASSERT_EQ(0, outcome(waiters[2])) TH_LOG("side %d", side);
	}
}

static int notify_in_driver(enum partner_op op, union object *cond, union object *lock,
			    enum primitive side)
{
	return driver(ops[rival_of(side)].take, lock) ?: driver(op, cond) ?:
	       driver(ops[rival_of(side)].release, lock);
}

TEST_F(page, driver_notifies_process)
{
	union object *cond = self->objects, *lock = cond + 1;
	struct actor *waiters[3];

	for (enum primitive side = MUTEX; side <= READ; side++) {
		for (int i = 0; i < ARRAY_SIZE(waiters); i++)
			waiters[i] = SLEEPER(cond, wait_in_process(cond, lock, side));
		ASSERT_EQ(0, notify_in_driver(PARTNER_SIGNAL, cond, lock, side));
		ASSERT_EQ(0, outcome(waiters[0])) TH_LOG("side %d", side);
		EXPECT_EQ(2, WAITERS(cond));
		ASSERT_EQ(0, notify_in_driver(PARTNER_BROADCAST, cond, lock, side));
		ASSERT_EQ(0, outcome(waiters[1])) TH_LOG("side %d", side);
		ASSERT_EQ(0, outcome(waiters[2])) TH_LOG("side %d", side);
	}
}

static int take_token(void *sema)
{
	return take(sema, SEMA);
}

/* There is one token, so a second run of either side's function would never end. */
TEST_F(page, process_waits_for_a_once_of_the_driver)
{
	union object *once = self->objects, *sema = once + 1;
	struct actor *runner = SLEEPER(sema, report(driver(PARTNER_ONCE, once)));
	struct actor *waiter = SLEEPER(once, report(gosync_once_do(&once->once, take_token, sema)));

	unbar(sema, SEMA);
	EXPECT_EQ(0, outcome(runner));
	EXPECT_EQ(0, outcome(waiter));
}

TEST_F(page, driver_waits_for_a_once_of_the_process)
{
	union object *once = self->objects, *sema = once + 1;
	struct actor *runner = SLEEPER(sema, report(gosync_once_do(&once->once, take_token, sema)));
	struct actor *waiter = SLEEPER(once, report(driver(PARTNER_ONCE, once)));

	unbar(sema, SEMA);
	EXPECT_EQ(0, outcome(runner));
	EXPECT_EQ(0, outcome(waiter));
}

TEST_F(page, driver_inherits_from_a_process_that_dies)
{
	union object *o = self->objects;
	struct actor *holder = start_holder(o, MUTEX);
	struct actor *waiter = SLEEPER(o, report(driver(PARTNER_LOCK, o)));

	kill_and_reap(holder->pid);
	EXPECT_EQ(EOWNERDEAD, outcome(waiter));
	EXPECT_EQ(EBUSY, try_lock(o, MUTEX));
}

TEST_F(page, driver_and_process_share_a_queue)
{
	union object *o = self->objects;
	struct actor *first, *second;

	bar(o, MUTEX);
	first = SLEEPER(o, report(driver(PARTNER_LOCK, o) ?: driver(PARTNER_UNLOCK, o)));
	second = SLEEPER(o, pass_through(o, MUTEX));
	EXPECT_EQ(2, WAITERS(o));
	unbar(o, MUTEX);
	EXPECT_EQ(0, outcome(first));
	EXPECT_EQ(0, outcome(second));
}

TEST_F(page, driver_gives_up_on_a_process_that_never_unlocks)
{
	union object *o = self->objects;
	struct actor *holder = start_holder(o, MUTEX);

	EXPECT_EQ(ETIMEDOUT, driver(PARTNER_LOCK_BRIEFLY, o));
	EXPECT_EQ(EPERM, driver(PARTNER_UNLOCK, o));
	EXPECT_EQ(EBUSY, try_lock(o, MUTEX));
	ASSERT_EQ(0, finish(holder));
	EXPECT_EQ(0, driver(PARTNER_LOCK_BRIEFLY, o));
}

TEST_F(page, driver_frees_a_lock_with_its_forged_id)
{
	union object *o = self->objects;

	ASSERT_EQ(0, driver(PARTNER_LOCK, o + 1));
	STORE(o->word.bits, LOAD(o[1].word.bits));
	EXPECT_EQ(ETIMEDOUT, driver(PARTNER_LOCK_BRIEFLY, o));
	EXPECT_EQ(0, driver(PARTNER_UNLOCK, o));
	EXPECT_EQ(0, try_lock(o, MUTEX));
}

static void scribble_on(union object *o)
{
	srand48(1);
	for (;;)
		STORE(o->word.bits, (unsigned long long)mrand48() << 32 ^ mrand48());
}

TEST_F(page, driver_survives_a_process_that_scribbles)
{
	union object *o = self->objects;
	pid_t scribbler = CHILD(scribble_on(o));

	for (int i = 0; i < 30; i++) {
		int err = driver(PARTNER_LOCK_BRIEFLY, o);

		ASSERT_TRUE(!err || err == EOWNERDEAD || err == ETIMEDOUT) TH_LOG("%s", strerror(err));
		driver(PARTNER_UNLOCK, o);
	}
	kill_and_reap(scribbler);
	STORE(o->word.bits, 0);
	EXPECT_EQ(0, driver(PARTNER_LOCK, o) ?: driver(PARTNER_UNLOCK, o));
}

TEST(private_page_is_refused)
{
	union object *o = memset(aligned_alloc(PAGE, PAGE), 0, PAGE);

	open_device(true);
	for (enum primitive kind = MUTEX; kind <= GROUP; kind++) {
		bar(o, kind);
		EXPECT_EQ(EOPNOTSUPP, driver(ops[kind].take, o)) TH_LOG("kind %d", kind);
		memset(o, 0, sizeof(*o));
	}
	EXPECT_EQ(EOPNOTSUPP, driver(PARTNER_ONCE, o));
	/* Even a free lock, or the driver would fail only under contention. */
	EXPECT_EQ(EOPNOTSUPP, driver(PARTNER_LOCK, o + 1));
	bar(o + 1, MUTEX);
	EXPECT_EQ(EOPNOTSUPP, driver(PARTNER_COND_WAIT, o));
}

// SPDX-License-Identifier: GPL-2.0
/*
 * Each bad argument is a good call with one thing wrong. It must get its errno
 * and change nothing, and afterwards the good call must still succeed.
 */
#include <limits.h>
#include <stddef.h>
#include <sys/ioctl.h>

#include "stage.h"

#define LIMITS		(GOSYNC_WAIT_TRY | GOSYNC_WAIT_DEADLINE)
#define CONTEND		(LIMITS | GOSYNC_WAIT_HOT)
#define SIDES		(GOSYNC_WAIT_READER | GOSYNC_WAIT_WRITER)
#define COMMAND(name)	#name, GOSYNC_IOC_##name

static const struct command {
	const char *name;
	unsigned int cmd;
	unsigned int before;	/* the ioctl that makes the good call possible */
	unsigned int flags;	/* that it accepts alone */
	int min, max;		/* of its value */
} commands[] = {
	{ COMMAND(CHECK) },
	{ COMMAND(MUTEX_LOCK), 0, CONTEND },
	{ COMMAND(MUTEX_UNLOCK), GOSYNC_IOC_MUTEX_LOCK, GOSYNC_OP_ABANDON | GOSYNC_OP_FORCE },
	{ COMMAND(MUTEX_CONSISTENT), GOSYNC_IOC_MUTEX_LOCK },
	{ COMMAND(SEMA_ACQUIRE), GOSYNC_IOC_SEMA_RELEASE, CONTEND | GOSYNC_WAIT_LIFO | GOSYNC_WAIT_BORROW },
	{ COMMAND(SEMA_RELEASE), 0, GOSYNC_OP_HANDOFF, 0, INT_MAX },
	{ COMMAND(RWMUTEX_LOCK), 0, CONTEND },
	{ COMMAND(RWMUTEX_UNLOCK), GOSYNC_IOC_RWMUTEX_LOCK, GOSYNC_OP_ABANDON },
	{ COMMAND(RWMUTEX_RLOCK), 0, CONTEND | GOSYNC_WAIT_PASS | GOSYNC_WAIT_PASS_LATE },
	{ COMMAND(RWMUTEX_RUNLOCK), GOSYNC_IOC_RWMUTEX_RLOCK, 0, 0, GOSYNC_RWMUTEX_SLOTS - 1 },
	{ COMMAND(RWMUTEX_CONSISTENT), GOSYNC_IOC_RWMUTEX_LOCK, GOSYNC_OP_FORCE },
	{ COMMAND(COND_WAIT), 0, GOSYNC_WAIT_DEADLINE | SIDES | GOSYNC_WAIT_LEAVE | GOSYNC_WAIT_OUTCOME },
	{ COMMAND(COND_SIGNAL), 0, GOSYNC_OP_FORWARD },
	{ COMMAND(COND_BROADCAST) },
	{ COMMAND(WAITGROUP_WAIT), 0, LIMITS },
	{ COMMAND(WAITGROUP_ADD), 0, 0, INT_MIN, INT_MAX },
	{ COMMAND(WAITGROUP_DONE), GOSYNC_IOC_WAITGROUP_ADD, GOSYNC_OP_ABANDON },
	{ COMMAND(WAITGROUP_CLAIM), 0, GOSYNC_OP_BIRTH },	/* a value needs the flag */
	{ COMMAND(WAITGROUP_CONSISTENT) },
	{ COMMAND(ONCE_BEGIN), 0, LIMITS },
	{ COMMAND(ONCE_DONE), GOSYNC_IOC_ONCE_BEGIN },
	{ COMMAND(ONCE_FAIL), GOSYNC_IOC_ONCE_BEGIN },
	{ COMMAND(REPAIR_WAIT), 0, LIMITS },
	{ COMMAND(RECEIVER_WAKE) },
	{ COMMAND(SENDER_WAKE) },
};

union args {
	__u64 addr;
	struct gosync_wait wait;
	struct gosync_op op;
};

/* Every command works on the memory of s->rw; a Cond's lock is s->m. */
struct trial {
	struct __test_metadata *metadata;
	const struct command *c;
	struct stage *s, before;
	union args good;
};

static bool is_wait(unsigned int cmd)
{
	return _IOC_SIZE(cmd) == sizeof(struct gosync_wait);
}

static void refuse(struct trial *t, const char *what, int err, unsigned int cmd, void *arg)
{
	struct __test_metadata *_metadata = t->metadata;

	EXPECT_EQ(-err, raw_ioctl(cmd, arg))
		TH_LOG("%s: %s", t->c->name, what);
	ASSERT_EQ(0, memcmp(t->s, &t->before, sizeof(t->before)))
		TH_LOG("%s: %s", t->c->name, what);
}

/* The good call, after some assignments to its argument, a. */
#define REFUSE(t, err, ...) do {				\
	union args a = (t)->good;				\
								\
	__VA_ARGS__;						\
	refuse(t, #__VA_ARGS__, err, (t)->c->cmd, &a);		\
} while (0)

static void prepare(struct trial *t)
{
	const struct command *c = t->c;
	struct stage *s = t->s;

	t->good.addr = (uintptr_t)&s->rw;
	if (is_wait(c->cmd))
		t->good.wait.flags = GOSYNC_WAIT_DEADLINE;
	else
		t->good.op.value = c->max > 0;
	if (c->cmd == GOSYNC_IOC_COND_WAIT) {
		t->good.wait.lock = (uintptr_t)&s->m;
		CHECK(!gosync_mutex_lock(&s->m));
	}
	if (c->before)
		CHECK(!(is_wait(c->before) ? raw_wait(c->before, s, 0) : raw_op(c->before, s, 1, 0)));
	t->before = *s;
}

static void try_all(struct __test_metadata *_metadata, void (*spoil)(struct trial *t))
{
	for (const struct command *c = commands; c < commands + ARRAY_SIZE(commands); c++) {
		struct trial t = { _metadata, c, new_stage() };

		memset(&t.good, 0, sizeof(t.good));
		prepare(&t);
		spoil(&t);
		EXPECT_EQ(c->cmd == GOSYNC_IOC_COND_WAIT ? GOSYNC_COND_TIMEDOUT : 0,
			  raw_ioctl(c->cmd, &t.good))
			TH_LOG("%s: the good call", c->name);
	}
}

/* A page that cannot be used, after one that can. */
static char *guard_page(void)
{
	char *pages = private_alloc(2 * PAGE);

	CHECK(!mprotect(pages + PAGE, PAGE, PROT_NONE));
	return pages + PAGE;
}

static void spoil_address(struct trial *t, size_t field)
{
	void *read_only = alias_of(t->s, PAGE);
	char *guard = guard_page();
	const __u64 good = *(__u64 *)((void *)&t->good + field);
	const __u64 bad[] = {
		0, (uintptr_t)guard, (uintptr_t)guard - PAGE, (uintptr_t)read_only + good % PAGE,
		1ULL << 63, 0xffff888000000000, -8ULL,
	};

	CHECK(!mprotect(read_only, PAGE, PROT_READ) && !munmap(guard - PAGE, PAGE));
	for (int i = 0; i < ARRAY_SIZE(bad); i++)
		REFUSE(t, EFAULT, memcpy((void *)&a + field, &bad[i], sizeof(bad[i])));
	for (int i = 1; i < 8; i++)
		REFUSE(t, EINVAL, memcpy((void *)&a + field, &(__u64){ good + i }, sizeof(good)));
}

static void spoil_addresses(struct trial *t)
{
	spoil_address(t, offsetof(union args, addr));
	if (t->c->cmd == GOSYNC_IOC_COND_WAIT)
		spoil_address(t, offsetof(union args, wait.lock));
	if (strstr(t->c->name, "RWMUTEX"))
		REFUSE(t, EFAULT, a.addr = (uintptr_t)guard_page() - sizeof(t->s->rw) + 8);
}

TEST(object_address)
{
	try_all(_metadata, spoil_addresses);
}

static void spoil_pointer(struct trial *t)
{
	size_t short_size = _IOC_SIZE(t->c->cmd) - 1;
	void *cut = memcpy(guard_page() - short_size, &t->good, short_size);

	refuse(t, "NULL", EFAULT, t->c->cmd, NULL);
	refuse(t, "kernel address", EFAULT, t->c->cmd, (void *)-PAGE);
	refuse(t, "last byte missing", EFAULT, t->c->cmd, cut);
}

TEST(argument_pointer)
{
	try_all(_metadata, spoil_pointer);
}

static void spoil_flags(struct trial *t)
{
	unsigned int cmd = t->c->cmd;

	for (unsigned int bit = 1; bit; bit <<= 1) {
		if (is_wait(cmd))
			REFUSE(t, EINVAL, a.wait.reserved = bit);
		if (bit & t->c->flags)
			continue;
		if (is_wait(cmd))
			REFUSE(t, EINVAL, a.wait.flags = bit);
		else
			REFUSE(t, EINVAL, a.op.flags = bit);
	}
	if (is_wait(cmd)) {
		REFUSE(t, EINVAL, a.wait.flags = LIMITS);
		REFUSE(t, EINVAL, a.wait.flags |= SIDES);
	}
}

TEST(flags_and_padding)
{
	try_all(_metadata, spoil_flags);
}

static void spoil_values(struct trial *t)
{
	const struct command *c = t->c;

	if (is_wait(c->cmd)) {
		REFUSE(t, EINVAL, a.wait.flags = 0, a.wait.deadline_ns = 1);
		if (c->cmd != GOSYNC_IOC_COND_WAIT)
			REFUSE(t, EINVAL, a.wait.lock = (uintptr_t)&t->s->m);
		if (c->cmd == GOSYNC_IOC_WAITGROUP_WAIT)
			REFUSE(t, EINVAL, a.wait.round = GOSYNC_WAITGROUP_ROUND + 2);
		return;
	}
	if (c->min > INT_MIN)
		REFUSE(t, EINVAL, a.op.value = c->min - 1);
	if (c->max < INT_MAX)
		REFUSE(t, EINVAL, a.op.value = c->max + 1);
	if (c->cmd == GOSYNC_IOC_SEMA_RELEASE) {
		REFUSE(t, EINVAL, a.op.flags = GOSYNC_OP_HANDOFF, a.op.value = 0);
		REFUSE(t, EINVAL, a.op.flags = GOSYNC_OP_HANDOFF, a.op.value = 2);
	}
	if (c->cmd == GOSYNC_IOC_WAITGROUP_CLAIM) {
		REFUSE(t, ESRCH, a.op.flags = GOSYNC_OP_BIRTH, a.op.value = getppid());
		REFUSE(t, ESRCH, a.op.flags = GOSYNC_OP_BIRTH, a.op.value = INT_MAX);
	}
}

TEST(values)
{
	try_all(_metadata, spoil_values);
}

static void spoil_number(struct trial *t)
{
	unsigned int cmd = t->c->cmd, nr = _IOC_NR(cmd);

	refuse(t, "larger", ENOTTY, cmd + (8 << _IOC_SIZESHIFT), &t->good);
	refuse(t, "smaller", ENOTTY, cmd - (8 << _IOC_SIZESHIFT), &t->good);
	refuse(t, "direction", ENOTTY, cmd ^ (_IOC_READ << _IOC_DIRSHIFT), &t->good);
	refuse(t, "type", ENOTTY, cmd + (1 << _IOC_TYPESHIFT), &t->good);
	refuse(t, "number", ENOTTY, cmd + 0x80, &t->good);
	refuse(t, "other struct", ENOTTY, is_wait(cmd) ? GOSYNC_IOC_OP(nr) : GOSYNC_IOC_WAIT(nr),
	       &t->good);
}

TEST(number_and_size)
{
	try_all(_metadata, spoil_number);
}

TEST(version_and_enrol)
{
	char *guard = guard_page();
	struct gosync_enrol args = {};

	EXPECT_EQ(-EFAULT, raw_ioctl(GOSYNC_IOC_VERSION, NULL));
	EXPECT_EQ(-EFAULT, raw_ioctl(GOSYNC_IOC_ENROL, guard - 8));
	for (args.flags = 1; args.flags; args.flags <<= 1)
		EXPECT_EQ(-EINVAL, raw_ioctl(GOSYNC_IOC_ENROL, &args));
	args.closed = (uintptr_t)guard - 6;
	EXPECT_EQ(-EINVAL, raw_ioctl(GOSYNC_IOC_ENROL, &args));
	args.closed = (uintptr_t)guard;
	EXPECT_EQ(-EFAULT, raw_ioctl(GOSYNC_IOC_ENROL, &args));
	EXPECT_EQ(0, args.id);

	args.closed = 0;
	EXPECT_EQ(0, raw_ioctl(GOSYNC_IOC_ENROL, &args));
	EXPECT_EQ(0, args.closed);
}

/* A table that forgot an ioctl would leave it untested. */
TEST(table_is_complete)
{
	size_t known = 0;

	for (int nr = 0; nr < 256; nr++) {
		known += raw_ioctl(GOSYNC_IOC_WAIT(nr), NULL) != -ENOTTY;
		known += raw_ioctl(GOSYNC_IOC_OP(nr), NULL) != -ENOTTY;
	}
	/*
	 * Two that need a child are tested below. SEMA_RETURN, POLL_OPEN and the waits of a
	 * channel's two sides have tests of their own.
	 */
	ASSERT_EQ(ARRAY_SIZE(commands) + 6, known);
}

static void give_to_child(unsigned int take, unsigned int give, unsigned int release)
{
	struct stage *s = new_stage();
	pid_t child = CHILD(await_cue(s, 1), CHECK(!raw_op(release, s, 0, 0)));

	CHECK(raw_op(give, s, child, 0) == -EPERM);
	CHECK(!raw_wait(take, s, 0));
	CHECK(raw_op(give, s, 0, 0) == -EINVAL && raw_op(give, s, child, 1) == -EINVAL);
	CHECK(raw_op(give, s, getppid(), 0) == -ESRCH);
	CHECK(raw_op(give, (char *)s + 4, child, 0) == -EINVAL && raw_op(give, NULL, child, 0) == -EFAULT);
	CHECK(!raw_op(give, s, child, 0));
	CHECK(raw_op(release, s, 0, 0) == -EPERM);
	STORE(s->cue, 1);
	CHECK(!reap(child));
}

TEST(give)
{
	give_to_child(GOSYNC_IOC_MUTEX_LOCK, GOSYNC_IOC_MUTEX_GIVE, GOSYNC_IOC_MUTEX_UNLOCK);
	give_to_child(GOSYNC_IOC_RWMUTEX_LOCK, GOSYNC_IOC_RWMUTEX_GIVE, GOSYNC_IOC_RWMUTEX_UNLOCK);
	give_to_child(GOSYNC_IOC_RWMUTEX_RLOCK, GOSYNC_IOC_RWMUTEX_GIVE, GOSYNC_IOC_RWMUTEX_RUNLOCK);
}

TEST_HARNESS_MAIN

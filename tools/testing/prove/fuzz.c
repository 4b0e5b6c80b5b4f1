// SPDX-License-Identifier: GPL-2.0
/*
 * An unprivileged user issues random ioctls on words that it also scribbles on
 * and remaps, and is killed in the middle of it. Another user's mutex, which it
 * can only read, must keep working. hostile.sh looks at the kernel afterwards.
 */
#include <error.h>
#include <fcntl.h>
#include <kselftest.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "util.h"

#define PAGE		4096L
#define NR_PAGES	4	/* of the window, and of each file behind it */
#define NR_ATTACKERS	2
#define NR_CALLERS	3
#define NR_POLLERS	4
#define ROUND		(500 * MS)

/* So far from all else that no address with one bit changed is in the fuzzer's own memory. */
#define WINDOW		((void *)(1UL << 45))

enum backing { DEVICE, MEMFD, DISK, BYSTANDERS, NR_BACKINGS };

/* With all its bits picked at random a shape would seldom be valid. */
#define SHAPE			(GOSYNC_SHAPE(3, 3) << 24)
#define COMMAND(name, flags)	{ GOSYNC_IOC_##name, #name, flags }

static const struct command {
	unsigned int cmd;
	const char *name;
	unsigned int flags;	/* that make sense, beside those that limit a wait */
} commands[] = {
	COMMAND(VERSION, 0),
	COMMAND(ENROL, 0),
	COMMAND(CHECK, 0),
	COMMAND(MUTEX_LOCK, GOSYNC_WAIT_HOT),
	COMMAND(MUTEX_UNLOCK, GOSYNC_OP_ABANDON | GOSYNC_OP_FORCE),
	COMMAND(MUTEX_CONSISTENT, 0),
	COMMAND(SEMA_ACQUIRE, GOSYNC_WAIT_HOT | GOSYNC_WAIT_LIFO | GOSYNC_WAIT_BORROW),
	COMMAND(SEMA_RETURN, 0),
	COMMAND(SEMA_RELEASE, GOSYNC_OP_HANDOFF),
	COMMAND(RWMUTEX_LOCK, GOSYNC_WAIT_HOT | SHAPE),
	COMMAND(RWMUTEX_UNLOCK, GOSYNC_OP_ABANDON | SHAPE),
	COMMAND(RWMUTEX_RLOCK, GOSYNC_WAIT_HOT | GOSYNC_WAIT_PASS | GOSYNC_WAIT_PASS_LATE | SHAPE),
	COMMAND(RWMUTEX_RUNLOCK, SHAPE),
	COMMAND(RWMUTEX_CONSISTENT, GOSYNC_OP_FORCE | SHAPE),
	COMMAND(REPAIR_WAIT, SHAPE),
	COMMAND(COND_WAIT, GOSYNC_WAIT_READER | GOSYNC_WAIT_WRITER | GOSYNC_WAIT_LEAVE | GOSYNC_WAIT_OUTCOME),
	COMMAND(COND_SIGNAL, GOSYNC_OP_FORWARD),
	COMMAND(COND_BROADCAST, 0),
	COMMAND(WAITGROUP_WAIT, 0),
	COMMAND(WAITGROUP_ADD, 0),
	COMMAND(WAITGROUP_DONE, GOSYNC_OP_ABANDON),
	COMMAND(WAITGROUP_CLAIM, GOSYNC_OP_BIRTH),
	COMMAND(WAITGROUP_CONSISTENT, 0),
	COMMAND(ONCE_BEGIN, 0),
	COMMAND(ONCE_DONE, 0),
	COMMAND(ONCE_FAIL, 0),
	COMMAND(MUTEX_GIVE, 0),
	COMMAND(RWMUTEX_GIVE, 0),
	COMMAND(RECEIVER_WAIT, GOSYNC_WAIT_LIFO),
	COMMAND(RECEIVER_WAKE, 0),
	COMMAND(SENDER_WAIT, GOSYNC_WAIT_LIFO),
	COMMAND(SENDER_WAKE, 0),
	COMMAND(SELECT, GOSYNC_SELECT_SIGMASK),
	COMMAND(POLL_OPEN, 0),
	COMMAND(POLL_TRY, 0),
	COMMAND(POLL_END, 0),
};

static const int known_errors[] = {
	EAGAIN, EALREADY, EBUSY, EFAULT, EINTR, EINVAL, ENOMEM, ENOTTY, EOPNOTSUPP, EOVERFLOW,
	EOWNERDEAD, EPERM, ERANGE, ESRCH, ETIMEDOUT, EBADF, EPIPE,
};

static struct tally {
	unsigned long calls, scribbles, remaps;
	unsigned long successes[ARRAY_SIZE(commands)], errors[ARRAY_SIZE(known_errors)];
	unsigned int ids[NR_ATTACKERS + 2];	/* the bystanders' come last */
} *tally;

/* The first page of the bystanders' file. */
static struct guarded {
	struct gosync_mutex mutex;
	unsigned long turns;
	unsigned int inside;
} const *watched;

static int files[NR_BACKINGS], bystanders_file;
static int pollers[NR_POLLERS];	/* shared by an attacker's threads, which keep replacing them */
static char *window;
static pid_t idle_child;
static pthread_t callers[NR_CALLERS];
static pthread_barrier_t started;

static __thread unsigned short random_state[3];
static __thread sigjmp_buf after_fault;

static void seed_thread(unsigned long seed)
{
	memcpy(random_state, &seed, sizeof(random_state));
}

static unsigned int pick(unsigned int n)
{
	return erand48(random_state) * n;
}

static uint64_t any_bits(void)
{
	uint64_t high = jrand48(random_state);

	return high << 32 ^ (uint32_t)jrand48(random_state);
}

#define ONE_OF(...) ({					\
	const uint64_t among_[] = { __VA_ARGS__ };	\
							\
	among_[pick(ARRAY_SIZE(among_))];		\
})

/* Few, so that calls meet. Some overlap an RWMutex's slots, and some make one span two pages. */
static uint64_t some_object(void)
{
	return (uintptr_t)window + pick(NR_PAGES) * PAGE + ONE_OF(0, 0, 0, 64, PAGE - 512, PAGE - 8);
}

static uint64_t some_address(void)
{
	return pick(16) ? some_object() :
	       ONE_OF(0, some_object() + 1 + pick(7), -8ULL, 0xffffffff81000000, (1ULL << 47) - 8,
		      any_bits() | 1ULL << 63);
}

static uint64_t some_owner(void)
{
	return ONE_OF(__gosync_self(), LOAD(tally->ids[pick(ARRAY_SIZE(tally->ids))]),
		      pick(INT_MAX)) << 32;
}

static uint64_t some_word(uint64_t old)
{
	return ONE_OF(0, 0, -1ULL, any_bits(), old ^ 1ULL << pick(64), some_owner() | GOSYNC_LOCKED,
		      some_owner() | (uint32_t)any_bits(), (uint64_t)pick(3) << 32);
}

static void on_fault(int sig)
{
	siglongjmp(after_fault, 1);
}

static void on_nudge(int sig)
{
}

/* Slots that are all taken send a reader to the module's records. */
static void scribble(uint64_t object)
{
	struct gosync_rwmutex *rw = (void *)object;
	uint64_t reader = some_owner() | 1;

	if (sigsetjmp(after_fault, 0))
		return;
	if (pick(4)) {
		STORE(rw->word.bits, some_word(LOAD(rw->word.bits)));
	} else if (pick(2)) {
		STORE(rw->slots[pick(GOSYNC_RWMUTEX_SLOTS)].bits, some_word(reader));
	} else {
		reader = ONE_OF(0, reader);
		for (struct gosync_word *w = &rw->word + 1; w < rw->slots + GOSYNC_RWMUTEX_SLOTS; w++)
			STORE(w->bits, reader);
	}
	ADD(tally->scribbles, 1);
}

static void map_page(char *at, enum backing backing, int page, int flags)
{
	int prot = backing == BYSTANDERS ? PROT_READ : PROT_READ | PROT_WRITE;

	CHECK(mmap(at, PAGE, prot, flags | MAP_FIXED, files[backing], page * PAGE) == at);
}

/* Most of these may fail, depending on what is mapped there. */
static void remap(void)
{
	int page = pick(NR_PAGES), file = files[ONE_OF(MEMFD, DISK)];
	char *at = window + page * PAGE;

	switch (pick(16)) {
	case 0:
		munmap(at, PAGE);
		break;
	case 1:
		mprotect(at, PAGE, ONE_OF(PROT_NONE, PROT_READ, PROT_READ | PROT_WRITE));
		break;
	case 2 ... 3:
		madvise(at, PAGE, ONE_OF(MADV_DONTNEED, MADV_REMOVE, MADV_PAGEOUT));
		break;
	case 4:
		CHECK(!ftruncate(file, page * PAGE) && !ftruncate(file, NR_PAGES * PAGE));
		break;
	case 5:
		fdatasync(files[DISK]);
		break;
	case 6:
		map_page(at, pick(NR_BACKINGS), pick(NR_PAGES), MAP_SHARED);
		break;
	case 7:
		map_page(at, ONE_OF(MEMFD, DISK), page, MAP_PRIVATE | ONE_OF(0, MAP_ANONYMOUS));
		break;
	case 8:
		close(dup(files[DEVICE]));
		break;
	default:
		map_page(at, page < NR_PAGES / 2 ? ONE_OF(DEVICE, MEMFD) : DISK, page, MAP_SHARED);
	}
	ADD(tally->remaps, 1);
}

union argument {
	struct gosync_wait wait;
	struct gosync_op op;
	struct gosync_enrol enrol;
	struct gosync_select select;
	struct gosync_poll_open poll;
};

static unsigned int some_flags(const struct command *c)
{
	return c->flags & any_bits() & ONE_OF(-1U, ~GOSYNC_FLAGS_SHAPE);
}

/* Without one, the wait goes by the ticket that the event has when it begins. */
static uint32_t some_ticket(void)
{
	return ONE_OF(0, 0, 1U << 31 | pick(4), any_bits());
}

static void fill_wait(struct gosync_wait *w, const struct command *c)
{
	uint64_t soon = now_ns() + pick(2 * MS);

	w->addr = some_address();
	w->lock = c->cmd == GOSYNC_IOC_COND_WAIT ? some_address() : 0;
	if (c->cmd == GOSYNC_IOC_RECEIVER_WAIT || c->cmd == GOSYNC_IOC_SENDER_WAIT)
		w->ticket = some_ticket();
	w->flags = some_flags(c) | ONE_OF(0, GOSYNC_WAIT_TRY, GOSYNC_WAIT_DEADLINE);
	if (w->flags & GOSYNC_WAIT_DEADLINE)
		w->deadline_ns = pick(4) ? soon : ONE_OF(0, INT64_MAX, any_bits());
	if ((w->flags & GOSYNC_WAIT_DEADLINE) && c->cmd != GOSYNC_IOC_SELECT && !pick(8))
		w->flags |= GOSYNC_WAIT_REALTIME;
	w->waited_ns = ONE_OF(0, 0, pick(2 * MS), any_bits());
}

/* Returns how many of @cases it has filled. */
static unsigned int fill_cases(struct gosync_select_case *cases, bool descriptors)
{
	unsigned int n = pick(8) ? pick(5) : pick(GOSYNC_MAX_CASES + 1);

	for (struct gosync_select_case *c = cases; c < cases + n; c++) {
		*c = (struct gosync_select_case){ .op = pick(GOSYNC_CASE_TAKE + 1) };
		if (!descriptors && (c->op == GOSYNC_CASE_READABLE || c->op == GOSYNC_CASE_WRITABLE))
			c->op = GOSYNC_CASE_NONE;
		if (c->op == GOSYNC_CASE_READABLE || c->op == GOSYNC_CASE_WRITABLE)
			c->value = ONE_OF(pollers[pick(NR_POLLERS)], pollers[0], files[MEMFD], -1);
		else if (c->op)
			c->addr = n < 5 ? some_address() : some_object();
		if (c->op >= GOSYNC_CASE_SEND)
			c->value = some_ticket();
	}
	if (n && !pick(16))
		((unsigned char *)cases)[pick(n * sizeof(*cases))] ^= 1 << pick(8);
	return n;
}

static void fill_set(union argument *arg, const struct command *c)
{
	static __thread struct gosync_select_case cases[GOSYNC_MAX_CASES];
	uint64_t addr = (uintptr_t)cases;
	struct gosync_wait w = {};

	if (!pick(32))
		addr = some_address();
	if (c->cmd == GOSYNC_IOC_POLL_OPEN) {
		arg->poll = (struct gosync_poll_open){ addr, fill_cases(cases, false) };
		return;
	}
	fill_wait(&w, c);
	arg->select = (struct gosync_select){ addr, w.deadline_ns, w.waited_ns, .flags = w.flags };
	arg->select.count = fill_cases(cases, true);
	arg->select.first = pick(arg->select.count);
	if (w.flags & GOSYNC_SELECT_SIGMASK)
		arg->select.sigmask = any_bits() & ~(1ULL << (SIGUSR1 - 1));
}

static void fill_argument(union argument *arg, const struct command *c)
{
	memset(arg, 0, sizeof(*arg));
	if (c->cmd == GOSYNC_IOC_ENROL) {
		arg->enrol.closed = some_address();
		return;
	}
	if (c->cmd == GOSYNC_IOC_SELECT || c->cmd == GOSYNC_IOC_POLL_OPEN) {
		fill_set(arg, c);
	} else if (_IOC_SIZE(c->cmd) == sizeof(arg->wait)) {
		fill_wait(&arg->wait, c);
	} else {
		arg->op.addr = some_address();
		arg->op.flags = some_flags(c);
		if (c->cmd == GOSYNC_IOC_MUTEX_GIVE || c->cmd == GOSYNC_IOC_RWMUTEX_GIVE)
			arg->op.value = idle_child;
		if (!pick(3))
			arg->op.value = ONE_OF(1, -1, pick(128), idle_child, INT_MAX, INT_MIN);
	}
	if (!pick(16))
		((unsigned char *)arg)[pick(sizeof(*arg))] ^= 1 << pick(8);
}

static void count_error(const char *name, int err)
{
	for (size_t i = 0; i < ARRAY_SIZE(known_errors); i++) {
		if (known_errors[i] == err) {
			ADD(tally->errors[i], 1);
			return;
		}
	}
	error(1, err, "%s returned %d", name, err);
}

/* Other types of ioctl are not the module's. A change of size or direction makes a new number. */
static void call(void)
{
	const struct command *c = &commands[pick(ARRAY_SIZE(commands))];
	unsigned int cmd = pick(32) ? c->cmd : c->cmd ^ 1U << (_IOC_SIZESHIFT + pick(16));
	bool on_poller = c->cmd == GOSYNC_IOC_POLL_TRY || c->cmd == GOSYNC_IOC_POLL_END;
	int ret, poller = pollers[pick(NR_POLLERS)];
	union argument arg;

	fill_argument(&arg, c);
	if (on_poller)
		poll(&(struct pollfd){ poller, POLLIN }, 1, pick(2));
	ret = ioctl(on_poller ? poller : files[DEVICE], cmd,
		    !pick(32) ? some_address() : on_poller ? 0 : (uintptr_t)&arg);
	if (ret >= 0 && cmd == GOSYNC_IOC_POLL_OPEN)
		CHECK(dup2(ret, poller) == poller && !close(ret));
	if (ret > 0 && (cmd == GOSYNC_IOC_SELECT || on_poller) && GOSYNC_CHOSEN_ERRNO(ret))
		count_error(c->name, GOSYNC_CHOSEN_ERRNO(ret));
	else if (ret < 0)
		count_error(c->name, errno);
	else if (cmd == c->cmd)
		ADD(tally->successes[c - commands], 1);
	else
		error(1, 0, "the unknown ioctl %#x succeeded", cmd);
	ADD(tally->calls, 1);
}

static void *run_caller(void *seed)
{
	seed_thread((unsigned long)seed);
	pthread_barrier_wait(&started);
	for (;;) {
		if (!pick(4))
			scribble(some_object());
		call();
	}
	return NULL;
}

/* It also ends the waits that have no deadline. */
static void *run_scribbler(void *seed)
{
	seed_thread((unsigned long)seed);
	pthread_barrier_wait(&started);
	for (;;) {
		uint64_t object = some_object();

		for (int i = pick(8) ? 1 : pick(300); i; i--)
			scribble(object);
		pthread_kill(callers[pick(NR_CALLERS)], SIGUSR1);
		sleep_ns(pick(MS));
	}
	return NULL;
}

/* Once all threads exist, nothing else is mapped, so the window's holes stay ours. */
static void attack(int index, unsigned long seed)
{
	struct sigaction fault = { .sa_handler = on_fault, .sa_flags = SA_NODEFER };
	pthread_t scribbler;

	close(bystanders_file);
	become(ONE_USER);
	seed_thread(seed);
	CHECK(!sigaction(SIGSEGV, &fault, NULL) && !sigaction(SIGBUS, &fault, NULL));
	CHECK(!sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_nudge }, NULL));
	idle_child = CHILD(pause());
	/* The library's own address would keep the module from taking a hostile one. */
	CHECK(!raw_ioctl(GOSYNC_IOC_ENROL, &(struct gosync_enrol){ ONE_OF(0, some_object()) }));
	CHECK(!gosync_init(NULL));
	STORE(tally->ids[index], __gosync_self());
	for (int i = 0; i < NR_POLLERS; i++)
		pollers[i] = raw_ioctl(GOSYNC_IOC_POLL_OPEN, &(struct gosync_poll_open){});

	pthread_barrier_init(&started, NULL, NR_CALLERS + 2);
	for (int i = 0; i < NR_CALLERS; i++)
		CHECK(!pthread_create(&callers[i], NULL, run_caller, (void *)any_bits()));
	CHECK(!pthread_create(&scribbler, NULL, run_scribbler, (void *)any_bits()));
	pthread_barrier_wait(&started);
	for (;;) {
		sleep_ns(pick(4 * MS));
		remap();
	}
}

static void stand_by(int index)
{
	struct guarded *g = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, bystanders_file, 0);

	become(OTHER_USER);
	CHECK(g != MAP_FAILED && !gosync_init(g));
	STORE(tally->ids[NR_ATTACKERS + index], __gosync_self());
	for (;;) {
		CHECK(!gosync_mutex_lock(&g->mutex) && ADD(g->inside, 1) == 1);
		sleep_ns(MS);
		ADD(g->turns, 1);
		ADD(g->inside, -1);
		gosync_mutex_unlock(&g->mutex);
	}
}

static void open_files(const char *disk_file)
{
	char path[32];

	files[DEVICE] = open(GOSYNC_DEVICE, O_RDWR);
	files[MEMFD] = memfd_create("words", 0);
	files[DISK] = open(disk_file, O_RDWR | O_CREAT, 0600);
	if (files[DISK] < 0)
		error(2, errno, "%s", disk_file);
	bystanders_file = memfd_create("bystanders", 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", bystanders_file);
	files[BYSTANDERS] = open(path, O_RDONLY);
	CHECK(!ftruncate(files[MEMFD], NR_PAGES * PAGE) && !ftruncate(files[DISK], NR_PAGES * PAGE));
	CHECK(!ftruncate(bystanders_file, NR_PAGES * PAGE));

	watched = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, files[BYSTANDERS], 0);
	/* An object in the last page may reach into the one after it. */
	window = mmap(WINDOW, (NR_PAGES + 1) * PAGE, PROT_NONE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	CHECK(watched != MAP_FAILED && window != MAP_FAILED);
	for (int page = 0; page < NR_PAGES; page++)
		map_page(window + page * PAGE, DEVICE, page, MAP_SHARED);
}

static bool dies_when_killed(pid_t pid)
{
	int status;

	CHECK(!kill(pid, SIGKILL));
	return EVENTUALLY(waitpid(pid, &status, WNOHANG) == pid) && WIFSIGNALED(status) &&
	       WTERMSIG(status) == SIGKILL;
}

static const char *unexercised(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!LOAD(tally->successes[i]))
			return commands[i].name;
	}
	return NULL;
}

static void print_tally(int rounds)
{
	ksft_print_msg("%d rounds: %lu ioctls, %lu scribbles, %lu remaps, %lu turns of bystanders\n",
		       rounds, tally->calls, tally->scribbles, tally->remaps, LOAD(watched->turns));
	printf("# errors:");
	for (size_t i = 0; i < ARRAY_SIZE(known_errors); i++)
		printf(" %s %lu", strerrorname_np(known_errors[i]), tally->errors[i]);
	printf("\n");
	if (unexercised())
		ksft_print_msg("%s never succeeded\n", unexercised());
}

static bool killable = true, undisturbed = true;

static void run_round(void)
{
	pid_t attackers[NR_ATTACKERS];
	unsigned long turns;

	for (int i = 0; i < NR_ATTACKERS; i++) {
		unsigned long seed = any_bits();

		attackers[i] = CHILD(attack(i, seed));
	}
	sleep_ns(ROUND);
	turns = LOAD(watched->turns);
	undisturbed &= EVENTUALLY(LOAD(watched->turns) > turns + 2);
	for (int i = 0; i < NR_ATTACKERS; i++) {
		killable &= dies_when_killed(attackers[i]);
		sleep_ns(pick(ROUND / 10));
	}
}

int main(int argc, char **argv)
{
	pid_t bystanders[2];
	int rounds = 0;
	int64_t end;

	if (argc != 4)
		error(2, 0, "usage: fuzz-words DISK-FILE SECONDS SEED");
	end = now_ns() + atol(argv[2]) * SEC;
	seed_thread(atol(argv[3]));
	tally = shared_alloc(sizeof(*tally));
	open_files(argv[1]);

	ksft_print_header();
	ksft_set_plan(3);
	for (int i = 0; i < 2; i++)
		bystanders[i] = CHILD(stand_by(i));
	/* A slow machine gets more time, until each ioctl has been seen to work. */
	for (; killable && undisturbed && now_ns() < end + (unexercised() ? 6 * PATIENCE : 0); rounds++)
		run_round();
	/* The survivor would be told of the other's death. */
	for (int i = 0; i < 2; i++)
		undisturbed &= !waitpid(bystanders[i], NULL, WNOHANG);
	for (int i = 0; i < 2 && undisturbed; i++)
		stop_child(bystanders[i]);
	for (int i = 0; i < 2 && undisturbed; i++)
		kill_and_reap(bystanders[i]);

	print_tally(rounds);
	ksft_test_result(!unexercised(), "every ioctl was reached\n");
	ksft_test_result(killable, "attackers get only known errors, and die when killed\n");
	ksft_test_result(undisturbed, "another user's mutex keeps working\n");
	ksft_finished();
}

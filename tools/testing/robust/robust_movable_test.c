// SPDX-License-Identifier: GPL-2.0
/*
 * Memory that the kernel has to be able to move, or may not touch. Boot with
 * movablecore=80% and secretmem.enable=1.
 */
#include <dirent.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "plain.h"

#define PAGE		((size_t)sysconf(_SC_PAGESIZE))
#define HUGE		(2UL << 20)
#define HUGE_PAGES	"/proc/sys/vm/nr_hugepages"
#define PAGEMAP_PFN	((1ULL << 55) - 1)

#ifndef MADV_SOFT_OFFLINE
#define MADV_SOFT_OFFLINE	101
#endif

/* The number after the first @key that follows @section in a file. */
static long number_in(const char *path, const char *section, const char *key)
{
	FILE *file = fopen(path, "r");
	char *text = NULL, *at;
	size_t size;
	long value;

	CHECK(file && getdelim(&text, &size, 0, file) > 0);
	at = strstr(text, section);
	at = at ? strstr(at, key) : NULL;
	CHECK(at);
	value = strtol(at + strlen(key), NULL, 10);
	free(text);
	fclose(file);
	return value;
}

static long count_pins(void)
{
	write_file("/proc/sys/vm/stat_refresh", "1");
	return number_in("/proc/vmstat", "", "nr_foll_pin_acquired") -
	       number_in("/proc/vmstat", "", "nr_foll_pin_released");
}

static uint64_t frame_of(void *mem)
{
	int fd = open("/proc/self/pagemap", O_RDONLY);
	uint64_t entry;

	LOAD(*(char *)mem);
	CHECK(pread(fd, &entry, sizeof(entry), (uintptr_t)mem / PAGE * sizeof(entry)) == sizeof(entry));
	close(fd);
	return entry & PAGEMAP_PFN;
}

static bool is_movable(void *mem)
{
	return frame_of(mem) >= number_in("/proc/zoneinfo", "zone  Movable", "start_pfn:");
}

/* Taking a page frame out of service migrates its contents, unless something else refers to it. */
static bool migrate(void *mem)
{
	uint64_t before = frame_of(mem);

	CHECK(!madvise(mem, PAGE, MADV_SOFT_OFFLINE) || errno == EBUSY || errno == EIO);
	return frame_of(mem) != before;
}

static bool other_threads_sleep(void)
{
	DIR *dir = opendir("/proc/self/task");
	struct dirent *entry;
	bool asleep = true;

	CHECK(dir);
	while ((entry = readdir(dir))) {
		pid_t tid = atoi(entry->d_name);

		if (tid && tid != gettid())
			asleep &= is_asleep(tid);
	}
	closedir(dir);
	return asleep;
}

FIXTURE(movable) {
	unsigned int huge_pages;
};

FIXTURE_SETUP(movable)
{
	self->huge_pages = read_number(HUGE_PAGES);
}

FIXTURE_TEARDOWN_PARENT(movable)
{
	write_file(HUGE_PAGES, "%u", self->huge_pages);
}

/* They all make their first call at once, and find the lock held. */
static void meet(union object *lock, enum primitive kind, int count)
{
	pid_t pids[count];
	int i, gate[2];
	char c;

	bar(lock, kind);
	CHECK(is_movable((char *)(lock + 1) - 1) && !pipe(gate));
	for (i = 0; i < count; i++) {
		enum primitive side = kind == WRITE && i % 2 ? READ : kind;

		pids[i] = CHILD({
			CHECK(!close(gate[1]) && !read(gate[0], &c, 1));
			errno = take(lock, side);
			CHECK(!errno);
			unlock(lock, side);
		});
	}
	close(gate[1]);
	await_waiters(lock, count);
	unbar(lock, kind);
	for (i = 0; i < count; i++)
		CHECK(reap(pids[i]) == 0);
}

TEST_F(movable, crowd_meets_in_a_fresh_page)
{
	union object *lock = new_objects(1);

	meet(lock, MUTEX, 100);
	EXPECT_EQ(0, try_lock(lock, MUTEX));
}

/* Put a file's page in a pipe that nobody reads. That reference keeps it from being moved. */
static void park_in_pipe(int fd, loff_t offset)
{
	int ends[2];

	CHECK(!pipe(ends) && splice(fd, &offset, ends[1], NULL, PAGE, 0) == PAGE);
}

/* The first page has been used for a lock before, and the second cannot leave the zone. */
TEST_F(movable, rwmutex_spans_two_pages)
{
	int fd = memfd_create("objects", 0);
	void *mem = memset(grow_and_map(fd, 2 * PAGE), 0, 2 * PAGE);
	union object *lock = mem + PAGE - sizeof(*lock) / 2;

	ASSERT_EQ(0, gosync_init(mem));
	ASSERT_TRUE(is_movable(mem + PAGE));
	park_in_pipe(fd, PAGE);
	meet(lock, WRITE, 8);
	EXPECT_EQ(0, try_lock(lock, WRITE));
}

TEST_F(movable, page_is_in_an_unread_pipe)
{
	int fd = memfd_create("objects", 0);
	union object *o = memset(grow_and_map(fd, PAGE), 0, PAGE);
	struct actor *waiter;

	ASSERT_TRUE(is_movable(o));
	park_in_pipe(fd, 0);
	for (enum primitive kind = 0; kind <= ONCE; kind++) {
		bar_any(o, kind);
		waiter = SLEEPER(o, pass_through(o, kind));
		unbar_any(o, kind);
		ASSERT_EQ(0, outcome(waiter)) TH_LOG("kind %d", kind);
		ASSERT_EQ(0, reap(waiter->pid));
		memset(o, 0, sizeof(*o));
	}
}

TEST_F(movable, sleepers_and_claims_hold_no_pin)
{
	union object *objects = new_objects(ONCE + 2), *group = &objects[ONCE + 1];
	long pins = count_pins();

	ASSERT_EQ(0, gosync_waitgroup_claim(&group->wg));
	for (enum primitive kind = 0; kind <= ONCE; kind++) {
		bar_any(&objects[kind], kind);
		for (int i = 0; i < 2; i++)
			SLEEPER(&objects[kind], pass_through(&objects[kind], kind));
	}
	EXPECT_TRUE(EVENTUALLY(count_pins() == pins));
}

TEST_F(movable, shared_page_moves_under_sleepers)
{
	struct actor *waiters[ONCE + 1];
	union object *objects[ONCE + 1];
	enum primitive kind;

	stop_the_tick();
	for (kind = 0; kind <= ONCE; kind++) {
		objects[kind] = new_objects(1);
		bar_any(objects[kind], kind);
		waiters[kind] = SLEEPER(objects[kind], pass_through(objects[kind], kind));
		ASSERT_TRUE(EVENTUALLY(migrate(objects[kind]))) TH_LOG("kind %d", kind);
	}
	write_file("/proc/sys/vm/compact_memory", "1");
	for (kind = 0; kind <= ONCE; kind++) {
		EXPECT_TRUE(is_silent(waiters[kind]));
		unbar_any(objects[kind], kind);
		EXPECT_EQ(0, outcome(waiters[kind])) TH_LOG("kind %d", kind);
	}
}

TEST_F(movable, private_page_moves_under_sleepers)
{
	stop_the_tick();
	for (enum primitive kind = 0; kind < KINDS; kind++) {
		union object *o = memset(aligned_alloc(PAGE, PAGE), 0, PAGE);
		struct actor *waiter;

		bar(o, kind);
		waiter = start_waiting_thread(o, kind);
		ASSERT_TRUE(EVENTUALLY(migrate(o))) TH_LOG("kind %d", kind);
		EXPECT_TRUE(is_silent(waiter));
		unbar(o, kind);
		EXPECT_EQ(0, outcome(waiter)) TH_LOG("kind %d", kind);
	}
}

TEST_F(movable, page_moves_under_a_claim)
{
	union object *group = new_objects(1);
	struct actor *worker, *waiter;

	stop_the_tick();
	worker = ACTOR(report(gosync_waitgroup_claim(&group->wg)); await_cue());
	ASSERT_EQ(0, outcome(worker));
	waiter = SLEEPER(group, pass_through(group, GROUP));
	ASSERT_TRUE(EVENTUALLY(migrate(group)));
	kill_and_reap(worker->pid);
	EXPECT_EQ(EOWNERDEAD, outcome(waiter));
}

/* fork() has to copy a private page that is pinned, and there is no huge page to copy it to. */
TEST_F(movable, fork_with_a_sleeper_on_the_last_huge_page)
{
	struct actor *waiter;
	union object *lock;

	write_file(HUGE_PAGES, "1");
	lock = mmap(NULL, HUGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB,
		    -1, 0);
	ASSERT_NE(MAP_FAILED, lock);
	bar(lock, MUTEX);
	ASSERT_EQ(0, number_in("/proc/meminfo", "", "HugePages_Free:"));
	waiter = start_waiting_thread(lock, MUTEX);
	ASSERT_TRUE(EVENTUALLY(other_threads_sleep()));
	ASSERT_EQ(0, reap(CHILD()));
	unbar(lock, MUTEX);
	EXPECT_EQ(0, outcome(waiter));
}

TEST(secret_memory_is_refused_by_name)
{
	union object *o = grow_and_map(syscall(SYS_memfd_secret, 0), PAGE);
	int errors = memfd_create("stderr", 0);
	char message[512] = "";

	EXPECT_EQ(EMEDIUMTYPE, gosync_init(o));
	EXPECT_EQ(EMEDIUMTYPE, take(o, SEMA));
	EXPECT_EQ(-SIGABRT, reap(CHILD({
		CHECK(!setrlimit(RLIMIT_CORE, &(struct rlimit){}));
		CHECK(dup2(errors, STDERR_FILENO) == STDERR_FILENO);
		gosync_sema_acquire(&o->sema);
	})));
	ASSERT_LT(0, pread(errors, message, sizeof(message) - 1, 0));
	EXPECT_NE(NULL, strstr(message, "memfd_secret")) TH_LOG("%s", message);
}

TEST_HARNESS_MAIN

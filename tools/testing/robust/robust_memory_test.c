// SPDX-License-Identifier: GPL-2.0
/* Every kind of memory that objects may live in, and memory that goes from under a sleeper. */
#include <sys/shm.h>

#include "disk.h"
#include "object.h"

#define PAGE		((size_t)sysconf(_SC_PAGESIZE))
#define SIZE		(2 * PAGE)
#define HUGE		(2UL << 20)
#define HUGE_PAGES	"/proc/sys/vm/nr_hugepages"

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE	25
#endif

static void *map_anon(size_t size, int flags)
{
	void *mem = mmap(NULL, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);

	CHECK(mem != MAP_FAILED);
	return mem;
}

static void *aligned_gap(void)
{
	return (void *)(((uintptr_t)map_anon(2 * HUGE, MAP_PRIVATE) + HUGE - 1) & -HUGE);
}

static int new_memfd(void)
{
	return memfd_create("objects", 0);
}

static void *in_memfd(size_t size)
{
	return grow_and_map(new_memfd(), size);
}

static void *in_posix_shm(size_t size)
{
	int fd = shm_open("/gosync-memory", O_CREAT | O_EXCL | O_RDWR, 0600);

	CHECK(!shm_unlink("/gosync-memory"));
	return grow_and_map(fd, size);
}

static void *in_sysv_shm(size_t size)
{
	int id = shmget(IPC_PRIVATE, size, 0600);
	void *mem = shmat(id, NULL, 0);

	CHECK(mem != (void *)-1 && !shmctl(id, IPC_RMID, NULL));
	return mem;
}

/* The pool shrinks again once the page is free. */
static void *in_hugetlb(size_t size)
{
	void *mem;

	write_file(HUGE_PAGES, "1");
	mem = map_anon(size, MAP_SHARED | MAP_HUGETLB | MAP_POPULATE);
	write_file(HUGE_PAGES, "0");
	return mem;
}

static void *in_disk_file(size_t size)
{
	return grow_and_map(new_disk_file(), size);
}

static void *in_private_pages(size_t size)
{
	return map_anon(size, MAP_PRIVATE);
}

static void *in_private_file(size_t size)
{
	int fd = new_disk_file();
	void *mem = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);

	CHECK(mem != MAP_FAILED && !ftruncate(fd, size));
	return mem;
}

static void *in_transparent_huge_page(size_t size)
{
	void *mem = memset(aligned_gap(), 0, PAGE);

	CHECK(EVENTUALLY(!madvise(mem, size, MADV_COLLAPSE)));
	return mem;
}

/* An RWMutex there has slots in both pages. */
static union object *at_page_end(void *mem)
{
	return mem + PAGE - sizeof(union object) / 2;
}

FIXTURE(memory) {
	void *mem;
	size_t size;
};

FIXTURE_VARIANT(memory) {
	void *(*map)(size_t size);
	bool private;
	size_t size;
};

FIXTURE_VARIANT_ADD(memory, device) { shared_alloc };
FIXTURE_VARIANT_ADD(memory, posix_shm) { in_posix_shm };
FIXTURE_VARIANT_ADD(memory, sysv_shm) { in_sysv_shm };
FIXTURE_VARIANT_ADD(memory, memfd) { in_memfd };
FIXTURE_VARIANT_ADD(memory, anonymous) { anon_shared };
FIXTURE_VARIANT_ADD(memory, hugetlb) { in_hugetlb, false, HUGE };
FIXTURE_VARIANT_ADD(memory, disk_file) { in_disk_file };
FIXTURE_VARIANT_ADD(memory, private_anonymous) { in_private_pages, true };
FIXTURE_VARIANT_ADD(memory, private_file) { in_private_file, true };
FIXTURE_VARIANT_ADD(memory, transparent_huge_page) { in_transparent_huge_page, true, HUGE };

FIXTURE_SETUP(memory)
{
	self->size = variant->size ?: SIZE;
	self->mem = variant->map(self->size);
}

FIXTURE_TEARDOWN(memory)
{
	munmap(self->mem, self->size);
}

static struct actor *start_waiter_at_another_address(void *mem, size_t size, enum primitive kind)
{
	return ACTOR({
		mem = mremap(mem, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, aligned_gap());
		CHECK(mem != MAP_FAILED);
		report(take(at_page_end(mem), kind));
		unlock(at_page_end(mem), kind);
	});
}

/*
 * The module counts the waiters of one queue, so a count of two shows that the
 * memory has kept its name across a fork, a page-out and a change of address.
 */
TEST_F(memory, has_one_queue)
{
	union object *o = at_page_end(self->mem);
	struct actor *first, *second;

	ASSERT_EQ(0, gosync_init(o));
	for (enum primitive kind = 0; kind < KINDS; kind++) {
		bar(o, kind);
		first = start_waiting_thread(o, kind);
		/* hugetlb refuses. */
		ASSERT_TRUE(!madvise(self->mem, self->size, MADV_PAGEOUT) || errno == EINVAL);
		if (variant->private) {
			ASSERT_EQ(0, reap(CHILD()));
			second = start_waiting_thread(o, kind);
		} else {
			second = start_waiter_at_another_address(self->mem, self->size, kind);
		}
		await_waiters(o, 2);

		unbar(o, kind);
		if (kind == SEMA || kind == COND)
			unbar(o, kind);
		ASSERT_EQ(0, outcome(first)) TH_LOG("kind %d", kind);
		ASSERT_EQ(0, outcome(second)) TH_LOG("kind %d", kind);
		ASSERT_TRUE(variant->private || !reap(second->pid));
		memset(o, 0, sizeof(*o));
	}
}

TEST(device_memory_is_refused)
{
	union object *o;

	ASSERT_EQ(0, system("insmod /modules/gosync_pfnmap.ko"));
	ASSERT_EQ(0, reap(CHILD({
		o = map_file(open("/dev/gosync_pfnmap", O_RDWR), PAGE);
		CHECK(gosync_init(o) == EOPNOTSUPP);
		CHECK(take(o, SEMA) == EOPNOTSUPP);
	})));
	ASSERT_EQ(0, system("rmmod gosync_pfnmap"));
}

TEST(read_only_memory_is_refused)
{
	void *ram = in_memfd(PAGE), *disk = in_disk_file(PAGE);

	ASSERT_EQ(0, mprotect(ram, PAGE, PROT_READ) || mprotect(disk, PAGE, PROT_READ));
	EXPECT_EQ(EFAULT, gosync_init(ram));
	EXPECT_EQ(EFAULT, gosync_init(disk));
}

/* Write the file back and drop what can be dropped. Returns whether its first page went. */
static bool evict(int fd, void *mem)
{
	unsigned char resident;

	CHECK(!fsync(fd) && !madvise(mem, SIZE, MADV_PAGEOUT) && !madvise(mem, SIZE, MADV_DONTNEED));
	CHECK(!posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED) && !mincore(mem, PAGE, &resident));
	return !(resident & 1);
}

TEST(disk_page_is_evicted_under_a_sleeper)
{
	int fd = new_disk_file();
	union object *lock = grow_and_map(fd, SIZE);
	struct actor *waiter;

	bar(lock, MUTEX);
	waiter = start_waiting_thread(lock, MUTEX);
	ASSERT_TRUE(EVENTUALLY(evict(fd, lock)));
	ASSERT_TRUE(is_silent(waiter));
	unbar(lock, MUTEX);
	ASSERT_EQ(0, outcome(waiter));
}

TEST(sleeper_does_not_write_to_a_disk_file)
{
	int fd = new_disk_file();
	union object *lock = grow_and_map(fd, SIZE);
	struct actor *waiter;
	const struct timespec epoch[2] = {};
	struct stat before, after;

	bar(lock, MUTEX);
	waiter = start_waiting_thread(lock, MUTEX);
	ASSERT_TRUE(EVENTUALLY(!fsync(fd) && !futimens(fd, epoch) &&
			       !fstat(fd, &before) && (sleep_ns(500 * MS), !fstat(fd, &after)) &&
			       !before.st_mtime && !after.st_mtime));
	unbar(lock, MUTEX);
	ASSERT_EQ(0, outcome(waiter));
}

struct tally {
	bool stop;
	long total;
};

static void count_until_stopped(void *mem, enum primitive kind, struct tally *tally)
{
	long *count = mem;

	while (!LOAD(tally->stop)) {
		long seen;

		CHECK(!take(at_page_end(mem), kind));
		seen = LOAD(*count);
		/* Reclaim passes over a page that several processes map. */
		CHECK(!madvise(mem, SIZE, MADV_DONTNEED));
		sleep_ns(MS / 10);
		STORE(*count, seen + 1);
		ADD(tally->total, 1);
		unlock(at_page_end(mem), kind);
	}
}

static void count_under_writeback(enum primitive kind)
{
	struct tally *tally = anon_shared(sizeof(*tally));
	int i, syncs = 0, fd = new_disk_file();
	long stored, *count = grow_and_map(fd, SIZE);
	pid_t workers[3];

	for (i = 0; i < ARRAY_SIZE(workers); i++)
		workers[i] = CHILD(count_until_stopped(count, kind, tally));
	CHECK(EVENTUALLY(LOAD(tally->total)));
	CHECK(EVENTUALLY((evict(fd, count), ++syncs >= 20 && LOAD(tally->total) >= 100)));
	STORE(tally->stop, true);
	for (i = 0; i < ARRAY_SIZE(workers); i++)
		CHECK(reap(workers[i]) == 0);

	/* What comes back from the disk has every increment, and a lock that is free. */
	CHECK(EVENTUALLY(evict(fd, count)));
	CHECK(pread(fd, &stored, sizeof(stored), 0) == sizeof(stored) && stored == tally->total);
	CHECK(!try_lock(at_page_end(count), kind));
}

TEST(disk_mutex_excludes_under_fsync_and_page_out)
{
	count_under_writeback(MUTEX);
}

TEST(disk_rwmutex_excludes_under_fsync_and_page_out)
{
	count_under_writeback(WRITE);
}

/* One object of each kind, each with a first waiter and another behind it. */
FIXTURE(sleepers) {
	int fd;
	union object *objects;
	struct actor *waiters[KINDS][2];
};

FIXTURE_VARIANT(sleepers) {
	int (*create)(void);
};

FIXTURE_VARIANT_ADD(sleepers, ram) { new_memfd };
FIXTURE_VARIANT_ADD(sleepers, disk) { new_disk_file };

FIXTURE_SETUP(sleepers)
{
	self->fd = variant->create();
	self->objects = grow_and_map(self->fd, SIZE);
	for (enum primitive kind = 0; kind < KINDS; kind++) {
		bar(&self->objects[kind], kind);
		self->waiters[kind][0] = start_waiting_thread(&self->objects[kind], kind);
		self->waiters[kind][1] = start_waiting_thread(&self->objects[kind], kind);
	}
}

FIXTURE_TEARDOWN(sleepers)
{
}

/* To a Cond's waiter, any end of the wait is a wake-up. */
static void expect_all(struct __test_metadata *_metadata, struct actor *waiters[][2], int err)
{
	for (enum primitive kind = 0; kind < KINDS; kind++) {
		for (int i = 0; i < 2; i++) {
			EXPECT_EQ(kind == COND ? 0 : err, outcome(waiters[kind][i]))
				TH_LOG("kind %d, waiter %d", kind, i);
		}
	}
}

TEST_F(sleepers, fail_when_unmapped)
{
	ASSERT_EQ(0, munmap(self->objects, SIZE));
	expect_all(_metadata, self->waiters, EFAULT);
}

TEST_F(sleepers, fail_when_truncated)
{
	ASSERT_EQ(0, ftruncate(self->fd, 0));
	expect_all(_metadata, self->waiters, EFAULT);
}

/* Zeros are free locks, a finished group and an empty semaphore. */
TEST_F(sleepers, resume_in_a_punched_hole)
{
	ASSERT_EQ(0, fallocate(self->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, SIZE));
	await_waiters(&self->objects[SEMA], 2);
	gosync_sema_release(&self->objects[SEMA].sema, 2);
	/* The memory keeps its name, and so its queues: these waiters have no reason to wake. */
	await_waiters(&self->objects[COND], 2);
	gosync_cond_broadcast(&self->objects[COND].cond);
	expect_all(_metadata, self->waiters, 0);
}

TEST(sleeper_that_loses_its_mapping_holds_nobody_up)
{
	int fd = new_memfd();
	union object *lock = grow_and_map(fd, SIZE), *alias = map_file(fd, SIZE);
	struct actor *first, *second;

	bar(lock, MUTEX);
	first = start_waiting_thread(alias, MUTEX);
	second = start_waiting_thread(lock, MUTEX);
	ASSERT_EQ(0, munmap(alias, SIZE));
	ASSERT_EQ(EFAULT, outcome(first));
	unbar(lock, MUTEX);
	ASSERT_EQ(0, outcome(second));
}

int main(int argc, char **argv)
{
	make_disk();
	return test_harness_run(argc, argv);
}

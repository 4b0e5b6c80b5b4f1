// SPDX-License-Identifier: GPL-2.0
/* Regions: their format, names, permissions and filesystems, and what is refused. */
#include <grp.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>
#include <sys/time.h>

#include "region.h"

#define LENGTH		(PAGE + 256 * 1024 + PAGE)
#define GROUP		4100
#define HUGE_PAGES	"/proc/sys/vm/nr_hugepages"

/* The value of an expression, from 0 to 255, in a child that runs as @user. */
#define AS(user, ...)	reap(CHILD(become(user); _exit(__VA_ARGS__)))

/* Version 1 of the header, on a little-endian machine with pages of 4 KiB. */
static const char golden[40] = {
	'G', 'O', 'S', 'Y', 'N', 'C', 'R', 'G',
	1, 0, 0, 0,			/* version */
	7, 0, 0, 0,			/* layout */
	1, 0, 4, 0, 0, 0, 0, 0,		/* size */
	0, 0x10, 0, 0, 0, 0, 0, 0,	/* offset */
	1, 0, 0, 0,			/* in use */
	0, 0, 0, 0,
};

FIXTURE(shm) {
};

FIXTURE_SETUP(shm)
{
	mount_shm("tmpfs", NULL);
}

FIXTURE_TEARDOWN(shm)
{
}

static void put_file(const void *bytes, size_t n, off_t length)
{
	int fd = open(NAME, O_CREAT | O_TRUNC | O_WRONLY, 0600);

	CHECK(write(fd, bytes, n) == n && !ftruncate(fd, length) && !close(fd));
}

/* Whether opening NAME as asked gives EPROTO, and changes nothing. */
static bool is_foreign(size_t size, unsigned int layout)
{
	const struct timespec long_ago[2] = {};
	struct stat before, after;

	/* Any write would move the time on from this. */
	CHECK(!utimensat(AT_FDCWD, NAME, long_ago, 0));
	before = stat_of(NAME);
	if (try_region(NAME, size, layout, 0600) != EPROTO)
		return false;
	after = stat_of(NAME);
	return !after.st_mtime && after.st_ino == before.st_ino && after.st_size == before.st_size &&
	       after.st_blocks == before.st_blocks && after.st_mode == before.st_mode;
}

TEST_F(shm, writes_the_stored_format)
{
	static char found[LENGTH + 1], wanted[LENGTH];

	*must_open(NAME) = 'x';
	memcpy(wanted, golden, sizeof(golden));
	wanted[PAGE] = 'x';
	ASSERT_EQ(LENGTH, read(open(NAME, O_RDONLY), found, sizeof(found)));
	EXPECT_EQ(0, memcmp(found, wanted, LENGTH));
}

TEST_F(shm, reads_the_stored_format_and_fills_its_holes)
{
	put_file(golden, sizeof(golden), LENGTH);
	ASSERT_EQ(1, pwrite(open(NAME, O_WRONLY), "x", 1, PAGE));
	ASSERT_FALSE(has_all_storage(NAME));
	EXPECT_EQ('x', *must_open(NAME));
	EXPECT_TRUE(has_all_storage(NAME));
}

TEST_F(shm, refuses_another_size_or_layout)
{
	*must_open(NAME) = 1;
	EXPECT_TRUE(is_foreign(SIZE + 1, LAYOUT));
	EXPECT_TRUE(is_foreign(SIZE - 1, LAYOUT));
	EXPECT_TRUE(is_foreign(SIZE + (1ULL << 32), LAYOUT));
	EXPECT_TRUE(is_foreign(SIZE, LAYOUT + 1));
	EXPECT_EQ(1, *must_open(NAME));
}

TEST_F(shm, refuses_what_is_no_region)
{
	const off_t lengths[] = { 0, 1, sizeof(golden), PAGE, LENGTH - 1, LENGTH + 1 };
	char header[sizeof(golden)];

	for (int i = 0; i < ARRAY_SIZE(lengths); i++) {
		put_file(golden, sizeof(golden), lengths[i]);
		EXPECT_TRUE(is_foreign(SIZE, LAYOUT));
	}
	for (int i = 0; i < sizeof(golden); i++) {
		memcpy(header, golden, sizeof(golden));
		header[i] ^= 2;
		put_file(header, sizeof(header), LENGTH);
		EXPECT_TRUE(is_foreign(SIZE, LAYOUT));
	}
	put_file("", 0, LENGTH);
	EXPECT_TRUE(is_foreign(SIZE, LAYOUT));

	ASSERT_EQ(0, mkfifo("fifo", 0600) || mkdir("dir", 0700) ||
		     mknod("zero", S_IFCHR | 0600, makedev(1, 5)));
	EXPECT_EQ(EPROTO, try_open("fifo"));
	EXPECT_EQ(EPROTO, try_open("zero"));
	EXPECT_EQ(EISDIR, try_open("dir"));
}

TEST_F(shm, takes_each_spelling_of_a_name)
{
	char longest[NAME_MAX + 2] = "";

	ASSERT_EQ(0, mkdir("sub", 0700) || chdir("sub"));
	*must_open("name") = 1;
	EXPECT_EQ(1, *must_open("/dev/shm/name"));
	EXPECT_EQ(1, *must_open("//dev/./shm//name"));
	EXPECT_EQ(1, *must_open("../name"));
	EXPECT_EQ(0, *must_open("./name"));
	EXPECT_EQ(0, *must_open("a name, with spaces and \xc3\xa9"));
	EXPECT_TRUE(file_has("/proc/self/maps", " /dev/shm/sub/name\n"));

	memset(longest, 'n', NAME_MAX);
	EXPECT_EQ(0, reap(CHILD(do_without_tmpfile(); _exit(try_open(longest)))));
	longest[NAME_MAX] = 'n';
	EXPECT_EQ(ENAMETOOLONG, try_open(longest));
	EXPECT_EQ(ENOENT, try_open("missing/name"));
	EXPECT_EQ(ENOTDIR, try_open("./name/name"));
	EXPECT_EQ(EISDIR, try_open("/dev/shm/"));
	EXPECT_EQ(EISDIR, try_open(".."));
}

TEST_F(shm, refuses_bad_arguments)
{
	EXPECT_EQ(EINVAL, try_open(""));
	EXPECT_EQ(EINVAL, try_open(NULL));
	EXPECT_EQ(EINVAL, gosync_region_open(NAME, SIZE, LAYOUT, NULL));
	EXPECT_EQ(EINVAL, try_region(NAME, 0, LAYOUT, 0600));
	EXPECT_EQ(EINVAL, try_region(NAME, SIZE, LAYOUT, 0400));
	EXPECT_EQ(EINVAL, try_region(NAME, SIZE, LAYOUT, 660));
	EXPECT_EQ(0, count_files("."));
}

TEST_F(shm, refuses_huge_sizes)
{
	const struct rlimit limit = { SIZE, SIZE };

	EXPECT_EQ(EFBIG, try_region(NAME, SIZE_MAX, LAYOUT, 0600));
	EXPECT_EQ(EFBIG, try_region(NAME, PTRDIFF_MAX, LAYOUT, 0600));
	EXPECT_EQ(ENOSPC, try_region(NAME, 1ULL << 40, LAYOUT, 0600));
	EXPECT_EQ(EFBIG, reap(CHILD(setrlimit(RLIMIT_FSIZE, &limit); _exit(try_open(NAME)))));
	EXPECT_EQ(0, count_files("."));

	/* With no limit on the filesystem, the address space is one. */
	mount_shm("tmpfs", "size=0");
	EXPECT_EQ(ENOMEM, try_region(NAME, 1ULL << 60, LAYOUT, 0600));
	EXPECT_EQ(0, count_files("."));
}

TEST_F(shm, is_private_unless_asked_whatever_the_umask)
{
	umask(0);
	must_open("private");
	umask(0777);
	EXPECT_EQ(0, AS(ONE_USER, try_open("masked") ?: try_region("open", SIZE, LAYOUT, 0666)));
	EXPECT_EQ(S_IFREG | 0600, stat_of("private").st_mode);
	EXPECT_EQ(S_IFREG | 0600, stat_of("masked").st_mode);
	EXPECT_EQ(S_IFREG | 0666, stat_of("open").st_mode);
	EXPECT_EQ(EACCES, AS(OTHER_USER, try_region("masked", SIZE, LAYOUT, 0666)));
	EXPECT_EQ(0, AS(OTHER_USER, try_region("open", SIZE, LAYOUT, 0666)));
}

TEST_F(shm, refuses_a_planted_file)
{
	ASSERT_EQ(0, AS(OTHER_USER, try_region(NAME, SIZE, LAYOUT, 0666) || mkfifo("fifo", 0666) ||
				    mkdir("dir", 0755) || try_region("dir/x", SIZE, LAYOUT, 0666)));
	EXPECT_EQ(EACCES, AS(ONE_USER, try_open(NAME)));
	EXPECT_EQ(EACCES, AS(ONE_USER, try_region(NAME, SIZE, LAYOUT, 0660)));
	EXPECT_EQ(EACCES, AS(ONE_USER, try_open("dir/x")));
	EXPECT_EQ(EACCES, try_open(NAME));
	EXPECT_EQ(EACCES, try_open("fifo"));

	/* Where only root can write, root has put it there. */
	ASSERT_EQ(0, chmod(".", 0755));
	EXPECT_EQ(0, AS(ONE_USER, try_open(NAME)));
}

TEST_F(shm, refuses_a_planted_link)
{
	ASSERT_EQ(0, mkdir("own", 0700));
	must_open("own/region");
	ASSERT_EQ(0, AS(OTHER_USER, symlink("own/region", "soft") || symlink("own/new", "dangling")));
	ASSERT_EQ(0, link("own/region", "hard") || symlink("region", "own/soft"));
	EXPECT_EQ(EACCES, try_open("soft"));
	EXPECT_EQ(EACCES, try_region("soft", SIZE, LAYOUT, 0666));
	EXPECT_EQ(EACCES, try_open("dangling"));
	EXPECT_EQ(EACCES, try_open("hard"));
	EXPECT_EQ(ELOOP, try_open("own/soft"));
	EXPECT_EQ(0, try_open("own/region"));
	EXPECT_EQ(2, count_files("own"));
}

TEST_F(shm, a_group_shares_a_region)
{
	ASSERT_EQ(0, setgroups(1, &(gid_t){ GROUP }));
	ASSERT_EQ(0, AS(ONE_USER, try_region(NAME, SIZE, LAYOUT, 0660) || chown(NAME, -1, GROUP)));
	EXPECT_EQ(0, AS(OTHER_USER, try_region(NAME, SIZE, LAYOUT, 0660)));
	EXPECT_EQ(EACCES, AS(OTHER_USER, try_open(NAME)));

	ASSERT_EQ(0, mkdir("group", 0) || chown("group", 0, GROUP) || chmod("group", 02770));
	EXPECT_EQ(0, AS(ONE_USER, try_region("group/x", SIZE, LAYOUT, 0660)));
	EXPECT_EQ(0, AS(OTHER_USER, try_region("group/x", SIZE, LAYOUT, 0660)));
	/* Now anybody's file would have that group. */
	ASSERT_EQ(0, chmod("group", 02777));
	EXPECT_EQ(EACCES, AS(OTHER_USER, try_region("group/x", SIZE, LAYOUT, 0660)));
}

TEST_F(shm, close_leaves_nothing_in_the_process)
{
	unsigned int fds = count_files("/proc/self/fd"), pages = read_number("/proc/self/statm");

	for (int i = 0; i < 3; i++)
		ASSERT_EQ(0, try_open(NAME) || try_region(NAME, SIZE, 0, 0600) != EPROTO);
	EXPECT_EQ(pages, read_number("/proc/self/statm"));
	EXPECT_EQ(fds, count_files("/proc/self/fd"));
}

static void *open_while_cancelled(void *result)
{
	pthread_cancel(pthread_self());
	*(int *)result = try_open(NAME);
	pthread_testcancel();
	return NULL;
}

TEST_F(shm, is_no_cancellation_point)
{
	pthread_t thread;
	int result = -1;
	void *end;

	ASSERT_EQ(0, pthread_create(&thread, NULL, open_while_cancelled, &result));
	ASSERT_EQ(0, pthread_join(thread, &end));
	EXPECT_EQ(0, result);
	EXPECT_EQ(PTHREAD_CANCELED, end);
}

static void on_alarm(int signal)
{
}

/* The allocation takes many times the timer's period. */
TEST_F(shm, a_timer_does_not_keep_it_from_ending)
{
	const struct itimerval often = { { 0, 2000 }, { 0, 2000 } };
	const struct sigaction action = { .sa_handler = on_alarm };

	EXPECT_EQ(0, reap(CHILD({
		CHECK(!sigaction(SIGALRM, &action, NULL) && !setitimer(ITIMER_REAL, &often, NULL));
		_exit(try_region(NAME, 64 << 20, LAYOUT, 0600));
	})));
}

TEST_F(shm, is_created_without_privileges_or_proc)
{
	do_without_empty_path();
	EXPECT_EQ(0, reap(CHILD({
		/* Only the link through /proc is left. */
		refuse_call(SYS_renameat2, 4, ~0U, EIO);
		become(ONE_USER);
		_exit(try_open("./linked"));
	})));
	ASSERT_EQ(0, chroot("."));
	EXPECT_EQ(0, AS(ONE_USER, try_open("/renamed")));
	EXPECT_EQ(ENOENT, try_open("there is no dev in here"));

	/* As on NFS, which cannot rename without replacing. */
	refuse_call(SYS_renameat2, 4, ~0U, EINVAL);
	EXPECT_EQ(EOPNOTSUPP, try_open("/neither"));
	EXPECT_EQ(2, count_files("."));
}

/* A lock in the region works, between two processes that have each opened it. */
static void share_a_lock(void)
{
	struct gosync_mutex *m = (void *)must_open(NAME);
	pid_t child;

	CHECK(has_all_storage(NAME) && !gosync_mutex_lock(m));
	child = CHILD(_exit(gosync_mutex_lock((void *)must_open(NAME))));
	CHECK(EVENTUALLY(WAITERS(m) == 1));
	gosync_mutex_unlock(m);
	CHECK(!reap(child));
	gosync_region_close(m);
}

/* A region made before the filesystem fills up stays usable, and no other can be made. */
static void run_out_of_space(void)
{
	int *mem = must_open(NAME), files;
	long used;

	fill_up();
	memset(mem, 1, SIZE);
	CHECK(*must_open(NAME) == 0x01010101);
	files = count_files(".");
	CHECK(try_open("./second") == ENOSPC && count_files(".") == files);

	/* Room for the header, but not for the memory. */
	CHECK(!truncate("filler", stat_of("filler").st_size - SIZE / 2));
	used = used_blocks();
	CHECK(try_open("./second") == ENOSPC && count_files(".") == files && used_blocks() <= used);
}

TEST(on_tmpfs)
{
	mount_shm("tmpfs", "size=1m");
	share_a_lock();
	run_out_of_space();
}

TEST(on_ext4)
{
	make_disk();
	ASSERT_EQ(0, chdir(DISK));
	share_a_lock();
	run_out_of_space();
}

TEST(on_a_filesystem_without_fallocate)
{
	mount_shm("ramfs", NULL);
	EXPECT_EQ(0, try_open(NAME));
	EXPECT_TRUE(!try_open(NAME) && !*must_open(NAME));

	/* ramfs has no limit, so tmpfs stands in for one that fills up. */
	mount_shm("tmpfs", ROOM_FOR_ONE);
	refuse_call(SYS_fallocate, 3, ~0U, EOPNOTSUPP);
	put_file(golden, sizeof(golden), LENGTH);
	fill_up();
	EXPECT_EQ(ENOSPC, try_open(NAME));
	ASSERT_EQ(0, unlink("filler"));
	share_a_lock();
}

TEST(on_hugetlbfs)
{
	mount_shm("hugetlbfs", NULL);
	write_file(HUGE_PAGES, "1");
	EXPECT_EQ(ENOSPC, try_open(NAME));
	EXPECT_EQ(0, count_files("."));
	write_file(HUGE_PAGES, "2");
	EXPECT_EQ(0, reap(CHILD(share_a_lock())));
	write_file(HUGE_PAGES, "0");
}

TEST_HARNESS_MAIN

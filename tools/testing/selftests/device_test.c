// SPDX-License-Identifier: GPL-2.0
/* The memory of /dev/gosync, enrolment, and the library's use of the device. */
#include <dlfcn.h>
#include <sys/ioctl.h>

#include "stage.h"

static int open_device(void)
{
	int fd = open(GOSYNC_DEVICE, O_RDWR);

	CHECK(fd >= 0);
	return fd;
}

static char *map(int fd, size_t size, int flags, off_t offset)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, offset);
}

TEST(each_open_has_zeroed_memory_of_its_own)
{
	for (int i = 0; i < 2; i++) {
		char *mem = map(open_device(), 8 * PAGE, MAP_SHARED, 0);

		ASSERT_NE(MAP_FAILED, mem);
		ASSERT_TRUE(is_filled(mem, 0, 8 * PAGE));
		memset(mem, 1, 8 * PAGE);
	}
}

TEST(one_open_file_is_one_memory)
{
	int fd = open_device();
	char *mem = map(fd, 2 * PAGE, MAP_SHARED, 0);

	ASSERT_EQ(0, reap(CHILD(*map(dup(fd), PAGE, MAP_SHARED, PAGE) = 7)));
	close(fd);
	ASSERT_EQ(0, mem[0]);
	ASSERT_EQ(7, mem[PAGE]);
}

TEST(private_mapping_is_refused)
{
	ASSERT_EQ(MAP_FAILED, map(open_device(), PAGE, MAP_PRIVATE, 0));
	ASSERT_EQ(EINVAL, errno);
}

TEST(memory_ends_at_its_size)
{
	int fd = open_device();

	ASSERT_EQ(0, gosync_init(map(fd, PAGE, MAP_SHARED, GOSYNC_MMAP_SIZE - PAGE)));
	ASSERT_EQ(MAP_FAILED, map(fd, 2 * PAGE, MAP_SHARED, GOSYNC_MMAP_SIZE - PAGE));
	ASSERT_EQ(EINVAL, errno);
	ASSERT_EQ(MAP_FAILED, map(fd, PAGE, MAP_SHARED, 2 * GOSYNC_MMAP_SIZE));
	ASSERT_EQ(EINVAL, errno);
}

TEST(version)
{
	__u32 version = 0;

	ASSERT_EQ(0, raw_ioctl(GOSYNC_IOC_VERSION, &version));
	ASSERT_EQ(GOSYNC_ABI_VERSION, version);
}

TEST(id_belongs_to_the_process)
{
	struct gosync_enrol args = {};

	ASSERT_EQ(0, ioctl(open_device(), GOSYNC_IOC_ENROL, &args));
	ASSERT_EQ(self_id(), args.id);
	ASSERT_LT(0, (int)args.id);
	ASSERT_LT(0, args.pause_ns);
	ASSERT_EQ(sysconf(_SC_NPROCESSORS_ONLN), args.cpus);
	ASSERT_EQ(0, reap(CHILD(CHECK(self_id() != args.id))));
}

TEST(close_sets_the_first_flag_given)
{
	static __u32 first, second;
	struct gosync_enrol args = { .closed = (uintptr_t)&first };

	ASSERT_EQ(0, raw_ioctl(GOSYNC_IOC_ENROL, &args));
	args.closed = (uintptr_t)&second;
	ASSERT_EQ(0, raw_ioctl(GOSYNC_IOC_ENROL, &args));
	ASSERT_EQ((uintptr_t)&first, args.closed);
	ASSERT_EQ(0, LOAD(first));
	close(open_device());
	ASSERT_EQ(1, LOAD(first));
	ASSERT_EQ(0, LOAD(second));
}

TEST(init_names_what_is_wrong_with_memory)
{
	char *mem = shared_alloc(PAGE);

	ASSERT_EQ(0, gosync_init(NULL));
	ASSERT_EQ(0, gosync_init(mem));
	ASSERT_EQ(EINVAL, gosync_init(mem + 4));
	ASSERT_EQ(0, mprotect(mem, PAGE, PROT_READ));
	ASSERT_EQ(EFAULT, gosync_init(mem));
	ASSERT_EQ(0, munmap(mem, PAGE));
	ASSERT_EQ(EFAULT, gosync_init(mem));
}

TEST(library_outlives_its_descriptor)
{
	struct stage *s = new_stage();

	ASSERT_EQ(0, gosync_mutex_lock(&s->m));
	closefrom(STDERR_FILENO + 1);
	ASSERT_LE(0, open("/dev/null", O_RDWR));
	ASSERT_EQ(ETIMEDOUT, gosync_mutex_lock_until(&s->m, IN(MS)));
	gosync_mutex_unlock(&s->m);
}

/* This program has the static library, so the shared one is a second copy. */
TEST(static_and_shared_library_are_one_member)
{
	void *library = dlopen("libgosync.so.0", RTLD_NOW | RTLD_LOCAL);
	typeof(gosync_mutex_trylock) *trylock;
	struct stage *s = new_stage();

	ASSERT_NE(NULL, library);
	trylock = dlsym(library, "gosync_mutex_trylock");
	ASSERT_NE(NULL, trylock);
	ASSERT_NE(&gosync_mutex_trylock, trylock);
	ASSERT_EQ(0, trylock(&s->m));
	ASSERT_EQ(EBUSY, gosync_mutex_trylock(&s->m));
	gosync_mutex_unlock(&s->m);
	ASSERT_EQ(0, gosync_mutex_trylock(&s->m));
	ASSERT_EQ(EBUSY, trylock(&s->m));
}

TEST_HARNESS_MAIN

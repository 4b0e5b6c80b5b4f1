// SPDX-License-Identifier: GPL-2.0
/* What a call cannot report ends the process with one line, and leaves the objects as they were. */
#include <limits.h>

#include "stage.h"

#define NOT_HELD	"does not hold the lock"

/* Run @call in a child, which must abort with a line that starts with @name and has @cause. */
#define EXPECT_DEATH(s, name, cause, call) do {					\
	struct stage before = *(s);						\
	int out = memfd_create("stderr", 0);					\
										\
	EXPECT_EQ(-SIGABRT, reap(CHILD(dup2(out, STDERR_FILENO), call)));	\
	EXPECT_TRUE(is_one_line(out, name ": ", cause));			\
	EXPECT_EQ(0, memcmp(&before, s, sizeof(before)));			\
} while (0)

#define EXPECT_FATAL(s, cause, fn, ...)	EXPECT_DEATH(s, #fn, cause, (void)fn(__VA_ARGS__))

static bool is_one_line(int fd, const char *start, const char *cause)
{
	char text[512] = "";
	ssize_t n = pread(fd, text, sizeof(text) - 1, 0);

	close(fd);
	if (n > 0 && strchr(text, '\n') == text + n - 1 && strstr(text, start) == text &&
	    strstr(text, cause))
		return true;
	ksft_print_msg("it said: %s\n", text);
	return false;
}

TEST(mutex)
{
	struct stage *s = new_stage();

	EXPECT_FATAL(s, NOT_HELD, gosync_mutex_unlock, &s->m);
	EXPECT_FATAL(s, NOT_HELD, gosync_mutex_consistent, &s->m);
	ASSERT_EQ(0, gosync_mutex_lock(&s->m));
	EXPECT_FATAL(s, NOT_HELD, gosync_mutex_unlock, &s->m);
	gosync_mutex_unlock(&s->m);
	EXPECT_DEATH(s, "gosync_mutex_unlock", NOT_HELD,
		     (CHECK(!gosync_init(s)), gosync_mutex_unlock(&s->m)));
}

TEST(rwmutex)
{
	struct stage *s = new_stage();

	EXPECT_FATAL(s, NOT_HELD, gosync_rwmutex_unlock, &s->rw);
	EXPECT_FATAL(s, NOT_HELD, gosync_rwmutex_runlock, &s->rw);
	ASSERT_EQ(0, gosync_rwmutex_rlock(&s->rw));
	EXPECT_FATAL(s, NOT_HELD, gosync_rwmutex_runlock, &s->rw);
	EXPECT_FATAL(s, NOT_HELD, gosync_rwmutex_consistent, &s->rw);
}

TEST(rwmutex_wrong_side)
{
	static struct gosync_rwmutex rw;
	struct stage *s = new_stage();

	EXPECT_DEATH(s, "gosync_rwmutex_unlock", NOT_HELD,
		     (CHECK(!gosync_rwmutex_rlock(&rw)), gosync_rwmutex_unlock(&rw)));
	EXPECT_DEATH(s, "gosync_rwmutex_runlock", NOT_HELD,
		     (CHECK(!gosync_rwmutex_lock(&rw)), gosync_rwmutex_runlock(&rw)));
}

TEST(cond_without_its_lock)
{
	struct stage *s = new_stage();

	EXPECT_DEATH(s, "gosync_cond_wait", NOT_HELD, _exit(gosync_cond_wait(&s->cond, &s->m)));
	EXPECT_DEATH(s, "gosync_cond_wait", NOT_HELD, _exit(gosync_cond_wait_read(&s->cond, &s->rw)));
}

TEST(waitgroup)
{
	struct stage *s = new_stage();

	EXPECT_FATAL(s, "negative", gosync_waitgroup_done, &s->wg);
	gosync_waitgroup_add(&s->wg, 1);
	EXPECT_FATAL(s, "negative", gosync_waitgroup_add, &s->wg, -2);
	EXPECT_FATAL(s, "overflow", gosync_waitgroup_add, &s->wg, INT_MAX);
}

TEST(sema)
{
	struct stage *s = new_stage();

	EXPECT_FATAL(s, "out of range", gosync_sema_release, &s->sema, INT_MAX + 1U);
	gosync_sema_release(&s->sema, INT_MAX);
	gosync_sema_release(&s->sema, INT_MAX);
	EXPECT_FATAL(s, "overflow", gosync_sema_release, &s->sema, 2);
}

/* An empty directory for a root has no device, and the program has closed the library's. */
TEST(no_device)
{
	char root[] = "/tmp/gosync-XXXXXX";
	struct stage *s = new_stage();

	ASSERT_NE(NULL, mkdtemp(root));
	ASSERT_EQ(0, chdir(root));
	ASSERT_EQ(0, rmdir(root));
	ASSERT_EQ(0, chroot("."));
	closefrom(STDERR_FILENO + 1);
	EXPECT_EQ(ENOENT, gosync_init(NULL));
	EXPECT_EQ(ENOENT, gosync_mutex_trylock(&s->m));
	EXPECT_DEATH(s, "gosync_mutex_lock", "modprobe gosync", _exit(gosync_mutex_lock(&s->m)));
}

TEST_HARNESS_MAIN

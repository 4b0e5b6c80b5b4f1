// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "util.h"

void check_failed(const char *file, int line, const char *cond)
{
	dprintf(STDERR_FILENO, "# %s:%d: failed: %s (errno: %m)\n", file, line, cond);
	_exit(1);
}

int64_t now_ns(void)
{
	struct timespec ts;

	clock_gettime(CLOCK_MONOTONIC, &ts);
	return ts.tv_sec * SEC + ts.tv_nsec;
}

struct timespec after_ns(int64_t ns)
{
	ns += now_ns();
	return (struct timespec){ .tv_sec = ns / SEC, .tv_nsec = ns % SEC };
}

void sleep_ns(int64_t ns)
{
	struct timespec end = after_ns(ns);

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL) == EINTR)
		;
}

void *shared_alloc(size_t size)
{
	int fd = open(GOSYNC_DEVICE, O_RDWR | O_CLOEXEC);
	void *mem = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	CHECK(mem != MAP_FAILED);
	close(fd);
	return mem;
}

long count_sleeps(void)
{
	struct rusage usage;

	CHECK(!getrusage(RUSAGE_SELF, &usage));
	return usage.ru_nvcsw;
}

unsigned int read_number(const char *path)
{
	FILE *file = fopen(path, "r");
	unsigned int value;

	CHECK(file && fscanf(file, "%u", &value) == 1);
	fclose(file);
	return value;
}

bool file_has(const char *path, const char *text)
{
	int fd = open(path, O_RDONLY);
	char buf[4096] = "";

	CHECK(fd >= 0 && read(fd, buf, sizeof(buf) - 1) >= 0);
	close(fd);
	return strstr(buf, text);
}

bool is_asleep(pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	return file_has(path, ") S ");
}

void write_file(const char *path, const char *format, ...)
{
	int fd = open(path, O_WRONLY);
	va_list args;

	va_start(args, format);
	CHECK(fd >= 0 && vdprintf(fd, format, args) > 0);
	va_end(args);
	close(fd);
}

#define PARAMETER	"/sys/module/gosync/parameters/%s"

/* What the current test has changed. The harness's own process undoes it, even after a crash. */
static struct changes {
	pid_t harness;
	int count;
	struct {
		char path[64];
		unsigned int usual;
	} list[8];
} *changes;

static void undo_changes(void)
{
	while (changes->count && getpid() == changes->harness) {
		changes->count--;
		write_file(changes->list[changes->count].path, "%u", changes->list[changes->count].usual);
	}
}

/* The harness forks once for each test. */
static void __attribute__((__constructor__)) prepare_for_changes(void)
{
	changes = mmap(NULL, sizeof(*changes), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	CHECK(changes != MAP_FAILED && !pthread_atfork(undo_changes, NULL, NULL) && !atexit(undo_changes));
	changes->harness = getpid();
}

void set_parameter(const char *name, unsigned int value)
{
	char *path = changes->list[changes->count].path;

	CHECK(getpid() != changes->harness && changes->count < 8);
	snprintf(path, sizeof(changes->list->path), PARAMETER, name);
	changes->list[changes->count].usual = read_number(path);
	changes->count++;
	write_file(path, "%u", value);
}

void become(uid_t uid)
{
	CHECK(!setresgid(uid, uid, uid) && !setresuid(uid, uid, uid));
	CHECK(!prctl(PR_SET_PDEATHSIG, SIGKILL));
}

pid_t fork_child(void)
{
	pid_t pid;

	fflush(NULL);
	pid = fork();
	CHECK(pid >= 0);
	if (!pid)
		CHECK(!prctl(PR_SET_PDEATHSIG, SIGKILL));
	return pid;
}

int reap(pid_t pid)
{
	int status;

	while (waitpid(pid, &status, 0) != pid)
		CHECK(errno == EINTR);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

void kill_and_reap(pid_t pid)
{
	CHECK(!kill(pid, SIGKILL));
	CHECK(reap(pid) == -SIGKILL);
}

void stop_child(pid_t pid)
{
	int status;

	CHECK(!kill(pid, SIGSTOP));
	CHECK(waitpid(pid, &status, WUNTRACED) == pid && WIFSTOPPED(status));
}

int raw_ioctl(unsigned long cmd, void *arg)
{
	static int fd = -1;
	int ret;

	if (LOAD(fd) < 0)
		STORE(fd, open(GOSYNC_DEVICE, O_RDWR | O_CLOEXEC));
	ret = ioctl(LOAD(fd), cmd, arg);
	return ret < 0 ? -errno : ret;
}

int raw_wait(unsigned long cmd, void *object, unsigned int flags)
{
	return raw_ioctl(cmd, &(struct gosync_wait){ .addr = (uintptr_t)object, .flags = flags });
}

int raw_op(unsigned long cmd, void *object, int value, unsigned int flags)
{
	return raw_ioctl(cmd, &(struct gosync_op){ (uintptr_t)object, value, flags });
}

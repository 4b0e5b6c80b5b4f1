// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <linux/futex.h>
#include <mntent.h>
#include <signal.h>
#include <sys/syscall.h>

#include "proc.h"

/**
 * struct thread - one that has not ended
 * @tid: in our PID namespace
 * @own_tid: in its own
 * @state: the letter that ps shows
 * @stuck: only_these_can_act() has found that it cannot
 */
struct thread {
	pid_t tid, own_tid;
	char state;
	bool stuck;
};

/* What follows the last tab in a line of a task's status, to be freed, or NULL. */
static char *status_of(pid_t pid, pid_t tid, const char *key)
{
	char *path = format("/proc/%d/task/%d/status", pid, tid);
	char *line = line_after(path, key), *value = NULL;

	if (line && strchr(line, '\t'))
		value = format("%s", strrchr(line, '\t') + 1);
	free(line);
	free(path);
	return value;
}

static pid_t id_in_status(pid_t pid, pid_t tid, const char *key)
{
	char *value = status_of(pid, tid, key);
	pid_t id = value ? atoi(value) : tid;

	free(value);
	return id;
}

/* In a /proc that was mounted for an outer PID namespace, our numbers name other processes. */
static bool proc_is_ours(void)
{
	char *ids = line_after("/proc/self/status", "NSpid:\t");
	bool ours = ids ? !strchr(ids, '\t') : !access("/proc/self", F_OK);

	free(ids);
	return ours;
}

/* Unlike kill(), this does not take a thread's id for its process's. */
bool is_gone(pid_t pid)
{
	return pid && syscall(SYS_tgkill, pid, pid, 0) && errno == ESRCH;
}

void need_process(pid_t pid)
{
	pid_t leader;

	if (!is_gone(pid))
		return;
	leader = proc_is_ours() ? id_in_status(pid, pid, "Tgid:") : pid;
	if (leader != pid)
		errx(EX_NOINPUT, "there is no process %d: that is a thread of process %d", pid,
		     leader);
	errx(EX_NOINPUT, "there is no process %d", pid);
}

/* Returns how many there are, or 0 if that cannot be told. */
static size_t read_threads(pid_t pid, struct thread **threads)
{
	char *path = format("/proc/%d/task", pid);
	DIR *dir = proc_is_ours() ? opendir(path) : NULL;
	struct dirent *entry;
	size_t n = 0;

	*threads = NULL;
	while (dir && (entry = readdir(dir))) {
		pid_t tid = atoi(entry->d_name);
		char *state = tid ? status_of(pid, tid, "State:") : NULL;

		if (state && *state != 'Z' && *state != 'X') {
			*threads = grow(*threads, n, sizeof(**threads));
			(*threads)[n++] = (struct thread){ tid, id_in_status(pid, tid, "NSpid:"), *state };
		}
		free(state);
	}
	if (dir)
		closedir(dir);
	free(path);
	return n;
}

/* Whether @file of cgroup @group has @line, in a mount of that @type and with that @option. */
static bool cgroup_says(const char *type, const char *option, const char *group, const char *file,
			const char *line)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct mntent *m;
	bool says = false;

	while (mounts && !says && (m = getmntent(mounts))) {
		char *path, *rest;

		if (strcmp(m->mnt_type, type) || (option && !hasmntopt(m, option)))
			continue;
		path = format("%s%s/%s", m->mnt_dir, group, file);
		rest = line_after(path, line);
		says = rest;
		free(rest);
		free(path);
	}
	if (mounts)
		endmntent(mounts);
	return says;
}

/* A line of /proc/PID/cgroup is ID:CONTROLLERS:GROUP, and that of cgroup v2 has no controllers. */
static bool is_frozen(pid_t pid, pid_t tid)
{
	char *path = format("/proc/%d/task/%d/cgroup", pid, tid), *line = NULL;
	FILE *file = fopen(path, "re");
	bool frozen = false;
	size_t size;

	while (file && !frozen && getline(&line, &size, file) > 0) {
		char *group = line, *controllers;

		line[strcspn(line, "\n")] = '\0';
		strsep(&group, ":");
		controllers = strsep(&group, ":");
		if (group && !*controllers)
			frozen = cgroup_says("cgroup2", NULL, group, "cgroup.events", "frozen 1");
		else if (group && strstr(controllers, "freezer"))
			frozen = cgroup_says("cgroup", "freezer", group, "freezer.state", "FROZEN");
	}
	if (file)
		fclose(file);
	free(line);
	free(path);
	return frozen;
}

const char *why_halted(pid_t pid)
{
	struct thread *threads;
	size_t i, n = read_threads(pid, &threads);
	const char *why = NULL;

	for (i = 0; i < n; i++) {
		if (is_frozen(pid, threads[i].tid))
			why = "frozen";
		else if (threads[i].state == 'T')
			why = "stopped";
		else
			why = threads[i].state == 't' ? "traced" : NULL;
		if (!why)
			break;
	}
	free(threads);
	return why;
}

/*
 * The id of the thread that @tid is joining, or 0. pthread_join() waits, with no
 * timeout, on a futex that holds that id and that the kernel clears when the
 * thread ends. Such a futex is not private, unlike those of a process's own locks.
 */
static pid_t joined_by(pid_t pid, pid_t tid)
{
	char *path = format("/proc/%d/task/%d/syscall", pid, tid), *line = line_after(path, "");
	unsigned long long op, value, timeout;
	pid_t joined = 0;
	long call;

	if (line && sscanf(line, "%ld %*x %llx %llx %llx", &call, &op, &value, &timeout) == 4 &&
	    call == SYS_futex && !timeout) {
		op &= ~FUTEX_CLOCK_REALTIME;
		joined = op == FUTEX_WAIT || op == FUTEX_WAIT_BITSET ? value : 0;
	}
	free(line);
	free(path);
	return joined;
}

static bool joins_stuck_thread(pid_t pid, const struct thread *t, const struct thread *all, size_t n)
{
	pid_t joined = joined_by(pid, t->tid);

	while (n--) {
		if (all[n].own_tid == joined)
			return all[n].stuck;
	}
	return false;
}

bool only_these_can_act(pid_t pid, const pid_t *tids, size_t nr_tids)
{
	struct thread *threads, *t;
	size_t i, before, n = read_threads(pid, &threads), left = n;

	do {
		before = left;
		for (t = threads; t < threads + n; t++) {
			if (t->stuck)
				continue;
			for (i = 0; i < nr_tids; i++)
				t->stuck |= t->tid == tids[i];
			t->stuck = t->stuck || joins_stuck_thread(pid, t, threads, n);
			left -= t->stuck;
		}
	} while (left && left < before);
	free(threads);
	return n && !left;
}

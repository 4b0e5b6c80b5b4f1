// SPDX-License-Identifier: GPL-2.0
/* The command run, which starts a program with libgosync-pthread.so preloaded. */
#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <gosync.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "snapshot.h"

#define LIBRARY		"libgosync-pthread.so"

/* As in a shell. */
#define CANNOT_RUN	126
#define NOT_FOUND	127

/* The library would run the program on glibc's locks, and say nothing. */
static void need_new_module(void)
{
	struct gosync_word word = {};
	struct gosync_wait args = { .addr = (uintptr_t)&word, .flags = GOSYNC_WAIT_TRY };

	if (ioctl(inspect_device(), GOSYNC_IOC_REPAIR_WAIT, &args))
		errx(EX_UNAVAILABLE, "%s", errno != ENOTTY ? gosync_strerror(errno) :
		     "the gosync module that is loaded is too old for this: reload it, or reboot");
}

/*
 * If it can be, the library is given by its name alone. The loader then finds the one
 * that suits each program, 32-bit or 64-bit. But it does not look in a build directory.
 */
static void preload(void)
{
	const char *library = LIBRARY, *others = getenv("LD_PRELOAD");

	if (!dlopen(LIBRARY, RTLD_LAZY))
		library = realpath(format("%s/../lib/" LIBRARY, own_directory()), NULL);
	if (!library)
		errx(EX_UNAVAILABLE, "cannot find " LIBRARY ": install it, and run ldconfig");
	if (strpbrk(library, " :$"))
		errx(EX_UNAVAILABLE, "LD_PRELOAD cannot name %s: install it elsewhere", library);
	if (setenv("LD_PRELOAD", others && *others ? format("%s:%s", others, library) : library, 1))
		err(EX_OSERR, "cannot set LD_PRELOAD");
}

static bool is_static(int fd)
{
	Elf *elf = elf_version(EV_CURRENT) ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
	bool is_elf, interpreted = false;
	GElf_Phdr header;
	size_t i, n = 0;

	is_elf = elf && !elf_getphdrnum(elf, &n);
	for (i = 0; i < n; i++)
		interpreted |= gelf_getphdr(elf, i, &header) && header.p_type == PT_INTERP;
	elf_end(elf);
	return is_elf && !interpreted;
}

static bool changes_privileges(const char *path, const struct stat *st)
{
	return ((st->st_mode & S_ISUID) && st->st_uid != getuid()) ||
	       ((st->st_mode & S_ISGID) && st->st_gid != getgid()) ||
	       (getuid() && getxattr(path, "security.capability", NULL, 0) > 0);
}

/* Returns whether execvp() would stop at @path. It refuses a program that would ignore the library. */
static bool check_program(const char *path)
{
	struct stat st;
	int fd;

	if (stat(path, &st) || !S_ISREG(st.st_mode) || access(path, X_OK))
		return false;
	if (changes_privileges(path, &st))
		errx(CANNOT_RUN, "%s changes its privileges, so the loader would not preload " LIBRARY, path);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0 && is_static(fd))
		errx(CANNOT_RUN, "%s is linked statically, so it cannot load " LIBRARY, path);
	return true;
}

static void check_command(const char *name)
{
	char *dir, *dirs = format("%s", getenv("PATH") ?: "/bin:/usr/bin");

	if (strchr(name, '/')) {
		check_program(name);
		return;
	}
	while ((dir = strsep(&dirs, ":")) && !check_program(format("%s/%s", *dir ? dir : ".", name)))
		;
}

static int start_program(int argc, char **argv)
{
	static const struct option options[] = { { "all", no_argument, NULL, 'a' }, HELP_OPTION, {} };
	const char *mode = "shared";

	while (next_option(argc, argv, "+ah", options) == 'a')
		mode = "all";
	if (optind >= argc)
		usage_error("which program?");
	need_new_module();
	check_command(argv[optind]);
	preload();
	if (setenv("GOSYNC_PTHREAD", mode, 1))
		err(EX_OSERR, "cannot set GOSYNC_PTHREAD");

	execvp(argv[optind], argv + optind);
	err(errno == ENOENT ? NOT_FOUND : CANNOT_RUN, "cannot run %s", argv[optind]);
}

const struct command run_command = {
	.name = "run",
	.summary = "run an unchanged program with gosync behind its pthread locks",
	.help = "[OPTION]... PROGRAM [ARG]...\n\n"
		"  -a, --all               also the locks that are not process-shared\n",
	.run = start_program,
};

// SPDX-License-Identifier: GPL-2.0
#include <gosync.h>
#include <linux/gosync.h>
#include <sys/utsname.h>

#include "ctl.h"

#define SYS_MODULE	"/sys/module/gosync"

/* The first line of a file that contains @text, to be freed, or NULL. */
static char *line_with(const char *path, const char *text)
{
	FILE *file = fopen(path, "re");
	char *line = NULL, *found = NULL;
	size_t size;

	if (!file)
		return NULL;
	while (!found && getline(&line, &size, file) > 0) {
		if (strstr(line, text))
			found = format("%.*s", (int)strcspn(line, "\n"), line);
	}
	free(line);
	fclose(file);
	return found;
}

static bool contains(const char *path, const char *text)
{
	char *line = line_with(path, text);
	bool found = line;

	free(line);
	return found;
}

static bool needs_signatures(void)
{
	return contains("/sys/module/module/parameters/sig_enforce", "Y") ||
	       contains("/sys/kernel/security/lockdown", "[integrity]") ||
	       contains("/sys/kernel/security/lockdown", "[confidentiality]");
}

static const char *why_no_device(void)
{
	struct utsname uts;

	if (!access(SYS_MODULE, F_OK))
		return "the module is loaded, but " GOSYNC_DEVICE
		       " is missing or is another device: in a container or a chroot, pass it in";
	uname(&uts);
	if (!contains(format("/lib/modules/%s/modules.dep", uts.release), "/gosync.ko"))
		return format("the module is not built for this kernel, %s: %s", uts.release,
			      "install the kernel's headers, run 'dkms autoinstall' and 'modprobe gosync'");
	if (needs_signatures())
		return "the module is not loaded, and Secure Boot refuses it unless its key is enrolled: run 'modprobe gosync'; if that is rejected, 'mokutil --import /var/lib/dkms/mok.pub' and reboot";
	return "the module is not loaded: run 'modprobe gosync'";
}

/* The cause and the cure, or NULL if all is well. */
static const char *diagnose(void)
{
	int error = gosync_init(NULL);

	if (error == ENOENT || error == ENODEV)
		return why_no_device();
	if (error == EPROTO)
		return format("version mismatch between gosyncctl %s and the module, %s: %s",
			      GOSYNC_VERSION, line_with(SYS_MODULE "/version", "") ?: "unknown",
			      "upgrade both, then run 'modprobe -r gosync' and 'modprobe gosync'");
	return error ? gosync_strerror(error) : NULL;
}

void need_gosync(void)
{
	const char *problem = diagnose();

	if (problem)
		errx(EX_UNAVAILABLE, "%s", problem);
}

static int status(int argc, char **argv)
{
	static const struct option options[] = { HELP_OPTION, {} };
	const char *problem;

	next_option(argc, argv, "h", options);
	no_more_arguments(argc, argv);
	problem = diagnose();
	if (problem) {
		printf("gosync cannot be used: %s\n", problem);
		return EX_UNAVAILABLE;
	}
	printf("gosync is ready: module %s, ABI %d, " GOSYNC_DEVICE "\n",
	       line_with(SYS_MODULE "/version", "") ?: "loaded", GOSYNC_ABI_VERSION);
	return 0;
}

const struct command status_command = {
	.name = "status",
	.summary = "say whether gosync can be used here, and if not, what to do",
	.help = "\n\n",
	.run = status,
};

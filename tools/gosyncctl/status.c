// SPDX-License-Identifier: GPL-2.0
#include <glob.h>
#include <gosync.h>
#include <linux/gosync.h>
#include <sys/utsname.h>

#include "table.h"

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

/* The first word of what a file of shell assignments gives to a variable, or else @otherwise. */
static const char *setting(const char *path, const char *assignment, const char *otherwise)
{
	char *value = line_after(path, assignment);

	return (value ? strtok(value, "\"' \t") : NULL) ?: otherwise;
}

/* The certificate of the key that DKMS signs with, by the rules of its prepare_signing(). */
static const char *dkms_certificate(void)
{
	const char *path = "/var/lib/dkms/mok.pub";
	glob_t files = {};
	size_t i;

	if (!strcmp(setting("/etc/os-release", "ID=", ""), "ubuntu") ||
	    !strcmp(setting("/etc/os-release", "ID_LIKE=", ""), "ubuntu"))
		path = "/var/lib/shim-signed/mok/MOK.der";
	glob("/etc/dkms/framework{.conf,.conf.d/*.conf}", GLOB_BRACE, NULL, &files);
	for (i = 0; i < files.gl_pathc; i++)
		path = setting(files.gl_pathv[i], "mok_certificate=", path);
	globfree(&files);
	return path;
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
		return format("the module is not loaded, and Secure Boot refuses it unless its key is enrolled: run 'modprobe gosync'; if that is rejected, 'mokutil --import %s' and reboot",
			      dkms_certificate());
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

enum { COL_READY, COL_VERSION, COL_MODULE, COL_ABI, COL_DEVICE, COL_PROBLEM };

static const struct column columns[] = {
	[COL_READY] = { "READY", SCOLS_JSON_BOOLEAN },
	[COL_VERSION] = { "VERSION", SCOLS_JSON_STRING },
	[COL_MODULE] = { "MODULE", SCOLS_JSON_STRING },
	[COL_ABI] = { "ABI", SCOLS_JSON_NUMBER },
	[COL_DEVICE] = { "DEVICE", SCOLS_JSON_STRING },
	[COL_PROBLEM] = { "PROBLEM", SCOLS_JSON_STRING },
	{}
};

static char *cell(const void *problem, int column)
{
	switch (column) {
	case COL_READY:
		return format("%s", problem ? "no" : "yes");
	case COL_VERSION:
		return format("%s", GOSYNC_VERSION);
	case COL_MODULE:
		return line_with(SYS_MODULE "/version", "");
	case COL_ABI:
		return format("%d", GOSYNC_ABI_VERSION);
	case COL_DEVICE:
		return format("%s", GOSYNC_DEVICE);
	default:
		return problem ? format("%s", (const char *)problem) : NULL;
	}
}

static int status(int argc, char **argv)
{
	static const struct option options[] = { { "json", no_argument, NULL, 'J' }, HELP_OPTION, {} };
	struct table t = { columns, "READY,VERSION,MODULE,ABI,DEVICE,PROBLEM", cell, "status" };
	const char *problem;
	int c;

	while ((c = next_option(argc, argv, "Jh", options)) != -1)
		table_option(&t, c);
	no_more_arguments(argc, argv);
	problem = diagnose();
	if (t.json) {
		table_add(&t, problem);
		table_print(&t);
	} else if (problem) {
		printf("gosync cannot be used: %s\n", problem);
	} else {
		printf("gosync is ready: module %s, ABI %d, " GOSYNC_DEVICE "\n",
		       line_with(SYS_MODULE "/version", "") ?: "loaded", GOSYNC_ABI_VERSION);
	}
	return problem ? EX_UNAVAILABLE : 0;
}

const struct command status_command = {
	.name = "status",
	.summary = "say whether gosync can be used here, and if not, what to do",
	.help = "[OPTION]...\n\n"
		"  -J, --json              write JSON\n",
	.run = status,
};

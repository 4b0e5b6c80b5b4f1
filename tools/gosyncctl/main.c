// SPDX-License-Identifier: GPL-2.0
#include <locale.h>
#include <stdarg.h>

#include "ctl.h"

static const struct command help_command;

static const struct command *const commands[] = {
	&status_command, &list_command, &show_command, &lock_command, &run_command,
	&send_command, &recv_command, &top_command, &profile_command, &bench_command, &help_command,
};

static const struct command *command;

/* A full disk must not pass for an empty answer. */
static void __noreturn finish(int status)
{
	if (fflush(stdout) || ferror(stdout))
		err(EX_IOERR, "cannot write the output");
	exit(status);
}

static void __noreturn print_usage(void)
{
	size_t i;

	if (command) {
		printf("Usage: gosyncctl %s %s", command->name, command->help);
	} else {
		puts("Usage: gosyncctl COMMAND [OPTION]...\n\nCommands:");
		for (i = 0; i < ARRAY_SIZE(commands); i++)
			printf("  %-9s %s\n", commands[i]->name, commands[i]->summary);
		puts("\nOptions:\n  -V, --version           show the version");
	}
	puts("  -h, --help              show this help\n\nFor more, see gosyncctl(1).");
	finish(0);
}

static void __noreturn suggest_help(void)
{
	fprintf(stderr, "Try 'gosyncctl %s%s--help'.\n", command ? command->name : "",
		command ? " " : "");
	exit(EX_USAGE);
}

void usage_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vwarnx(format, args);
	va_end(args);
	suggest_help();
}

int next_option(int argc, char **argv, const char *letters, const struct option *options)
{
	int c = getopt_long(argc, argv, letters, options, NULL);

	if (c == 'h')
		print_usage();
	if (c == '?')
		suggest_help();
	return c;
}

void no_more_arguments(int argc, char **argv)
{
	if (optind < argc)
		usage_error("unexpected argument '%s'", argv[optind]);
}

static const struct command *find_command(const char *name)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(name, commands[i]->name))
			return commands[i];
	}
	usage_error("there is no command '%s'", name);
}

static int run_help(int argc, char **argv)
{
	static const struct option options[] = { HELP_OPTION, {} };
	const char *name;

	next_option(argc, argv, "h", options);
	name = argv[optind++];
	no_more_arguments(argc, argv);
	command = NULL;
	if (name)
		command = find_command(name);
	/* A command that is another program has its own help. */
	if (command && !command->help)
		return command->run(2, (char *[]){ argv[0], "--help", NULL });
	print_usage();
}

static const struct command help_command = {
	.name = "help",
	.summary = "list the commands, or describe one",
	.help = "[COMMAND]\n\n",
	.run = run_help,
};

int main(int argc, char **argv)
{
	static const struct option options[] = { { "version", no_argument, NULL, 'V' }, HELP_OPTION, {} };
	int first;

	/* Only the character set: numbers are read and written the same everywhere. */
	setlocale(LC_CTYPE, "");
	if (next_option(argc, argv, "+Vh", options) == 'V') {
		puts("gosyncctl " GOSYNC_VERSION);
		finish(0);
	}
	first = optind;
	if (first >= argc)
		usage_error("which command?");
	command = find_command(argv[first]);

	argv[first] = program_invocation_short_name;
	optind = 0;
	finish(command->run(argc - first, argv + first));
}

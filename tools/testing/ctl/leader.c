// SPDX-License-Identifier: GPL-2.0
/*
 * Run a command as an interactive shell would: in a process group of its own,
 * and without the ignored SIGINT and SIGQUIT that a script's "&" gives it.
 */
#include <err.h>
#include <signal.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	signal(SIGINT, SIG_DFL);
	signal(SIGQUIT, SIG_DFL);
	if (!setpgid(0, 0))
		execvp(argv[1], argv + 1);
	err(127, "%s", argv[1]);
}

// SPDX-License-Identifier: GPL-2.0
/*
 * The command stays in our process group, so that the terminal and job control
 * treat the two as one. A signal for this process alone is passed on. One for
 * the whole group or cgroup has reached the command already, and must not be
 * repeated: a second SIGTERM ends a shell in the middle of its EXIT trap.
 *
 * Nothing in a signal says which kind it is. So an idle second child, the
 * witness, stays in the group: what it has received, the command has too.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "child.h"

/* A service manager signals the processes of a cgroup one by one, and this one first. */
#define WITNESS_WAIT_NS	(100 * NSEC_PER_MSEC)

static sigset_t held, original, sent;

void hold_signals(void)
{
	/* Job control acts on this process as on the command, and lockfile.c handles SIGBUS. */
	static const int exempt[] = { SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT, SIGBUS };
	size_t i;

	sigfillset(&held);
	for (i = 0; i < ARRAY_SIZE(exempt); i++)
		sigdelset(&held, exempt[i]);
	sigprocmask(SIG_BLOCK, &held, &original);
}

void allow_signals(void)
{
	sigprocmask(SIG_SETMASK, &original, NULL);
}

void die_if_sent(int signal)
{
	if (sigismember(&sent, signal) == 1) {
		raise(signal);
		allow_signals();
	}
}

/* Take @signal if it is pending, or arrives within @ns. */
static bool take_signal(int signal, int64_t ns)
{
	struct timespec timeout = to_timespec(ns);
	sigset_t set;
	int got;

	sigemptyset(&set);
	sigaddset(&set, signal);
	do {
		got = sigtimedwait(&set, NULL, &timeout);
	} while (got < 0 && errno == EINTR);
	return got == signal;
}

/* Answer each signal number with whether that signal came here too. */
static void *answer(void *arg)
{
	int socket = (intptr_t)arg;
	unsigned char byte;

	while (read(socket, &byte, 1) == 1) {
		byte = take_signal(byte, WITNESS_WAIT_NS);
		send(socket, &byte, 1, MSG_NOSIGNAL);
	}
	_exit(0);
}

/*
 * If pkill, killall or pidof took the witness for gosyncctl, their signal would
 * pass for one to the group, and never reach the command. So it changes its name
 * and ends its first thread, after which /proc shows no program or arguments.
 */
static void __noreturn be_witness(int socket, int gate)
{
	pthread_t thread;

	prctl(PR_SET_NAME, "signal-witness");
	if (!pthread_create(&thread, NULL, answer, (void *)(intptr_t)socket)) {
		close(gate);
		syscall(SYS_exit, 0);
	}
	_exit(EX_OSERR);
}

static bool witness_got(int socket, int signal)
{
	unsigned char byte = signal;

	return send(socket, &byte, 1, MSG_NOSIGNAL) == 1 && read(socket, &byte, 1) == 1 && byte;
}

/* It starts once the other end of @gate is closed, which is when the witness is ready. */
static void __noreturn be_command(char **command, pid_t parent, int gate)
{
	char byte;

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || read(gate, &byte, 1) || getppid() != parent)
		_exit(EX_OSERR);
	allow_signals();
	execvp(*command, command);
	err(errno == ENOMEM ? EX_OSERR : EX_UNAVAILABLE, "cannot run %s", *command);
}

static int relay_until_exit(pid_t child, int socket)
{
	int signal, status;
	pid_t ended;

	while (!(ended = waitpid(child, &status, WNOHANG))) {
		signal = sigwaitinfo(&held, NULL);
		if (signal < 0 || signal == SIGCHLD)
			continue;
		sigaddset(&sent, signal);
		/* timeout(1) signals this process and then the group, and means one signal. */
		if (witness_got(socket, signal) && getpgid(child) == getpgrp())
			take_signal(signal, 0);
		else
			kill(child, signal);
	}
	if (ended < 0)
		err(EX_OSERR, "cannot wait for the command");
	return status;
}

static int cannot_start(void)
{
	warn("cannot start the command");
	return W_EXITCODE(EX_OSERR, 0);
}

int run_child(char **command)
{
	pid_t child, witness, parent = getpid();
	int gate[2], sockets[2], status;

	/* If it were ignored, the status would be lost. */
	signal(SIGCHLD, SIG_DFL);
	fflush(stdout);
	if (pipe2(gate, O_CLOEXEC) || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets))
		return cannot_start();
	child = fork();
	if (child < 0)
		return cannot_start();
	if (!child) {
		close(gate[1]);
		be_command(command, parent, gate[0]);
	}

	/* If there can be no witness, every signal is passed on. */
	witness = fork();
	if (!witness) {
		close(sockets[0]);
		be_witness(sockets[1], gate[1]);
	}
	close(sockets[1]);
	close(gate[1]);
	status = relay_until_exit(child, sockets[0]);
	if (witness > 0 && !kill(witness, SIGKILL))
		waitpid(witness, NULL, 0);
	close(gate[0]);
	close(sockets[0]);
	return status;
}

// SPDX-License-Identifier: GPL-2.0
/* The commands send and recv, which move records between a shell and a channel. */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "channel.h"
#include "child.h"

struct transfer {
	const char *path;
	struct gosync_chan *chan;
	size_t capacity, max_len;
	int64_t timeout;	/* for each message, in ns; negative for none */
	char terminator;
	bool keep, close;
	char *script;
	unsigned long long count, tries;
};

#define CHANNEL_OPTIONS									\
	{ "zero", no_argument, NULL, 'z' }, { "keep", no_argument, NULL, 'k' },		\
	{ "nonblocking", no_argument, NULL, 'n' }, { "timeout", required_argument, NULL, 'w' },	\
	{ "capacity", required_argument, NULL, 'C' }, { "max-length", required_argument, NULL, 'L' }
#define CHANNEL_HELP									\
	"  -z, --zero              records end with NUL, not with a newline\n"		\
	"  -k, --keep              the terminator is part of the message\n"		\
	"  -n, --nonblocking       fail rather than wait\n"				\
	"  -w, --timeout TIME      wait at most that long for each message\n"		\
	"      --capacity N        of a new channel (default 256)\n"			\
	"      --max-length SIZE   of a new channel's messages (default 4K)\n"

int open_channel(const char *path, size_t capacity, size_t max_len, struct gosync_chan **c)
{
	char *name = format("%s%s", strchr(path, '/') ? "" : "./", path);
	int error;

	need_gosync();
	error = gosync_chan_open(name, capacity, max_len, c);
	free(name);
	return error;
}

size_t channel_size(const struct gosync_chan *c, const char *path)
{
	uint64_t config = c->config.bits;
	size_t size = gosync_chan_size(GOSYNC_GET(GOSYNC_CONFIG_CAPACITY, config),
				       GOSYNC_GET(GOSYNC_CONFIG_MAX_LEN, config));

	if (!size || (config & GOSYNC_CONFIG_MARK) != GOSYNC_CHAN_MARK)
		errx(EX_NOINPUT, "%s has no channel at that offset", path);
	return size;
}

static struct transfer parse(int argc, char **argv, const char *letters, const struct option *options)
{
	struct transfer t = { .capacity = 256, .max_len = 4096, .timeout = -1, .terminator = '\n',
			      .count = ULLONG_MAX };
	int c;

	while ((c = next_option(argc, argv, letters, options)) != -1) {
		t.keep |= c == 'k';
		t.close |= c == 'X';
		if (c == 'z')
			t.terminator = '\0';
		else if (c == 'n' || c == 'w')
			t.timeout = c == 'n' ? 0 : parse_duration("the timeout", optarg);
		else if (c == 'C')
			t.capacity = parse_number("the capacity", optarg, 1, GOSYNC_CHAN_MAX_CAPACITY);
		else if (c == 'L' && parse_size("the length", optarg) > GOSYNC_CHAN_MAX_LEN)
			usage_error("the length must be at most 1G, not '%s'", optarg);
		else if (c == 'L')
			t.max_len = parse_size("the length", optarg);
		else if (c == 'c')
			t.count = parse_number("the count", optarg, 0, INT64_MAX);
		else if (c == 'T')
			t.tries = parse_number("the number of tries", optarg, 1, INT_MAX);
		else if (c == 'e')
			t.script = optarg;
	}
	t.path = argv[optind++];
	if (!t.path)
		usage_error("which file?");
	no_more_arguments(argc, argv);
	if (t.tries && !t.script)
		usage_error("--tries needs --exec");
	return t;
}

/* The channel that is there, whatever its sizes; or a new one, unless another process is quicker. */
static void attach(struct transfer *t)
{
	int error = open_channel(t->path, 0, 0, &t->chan);

	if (error)
		error = open_channel(t->path, t->capacity, t->max_len, &t->chan);
	if (error && open_channel(t->path, 0, 0, &t->chan))
		errx(EX_NOINPUT, "%s: %s", t->path,
		     error == EPROTO ? "not a channel, or a damaged one" : strerror(error));
	t->max_len = GOSYNC_GET(GOSYNC_CONFIG_MAX_LEN, t->chan->config.bits);
}

static struct timespec deadline(const struct transfer *t)
{
	return gosync_after(t->timeout < 0 ? MAX_DURATION : t->timeout);
}

/* False at the end of the input. A record that is too long is read only up to its first excess byte. */
static bool read_record(const struct transfer *t, char *record, size_t *len)
{
	int c = 0;

	for (*len = 0; *len <= t->max_len && (c = getchar()) != EOF;) {
		if (c != t->terminator || t->keep)
			record[(*len)++] = c;
		if (c == t->terminator)
			break;
	}
	if (ferror(stdin))
		err(EX_IOERR, "cannot read the input");
	return c != EOF || *len;
}

static int run_send(int argc, char **argv)
{
	static const struct option options[] = {
		{ "close", no_argument, NULL, 'X' }, CHANNEL_OPTIONS, HELP_OPTION, {}
	};
	struct transfer t = parse(argc, argv, "zknw:h", options);
	unsigned long long n;
	char *record;
	size_t len;

	if (fcntl(STDIN_FILENO, F_GETFD) < 0)
		err(EX_IOERR, "cannot read the input");
	attach(&t);
	record = zalloc(t.max_len + 1, 1);
	for (n = 1; read_record(&t, record, &len); n++) {
		struct timespec end = deadline(&t);
		int error;

		if (len > t.max_len)
			errx(EX_DATAERR, "record %llu is longer than the channel's %zu bytes", n, t.max_len);
		error = t.timeout ? gosync_chan_send_until(t.chan, record, len, &end) :
				    gosync_chan_trysend(t.chan, record, len);
		if (error == EBUSY || error == ETIMEDOUT)
			errx(1, "record %llu is not sent: the channel is full", n);
		if (error)
			errx(EX_UNAVAILABLE, "record %llu is not sent: %s", n,
			     error == EPIPE ? "the channel is closed" : gosync_strerror(error));
	}
	if (t.close)
		gosync_chan_close(t.chan);
	free(record);
	return 0;
}

/* This and the next return an exit status. */
static int print_message(const struct transfer *t, const struct gosync_msg *m)
{
	if (fwrite(m->data, 1, m->len, stdout) == m->len && (t->keep || putchar(t->terminator) != EOF) &&
	    !fflush(stdout))
		return 0;
	warn("cannot write the output");
	clearerr(stdout);
	return EX_IOERR;
}

/* The input is a file and not a pipe, so the script need not read it. */
static int run_script(const struct transfer *t, const struct gosync_msg *m)
{
	int status, fd = memfd_create("message", MFD_CLOEXEC);
	char *deliveries = format("%u", m->deliveries);

	if (fd < 0 || pwrite(fd, m->data, m->len, 0) != (ssize_t)m->len || dup2(fd, STDIN_FILENO) < 0 ||
	    setenv("GOSYNC_DELIVERIES", deliveries, 1))
		err(EX_OSERR, "cannot pass the message to the command");
	close(fd);
	free(deliveries);
	hold_signals();
	status = run_child((char *[]){ "/bin/sh", "-c", t->script, NULL });
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

/* A request to end that came while the script ran takes effect once its message is settled. */
static void obey_signals(void)
{
	allow_signals();
	die_if_sent(SIGHUP);
	die_if_sent(SIGINT);
	die_if_sent(SIGQUIT);
	die_if_sent(SIGTERM);
}

static int run_recv(int argc, char **argv)
{
	static const struct option options[] = {
		{ "count", required_argument, NULL, 'c' }, { "exec", required_argument, NULL, 'e' },
		{ "tries", required_argument, NULL, 'T' }, CHANNEL_OPTIONS, HELP_OPTION, {}
	};
	struct transfer t = parse(argc, argv, "c:e:zknw:h", options);

	/* gosync's own descriptor must not get the number of a stream that is in use. */
	if (!t.script && fcntl(STDOUT_FILENO, F_GETFD) < 0)
		err(EX_IOERR, "cannot write the output");
	if (fcntl(STDIN_FILENO, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
		err(EX_OSERR, "/dev/null");
	attach(&t);
	while (t.count) {
		struct timespec end = deadline(&t);
		struct gosync_msg m;
		int status, error = t.timeout ? gosync_chan_take_until(t.chan, &m, &end) :
						gosync_chan_trytake(t.chan, &m);

		if (error == EPIPE || error == EBUSY || error == ETIMEDOUT)
			return error != EPIPE;
		if (error)
			errx(EX_UNAVAILABLE, "%s: %s", t.path, gosync_strerror(error));
		status = t.script ? run_script(&t, &m) : print_message(&t, &m);
		(status ? gosync_chan_nack : gosync_chan_ack)(t.chan, &m);
		if (t.script)
			obey_signals();
		if (status && m.deliveries >= t.tries)
			return status;
		t.count -= !status;
	}
	return 0;
}

const struct command send_command = {
	.name = "send",
	.summary = "send each line of the input to a channel",
	.help = "[OPTION]... FILE\n\n"
		"      --close             close the channel once all is sent\n"
		CHANNEL_HELP,
	.run = run_send,
};

const struct command recv_command = {
	.name = "recv",
	.summary = "print a channel's messages, or run a command for each",
	.help = "[OPTION]... FILE\n\n"
		"  -c, --count N           stop after N messages\n"
		"  -e, --exec SCRIPT       give each message to SCRIPT; if that fails, put it back\n"
		"      --tries N           go on until one message has failed N times (default 1)\n"
		CHANNEL_HELP,
	.run = run_recv,
};

// SPDX-License-Identifier: GPL-2.0
/*
 * Run one shape through one queue, check what arrived, and print messages a second. A timed run
 * adds the 99th percentile and the worst of the nanoseconds from a send's start to the arrival.
 */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "queue.h"

#define BURST_GAP_NS	100000
#define PATIENCE_S	60
#define STEPS		8	/* buckets for each power of two */
#define BUCKETS		(64 * STEPS)
#define MIN_WORDS	3	/* a serial number, a time, and the number again */

#define load(p)		__atomic_load_n(p, __ATOMIC_ACQUIRE)
#define store(p, v)	__atomic_store_n(p, v, __ATOMIC_RELEASE)

enum phase { STARTING, WARMING, MEASURING, DRAINING };

/* Each process writes to its own. The padding keeps their cache lines apart. */
struct tally {
	unsigned long sent, received, ready, finished;
	uint64_t balance, worst, waits[BUCKETS];
	char padding[128];
};

struct shape shape;
static struct tally *tallies;
static enum phase *phase;
static int processes, timed;
static double ticks_per_ns;

/* Under User-Mode Linux, to read the clock is a slow system call. */
static uint64_t ticks(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc();
#else
	return now_ns();
#endif
}

static void calibrate(void)
{
	uint64_t ns = now_ns(), start = ticks();

	usleep(10000);
	ns = now_ns() - ns;
	ticks_per_ns = (double)(ticks() - start) / ns;
}

/* A run for the rate sums only the length and the ends, so as to measure the queue. */
static uint64_t checksum(const uint64_t *msg, size_t len)
{
	size_t words = len / 8;
	uint64_t sum = (msg[0] + len) * (msg[words - 1] | 1);

	for (size_t i = 1; timed && i < words; i++)
		sum += msg[i] ^ i;
	return sum;
}

static void record_wait(struct tally *t, uint64_t wait)
{
	int shift = 63 - __builtin_clzll(wait / STEPS | 1);

	t->waits[shift * STEPS + (wait >> shift)]++;
	if (wait > t->worst)
		t->worst = wait;
}

static uint64_t bucket_end(int bucket)
{
	int shift = bucket < STEPS ? 0 : bucket / STEPS - 1;

	return (uint64_t)(bucket - shift * STEPS + 1) << shift;
}

static void account(struct tally *t, const uint64_t *msg, size_t len)
{
	if (len < MIN_WORDS * 8 || len > (size_t)shape.len)
		errx(1, "a message of %zu bytes arrived", len);
	if (timed && load(phase) == MEASURING)
		record_wait(t, llabs((int64_t)(ticks() - msg[1])));
	t->balance -= checksum(msg, len);
	store(&t->received, t->received + 1);
}

/* Mixed lengths are spread over eight powers of two, so that most are short. */
static size_t words_of(uint64_t serial)
{
	size_t most = shape.len / 8;

	if (!shape.mixed)
		return most;
	return MIN_WORDS + ((serial >> 32) % (most - MIN_WORDS + 1) >> (serial >> 61));
}

static void rest(void)
{
	uint64_t end = ticks() + BURST_GAP_NS * ticks_per_ns;

	while (ticks() < end)
		;
}

static void send_all(struct tally *t, uint64_t *msg)
{
	uint64_t serial = t - tallies;
	int q = 0;

	while (load(phase) != DRAINING) {
		size_t words;

		serial += 0x9e3779b97f4a7c15;
		words = words_of(serial);
		msg[0] = serial;
		msg[1] = timed ? ticks() : 0;
		msg[words - 1] = serial;
		t->balance += checksum(msg, words * 8);
		queue_send(q, msg, words * 8);
		t->sent++;
		if (shape.echo)
			account(t, msg, queue_recv(1, msg));
		if (++q == shape.channels)
			q = 0;
		if (shape.burst && t->sent % shape.burst == 0)
			rest();
	}
	store(&t->finished, 1);
	/* Some queues lose what is in flight when its sender exits. */
	for (;;)
		pause();
}

static void receive_all(struct tally *t, uint64_t *msg)
{
	for (;;) {
		size_t len = shape.channels > 1 ? queue_select(msg) : queue_recv(0, msg);

		if (shape.echo)
			queue_send(1, msg, len);
		else
			account(t, msg, len);
	}
}

static void child(int n, int gate)
{
	bool sender = n < shape.senders;
	int index = sender ? n : n - shape.senders;
	uint64_t *msg;
	char byte;

	must(!prctl(PR_SET_PDEATHSIG, SIGKILL));
	must(!posix_memalign((void **)&msg, 4096, shape.len));
	for (int i = 0; i < shape.len / 8; i++)
		msg[i] = random() + n;
	for (int q = 0; q < shape.channels; q++)
		queue_attach(q, sender, index);
	if (shape.echo)
		queue_attach(1, !sender, index);
	store(&tallies[n].ready, 1);
	must(read(gate, &byte, 1) == 0);
	(sender ? send_all : receive_all)(&tallies[n], msg);
}

#define total(field) ({						\
	uint64_t sum = 0;					\
								\
	for (int n = 0; n < processes; n++)			\
		sum += load(&tallies[n].field);			\
	sum;							\
})

static void keep_waiting(uint64_t start, const char *what)
{
	if (waitpid(-1, NULL, WNOHANG) > 0)
		errx(1, "a process has ended early");
	if (now_ns() - start > PATIENCE_S * 1000000000ULL)
		errx(1, "gave up waiting for %s", what);
	usleep(1000);
}

/* It goes on until something has arrived, however busy the machine is. */
static double run_phase(enum phase which, int us)
{
	uint64_t start = now_ns(), before = total(received);

	store(phase, which);
	usleep(us);
	while (total(received) == before)
		keep_waiting(start, "a message");
	return (total(received) - before) * 1e9 / (now_ns() - start);
}

static void drain(void)
{
	uint64_t start = now_ns();

	store(phase, DRAINING);
	while (total(finished) < (uint64_t)shape.senders || total(received) < total(sent))
		keep_waiting(start, "the last messages");
}

static void print_waits(void)
{
	uint64_t count = 0, seen = 0, worst = 0, p99;
	int bucket;

	for (int n = 0; n < processes; n++)
		worst = tallies[n].worst > worst ? tallies[n].worst : worst;
	for (bucket = 0; bucket < BUCKETS; bucket++)
		count += total(waits[bucket]);
	for (bucket = 0; (seen += total(waits[bucket])) * 100 < count * 99; bucket++)
		;
	p99 = bucket_end(bucket) < worst ? bucket_end(bucket) : worst;
	printf(" %.0f %.0f", p99 / ticks_per_ns, worst / ticks_per_ns);
}

static int number(const char *text, int least, int most)
{
	char *end;
	long n = strtol(text, &end, 10);

	if (end == text || *end || n < least || n > most)
		errx(2, "%s is not an integer from %d to %d", text, least, most);
	return n;
}

int main(int argc, char **argv)
{
	pid_t pids[2 * MAX_SIDE];
	int ms, gate[2];
	uint64_t start;
	double rate;

	if (argc != 11)
		errx(2, "arguments: milliseconds, 1 if timed or else 0, and a shape's numbers");
	ms = number(argv[1], 1, 600000);
	timed = number(argv[2], 0, 1);
	shape = (struct shape){
		number(argv[3], 1, MAX_SIDE), number(argv[4], 1, MAX_SIDE),
		number(argv[5], 1, 1 << 20), number(argv[6], MIN_WORDS * 8, 1 << 30),
		number(argv[7], 0, 1), number(argv[8], 0, 1 << 20),
		number(argv[9], 1, MAX_QUEUES), number(argv[10], 0, 1),
	};
	if (shape.channels > 1 && !queue_select)
		decline("its adapter has no select");

	processes = shape.senders + shape.receivers;
	tallies = map_shared(processes * sizeof(*tallies));
	phase = map_shared(sizeof(*phase));
	calibrate();
	for (int q = 0; q < shape.channels + shape.echo; q++)
		queue_create(q);
	must(!pipe(gate));
	for (int n = 0; n < processes; n++) {
		pids[n] = fork();
		must(pids[n] >= 0);
		if (!pids[n]) {
			close(gate[1]);
			child(n, gate[0]);
		}
	}
	for (start = now_ns(); total(ready) < (uint64_t)processes;)
		keep_waiting(start, "the processes to start");
	close(gate[1]);

	run_phase(WARMING, ms * 250);
	rate = run_phase(MEASURING, ms * 1000);
	drain();
	for (int n = 0; n < processes; n++)
		kill(pids[n], SIGKILL);
	while (wait(NULL) > 0)
		;
	if (total(received) != total(sent) || total(balance))
		errx(1, "what arrived is not what was sent");
	printf("%.1f", rate);
	if (timed)
		print_waits();
	puts("");
	return 0;
}

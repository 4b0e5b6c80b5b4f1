// SPDX-License-Identifier: GPL-2.0
/* Senders and takers on a small channel are killed, stopped and signalled. Each message is audited. */
#include "harness.h"
#include "util.h"

#define SENDERS		3
#define WORKERS		(2 * SENDERS)	/* the others take */
#define CAPACITY	4
#define BLOWS		100
#define MESSAGES	(1 << 17)	/* at most, of each sender */

struct message {
	unsigned int sender, number, seal;
};

static struct ledger {
	struct {
		unsigned char sent, acked;
		unsigned short arrivals;
	} entries[SENDERS][MESSAGES];
	unsigned int begun[SENDERS], acks;
} *ledger;

static struct gosync_chan *chan;
static bool takers_die;

/* A sender's successor goes on with the next number. The pauses let the channel run empty. */
static void send_all(unsigned int self)
{
	for (;;) {
		unsigned int n = ADD(ledger->begun[self], 1) - 1;
		struct message message = { self, n, ~(self + n) };

		CHECK(n < MESSAGES && !gosync_chan_send(chan, &message, sizeof(message)));
		STORE(ledger->entries[self][n].sent, 1);
		if (!(n % 16))
			sleep_ns(2 * MS);
	}
}

/* One that dies inside a take has not counted the delivery, and its message looks new but is late. */
static void take_all(void)
{
	unsigned int next[SENDERS] = {};
	struct gosync_msg m;
	int err;

	while (!(err = gosync_chan_take(chan, &m))) {
		struct message got = *(struct message *)m.data;
		typeof(ledger->entries[0][0]) *entry = &ledger->entries[got.sender][got.number];

		CHECK(m.len == sizeof(got) && got.seal == ~(got.sender + got.number));
		CHECK(!LOAD(entry->acked) && ADD(entry->arrivals, 1) <= m.deliveries);
		if (m.deliveries == 1 && !takers_die) {
			CHECK(got.number >= next[got.sender]);
			next[got.sender] = got.number + 1;
		}
		if (m.deliveries == 1 && !(got.number % 7)) {
			gosync_chan_nack(chan, &m);
			continue;
		}
		gosync_chan_ack(chan, &m);
		CHECK(ADD(entry->acked, 1) == 1);
		ADD(ledger->acks, 1);
	}
	CHECK(err == EPIPE);
}

static pid_t start_worker(int i)
{
	return CHILD(i < SENDERS ? send_all(i) : take_all());
}

static void await_progress(void)
{
	unsigned int acks = LOAD(ledger->acks);

	CHECK(EVENTUALLY(LOAD(ledger->acks) > acks + 2 * CAPACITY));
}

/* A worker that has failed a check has ended in another way. */
static void kill_worker(pid_t pid)
{
	CHECK(!kill(pid, SIGKILL) && reap(pid) == -SIGKILL);
}

static void strike(pid_t *workers)
{
	int i = lrand48() % WORKERS, blow = lrand48() % 3;

	if (!blow && (i < SENDERS || takers_die)) {
		kill_worker(workers[i]);
		workers[i] = start_worker(i);
	} else if (blow == 1) {
		stop_child(workers[i]);
		await_progress();
		CHECK(!kill(workers[i], SIGCONT));
	} else {
		CHECK(!kill(workers[i], SIGUSR1));
	}
	await_progress();
}

static void on_signal(int sig)
{
}

static void torture(void)
{
	pid_t workers[WORKERS];
	int i;

	ledger = shared_alloc(sizeof(*ledger));
	chan = shared_alloc(gosync_chan_size(CAPACITY, sizeof(struct message)));
	CHECK(!gosync_chan_init(chan, CAPACITY, sizeof(struct message)));
	CHECK(!sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal }, NULL));
	for (i = 0; i < WORKERS; i++)
		workers[i] = start_worker(i);
	for (i = 0; i < BLOWS; i++)
		strike(workers);

	for (i = 0; i < SENDERS; i++)
		kill_worker(workers[i]);
	gosync_chan_close(chan);
	for (; i < WORKERS; i++)
		CHECK(!reap(workers[i]));
	for (i = 0; i < SENDERS; i++) {
		for (typeof(ledger->entries[0][0]) *e = ledger->entries[i]; ledger->begun[i]--; e++)
			CHECK(!e->sent || (takers_die ? e->arrivals : e->acked));
	}
}

TEST(messages_are_acked_once_and_in_order_while_senders_die)
{
	torture();
}

TEST(no_message_is_lost_while_takers_die_too)
{
	takers_die = true;
	torture();
}

TEST_HARNESS_MAIN

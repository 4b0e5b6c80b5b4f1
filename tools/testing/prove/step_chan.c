// SPDX-License-Identifier: GPL-2.0
/*
 * The scenarios of a channel, for step.c. Every message has a number, and a ledger says
 * which were sent and how often each has arrived. It is audited after each trial.
 *
 * Run it on one CPU. Any death sends a receiver through the search for the dead, so the
 * trials of another CPU would keep changing the path that the victim takes.
 */
#include <kselftest.h>
#include <pthread.h>
#include <string.h>

#include "step.h"

/* Of libgosync, which is linked in. */
extern unsigned int gosync_cpus;

#define CAPACITY	3
#define PER_PARTY	100	/* a message's number, divided by this, is its sender */
#define SOON		(&(struct timespec){ .tv_sec = after_ns(PATIENCE).tv_sec })

/* The sleeper is a thread of the tracer's, asleep on the side that the victim has to wake. */
enum party { VICTIM, TRACER, SLEEPER, PARTIES };

/* The two halves show a message that is torn, or left from an earlier lap. */
struct message {
	int number, inverse;
};

/* How a trial starts, and what the victim's death may do to the first message in the channel. */
struct side {
	int queued;
	bool receives, may_lose, may_repeat;
	void *(*sleeper)(void *unused);
	void (*begun)(void);
};

static struct stage {
	struct gosync_chan chan;
	char slots[CAPACITY * GOSYNC_CHAN_STRIDE(sizeof(struct message))];
	struct gosync_sema empty;
	int begun[PARTIES], sent[PARTIES], last[PARTIES][PARTIES];
	int arrivals[PARTIES * PER_PARTY];
	unsigned int victim_id;
	bool returned;
} *stage;

static const struct side *side;
static struct gosync_chan *chan;
static pthread_t sleeper;
static const struct scenario *playing;

static struct message next_message(enum party from)
{
	int n = stage->begun[from]++;

	CHECK(n < PER_PARTY);
	return (struct message){ from * PER_PARTY + n, ~(from * PER_PARTY + n) };
}

static int send_one(enum party from, const struct timespec *deadline)
{
	struct message m = next_message(from);
	int err = deadline ? gosync_chan_send_until(chan, &m, sizeof(m), deadline) :
			     gosync_chan_trysend(chan, &m, sizeof(m));

	ADD(*(err ? &stage->begun[from] : &stage->sent[from]), err ? -1 : 1);
	return err;
}

/* Only a message that is delivered again may come after a later one of its sender's. */
static void record(enum party to, const struct message *m, size_t len, unsigned int deliveries)
{
	int from = m->number / PER_PARTY, n = m->number % PER_PARTY;

	CHECK(len == sizeof(*m) && m->inverse == ~m->number && n < LOAD(stage->begun[from]));
	CHECK(ADD(stage->arrivals[m->number], 1) <= (int)deliveries);
	if (deliveries == 1) {
		CHECK(n >= stage->last[to][from]);
		stage->last[to][from] = n + 1;
	}
}

static void consume(enum party to, struct gosync_msg *m)
{
	record(to, m->data, m->len, m->deliveries);
	gosync_chan_ack(chan, m);
}

/* Returns why there is no more. */
static int drain(void)
{
	struct gosync_msg m;
	int err;

	while (!(err = gosync_chan_trytake(chan, &m)))
		consume(TRACER, &m);
	CHECK(err == EBUSY || err == EPIPE);
	return err;
}

/* Send @n messages, and see each arrive, unless the channel is closed. */
static void pump(int n)
{
	while (n-- && !LOAD(chan->closed.bits)) {
		CHECK(EVENTUALLY(drain() && !send_one(TRACER, NULL)));
		CHECK(EVENTUALLY(drain() && LOAD(stage->arrivals[PER_PARTY + stage->sent[TRACER] - 1])));
	}
}

/* An empty message dismisses it. */
static void *receiver(void *unused)
{
	struct gosync_msg m;
	int err;

	while (!(err = gosync_chan_take_until(chan, &m, SOON)) && m.len)
		consume(SLEEPER, &m);
	CHECK(!err || err == EPIPE);
	if (!err)
		gosync_chan_ack(chan, &m);
	return NULL;
}

static void *sender(void *unused)
{
	CHECK(!send_one(SLEEPER, SOON));
	return NULL;
}

static void sends(const struct side *unused)
{
	const struct timespec deadline = after_ns(3 * PATIENCE);

	trace_begin();
	CHECK(!send_one(VICTIM, &deadline));
}

static void commit(struct gosync_msg *m)
{
	*(struct message *)m->data = next_message(VICTIM);
	CHECK(!gosync_chan_commit(chan, m));
	ADD(stage->sent[VICTIM], 1);
}

static void reserves(const struct side *unused)
{
	struct gosync_msg m;

	trace_begin();
	CHECK(!gosync_chan_reserve(chan, &m));
	commit(&m);
}

/* The second message is in line while the first is late, and must not overtake it. */
static void commits_late(const struct side *unused)
{
	struct gosync_msg m;

	CHECK(!gosync_chan_reserve(chan, &m));
	trace_begin();
	commit(&m);
	CHECK(!gosync_chan_reserve(chan, &m));
	commit(&m);
}

static void pass_victim(void)
{
	const struct gosync_chan_slot *first = (void *)stage->slots;

	pump(1);
	CHECK((LOAD(first->state.bits) & GOSYNC_STATE_PHASE) == GOSYNC_PHASE_PASSED);
}

static void receives(const struct side *unused)
{
	struct message m;
	size_t len;

	trace_begin();
	CHECK(!gosync_chan_recv(chan, &m, sizeof(m), &len));
	record(VICTIM, &m, len, 1);
}

static void takes(const struct side *unused)
{
	struct gosync_msg m;

	trace_begin();
	CHECK(!gosync_chan_take(chan, &m));
	consume(VICTIM, &m);
}

static void nacks(const struct side *unused)
{
	struct gosync_msg m;

	CHECK(!gosync_chan_take(chan, &m));
	trace_begin();
	gosync_chan_nack(chan, &m);
}

static void closes(const struct side *unused)
{
	trace_begin();
	gosync_chan_close(chan);
}

static void selects(const struct side *unused)
{
	struct gosync_msg m;
	struct gosync_case cases[] = {
		{ GOSYNC_CASE_ACQUIRE, &stage->empty },
		{ GOSYNC_CASE_TAKE, chan, .msg = &m },
	};
	int chosen;

	trace_begin();
	CHECK(!gosync_select(cases, ARRAY_SIZE(cases), &chosen) && chosen == 1);
	consume(VICTIM, &m);
}

#define SIDE(...)	(&(const struct side){ __VA_ARGS__ })
#define RECV		.receives = true, .may_lose = true
#define TAKE		.receives = true, .may_repeat = true

const struct scenario scenarios[] = {
	{ "send", SIDE(.queued = 1), sends },
	{ "send, full", SIDE(.queued = CAPACITY), sends },
	{ "send, with a receiver asleep", SIDE(.sleeper = receiver), sends },
	{ "reserve and commit", SIDE(.queued = 1), reserves },
	{ "commit, passed", SIDE(.begun = pass_victim), commits_late },
	{ "recv", SIDE(RECV, .queued = 2), receives },
	{ "recv, empty", SIDE(RECV), receives },
	{ "take and ack", SIDE(TAKE, .queued = 2), takes },
	{ "take and ack, with a sender asleep", SIDE(TAKE, .queued = CAPACITY, .sleeper = sender), takes },
	{ "nack", SIDE(.receives = true, .queued = 2), nacks },
	{ "close, with a receiver asleep", SIDE(.sleeper = receiver), closes, .flags = NEVER_HOLDS },
	{ "select, empty", SIDE(TAKE), selects },
};

const unsigned int nr_scenarios = ARRAY_SIZE(scenarios);

static unsigned long long event_of(bool receivers)
{
	return LOAD((receivers ? &chan->readable : &chan->writable)->bits);
}

void set_stage(const struct scenario *s)
{
	if (!stage)
		stage = shared_alloc(sizeof(*stage));
	memset(stage, 0, sizeof(*stage));
	side = s->side;
	chan = &stage->chan;
	CHECK(!gosync_chan_init(chan, CAPACITY, sizeof(struct message)));
	for (int i = 0; i < side->queued; i++)
		CHECK(!send_one(TRACER, NULL));
	playing = s;
}

/* Without a spin, which is only the first attempt over again. */
void play_victim(void)
{
	struct gosync_msg m;

	/* The first call joins the module, which is not what is being tried. */
	CHECK(gosync_chan_commit(chan, memset(&m, 0, sizeof(m))) == EPERM);
	stage->victim_id = __gosync_self();
	gosync_cpus = 1;
	playing->victim(side);
	STORE(stage->returned, true);
	trace_end();
}

void victim_has_begun(void)
{
	if (side->begun)
		side->begun();
	if (side->sleeper) {
		CHECK(!pthread_create(&sleeper, NULL, side->sleeper, NULL));
		CHECK(EVENTUALLY(event_of(!side->receives) & GOSYNC_WAITERS));
	}
}

bool victim_sleeps(void)
{
	unsigned long long event = event_of(side->receives);

	return (event & GOSYNC_WAITERS) && !(event & GOSYNC_EVENT_PENDING);
}

void wake_victim(void)
{
	if (side->receives)
		CHECK(!send_one(TRACER, SOON));
	else
		drain();
}

bool victim_holds(void)
{
	for (int i = 0; i < CAPACITY; i++) {
		const struct gosync_chan_slot *slot = (void *)stage->slots + i * sizeof(stage->slots) / CAPACITY;
		unsigned long long state = LOAD(slot->state.bits);

		if (state >> 32 == stage->victim_id && (state & GOSYNC_STATE_PHASE) != GOSYNC_PHASE_LATE)
			return true;
	}
	return false;
}

/* A receiver has to hear of a close, or of the victim's message, without our help. */
static void dismiss_sleeper(void)
{
	if (side->sleeper == receiver && !LOAD(chan->closed.bits)) {
		CHECK(EVENTUALLY(LOAD(stage->arrivals[0]) >= LOAD(stage->sent[VICTIM])));
		CHECK(!gosync_chan_send_until(chan, NULL, 0, SOON));
	}
	if (side->sleeper == sender)
		CHECK(EVENTUALLY(drain() && LOAD(stage->sent[SLEEPER])));
	if (side->sleeper)
		CHECK(!pthread_join(sleeper, NULL));
}

/* A slot that was skipped comes back in the next lap. */
static void check_slots(void)
{
	pump(CAPACITY);
	for (int i = 0; i <= CAPACITY && !LOAD(chan->closed.bits); i++)
		CHECK(send_one(TRACER, NULL) == (i < CAPACITY ? 0 : EBUSY));
	gosync_chan_close(chan);
	CHECK(drain() == EPIPE);
}

/* Only a call that was @cut_short excuses a message for not arriving exactly once. */
static void audit(bool cut_short)
{
	dismiss_sleeper();
	check_slots();
	for (enum party from = VICTIM; from < PARTIES; from++) {
		for (int n = 0; n < stage->begun[from]; n++) {
			int arrivals = stage->arrivals[from * PER_PARTY + n];
			bool victims = cut_short && from == TRACER && !n;

			CHECK(arrivals >= (n < stage->sent[from] && !(victims && side->may_lose)));
			CHECK(arrivals <= 1 + (victims && side->may_repeat));
		}
	}
}

void judge_death(void)
{
	audit(!LOAD(stage->returned));
}

/* For several laps, so that the others have to go past whatever the victim has. */
void judge_stop(void)
{
	pump(3 * CAPACITY);
}

void judge_end(void)
{
	audit(false);
}

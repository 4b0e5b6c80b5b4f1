// SPDX-License-Identifier: GPL-2.0
/* This 64-bit program shares locks with 32-bit and musl ones. For x86-64 only. */
#include "actor.h"
#include "peer.h"

static const struct abi {
	const char *program;
	int long_size, time_size, glibc;
} abis[] = {
	{ "robust_peer_64", 8, 8, true },
	{ "robust_peer_32", 4, 4, true },
	{ "robust_peer_32_time64", 4, 8, true },
	{ "robust_peer_musl", 8, 8, false },
};

static struct meeting *convene(void)
{
	CHECK(dup2(memfd_create("meeting", 0), STDIN_FILENO) == STDIN_FILENO);
	return grow_and_map(STDIN_FILENO, sizeof(struct meeting));
}

static pid_t start_peer(const struct abi *abi, const char *part)
{
	return CHILD(CHECK(!execlp(abi->program, abi->program, part, NULL)));
}

TEST(all_abis_exclude_each_other)
{
	struct meeting *m = convene();
	pid_t peers[ARRAY_SIZE(abis)];
	int i;

	gosync_waitgroup_add(&m->start, 1);
	for (i = 0; i < ARRAY_SIZE(abis); i++)
		peers[i] = start_peer(&abis[i], "count");
	ASSERT_TRUE(EVENTUALLY(WAITERS(&m->start) == ARRAY_SIZE(abis)));

	/* However they are scheduled, they all meet in one queue. */
	ASSERT_EQ(0, gosync_mutex_lock(&m->mutex));
	gosync_waitgroup_done(&m->start);
	ASSERT_TRUE(EVENTUALLY(WAITERS(&m->mutex) == ARRAY_SIZE(abis)));
	gosync_mutex_unlock(&m->mutex);

	for (i = 0; i < ARRAY_SIZE(abis); i++)
		ASSERT_EQ(0, reap(peers[i]));
	EXPECT_EQ(ARRAY_SIZE(abis) * PEER_ROUNDS, m->turns);
	EXPECT_EQ(ARRAY_SIZE(abis) * PEER_ROUNDS, m->writes);
}

TEST(all_abis_make_deadlines)
{
	convene();
	for (int i = 0; i < ARRAY_SIZE(abis); i++)
		EXPECT_EQ(0, reap(start_peer(&abis[i], "deadlines")));
}

FIXTURE(peer) {
	struct meeting *m;
};

FIXTURE_VARIANT(peer) {
	const struct abi *abi;
};

FIXTURE_VARIANT_ADD(peer, i386) { &abis[1] };
FIXTURE_VARIANT_ADD(peer, i386_time64) { &abis[2] };
FIXTURE_VARIANT_ADD(peer, musl) { &abis[3] };

FIXTURE_SETUP(peer)
{
	self->m = convene();
}

/* The peer was the program that it was meant to be. */
FIXTURE_TEARDOWN(peer)
{
	EXPECT_EQ(variant->abi->long_size, self->m->long_size);
	EXPECT_EQ(variant->abi->time_size, self->m->time_size);
	EXPECT_EQ(variant->abi->glibc, self->m->glibc);
}

TEST_F(peer, holds_until_it_dies)
{
	pid_t peer = start_peer(variant->abi, "hold");
	int status;

	ASSERT_EQ(peer, waitpid(peer, &status, WUNTRACED));
	ASSERT_TRUE(WIFSTOPPED(status));
	EXPECT_EQ(EBUSY, gosync_mutex_trylock(&self->m->mutex));
	EXPECT_EQ(EBUSY, gosync_rwmutex_trylock(&self->m->rw));
	kill_and_reap(peer);
	EXPECT_EQ(EOWNERDEAD, gosync_mutex_trylock(&self->m->mutex));
	EXPECT_EQ(0, gosync_rwmutex_trylock(&self->m->rw));
}

TEST_F(peer, keeps_deadlines_and_recovers)
{
	struct meeting *m = self->m;
	struct actor *holder = ACTOR(report(gosync_mutex_lock(&m->mutex)); await_cue());
	pid_t peer;

	ASSERT_EQ(0, outcome(holder));
	peer = start_peer(variant->abi, "await");
	ASSERT_TRUE(EVENTUALLY(WAITERS(&m->mutex) == 1));
	kill_and_reap(holder->pid);
	ASSERT_TRUE(EVENTUALLY(WAITERS(&m->cond) == 1));
	gosync_cond_signal(&m->cond);
	ASSERT_EQ(0, reap(peer));
}

TEST_F(peer, shares_a_region)
{
	void *mem;

	/* First the peer creates it, and then this program does. */
	ASSERT_EQ(0, reap(start_peer(variant->abi, "region")));
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, gosync_region_open(PEER_REGION, sizeof(*self->m), PEER_LAYOUT, &mem));
		if (i)
			ASSERT_EQ(0, reap(start_peer(variant->abi, "region")));
		EXPECT_EQ(1, ((struct meeting *)mem)->turns);
		ASSERT_EQ(0, unlink(PEER_REGION));
	}
}

TEST_F(peer, shares_a_channel)
{
	struct gosync_chan *c;
	pid_t peer;

	ASSERT_EQ(0, gosync_chan_open(PEER_CHANNEL, 3, 100, &c));
	peer = start_peer(variant->abi, "channel");
	ASSERT_TRUE(EVENTUALLY(LOAD(c->readable.bits) & GOSYNC_WAITERS));
	ASSERT_EQ(0, unlink(PEER_CHANNEL));
	for (int i = 0; i < PEER_ROUNDS; i++)
		ASSERT_EQ(0, gosync_chan_send(c, &i, sizeof(i)));
	gosync_chan_close(c);
	EXPECT_EQ(0, reap(peer));
}

TEST_HARNESS_MAIN

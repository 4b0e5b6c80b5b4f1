// SPDX-License-Identifier: GPL-2.0
/* The treap and the semtable's queues. gosync.ko exports neither, so they are compiled in. */
#include <linux/lockdep.h>

/* Each case has a bucket to itself, and allocates while it uses that. */
#undef lockdep_assert_held
#define lockdep_assert_held(lock)

#include "queue/cursor.c"
#include "queue/semtable.c"
#include "queue/treap.c"
#include "scene.h"

enum { ONE_TYPE, OTHER_TYPE, THIRD_TYPE };

#define KEYS	256

/* The model: node i has the i-th key in order, and is in the treap or not. */
struct model {
	struct gosync_treap treap;
	struct gosync_treap_node nodes[KEYS][2];
	struct gosync_treap_node *present[KEYS];
	u32 tickets[KEYS];
};

/* Two bits for each field, the highest at its top, where a signed comparison would go wrong. */
static struct gosync_key key_of(unsigned int i)
{
	return (struct gosync_key){
		.place.object = (void *)((unsigned long)(i >> 6 & 3) << 62),
		.place.offset = (u64)(i >> 4 & 3) << 62,
		.type = (i >> 2 & 3) << 30,
		.tag = (u64)(i & 3) << 62,
	};
}

static unsigned int next_present(const struct model *m, unsigned int i)
{
	while (i < KEYS && !m->present[i])
		i++;
	return i;
}

/* Whether the subtree is a heap, is well linked, and holds the model's nodes from *@next on. */
static bool matches(const struct model *m, const struct gosync_treap_node *node,
		    const struct gosync_treap_node *parent, unsigned int *next)
{
	unsigned int i;

	if (!node)
		return true;
	if (node->parent != parent || (parent && parent->ticket > node->ticket) ||
	    !matches(m, node->child[0], node, next))
		return false;
	i = next_present(m, *next);
	*next = i + 1;
	return i < KEYS && node == m->present[i] && node->ticket == m->tickets[i] &&
	       matches(m, node->child[1], node, next);
}

static void insert(struct model *m, unsigned int i, u32 ticket)
{
	m->present[i] = m->nodes[i];
	m->present[i]->key = key_of(i);
	m->tickets[i] = ticket;
	gosync_treap_insert(&m->treap, m->present[i], ticket);
}

static void change(struct model *m, unsigned int i, bool replace, u32 ticket)
{
	struct gosync_treap_node *old = m->present[i];

	if (!old) {
		insert(m, i, ticket);
		return;
	}
	m->present[i] = replace ? &m->nodes[i][old == m->nodes[i]] : NULL;
	if (replace)
		gosync_treap_replace(&m->treap, old, m->present[i]);
	else
		gosync_treap_remove(&m->treap, old);
	memset(old, 0x6b, sizeof(*old));
}

static void *must_alloc(struct kunit *test, size_t size)
{
	void *p = kunit_kzalloc(test, size, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, p);
	return p;
}

static void follow_model(struct kunit *test, u64 seed, u32 ticket_mask)
{
	struct model *m = must_alloc(test, sizeof(*m));
	struct rnd_state rnd;
	int step;

	prandom_seed_state(&rnd, seed);
	for (step = 0; step < 1500; step++) {
		u32 r = prandom_u32_state(&rnd);
		unsigned int next = 0, probe = (r >> 8) % KEYS;
		struct gosync_key key = key_of(probe);

		change(m, r % KEYS, r >> 30 == 0, prandom_u32_state(&rnd) & ticket_mask);
		KUNIT_ASSERT_TRUE_MSG(test, matches(m, m->treap.root, NULL, &next) &&
				      next_present(m, next) == KEYS, "seed %llu, step %d", seed, step);
		probe = next_present(m, probe);
		KUNIT_ASSERT_PTR_EQ(test, gosync_treap_ceiling(&m->treap, &key),
				    probe < KEYS ? m->present[probe] : NULL);
	}
}

static void treap_follows_model(struct kunit *test)
{
	follow_model(test, 1, U32_MAX);
	follow_model(test, 2, U32_MAX);
}

static void treap_follows_model_with_equal_tickets(struct kunit *test)
{
	follow_model(test, 3, 7);
}

static struct gosync_bucket *new_bucket(struct kunit *test)
{
	struct gosync_bucket *b = must_alloc(test, sizeof(*b));

	prandom_seed_state(&b->tickets, 1);
	return b;
}

static struct gosync_entry *open_queue(struct gosync_bucket *b, u64 offset, unsigned int type)
{
	return gosync_queue_find(b, &(struct gosync_place){ .offset = offset }, type, GOSYNC_OPEN);
}

static struct gosync_entry *join(struct kunit *test, struct gosync_bucket *b, u64 offset,
				 unsigned int type, bool at_head)
{
	struct gosync_entry *e = must_alloc(test, sizeof(*e)), *first = open_queue(b, offset, type);

	e->node.key = (struct gosync_key){ .place.offset = offset, .type = type, .tag = GOSYNC_OPEN };
	gosync_queue_add(b, first, e, at_head ? first : NULL);
	return e;
}

static void join_many(struct kunit *test, struct gosync_bucket *b, struct gosync_entry **e, int n)
{
	while (n--)
		*e++ = join(test, b, 8, ONE_TYPE, false);
}

/* Empty a queue from its head. It is to consist of @e, in that order. */
static void expect_queue(struct kunit *test, struct gosync_bucket *b, struct gosync_entry **e, int n)
{
	struct gosync_entry *first = gosync_queue_of(b, e[n - 1]);

	for (; n; n--, e++) {
		KUNIT_ASSERT_PTR_EQ(test, first, *e);
		KUNIT_EXPECT_EQ(test, first->count, n);
		first = gosync_queue_remove(b, first, first);
		KUNIT_EXPECT_FALSE(test, (*e)->queued);
	}
	KUNIT_EXPECT_NULL(test, first);
}

static void queue_is_fifo(struct kunit *test)
{
	struct gosync_bucket *b = new_bucket(test);
	struct gosync_entry *e[5];

	join_many(test, b, e, ARRAY_SIZE(e));
	expect_queue(test, b, e, ARRAY_SIZE(e));
	KUNIT_EXPECT_NULL(test, b->treap.root);
}

static void new_head_takes_over_the_node(struct kunit *test)
{
	struct gosync_bucket *b = new_bucket(test);
	struct gosync_entry *e[3];

	join_many(test, b, e + 1, 2);
	e[0] = join(test, b, 8, ONE_TYPE, true);
	KUNIT_EXPECT_PTR_EQ(test, b->treap.root, &e[0]->node);
	KUNIT_EXPECT_EQ(test, e[0]->node.ticket, e[1]->node.ticket);
	expect_queue(test, b, e, ARRAY_SIZE(e));
}

static void entry_leaves_from_anywhere(struct kunit *test)
{
	struct gosync_bucket *b = new_bucket(test);
	struct gosync_entry *e[3];
	int at;

	for (at = 0; at < 3; at++) {
		join_many(test, b, e, 3);
		gosync_queue_remove(b, e[0], e[at]);
		memmove(e + at, e + at + 1, (2 - at) * sizeof(*e));
		join_many(test, b, e + 2, 1);
		expect_queue(test, b, e, 3);
	}
}

static void closed_queues_keep_their_entries(struct kunit *test)
{
	struct gosync_bucket *b = new_bucket(test);
	struct gosync_entry *e[3][2];
	int i;

	for (i = 0; i < 2; i++) {
		join_many(test, b, e[i], 2);
		gosync_queue_close(b, e[i][0]);
		KUNIT_EXPECT_NULL(test, open_queue(b, 8, ONE_TYPE));
	}
	join_many(test, b, e[2], 2);
	for (i = 0; i < 3; i++)
		KUNIT_EXPECT_PTR_EQ(test, gosync_queue_of(b, e[i][1]), e[i][0]);
	expect_queue(test, b, e[1], 2);
	expect_queue(test, b, e[2], 2);
	expect_queue(test, b, e[0], 2);
}

static void entry_is_replaced_anywhere(struct kunit *test)
{
	struct gosync_bucket *b = new_bucket(test);
	struct gosync_entry *new, *e[3];
	int at;

	for (at = 0; at < 3; at++) {
		join_many(test, b, e, 3);
		new = must_alloc(test, sizeof(*new));
		gosync_queue_replace(b, e[0], e[at], new);
		memset(e[at], 0x6b, sizeof(*new));
		e[at] = new;
		expect_queue(test, b, e, 3);
	}
}

#define WALKED	(3 * GOSYNC_BATCH)

struct walk {
	struct gosync_bucket *bucket;
	struct gosync_entry *e[WALKED];
	unsigned int visits[WALKED];
};

/* At the end of each batch, take out the entry that the walk has seen last and the next. */
static bool visit_and_remove(struct gosync_entry *e, void *arg)
{
	struct walk *walk = arg;
	unsigned int i = e->seq - walk->e[0]->seq;

	walk->visits[i]++;
	if (i == GOSYNC_BATCH - 1 || i == 2 * GOSYNC_BATCH) {
		gosync_queue_remove(walk->bucket, walk->e[0], walk->e[i]);
		gosync_queue_remove(walk->bucket, walk->e[0], walk->e[i + 1]);
	}
	return false;
}

static void walk_sees_each_entry_that_stays_once(struct kunit *test)
{
	struct gosync_place place = { .offset = 8 };
	struct walk *walk = must_alloc(test, sizeof(*walk));
	int i;

	/* This is the copy of the table that is compiled in here. */
	walk->bucket = gosync_bucket_of(&place);
	raw_spin_lock_init(&walk->bucket->lock);
	join_many(test, walk->bucket, walk->e, WALKED);
	KUNIT_EXPECT_EQ(test, gosync_queue_walk(&place, ONE_TYPE, WALKED, visit_and_remove, walk), 0);
	for (i = 0; i < WALKED; i++)
		KUNIT_EXPECT_EQ(test, walk->visits[i], i != GOSYNC_BATCH && i != 2 * GOSYNC_BATCH + 1);
	walk->bucket->treap.root = NULL;
}

static void places_and_types_have_their_own_queues(struct kunit *test)
{
	struct gosync_bucket *b = new_bucket(test);
	struct gosync_entry *e[] = {
		join(test, b, 8, ONE_TYPE, false),
		join(test, b, 8, OTHER_TYPE, false),
		join(test, b, 16, OTHER_TYPE, false),
	};
	int i;

	KUNIT_EXPECT_NULL(test, open_queue(b, 8, THIRD_TYPE));
	KUNIT_EXPECT_NULL(test, open_queue(b, 0, ONE_TYPE));
	for (i = 0; i < ARRAY_SIZE(e); i++)
		expect_queue(test, b, e + i, 1);
}

static unsigned int depth_of(const struct gosync_treap_node *node)
{
	return node ? 1 + max(depth_of(node->child[0]), depth_of(node->child[1])) : 0;
}

static void rising_addresses_keep_the_tree_shallow(struct kunit *test)
{
	struct gosync_bucket *b = new_bucket(test);
	int i;

	for (i = 0; i < KEYS; i++)
		join(test, b, 8 * i, THIRD_TYPE, false);
	KUNIT_EXPECT_LE(test, depth_of(b->treap.root), 3 * ilog2(KEYS));
}

static struct kunit_case table_cases[] = {
	CASE(treap_follows_model),
	CASE(treap_follows_model_with_equal_tickets),
	CASE(queue_is_fifo),
	CASE(new_head_takes_over_the_node),
	CASE(entry_leaves_from_anywhere),
	CASE(entry_is_replaced_anywhere),
	CASE(walk_sees_each_entry_that_stays_once),
	CASE(closed_queues_keep_their_entries),
	CASE(places_and_types_have_their_own_queues),
	CASE(rising_addresses_keep_the_tree_shallow),
	{}
};

SUITE(table);

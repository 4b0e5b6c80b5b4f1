// SPDX-License-Identifier: GPL-2.0
#include <linux/hash.h>
#include <linux/random.h>
#include <linux/siphash.h>

#include "semtable.h"

struct gosync_bucket gosync_semtable[GOSYNC_BUCKETS];

/* Keeps a process from learning a kernel address from which locks collide. */
static u64 salt __ro_after_init;
static siphash_key_t id_key __ro_after_init;

void __init gosync_semtable_init(void)
{
	struct gosync_bucket *b;

	salt = get_random_u64();
	get_random_bytes(&id_key, sizeof(id_key));
	for (b = gosync_semtable; b < gosync_semtable + GOSYNC_BUCKETS; b++) {
		raw_spin_lock_init(&b->lock);
		prandom_seed_state(&b->tickets, get_random_u64());
	}
}

struct gosync_bucket *gosync_bucket_of(const struct gosync_place *place)
{
	u64 n = hash_64((unsigned long)place->object ^ salt, 32) + place->offset / sizeof(u64);

	return &gosync_semtable[n % GOSYNC_BUCKETS];
}

/* A name for @place that may be shown to anyone. */
u64 gosync_place_id(const struct gosync_place *place)
{
	return siphash_2u64((unsigned long)place->object, place->offset, &id_key);
}

/* The first entry of the first queue of @place and @type whose tag is at least @tag. */
struct gosync_entry *gosync_queue_find(const struct gosync_bucket *b,
				       const struct gosync_place *place, unsigned int type, u64 tag)
{
	struct gosync_key key = { .place = *place, .type = type, .tag = tag };
	struct gosync_treap_node *node = gosync_treap_ceiling(&b->treap, &key);

	if (!node || node->key.type != type || !gosync_same_place(&node->key.place, place))
		return NULL;
	return container_of(node, struct gosync_entry, node);
}

/* The first entry of the queue that @e is in. */
struct gosync_entry *gosync_queue_of(const struct gosync_bucket *b, const struct gosync_entry *e)
{
	return gosync_queue_find(b, &e->node.key.place, e->node.key.type, e->seq);
}

static void take_over(struct gosync_bucket *b, struct gosync_entry *old, struct gosync_entry *new)
{
	gosync_treap_replace(&b->treap, &old->node, &new->node);
	new->queue = old->queue;
}

/* Add @e, whose key is set, to the queue that starts with @first, or start one if that is NULL. */
void gosync_queue_add(struct gosync_bucket *b, struct gosync_entry *first, struct gosync_entry *e,
		      bool at_head)
{
	e->seq = e->node.key.tag == GOSYNC_OPEN ? b->seq++ : e->node.key.tag;
	e->queued = true;
	if (!first) {
		INIT_LIST_HEAD(&e->ring);
		e->queue = (struct gosync_queue){ .count = 1 };
		gosync_treap_insert(&b->treap, &e->node, prandom_u32_state(&b->tickets));
		return;
	}

	first->queue.count++;
	list_add_tail(&e->ring, &first->ring);
	if (at_head)
		take_over(b, first, e);
}

/* Take @e out of the queue that starts with @first. Returns what starts it now, if anything. */
struct gosync_entry *gosync_queue_remove(struct gosync_bucket *b, struct gosync_entry *first,
					 struct gosync_entry *e)
{
	e->queued = false;
	if (!--first->queue.count) {
		gosync_treap_remove(&b->treap, &e->node);
		return NULL;
	}

	if (e == first) {
		first = list_next_entry(e, ring);
		take_over(b, e, first);
	}
	list_del(&e->ring);
	return first;
}

/* Make @first a closed queue of its own. Nobody may have joined the open one at its head. */
void gosync_queue_close_first(struct gosync_bucket *b, struct gosync_entry *first, int result)
{
	gosync_queue_remove(b, first, first);
	first->node.key.tag = first->seq;
	gosync_queue_add(b, NULL, first, false);
	first->queue.result = result;
}

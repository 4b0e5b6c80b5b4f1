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
	return siphash_3u64((unsigned long)place->object, place->offset, place->serial, &id_key);
}

/* The first entry of the first queue of @place and @type whose tag is at least @tag. */
struct gosync_entry *gosync_queue_find(struct gosync_bucket *b, const struct gosync_place *place,
				       unsigned int type, u64 tag)
{
	struct gosync_treap_node *node = b->treap.root;

	lockdep_assert_held(&b->lock);
	/* Most buckets have one queue or none, and need no search. */
	if (node && (node->child[0] || node->child[1]))
		node = gosync_treap_ceiling(&b->treap, &(struct gosync_key){ *place, type, tag });
	else if (node && node->key.tag < tag)
		return NULL;
	if (!node || node->key.type != type || !gosync_same_place(&node->key.place, place))
		return NULL;
	return container_of(node, struct gosync_entry, node);
}

/*
 * Go through a bucket, whose lock may be dropped between calls. Returns the first
 * entry of the next queue that is of another place or type than @key, which starts
 * as zero and is updated. Closed queues are passed over if there is an open one.
 */
struct gosync_entry *gosync_queue_after(struct gosync_bucket *b, struct gosync_key *key)
{
	struct gosync_treap_node *node;

	key->type++;
	key->tag = 0;
	node = gosync_treap_ceiling(&b->treap, key);
	if (!node)
		return NULL;
	*key = node->key;
	return gosync_queue_find(b, &key->place, key->type, GOSYNC_OPEN) ?:
	       container_of(node, struct gosync_entry, node);
}

static void become_first(struct gosync_bucket *b, struct gosync_entry *old, struct gosync_entry *new)
{
	gosync_treap_replace(&b->treap, &old->node, &new->node);
	new->count = old->count;
	old->count = 0;
}

/*
 * Add @e, whose key is set, to the queue that starts with @first, or start one if
 * that is NULL. It goes in front of @before, or to the tail if that is NULL.
 */
void gosync_queue_add(struct gosync_bucket *b, struct gosync_entry *first, struct gosync_entry *e,
		      struct gosync_entry *before)
{
	lockdep_assert_held(&b->lock);
	e->seq = e->node.key.tag == GOSYNC_OPEN ? b->seq++ : e->node.key.tag;
	e->queued = true;
	if (!first) {
		INIT_LIST_HEAD(&e->ring);
		e->count = 1;
		gosync_treap_insert(&b->treap, &e->node, prandom_u32_state(&b->tickets));
		return;
	}

	first->count++;
	e->count = 0;
	list_add_tail(&e->ring, &(before ?: first)->ring);
	if (before == first)
		become_first(b, first, e);
}

/* Take @e out of the queue that starts with @first. Returns what starts it now, if anything. */
struct gosync_entry *gosync_queue_remove(struct gosync_bucket *b, struct gosync_entry *first,
					 struct gosync_entry *e)
{
	lockdep_assert_held(&b->lock);
	if (b->cursor == e)
		b->cursor = gosync_queue_next(first, e);
	e->queued = false;
	if (!--first->count) {
		gosync_treap_remove(&b->treap, &e->node);
		return NULL;
	}

	if (e == first) {
		first = list_next_entry(e, ring);
		become_first(b, e, first);
	}
	list_del(&e->ring);
	return first;
}

/* Give @new the position and the number of @old, in the queue that starts with @first. */
void gosync_queue_replace(struct gosync_bucket *b, struct gosync_entry *first,
			  struct gosync_entry *old, struct gosync_entry *new)
{
	lockdep_assert_held(&b->lock);
	*new = *old;
	list_add(&new->ring, &old->ring);
	list_del(&old->ring);
	old->queued = false;
	if (old == first)
		become_first(b, old, new);
	if (b->cursor == old)
		b->cursor = new;
}

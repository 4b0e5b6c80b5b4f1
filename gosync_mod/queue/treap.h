/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An intrusive treap: a search tree on the keys and a heap on random tickets,
 * and so of logarithmic depth whatever the keys. The caller does the locking.
 */
#ifndef GOSYNC_QUEUE_TREAP_H
#define GOSYNC_QUEUE_TREAP_H

#include <linux/types.h>

/**
 * struct gosync_place - names a piece of memory, not a mapping of it
 * @object: what contains it, such as a file; NULL for the kernel's own memory.
 *	It is only compared, and may have been freed.
 * @offset: in @object
 * @serial: tells @object from another that comes to lie at the same address
 */
struct gosync_place {
	const void *object;
	u64 offset;
	u64 serial;
};

/* Ordered by its fields, the first being the most significant. */
struct gosync_key {
	struct gosync_place place;
	unsigned int type;
	u64 tag;
};

struct gosync_treap_node {
	struct gosync_key key;
	struct gosync_treap_node *parent;
	struct gosync_treap_node *child[2];
	u32 ticket;
};

struct gosync_treap {
	struct gosync_treap_node *root;
};

static inline bool gosync_same_place(const struct gosync_place *a, const struct gosync_place *b)
{
	return a->object == b->object && a->offset == b->offset && a->serial == b->serial;
}

bool gosync_key_before(const struct gosync_key *a, const struct gosync_key *b);
struct gosync_treap_node *gosync_treap_ceiling(const struct gosync_treap *treap,
					       const struct gosync_key *key);
void gosync_treap_insert(struct gosync_treap *treap, struct gosync_treap_node *node, u32 ticket);
void gosync_treap_remove(struct gosync_treap *treap, struct gosync_treap_node *node);
void gosync_treap_replace(struct gosync_treap *treap, struct gosync_treap_node *old,
			  struct gosync_treap_node *new);

#endif

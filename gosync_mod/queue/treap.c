// SPDX-License-Identifier: GPL-2.0
#include "treap.h"

bool gosync_key_before(const struct gosync_key *a, const struct gosync_key *b)
{
	if (a->place.object != b->place.object)
		return (unsigned long)a->place.object < (unsigned long)b->place.object;
	if (a->place.offset != b->place.offset)
		return a->place.offset < b->place.offset;
	if (a->place.serial != b->place.serial)
		return a->place.serial < b->place.serial;
	if (a->type != b->type)
		return a->type < b->type;
	return a->tag < b->tag;
}

/* The first node that is not before @key, or NULL. */
struct gosync_treap_node *gosync_treap_ceiling(const struct gosync_treap *treap,
					       const struct gosync_key *key)
{
	struct gosync_treap_node *node = treap->root, *best = NULL;

	while (node) {
		bool before = gosync_key_before(&node->key, key);

		if (!before)
			best = node;
		node = node->child[before];
	}
	return best;
}

static struct gosync_treap_node **link_to(struct gosync_treap *treap,
					  const struct gosync_treap_node *node)
{
	struct gosync_treap_node *parent = node->parent;

	return parent ? &parent->child[parent->child[1] == node] : &treap->root;
}

static void adopt(struct gosync_treap_node *parent, int side, struct gosync_treap_node *child)
{
	parent->child[side] = child;
	if (child)
		child->parent = parent;
}

/* Make @node the parent of its parent, keeping the order of the keys. */
static void rotate_up(struct gosync_treap *treap, struct gosync_treap_node *node)
{
	struct gosync_treap_node *parent = node->parent;
	int side = parent->child[1] == node;

	*link_to(treap, parent) = node;
	node->parent = parent->parent;
	adopt(parent, side, node->child[!side]);
	adopt(node, !side, parent);
}

/* No node may have @node's key yet. The lowest ticket is at the root. */
void gosync_treap_insert(struct gosync_treap *treap, struct gosync_treap_node *node, u32 ticket)
{
	struct gosync_treap_node **link = &treap->root, *parent = NULL;

	while (*link) {
		parent = *link;
		link = &parent->child[gosync_key_before(&parent->key, &node->key)];
	}
	node->parent = parent;
	node->child[0] = NULL;
	node->child[1] = NULL;
	node->ticket = ticket;
	*link = node;

	while (node->parent && node->parent->ticket > ticket)
		rotate_up(treap, node);
}

void gosync_treap_remove(struct gosync_treap *treap, struct gosync_treap_node *node)
{
	struct gosync_treap_node *heir;

	while (node->child[0] && node->child[1])
		rotate_up(treap, node->child[node->child[1]->ticket < node->child[0]->ticket]);

	heir = node->child[0] ?: node->child[1];
	*link_to(treap, node) = heir;
	if (heir)
		heir->parent = node->parent;
}

/* @new takes over @old's key, ticket and position. */
void gosync_treap_replace(struct gosync_treap *treap, struct gosync_treap_node *old,
			  struct gosync_treap_node *new)
{
	*new = *old;
	*link_to(treap, old) = new;
	adopt(new, 0, old->child[0]);
	adopt(new, 1, old->child[1]);
}

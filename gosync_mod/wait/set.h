/* SPDX-License-Identifier: GPL-2.0 */
/* A wait for any one of several objects: what a select and a pollable descriptor share. */
#ifndef GOSYNC_WAIT_SET_H
#define GOSYNC_WAIT_SET_H

#include <linux/bitmap.h>
#include <linux/gosync_case.h>

#include "wait.h"

/**
 * struct gosync_choice - one of the things that a set waits for
 * @waiter: its place in the object's queue
 * @arg: of its wait: see struct gosync_terms
 * @index: in its set
 */
struct gosync_choice {
	struct gosync_waiter waiter;
	u64 arg;
	unsigned int index;
};

/**
 * struct gosync_set - choices, of which one task at a time takes the steps
 * @terms: of all their waits
 * @choices: the first; the owner embeds each in a struct of its own
 * @stride: the size of that struct
 * @count: how many there are
 * @joined: the choices that gosync_set_leave() has to see to
 * @pending: the choices that have a reason to take a step; changed atomically
 * @look_elsewhere: optional, for a select that also waits for things that have no
 *	queue here. Returns -EBUSY, or else sets *@chosen and returns the result.
 */
struct gosync_set {
	struct gosync_terms terms;
	struct gosync_choice *choices;
	size_t stride;
	unsigned int count;
	DECLARE_BITMAP(joined, GOSYNC_MAX_CASES);
	DECLARE_BITMAP(pending, GOSYNC_MAX_CASES);
	int (*look_elsewhere)(struct gosync_set *set, int *chosen);
};

void gosync_set_init(struct gosync_set *set, struct gosync_choice *choices, size_t stride,
		     unsigned int count);
void gosync_set_add(struct gosync_set *set, unsigned int i, const struct gosync_class *class,
		    struct gosync_ref *ref);
void gosync_set_notify(struct gosync_step *s, struct gosync_waiter *w);
bool gosync_set_step(struct gosync_set *set, unsigned int i);
int gosync_set_wait(struct gosync_set *set, unsigned int first, int *chosen);
int gosync_set_leave(struct gosync_set *set, int result, int *chosen);

static inline struct gosync_choice *gosync_choice(const struct gosync_set *set, unsigned int i)
{
	return (void *)set->choices + i * set->stride;
}

static inline struct gosync_set *gosync_set_of(const struct gosync_waiter *w)
{
	return container_of(w->sleeper, struct gosync_set, terms.sleeper);
}

#endif

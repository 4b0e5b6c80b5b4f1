/* SPDX-License-Identifier: GPL-2.0 */
/* How the core reaches an object, whether it is the kernel's own or shared with processes. */
#ifndef GOSYNC_CORE_REF_H
#define GOSYNC_CORE_REF_H

#include <linux/gosync_word.h>

#include "semtable.h"

struct gosync_ref;
struct gosync_waiter;

/**
 * struct gosync_ref_ops - what the core needs for an object that processes can write
 * @enter: make the object's words accessible for one step; may sleep. With @verify,
 *	fail if the caller's address has come to name other memory.
 * @exit: end that step; there is nothing to end if the ref has its word between steps
 * @unchanged: whether a step would be dear, the first word is as the last step left it,
 *	and nobody attended has died; may sleep
 * @alive: whether member @id lives. Called under the bucket lock.
 * @attend: have @w kicked if member @id (unless 0) dies, and woken now and then.
 *	Called under the bucket lock, for the first waiter of a queue.
 * @detach: undo every @attend of @w, which has left its queue
 * @make_spare: set the ref's spare to a record for the caller; may sleep
 */
struct gosync_ref_ops {
	int (*enter)(struct gosync_ref *ref, bool verify);
	void (*exit)(struct gosync_ref *ref);
	bool (*unchanged)(struct gosync_ref *ref);
	bool (*alive)(u32 id);
	void (*attend)(struct gosync_waiter *w, u32 id);
	void (*detach)(struct gosync_waiter *w);
	int (*make_spare)(struct gosync_ref *ref);
};

/**
 * struct gosync_ref - one call's handle on an object
 * @place: the memory's name
 * @word: the object's first word. Between steps it may be NULL.
 * @rest: the object from byte @split on, if that is in another page
 * @split: see @rest
 * @id: the caller's member id; 0 on the kernel's own objects
 * @parting: the caller releases the object in order to sleep, and will not be straight back
 * @last: the first word, as the last step through this ref left it
 * @ops: NULL on the kernel's own objects
 * @spare: a record of the caller's that is not in the table: a step may put it
 *	there, or leave here one that it has taken out
 */
struct gosync_ref {
	struct gosync_place place;
	struct gosync_word *word;
	void *rest;
	unsigned int split;
	u32 id;
	bool parting;
	u64 last;
	const struct gosync_ref_ops *ops;
	struct gosync_entry *spare;
};

/* A pointer to a ref, in the enclosing block, for an object of the kernel's own. */
#define GOSYNC_REF(w)	(&(struct gosync_ref){ .place.offset = (unsigned long)(w), .word = (w) })

static inline struct gosync_word *gosync_word_at(const struct gosync_ref *ref, size_t offset)
{
	if (ref->rest && offset >= ref->split)
		return ref->rest + offset - ref->split;
	return (void *)ref->word + offset;
}

static inline int __must_check gosync_enter(struct gosync_ref *ref, bool verify)
{
	return ref->ops ? ref->ops->enter(ref, verify) : 0;
}

static inline void gosync_exit(struct gosync_ref *ref)
{
	if (ref->ops)
		ref->ops->exit(ref);
}

static inline bool gosync_alive(const struct gosync_ref *ref, u32 id)
{
	return !ref->ops || id == ref->id || ref->ops->alive(id);
}

#endif

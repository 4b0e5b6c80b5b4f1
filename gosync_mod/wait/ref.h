/* SPDX-License-Identifier: GPL-2.0 */
/* How a call reaches an object, whether that is the kernel's own or shared with processes. */
#ifndef GOSYNC_WAIT_REF_H
#define GOSYNC_WAIT_REF_H

#include <linux/gosync_word.h>

#include "queue/semtable.h"

struct gosync_ref;
struct gosync_waiter;

/**
 * struct gosync_ref_ops - what is needed for an object that processes can write
 * @enter: make the object's words accessible for one step; may sleep. It fails if
 *	the caller's address has come to name other memory.
 * @exit: end that access
 * @unchanged: whether the first word is as this ref's last step left it, and the
 *	member that @watch was given still lives. Unlike a step, this dirties no
 *	page of a file. It may sleep.
 * @alive: whether member @id lives. Called under the bucket lock.
 * @deaths: a count of the members that have died
 * @watch: have the queue of @w woken when member @id (unless 0) dies, and its first
 *	waiter look at the object now and then. Fails if @id is dead already.
 *	Called under the bucket lock.
 * @make_spare: set the ref's spare to a record for the caller; may sleep
 * @give_spare: try to make that record member @id's. Called under the bucket lock.
 * @make_placeholder: try to set the ref's placeholder; may sleep
 */
struct gosync_ref_ops {
	int (*enter)(struct gosync_ref *ref);
	void (*exit)(struct gosync_ref *ref);
	bool (*unchanged)(struct gosync_ref *ref);
	bool (*alive)(u32 id);
	u32 (*deaths)(void);
	bool (*watch)(struct gosync_waiter *w, u32 id);
	int (*make_spare)(struct gosync_ref *ref);
	bool (*give_spare)(struct gosync_ref *ref, u32 id);
	void (*make_placeholder)(struct gosync_ref *ref);
};

/**
 * struct gosync_ref - one call's handle on an object
 * @place: the memory's name
 * @ops: NULL on the kernel's own objects
 * @id: the caller's member id; 0 on the kernel's own objects
 * @private: no other process can reach the memory
 * @on_disk: the memory is a disk file's, which may be written only within a step
 * @needs_spare: the last step could not go on without @spare
 * @shape: for a class whose objects come in several sizes; 0 for the usual one
 * @split: see @rest
 * @word: during a step: the object's first word
 * @rest: during a step: the object from byte @split on, if that is in another page
 * @page: during a step: the page of @word, unless the object is the kernel's own
 * @view: the first word between steps, or NULL. A process's memory may move, so
 *	its waiter has a view only while it is awake: see gosync_wake(). The lapse
 *	timer may set STARVING through it, if the memory is shared RAM or the kernel's.
 * @view_page: if not NULL, a reference that keeps @view valid
 * @last: the first word, as the last step through this ref left it
 * @spare: a record of the caller's that is not in the table: a step may put it
 *	there, or leave here one that it has taken out
 * @placeholder: a waiter that outlives the call, to keep the caller's place in
 *	the queue while a signal handler runs; or NULL
 */
struct gosync_ref {
	struct gosync_place place;
	const struct gosync_ref_ops *ops;
	u32 id;
	bool private;
	bool on_disk;
	bool needs_spare;
	u8 shape;
	unsigned int split;
	struct gosync_word *word;
	void *rest;
	struct page *page;
	struct gosync_word *view;
	struct page *view_page;
	u64 last;
	struct gosync_entry *spare;
	struct gosync_waiter *placeholder;
};

/* A pointer to a ref, in the enclosing block, for an object of the kernel's own. */
#define GOSYNC_REF(w) \
	(&(struct gosync_ref){ .place.offset = (unsigned long)(w), .word = (w), .view = (w) })

static inline struct gosync_word *gosync_word_at(const struct gosync_ref *ref, size_t offset)
{
	if (ref->rest && offset >= ref->split)
		return ref->rest + offset - ref->split;
	return (void *)ref->word + offset;
}

static inline int __must_check gosync_enter(struct gosync_ref *ref)
{
	return ref->ops ? ref->ops->enter(ref) : 0;
}

static inline void gosync_exit(struct gosync_ref *ref)
{
	if (ref->ops)
		ref->ops->exit(ref);
}

#endif

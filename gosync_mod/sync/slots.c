// SPDX-License-Identifier: GPL-2.0
/*
 * All of this runs with the lock's word frozen, so no reader can get in. But
 * readers still leave, and some join a slot only to see the word and leave
 * again. So a slot is changed as the word is: seized, and then stored.
 */
#include <linux/hash.h>

#include "owner.h"
#include "record.h"
#include "slots.h"

/* How often to search shared slots for a hold. A process could keep changing them for ever. */
#define SHARED_PASSES	4

static unsigned int nr_slots(const struct gosync_step *s)
{
	return GOSYNC_SHAPE_SLOTS(s->ref->shape);
}

static struct gosync_word *slot_at(const struct gosync_step *s, unsigned int i)
{
	return gosync_word_at(s->ref, (GOSYNC_SHAPE_FIRST(s->ref->shape) + i) * sizeof(struct gosync_word));
}

static void store_slot(struct gosync_word *slot, u64 value)
{
	/* Passes on what departed readers did. Pairs with __gosync_slots_in_use(). */
	smp_store_release(&slot->bits, value);
}

unsigned int gosync_home_slot(const struct gosync_ref *ref)
{
	return __gosync_first_slot(ref->shape, ref->ops ? ref->id : raw_smp_processor_id());
}

/* A dead reader's slot has nobody left to change it. */
static bool purge(struct gosync_step *s, struct gosync_word *slot, u64 value)
{
	if (gosync_alive(s->ref, GOSYNC_GET(GOSYNC_OWNER, value)))
		return false;

	/* But it may have left, and another come, since we read @value. */
	value = gosync_seize(slot, GOSYNC_SLOT_WRITER);
	if (!gosync_alive(s->ref, GOSYNC_GET(GOSYNC_OWNER, value)))
		value &= GOSYNC_SLOT_VERSION;
	store_slot(slot, value);
	return !(value & GOSYNC_SLOT_COUNT);
}

/*
 * A small lock's few slots soon all belong to readers that were preempted inside,
 * and those that run would need the module for every hold. So the caller takes a
 * slot over, and it is the hold there that becomes a record. Which readers run is
 * not known, but a wrong choice costs one of them no more than the caller saves.
 */
static bool evict(struct gosync_step *s)
{
	struct gosync_word *slot = slot_at(s, hash_64(s->now, 16) % nr_slots(s));
	u64 value = gosync_seize(slot, GOSYNC_SLOT_WRITER);
	u32 id = GOSYNC_GET(GOSYNC_OWNER, value);
	bool moved = (value & GOSYNC_SLOT_COUNT) == 1 && s->ref->ops->give_spare(s->ref, id);

	if (moved) {
		gosync_record_add(s, GOSYNC_Q_READ_HOLD, id);
		value = __gosync_slot_joined(value - 1, s->ref->id);
	}
	store_slot(slot, value);
	return moved;
}

/* Count the caller as a reader. Fails if that takes a record, and the ref has no spare. */
bool gosync_reader_add(struct gosync_step *s)
{
	unsigned int n, i = gosync_home_slot(s->ref);
	u32 id = s->ref->id;

	for (n = 0; n < nr_slots(s); n++, i = __gosync_next_slot(s->ref->shape, i)) {
		struct gosync_word *slot = slot_at(s, i);
		u64 value = __gosync_peek(slot);
		bool room = __gosync_slot_has_room(value, id);

		if (!room && (n >= GOSYNC_LINE_SLOTS || !purge(s, slot, value)))
			continue;
		value = gosync_seize(slot, GOSYNC_SLOT_WRITER);
		room = __gosync_slot_has_room(value, id);
		store_slot(slot, room ? __gosync_slot_joined(value, id) : value);
		if (room) {
			s->state |= i % __gosync_stride(s->ref->shape) ? GOSYNC_RWMUTEX_CROWDED : 0;
			return true;
		}
	}

	s->ref->needs_spare = !s->ref->spare;
	if (s->ref->needs_spare)
		return false;
	if (!s->ref->shape || s->ref->private || !evict(s))
		gosync_record_add(s, GOSYNC_Q_READ_HOLD, id);
	return true;
}

/* In private memory a forked child releases what it has inherited, under whatever id. */
static bool counts(const struct gosync_step *s, u64 value, u32 id)
{
	return s->ref->private ? value & GOSYNC_SLOT_COUNT : __gosync_slot_counts(value, id);
}

/* One pass from slot @i on. *@sum is the same for two passes only if no reader came between. */
static bool leave_slot(struct gosync_step *s, u32 id, unsigned int i, u64 *sum)
{
	unsigned int n;

	for (n = 0, *sum = 0; n < nr_slots(s); n++, i = __gosync_next_slot(s->ref->shape, i)) {
		struct gosync_word *slot = slot_at(s, i);
		u64 value = __gosync_load(slot);
		bool found = counts(s, value, id);

		if (found) {
			value = gosync_seize(slot, GOSYNC_SLOT_WRITER);
			found = counts(s, value, id);
			store_slot(slot, value - found);
		}
		if (found)
			return true;
		*sum += value & GOSYNC_SLOT_VERSION;
	}
	return false;
}

/*
 * Drop one of member @id's read holds, from @slot if it can. Another thread may
 * take our count and leave us its own in a slot that we have passed, so only two
 * equal passes prove that there is none.
 */
int gosync_reader_remove(struct gosync_step *s, u32 id, unsigned int slot)
{
	u64 sum, last = U64_MAX;
	int pass;

	for (pass = 0; !leave_slot(s, id, slot, &sum); pass++, last = sum) {
		if (s->ref->ops && gosync_record_spend(s, GOSYNC_Q_READ_HOLD, id))
			break;
		if (sum == last)
			return -EPERM;
		if (s->ref->ops && pass == SHARED_PASSES)
			return -EAGAIN;
	}
	s->released = true;
	return 0;
}

/*
 * Whether a live reader is inside. If so, *@id is one whose leaving will be a
 * step: it holds by a record, or its slot is left seized.
 */
bool gosync_reader_find(struct gosync_step *s, u32 *id)
{
	unsigned int i, stride = s->state & GOSYNC_RWMUTEX_CROWDED ? 1 : __gosync_stride(s->ref->shape);

	for (i = 0; i < nr_slots(s); i += stride) {
		struct gosync_word *slot = slot_at(s, i);
		u64 value = __gosync_load(slot);

		if (!(value & GOSYNC_SLOT_COUNT))
			continue;
		value = gosync_seize(slot, GOSYNC_SLOT_WRITER);
		*id = GOSYNC_GET(GOSYNC_OWNER, value);
		if ((value & GOSYNC_SLOT_COUNT) && gosync_alive(s->ref, *id))
			return true;
		store_slot(slot, value & GOSYNC_SLOT_VERSION);
	}

	*id = gosync_record_holder(s, GOSYNC_Q_READ_HOLD);
	return *id;
}

/* Whether a slot counts member @id. */
bool gosync_has_slot(struct gosync_step *s, u32 id)
{
	unsigned int i;

	for (i = 0; i < nr_slots(s); i++) {
		if (__gosync_slot_counts(__gosync_load(slot_at(s, i)), id))
			return true;
	}
	return false;
}

/* Empty the slots that a forked child has inherited, in its private copy of the lock. */
void gosync_drop_inherited_readers(struct gosync_step *s)
{
	unsigned int i;
	u64 value;

	for (i = 0; i < nr_slots(s); i++) {
		value = gosync_seize(slot_at(s, i), GOSYNC_SLOT_WRITER);
		store_slot(slot_at(s, i),
			   __gosync_slot_counts(value, s->ref->id) ? value : value & GOSYNC_SLOT_VERSION);
	}
}

// SPDX-License-Identifier: GPL-2.0
/*
 * All of this runs with the lock's word frozen, so no reader can get in. But
 * readers still leave, and some join a slot only to see the word and leave
 * again. So a slot is changed as the word is: seized, and then stored.
 */
#include "owner.h"
#include "record.h"
#include "slots.h"

/* How often to search shared slots for a hold. A process could keep changing them for ever. */
#define SHARED_PASSES	4

static struct gosync_word *slot_at(const struct gosync_step *s, unsigned int i)
{
	return gosync_word_at(s->ref, offsetof(struct gosync_rwmutex, slots[i]));
}

static void store_slot(struct gosync_word *slot, u64 value)
{
	/* Passes on what departed readers did. Pairs with __gosync_has_readers(). */
	smp_store_release(&slot->bits, value);
}

unsigned int gosync_home_slot(const struct gosync_ref *ref)
{
	return __gosync_home_slot(ref->ops ? ref->id : raw_smp_processor_id());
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

/* Count the caller as a reader. Fails if that takes a record, and the ref has no spare. */
bool gosync_reader_add(struct gosync_step *s)
{
	unsigned int n, i = gosync_home_slot(s->ref);
	u32 id = s->ref->id;

	for (n = 0; n < GOSYNC_RWMUTEX_SLOTS; n++, i = __gosync_next_slot(i)) {
		struct gosync_word *slot = slot_at(s, i);
		u64 value = __gosync_peek(slot);
		bool room = __gosync_slot_has_room(value, id);

		if (!room && (n >= GOSYNC_LINE_SLOTS || !purge(s, slot, value)))
			continue;
		value = gosync_seize(slot, GOSYNC_SLOT_WRITER);
		room = __gosync_slot_has_room(value, id);
		store_slot(slot, room ? __gosync_slot_joined(value, id) : value);
		if (room) {
			s->state |= i % GOSYNC_LINE_SLOTS ? GOSYNC_RWMUTEX_CROWDED : 0;
			return true;
		}
	}

	s->ref->needs_spare = !s->ref->spare;
	if (s->ref->needs_spare)
		return false;
	gosync_record_add(s, GOSYNC_Q_READ_HOLD);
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

	for (n = 0, *sum = 0; n < GOSYNC_RWMUTEX_SLOTS; n++, i = __gosync_next_slot(i)) {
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
	unsigned int i, stride = s->state & GOSYNC_RWMUTEX_CROWDED ? 1 : GOSYNC_LINE_SLOTS;

	for (i = 0; i < GOSYNC_RWMUTEX_SLOTS; i += stride) {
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

	for (i = 0; i < GOSYNC_RWMUTEX_SLOTS; i++) {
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

	for (i = 0; i < GOSYNC_RWMUTEX_SLOTS; i++) {
		value = gosync_seize(slot_at(s, i), GOSYNC_SLOT_WRITER);
		store_slot(slot_at(s, i),
			   __gosync_slot_counts(value, s->ref->id) ? value : value & GOSYNC_SLOT_VERSION);
	}
}

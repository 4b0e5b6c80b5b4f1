/* SPDX-License-Identifier: GPL-2.0 */
/* Who holds an RWMutex for reading: its slots, and the records of readers beyond them. */
#ifndef GOSYNC_SYNC_SLOTS_H
#define GOSYNC_SYNC_SLOTS_H

#include "wait/step.h"

unsigned int gosync_home_slot(const struct gosync_ref *ref);
bool gosync_reader_add(struct gosync_step *s);
int gosync_reader_remove(struct gosync_step *s, u32 id, unsigned int slot);
bool gosync_reader_find(struct gosync_step *s, u32 *id);
bool gosync_has_slot(struct gosync_step *s, u32 id);
void gosync_drop_inherited_readers(struct gosync_step *s);

#endif

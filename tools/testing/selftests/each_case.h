/* SPDX-License-Identifier: GPL-2.0 */
/* The fixture "each": a stage and, as in waiting_test.c, an object of each kind that is blocked. */
#ifndef GOSYNC_SELFTESTS_EACH_CASE_H
#define GOSYNC_SELFTESTS_EACH_CASE_H

#include "sets.h"

FIXTURE(each) {
	struct stage *s;
	struct gosync_rwmutex *object;
	struct gosync_case cases[2];	/* the stage's semaphore, and the object */
};

FIXTURE_VARIANT(each) {
	const struct kind *kind;
	unsigned int op;
};

#define ADD_CASE(name, op)	FIXTURE_VARIANT_ADD(each, name) { &name##_kind, GOSYNC_CASE_##op }

ADD_CASE(mutex, LOCK);
ADD_CASE(sema, ACQUIRE);
ADD_CASE(writer, WLOCK);
ADD_CASE(writer_behind_reader, WLOCK);
ADD_CASE(reader, RLOCK);
ADD_CASE(waitgroup, WAIT);

FIXTURE_SETUP(each)
{
	self->s = new_stage();
	self->object = &self->s->rw;
	self->cases[0] = (struct gosync_case)TOKEN(&self->s->sema);
	self->cases[1] = (struct gosync_case){ variant->op, self->object };
	variant->kind->block(self->object);
}

FIXTURE_TEARDOWN(each)
{
}

#endif

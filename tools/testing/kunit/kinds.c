// SPDX-License-Identifier: GPL-2.0
/* Every wait of the kernel API, behind one interface. */
#include "scene.h"

/* Call the form of @fn that the actor asks for. */
#define WAIT(a, fn, ...)						\
	((a)->how == INTERRUPTIBLE ? fn##_interruptible(__VA_ARGS__) :	\
	 (a)->how == KILLABLE ? fn##_killable(__VA_ARGS__) :		\
	 (a)->how == TIMED ? fn##_timeout(__VA_ARGS__, (a)->timeout) :	\
	 (fn(__VA_ARGS__), 0))

static void closed_already(struct objects *o)
{
}

static void close_mutex(struct objects *o)
{
	gosync_mutex_lock(&o->mutex);
}

static int wait_mutex(struct actor *a)
{
	return WAIT(a, gosync_mutex_lock, &a->scene->o->mutex);
}

static void open_mutex(struct objects *o)
{
	gosync_mutex_unlock(&o->mutex);
}

static int wait_sema(struct actor *a)
{
	return WAIT(a, gosync_sema_acquire, &a->scene->o->sema);
}

static void open_all_sema(struct objects *o, unsigned int n)
{
	gosync_sema_release(&o->sema, n);
}

static void open_sema(struct objects *o)
{
	open_all_sema(o, 1);
}

static void close_as_writer(struct objects *o)
{
	gosync_rwmutex_lock(&o->rw);
}

static void close_as_reader(struct objects *o)
{
	gosync_rwmutex_rlock(&o->rw);
}

static int wait_writer(struct actor *a)
{
	return WAIT(a, gosync_rwmutex_lock, &a->scene->o->rw);
}

static int wait_reader(struct actor *a)
{
	return WAIT(a, gosync_rwmutex_rlock, &a->scene->o->rw);
}

static void open_rwmutex(struct objects *o)
{
	if (bits_of(&o->rw.word) & GOSYNC_LOCKED)
		gosync_rwmutex_unlock(&o->rw);
	else
		gosync_rwmutex_runlock(&o->rw);
}

static void open_all_rwmutex(struct objects *o, unsigned int n)
{
	gosync_rwmutex_unlock(&o->rw);
}

static void close_waitgroup(struct objects *o)
{
	gosync_waitgroup_add(&o->wg, 1);
}

static int wait_waitgroup(struct actor *a)
{
	return WAIT(a, gosync_waitgroup_wait, &a->scene->o->wg);
}

static void open_waitgroup(struct objects *o)
{
	gosync_waitgroup_done(&o->wg);
}

static void open_all_waitgroup(struct objects *o, unsigned int n)
{
	open_waitgroup(o);
}

/* If a Cond wait returns without its lock, the unlock after it warns. */
static int wait_cond(struct actor *a)
{
	struct objects *o = a->scene->o;
	int err;

	gosync_mutex_lock(&o->mutex);
	err = WAIT(a, gosync_cond_wait, &o->cond, &o->mutex);
	gosync_mutex_unlock(&o->mutex);
	return err;
}

static int wait_cond_read(struct actor *a)
{
	struct objects *o = a->scene->o;
	int err;

	gosync_rwmutex_rlock(&o->rw);
	err = WAIT(a, gosync_cond_wait_read, &o->cond, &o->rw);
	gosync_rwmutex_runlock(&o->rw);
	return err;
}

static int wait_cond_write(struct actor *a)
{
	struct objects *o = a->scene->o;
	int err;

	gosync_rwmutex_lock(&o->rw);
	err = WAIT(a, gosync_cond_wait_write, &o->cond, &o->rw);
	gosync_rwmutex_unlock(&o->rw);
	return err;
}

static void open_cond(struct objects *o)
{
	gosync_cond_signal(&o->cond);
}

static void open_all_cond(struct objects *o, unsigned int n)
{
	gosync_cond_broadcast(&o->cond);
}

#define AT(object)	offsetof(struct objects, object.word)

const struct kind kinds[NR_KINDS] = {
	[MUTEX] = { "mutex", AT(mutex), close_mutex, wait_mutex, open_mutex },
	[SEMA] = { "sema", AT(sema), closed_already, wait_sema, open_sema, open_all_sema },
	[WRITER] = { "writer", AT(rw), close_as_writer, wait_writer, open_rwmutex },
	[WRITER_AFTER_READER] = { "writer after reader", AT(rw), close_as_reader, wait_writer,
				  open_rwmutex },
	[READER] = { "reader", AT(rw), close_as_writer, wait_reader, open_rwmutex,
		     open_all_rwmutex, true },
	[WAITGROUP] = { "waitgroup", AT(wg), close_waitgroup, wait_waitgroup, open_waitgroup,
			open_all_waitgroup, true },
	[COND] = { "cond", AT(cond), closed_already, wait_cond, open_cond, open_all_cond },
	[COND_READ] = { "cond of a reader", AT(cond), closed_already, wait_cond_read, open_cond,
			open_all_cond },
	[COND_WRITE] = { "cond of a writer", AT(cond), closed_already, wait_cond_write, open_cond,
			 open_all_cond },
};

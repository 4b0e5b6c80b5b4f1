// SPDX-License-Identifier: GPL-2.0
/* For mixup.sh. Each marked call compiles, unless MIX_UP swaps the plain and the shared types. */
#include <gosync/gosync.h>
#include <gosync/shared.h>

#ifdef MIX_UP
#define PLAIN(type)	gosync_shared_##type
#define SHARED(type)	gosync_##type
#else
#define PLAIN(type)	gosync_##type
#define SHARED(type)	gosync_shared_##type
#endif

struct plain {
	struct PLAIN(mutex) m;
	struct PLAIN(rwmutex) rw;
	struct PLAIN(sema) sema;
	struct PLAIN(cond) cond;
	struct PLAIN(waitgroup) wg;
	struct PLAIN(once) once;
};

struct shared {
	struct SHARED(mutex) m;
	struct SHARED(rwmutex) rw;
	struct SHARED(sema) sema;
	struct SHARED(cond) cond;
	struct SHARED(waitgroup) wg;
	struct SHARED(once) once;
};

static int __maybe_unused use_plain(struct plain *p, int (*fn)(void *arg))
{
	gosync_mutex_lock(&p->m);				/* plain */
	gosync_rwmutex_rlock(&p->rw);				/* plain */
	gosync_sema_acquire(&p->sema);				/* plain */
	gosync_cond_signal(&p->cond);				/* plain */
	gosync_waitgroup_wait(&p->wg);				/* plain */
	return gosync_once_do(&p->once, fn, NULL);		/* plain */
}

static int __maybe_unused use_shared(struct shared *s, int (*fn)(void *arg))
{
	return gosync_shared_mutex_lock(&s->m, HZ) ?:		/* shared */
	       gosync_shared_rwmutex_rlock(&s->rw, HZ) ?:	/* shared */
	       gosync_shared_sema_acquire(&s->sema, HZ) ?:	/* shared */
	       gosync_shared_cond_signal(&s->cond) ?:		/* shared */
	       gosync_shared_waitgroup_wait(&s->wg, HZ) ?:	/* shared */
	       gosync_shared_once_do(&s->once, fn, NULL, HZ);	/* shared */
}

/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Go's synchronisation primitives, for the kernel. An object of all-zero bytes
 * is ready for use and needs no destruction. It must not be copied once used.
 */
#ifndef GOSYNC_GOSYNC_H
#define GOSYNC_GOSYNC_H

#include <gosync/chan.h>
#include <gosync/cond.h>
#include <gosync/lockdep.h>
#include <gosync/mutex.h>
#include <gosync/once.h>
#include <gosync/rwmutex.h>
#include <gosync/select.h>
#include <gosync/sema.h>
#include <gosync/shared.h>
#include <gosync/waitgroup.h>

#endif

/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM gosync

#if !defined(GOSYNC_WAIT_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define GOSYNC_WAIT_TRACE_H

#include <linux/gosync_inspect.h>
#include <linux/tracepoint.h>

#include "queue/semtable.h"

/* Every event names its object by gosync_place_id(), which gives no address away. */
#define GOSYNC_TRACE_FIELDS	__field(u64, lock) __field(u32, type)
#define GOSYNC_TRACE_ASSIGN	(__entry->lock = gosync_place_id(place), __entry->type = type)
#define GOSYNC_TRACE_ARGS	__entry->lock, __print_symbolic(__entry->type, __GOSYNC_TYPE_NAMES)

TRACE_EVENT(gosync_wait_begin,
	    TP_PROTO(const struct gosync_place *place, u32 type),
	    TP_ARGS(place, type),
	    TP_STRUCT__entry(GOSYNC_TRACE_FIELDS),
	    TP_fast_assign(GOSYNC_TRACE_ASSIGN;),
	    TP_printk("lock=%016llx type=%s", GOSYNC_TRACE_ARGS));

TRACE_EVENT(gosync_wait_end,
	    TP_PROTO(const struct gosync_place *place, u32 type, int result, s64 delay_ns),
	    TP_ARGS(place, type, result, delay_ns),
	    TP_STRUCT__entry(GOSYNC_TRACE_FIELDS __field(int, result) __field(s64, delay_ns)),
	    TP_fast_assign(GOSYNC_TRACE_ASSIGN;
			   __entry->result = result;
			   __entry->delay_ns = delay_ns;),
	    TP_printk("lock=%016llx type=%s result=%d delay_ns=%lld", GOSYNC_TRACE_ARGS,
		      __entry->result, __entry->delay_ns));

/* @delay_ns is summed over the waiters, since the last such event of their queue. */
TRACE_EVENT(gosync_wake,
	    TP_PROTO(const struct gosync_place *place, u32 type, u32 waiters, s64 delay_ns,
		     bool handoff),
	    TP_ARGS(place, type, waiters, delay_ns, handoff),
	    TP_STRUCT__entry(GOSYNC_TRACE_FIELDS __field(u32, waiters) __field(s64, delay_ns)
			     __field(bool, handoff)),
	    TP_fast_assign(GOSYNC_TRACE_ASSIGN;
			   __entry->waiters = waiters;
			   __entry->delay_ns = delay_ns;
			   __entry->handoff = handoff;),
	    TP_printk("lock=%016llx type=%s waiters=%u delay_ns=%lld handoff=%d", GOSYNC_TRACE_ARGS,
		      __entry->waiters, __entry->delay_ns, __entry->handoff));

TRACE_EVENT(gosync_starving,
	    TP_PROTO(const struct gosync_place *place, u32 type, bool on),
	    TP_ARGS(place, type, on),
	    TP_STRUCT__entry(GOSYNC_TRACE_FIELDS __field(bool, on)),
	    TP_fast_assign(GOSYNC_TRACE_ASSIGN;
			   __entry->on = on;),
	    TP_printk("lock=%016llx type=%s on=%d", GOSYNC_TRACE_ARGS, __entry->on));

TRACE_EVENT(gosync_owner_died,
	    TP_PROTO(const struct gosync_place *place, u32 type, u32 member),
	    TP_ARGS(place, type, member),
	    TP_STRUCT__entry(GOSYNC_TRACE_FIELDS __field(u32, member)),
	    TP_fast_assign(GOSYNC_TRACE_ASSIGN;
			   __entry->member = member;),
	    TP_printk("lock=%016llx type=%s member=%u", GOSYNC_TRACE_ARGS, __entry->member));

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH wait
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>

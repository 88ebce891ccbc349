/* SPDX-License-Identifier: GPL-2.0-only */
/* The events under events/ustack. Saved traces hold these fields, so they keep their meaning. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM ustack

#if !defined(_USTACK_FTRACE_EVENTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define _USTACK_FTRACE_EVENTS_H

#include <linux/sched.h>
#include <linux/tracepoint.h>

#include "base/end_names.h"
#include "include/ustack.h"

/* A trigger fired. If the request was refused, @error says why and the cookie is 0. */
TRACE_EVENT(ustack_request,
	TP_PROTO(u64 cookie, int error, const char *trigger),
	TP_ARGS(cookie, error, trigger),

	TP_STRUCT__entry(
		__field(u64, cookie)
		__field(int, error)
		__field(pid_t, tgid)
		__array(char, comm, TASK_COMM_LEN)
		__string(trigger, trigger)
	),

	TP_fast_assign(
		__entry->cookie = cookie;
		__entry->error = error;
		__entry->tgid = current->tgid;
		strscpy_pad(__entry->comm, current->comm, TASK_COMM_LEN);
		strscpy(__get_str(trigger), trigger, __get_dynamic_array_len(trigger));
	),

	TP_printk("cookie=0x%llx trigger=%s%s", __entry->cookie, __get_str(trigger),
		  __entry->error ? " refused" : "")
);

/*
 * One part of the answer to a cookie. Parts count from 1, all but the last have
 * @more, and their @frames joined give a line for each frame.
 */
TRACE_EVENT(ustack_stack,
	TP_PROTO(u64 cookie, const struct ustack_stacktrace *trace, unsigned int part, bool more,
		 const char *frames, size_t length),
	TP_ARGS(cookie, trace, part, more, frames, length),

	TP_STRUCT__entry(
		__field(u64, cookie)
		__field(u32, nr_frames)
		__field(u32, part)
		__field(u16, end)
		__field(u16, more)
		__field(pid_t, tgid)
		__array(char, comm, TASK_COMM_LEN)
		__string_len(frames, frames, length)
	),

	TP_fast_assign(
		__entry->cookie = cookie;
		__entry->nr_frames = trace->nr;
		__entry->part = part;
		__entry->end = trace->end;
		__entry->more = more;
		__entry->tgid = current->tgid;
		strscpy_pad(__entry->comm, current->comm, TASK_COMM_LEN);
		memcpy_and_pad(__get_str(frames), length + 1, frames, length, 0);
	),

	TP_printk("cookie=0x%llx end=%s frames=%u part=%u%s%s", __entry->cookie,
		  show_ustack_end(__entry->end), __entry->nr_frames, __entry->part,
		  __entry->more ? " continued" : "", __get_str(frames))
);

#endif /* _USTACK_FTRACE_EVENTS_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH consumers/ftrace
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE events
#include <trace/define_trace.h>

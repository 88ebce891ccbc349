/* SPDX-License-Identifier: GPL-2.0-only */
/* The PMU's samples, from the timer to perf's buffer. */
#ifndef _USTACK_PMU_STREAM_H
#define _USTACK_PMU_STREAM_H

#include <linux/perf_event.h>

#include "include/ustack.h"

void ustack_streams_init(void);

/* May sleep. */
bool ustack_tool_would_unwind(const struct perf_event_attr *attr);
int ustack_stream_join(struct perf_event *event, u32 sources);
void ustack_stream_leave(struct perf_event *event);

/* On the event's CPU, with interrupts off. */
void ustack_stream_schedule_in(struct perf_event *event);
void ustack_stream_schedule_out(struct perf_event *event);
u64 ustack_stream_sample(struct perf_event *event, struct pt_regs *regs, u64 period);

#endif /* _USTACK_PMU_STREAM_H */

// SPDX-License-Identifier: GPL-2.0-only
/* Compiles if a task has one perf context for all PMUs. */
#include <linux/perf_event.h>

struct perf_event_context *probe(struct task_struct *task);

struct perf_event_context *probe(struct task_struct *task)
{
	return task->perf_event_ctxp;
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeping a module's PMU out of a task's perf context.
 *
 * Before Linux 6.2, a context points to the PMU of its first event until the task
 * exits, and holds no reference. Each task switch would use that PMU after rmmod. So a
 * short-lived event of the kernel's own comes first, and makes the context.
 */
#include <linux/module.h>

#include "compat/perf.h"

/* From event_init() of a PMU in the software context. */
int ustack_perf_prepare_context(struct perf_event *event)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
	};
	struct perf_event *first;

	/* A child's context takes its parent's PMU. */
	if (__is_defined(USTACK_HAVE_PERF_SINGLE_CONTEXT) || event->parent ||
	    !(event->attach_state & PERF_ATTACH_TASK))
		return 0;
	first = perf_event_create_kernel_counter(&attr, -1, event->hw.target, NULL, NULL);
	return IS_ERR(first) ? PTR_ERR(first) : perf_event_release_kernel(first);
}

/* From the event's destroy(). A setuid execve may have dropped the context that was prepared. */
void ustack_perf_leave_context(struct perf_event *event)
{
#ifndef USTACK_HAVE_PERF_SINGLE_CONTEXT
	if (event->ctx && event->ctx->pmu == event->pmu)
		__module_get(THIS_MODULE);
#endif
}

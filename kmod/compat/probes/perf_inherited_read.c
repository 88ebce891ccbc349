// SPDX-License-Identifier: GPL-2.0-only
/* Compiles if inherited events may sample their counts, which keeps them with their task. */
#include <linux/perf_event.h>

void *probe(struct perf_event_context *context);

void *probe(struct perf_event_context *context)
{
	return &context->nr_no_switch_fast;
}

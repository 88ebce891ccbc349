// SPDX-License-Identifier: GPL-2.0-only
/* Compiles if perf_allow_kernel() takes the event's attributes. */
#include <linux/perf_event.h>

int probe(struct perf_event_attr *attr);

int probe(struct perf_event_attr *attr)
{
	return perf_allow_kernel(attr);
}

// SPDX-License-Identifier: GPL-2.0-only
/* Compiles if a PMU may fill in any field of a sample. */
#include <linux/perf_event.h>

u64 probe(struct perf_sample_data *data);

u64 probe(struct perf_sample_data *data)
{
	return data->dyn_size;
}

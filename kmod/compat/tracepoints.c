// SPDX-License-Identifier: GPL-2.0-only
/* Probes on tracepoints that the kernel does not export. */
#include <linux/string.h>
#include <linux/tracepoint.h>

#include "compat/tracepoints.h"

struct search {
	const char *name;
	struct tracepoint *found;
};

static void match_tracepoint(struct tracepoint *tracepoint, void *data)
{
	struct search *search = data;

	if (!strcmp(tracepoint->name, search->name))
		search->found = tracepoint;
}

static struct tracepoint *tracepoint_of(const struct ustack_probe *probe)
{
	struct search search = { probe->tracepoint };

	for_each_kernel_tracepoint(match_tracepoint, &search);
	return search.found;
}

/* In reverse order. Returns once none is running. */
void ustack_tracepoints_detach(const struct ustack_probe *probes, size_t count, void *data)
{
	while (count--)
		tracepoint_probe_unregister(tracepoint_of(&probes[count]), probes[count].function,
					    data);
	tracepoint_synchronize_unregister();
}

/* Attaches all of @probes, in order, or none. */
int ustack_tracepoints_attach(const struct ustack_probe *probes, size_t count, void *data)
{
	for (size_t i = 0; i < count; i++) {
		struct tracepoint *found = tracepoint_of(&probes[i]);
		int err = found ? tracepoint_probe_register(found, probes[i].function, data) :
				  -EOPNOTSUPP;

		if (err) {
			pr_debug("cannot probe %s: %d\n", probes[i].tracepoint, err);
			ustack_tracepoints_detach(probes, i, data);
			return err;
		}
	}
	return 0;
}

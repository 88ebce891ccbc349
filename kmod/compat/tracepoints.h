/* SPDX-License-Identifier: GPL-2.0-only */
/* Probes on tracepoints that the kernel does not export. */
#ifndef _USTACK_TRACEPOINTS_H
#define _USTACK_TRACEPOINTS_H

#include <linux/types.h>

struct ustack_probe {
	const char *tracepoint;
	void *function;
};

int ustack_tracepoints_attach(const struct ustack_probe *probes, size_t count, void *data);
void ustack_tracepoints_detach(const struct ustack_probe *probes, size_t count, void *data);

#endif /* _USTACK_TRACEPOINTS_H */

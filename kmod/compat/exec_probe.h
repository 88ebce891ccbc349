/* SPDX-License-Identifier: GPL-2.0-only */
/* A probe in execve, once its strings are copied and before it drops the address space. */
#ifndef _USTACK_EXEC_PROBE_H
#define _USTACK_EXEC_PROBE_H

#include <linux/kprobes.h>

#include "compat/features.h"

#define USTACK_CAN_PROBE_EXEC	(__is_defined(USTACK_HAVE_PREPARE_EXEC) || IS_ENABLED(CONFIG_KPROBES))

struct ustack_exec_probe {
	/* Runs in the task, which holds no spinlock. Preemption and interrupts may be off. */
	void (*function)(struct ustack_exec_probe *probe);
#ifndef USTACK_HAVE_PREPARE_EXEC
	struct kprobe kprobe;
#endif
};

int ustack_exec_probe_attach(struct ustack_exec_probe *probe);
/* Returns once it is not running. */
void ustack_exec_probe_detach(struct ustack_exec_probe *probe);

#endif /* _USTACK_EXEC_PROBE_H */

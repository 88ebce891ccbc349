/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's own part of a sampled stack. */
#ifndef _USTACK_KERNEL_FRAMES_H
#define _USTACK_KERNEL_FRAMES_H

#include "uapi/ustack.h"

struct pt_regs;

struct ustack_kernel_stack {
	unsigned int nr;
	bool cut;	/* the outermost frames are missing */
	/* With room for the frames of the interrupt, perf and this module, which are dropped. */
	unsigned long frames[USTACK_MAX_KERNEL_DEPTH + 24];
};

void ustack_kernel_stack_save(struct ustack_kernel_stack *stack, struct pt_regs *regs,
			      bool at_kprobe);

#endif /* _USTACK_KERNEL_FRAMES_H */

/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's own part of a sampled stack. */
#ifndef _USTACK_KERNEL_FRAMES_H
#define _USTACK_KERNEL_FRAMES_H

#include "uapi/ustack.h"

/* With room for the frames of the interrupt, perf and this module, which are dropped. */
#define USTACK_KERNEL_FRAMES_ROOM	(USTACK_MAX_KERNEL_DEPTH + 24)

unsigned int ustack_kernel_frames(unsigned long *frames, unsigned long ip);

#endif /* _USTACK_KERNEL_FRAMES_H */

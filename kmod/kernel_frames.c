// SPDX-License-Identifier: GPL-2.0-only
/* The kernel's own part of a sampled stack. */
#include <linux/minmax.h>
#include <linux/stacktrace.h>
#include <linux/string.h>

#include "kernel_frames.h"

/*
 * Stores the current stack from @ip outwards, and returns the number of frames.
 * @frames has USTACK_KERNEL_FRAMES_ROOM entries. Any context.
 */
unsigned int ustack_kernel_frames(unsigned long *frames, unsigned long ip)
{
	unsigned int count = stack_trace_save(frames, USTACK_KERNEL_FRAMES_ROOM, 0);
	unsigned int first = 0;

	while (first < count && frames[first] != ip)
		first++;
	if (first == count) {
		/* The kernel's unwinder did not get across the interrupt. */
		frames[0] = ip;
		return 1;
	}
	count = min(count - first, USTACK_MAX_KERNEL_DEPTH);
	memmove(frames, frames + first, count * sizeof(*frames));
	return count;
}

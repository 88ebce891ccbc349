/* SPDX-License-Identifier: GPL-2.0-only */
/* What differs in perf between supported kernels. */
#ifndef _USTACK_COMPAT_PERF_H
#define _USTACK_COMPAT_PERF_H

#include <linux/perf_event.h>

#include "compat/features.h"

#define USTACK_PERF_ASKS_SECURITY	__is_defined(USTACK_EXPORTS_PERF_ALLOW_KERNEL)
#define USTACK_PERF_CAN_OMIT_USER_STATE	__is_defined(USTACK_HAVE_PERF_DYN_SIZE)

/* For a caller with CAP_PERFMON, whom only a security module can still refuse. */
static inline int ustack_perf_allow_kernel(void)
{
#if !defined(USTACK_EXPORTS_PERF_ALLOW_KERNEL)
	return 0;
#elif defined(USTACK_HAVE_PERF_ALLOW_KERNEL_ATTR)
	struct perf_event_attr attr = {};

	return perf_allow_kernel(&attr);
#else
	return perf_allow_kernel();
#endif
}

/* The value is MAX_INTERRUPTS, which perf keeps to itself. */
static inline bool ustack_perf_is_throttled(const struct perf_event *event)
{
	return event->hw.interrupts == ~0ULL;
}

/* Tells perf that @fields of @data are filled in, and that they take @words of the record. */
static inline void ustack_perf_fields_given(struct perf_sample_data *data, u64 fields, size_t words)
{
	data->sample_flags |= fields;
#ifdef USTACK_HAVE_PERF_DYN_SIZE
	data->dyn_size += words * sizeof(u64);
#endif
}

/* Older kernels take a sample's address and registers from @regs, whatever they were given. */
static inline void ustack_perf_blank_kernel_registers(struct pt_regs *regs)
{
	*regs = (struct pt_regs){};
#ifdef CONFIG_ARM64
	regs->pstate = PSR_MODE_EL1h;
#endif
}

int ustack_perf_prepare_context(struct perf_event *event);
void ustack_perf_leave_context(struct perf_event *event);

/* Starts zeroed. See perf_swap.c. */
struct ustack_perf_pinner {
	perf_overflow_handler_t handler;
};

int ustack_perf_keep_with_task(struct ustack_perf_pinner *pinner, struct perf_event_attr *attr,
			       perf_overflow_handler_t handler);
void ustack_perf_pinner_stop(struct ustack_perf_pinner *pinner);

#endif /* _USTACK_COMPAT_PERF_H */

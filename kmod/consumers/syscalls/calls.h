/* SPDX-License-Identifier: GPL-2.0-only */
/* The records of a trace of system calls. All are about @current. */
#ifndef _USTACK_CALLS_H
#define _USTACK_CALLS_H

#include "compat/exec_probe.h"
#include "consumers/syscalls/plans.h"
#include "session/session.h"

/* Where a call's memory is gathered. Each CPU has one. */
struct ustack_call_buffer {
	spinlock_t lock;
	void *data;			/* max_data bytes */
} ____cacheline_aligned;

struct ustack_tracer {
	struct ustack_session *session;
	u32 flags;			/* USTACK_TRACE_ */
	u32 max_data;
	void *data;			/* of all buffers */
	struct ustack_exec_probe exec_probe;
	struct ustack_plans plans;
	struct ustack_threads threads;
	struct ustack_call_buffer buffers[];
};

void ustack_write_call(struct ustack_tracer *tracer, struct ustack_thread *thread,
		       const struct ustack_plan *plan, long nr, u16 flags);
void ustack_write_late_input(struct ustack_tracer *tracer, struct ustack_thread *thread);
void ustack_write_return(struct ustack_tracer *tracer, struct ustack_thread *thread, long result);
void ustack_write_signal(struct ustack_tracer *tracer, int signal,
			 const struct kernel_siginfo *info);
void ustack_write_thread_end(struct ustack_tracer *tracer);

#endif /* _USTACK_CALLS_H */

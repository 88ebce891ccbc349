/* SPDX-License-Identifier: GPL-2.0-only */
/* A session's trace of system calls. */
#ifndef _USTACK_TRACER_H
#define _USTACK_TRACER_H

#include "session/session.h"

extern const struct ustack_tracer_ops ustack_syscall_tracer;

bool ustack_can_trace_syscalls(void);

#endif /* _USTACK_TRACER_H */

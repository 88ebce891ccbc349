// SPDX-License-Identifier: GPL-2.0-only
/* Compiles if a tracepoint shows execve before it drops the address space. */
#include <linux/mm.h>
#include <trace/events/sched.h>

void probe(void *data, struct task_struct *task, struct linux_binprm *bprm);

void probe(void *data, struct task_struct *task, struct linux_binprm *bprm)
{
	check_trace_callback_type_sched_prepare_exec(probe);
}

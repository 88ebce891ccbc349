/* SPDX-License-Identifier: GPL-2.0-only */
/* Whether a task's own user may look into it, which a change of credentials forbids. */
#ifndef _USTACK_DUMPABLE_H
#define _USTACK_DUMPABLE_H

#include <linux/sched/coredump.h>

#include "compat/features.h"

#ifdef USTACK_HAVE_EXEC_STATE
#include <linux/sched/exec_state.h>

static inline bool ustack_is_dumpable(struct task_struct *task, struct mm_struct *mm)
{
	guard(rcu)();
	return READ_ONCE(rcu_dereference(task->exec_state)->dumpable) == TASK_DUMPABLE_OWNER;
}
#else
static inline bool ustack_is_dumpable(struct task_struct *task, struct mm_struct *mm)
{
	return get_dumpable(mm) == SUID_DUMP_USER;
}
#endif

#endif /* _USTACK_DUMPABLE_H */

// SPDX-License-Identifier: GPL-2.0-only
/* Compiles if a task's futex fields are gathered in one member. */
#include <linux/sched.h>

int probe(struct task_struct *task);

int probe(struct task_struct *task)
{
	return task->futex.state;
}

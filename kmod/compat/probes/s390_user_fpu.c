// SPDX-License-Identifier: GPL-2.0-only
/* Compiles on s390x, if a task keeps the user's floating-point registers apart from the kernel's. */
#include <linux/sched.h>

void *probe(struct task_struct *task);

void *probe(struct task_struct *task)
{
	return &task->thread.ufpu;
}

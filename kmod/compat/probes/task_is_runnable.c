// SPDX-License-Identifier: GPL-2.0-only
/* Compiles if a task that sleeps may stay on its runqueue. */
#include <linux/sched.h>

bool probe(struct task_struct *task);

bool probe(struct task_struct *task)
{
	return task_is_runnable(task);
}

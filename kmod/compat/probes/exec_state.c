// SPDX-License-Identifier: GPL-2.0-only
/* Compiles if dumpability belongs to a task's exec state, and not to its address space. */
#include <linux/sched.h>

size_t probe(void);

size_t probe(void)
{
	return offsetof(struct task_struct, exec_state);
}

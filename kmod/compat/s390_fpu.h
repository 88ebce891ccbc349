/* SPDX-License-Identifier: GPL-2.0-only */
/* A task's floating-point registers on s390x. FPR n is the first half of vector register n. */
#ifndef _USTACK_S390_FPU_H
#define _USTACK_S390_FPU_H

#include <linux/sched.h>

#include "compat/features.h"

#ifndef USTACK_HAVE_S390_USER_FPU
#include <asm/fpu/api.h>
#include <asm/facility.h>

#define VECTOR_FACILITY	129

static inline void save_user_fpu_regs(void)
{
	save_fpu_regs();
}

static inline u64 ustack_user_fpr(const struct task_struct *task, unsigned int number)
{
#ifdef MACHINE_HAS_VX
	bool has_vectors = MACHINE_HAS_VX;
#else
	bool has_vectors = test_facility(VECTOR_FACILITY);
#endif
	const u64 *words = (const u64 *)task->thread.fpu.vxrs;

	return words[has_vectors ? 2 * number : number];
}
#else
#include <asm/fpu.h>

static inline u64 ustack_user_fpr(const struct task_struct *task, unsigned int number)
{
	return task->thread.ufpu.vxrs[number].high;
}
#endif

#endif /* _USTACK_S390_FPU_H */

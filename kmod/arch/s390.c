// SPDX-License-Identifier: GPL-2.0-only
/*
 * s390x. DWARF numbers r0 to r15 as themselves. Leaf functions save general
 * registers in floating-point ones, which the kernel saves only on demand or
 * at a task switch.
 */
#include <linux/perf_event.h>
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/unistd.h>
#include <asm/unwind.h>

#include "arch/arch.h"
#include "compat/s390_fpu.h"

#define FIRST_FPR	16
#define SVC(nr)		(0x0a00 | (nr))

static const u8 fprs_in_dwarf_order[] = { 0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9, 11, 13, 15 };

bool ustack_arch_registers(struct task_struct *task, struct ustack_registers *registers)
{
	struct pt_regs *regs = task_pt_regs(task);

	registers->pc = regs->psw.addr;
	registers->known = U32_MAX;
	memcpy(registers->value, regs->gprs, sizeof(regs->gprs));

	if (task == current)
		save_user_fpu_regs();
#pragma GCC unroll 16
	for (int i = 0; i < ARRAY_SIZE(fprs_in_dwarf_order); i++)
		registers->value[FIRST_FPR + i] = ustack_user_fpr(task, fprs_in_dwarf_order[i]);
	return regs->psw.mask & PSW_MASK_EA;
}

bool ustack_arch_is_sigreturn(long nr)
{
	return nr == __NR_sigreturn || nr == __NR_rt_sigreturn;
}

unsigned long ustack_arch_argument(struct pt_regs *regs, unsigned int index)
{
	return regs->gprs[2 + index];
}

unsigned long ustack_arch_caller_at_entry(struct pt_regs *regs)
{
	return regs->gprs[14];
}

u64 ustack_arch_signature_mask(void)
{
	return 0;
}

/*
 * To restart a sleep, the kernel sends the task to a restart_syscall in the
 * vDSO without a call, and saves the PC in the restart block. A saved PC is even.
 */
u64 ustack_arch_true_pc(struct task_struct *task, struct ustack_memory *memory, u64 pc)
{
	unsigned long saved_pc = READ_ONCE(task->restart_block.arch_data);
	u16 instruction;

	if (likely(saved_pc & 1 || !saved_pc) ||
	    !ustack_memory_read(memory, pc, &instruction, sizeof(instruction)))
		return pc;
	return instruction == SVC(__NR_restart_syscall) ? saved_pc : pc;
}

bool ustack_arch_unwind_from(struct pt_regs *regs, struct ustack_kernel_stack *stack,
			     bool at_kprobe)
{
	struct unwind_state state;

	stack->nr = 0;
	unwind_for_each_frame(&state, current, regs, 0) {
		unsigned long address = unwind_get_return_address(&state);

		if (!address || stack->nr == ARRAY_SIZE(stack->frames))
			break;
		stack->frames[stack->nr++] = address;
	}
	stack->cut = !unwind_done(&state) || unwind_error(&state);
	return true;
}

/*
 * The sampling facility, which serves cycles and raw events, fills a buffer that
 * is read once it is full. The other raw events that sample do so at a task switch.
 */
bool ustack_arch_samples_late(const struct ustack_trigger *trigger)
{
	return trigger->type == PERF_TYPE_RAW ||
	       (trigger->type == PERF_TYPE_HARDWARE &&
		(u32)trigger->config == PERF_COUNT_HW_CPU_CYCLES);
}

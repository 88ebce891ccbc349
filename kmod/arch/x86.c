// SPDX-License-Identifier: GPL-2.0-only
/*
 * x86-64. Every entry to the kernel saves all general registers in pt_regs.
 * DWARF numbers them rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, then r8 to r15.
 */
#include <linux/ptrace.h>
#include <linux/sched/task_stack.h>
#include <linux/unistd.h>
#include <asm/unwind.h>

#include "arch/arch.h"

bool ustack_arch_registers(struct task_struct *task, struct ustack_registers *registers)
{
	struct pt_regs *regs = task_pt_regs(task);
	u64 *value = registers->value;

	registers->pc = regs->ip;
	registers->known = GENMASK(15, 0);
	value[0] = regs->ax;
	value[1] = regs->dx;
	value[2] = regs->cx;
	value[3] = regs->bx;
	value[4] = regs->si;
	value[5] = regs->di;
	value[6] = regs->bp;
	value[7] = regs->sp;
	value[8] = regs->r8;
	value[9] = regs->r9;
	value[10] = regs->r10;
	value[11] = regs->r11;
	value[12] = regs->r12;
	value[13] = regs->r13;
	value[14] = regs->r14;
	value[15] = regs->r15;
	return user_64bit_mode(regs) && !test_tsk_thread_flag(task, TIF_ADDR32);
}

bool ustack_arch_is_sigreturn(long nr)
{
	return nr == __NR_rt_sigreturn;
}

u64 ustack_arch_signature_mask(void)
{
	return 0;
}

void ustack_arch_true_pc(struct ustack_target *target)
{
}

unsigned int ustack_arch_kernel_frames(struct pt_regs *regs, unsigned long *frames,
				       unsigned int room)
{
	struct unwind_state state;
	unsigned int nr = 0;

	/* A tracepoint's registers are made up, and lack this bit. */
	if (!(regs->flags & X86_EFLAGS_FIXED))
		return 0;

	frames[nr++] = regs->ip;
	for (unwind_start(&state, current, regs, NULL); nr < room; unwind_next_frame(&state)) {
		frames[nr] = unwind_get_return_address(&state);
		if (!frames[nr])
			break;
		nr++;
	}
	return nr;
}

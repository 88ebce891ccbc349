/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Functions that have a frame and end in an instruction that traps, given a null argument. Each is
 * followed at once by one that never runs. `traps` lists them; see traps.c.
 */
#include "function.inc"

	.macro	trap name, signal, instruction
begin \name
#if defined(__x86_64__)
	sub	$24, %rsp
	.cfi_adjust_cfa_offset 24
#elif defined(__s390x__)
	stmg	%r14, %r15, 112(%r15)
	.cfi_offset %r14, -48
	.cfi_offset %r15, -40
	aghi	%r15, -160
	.cfi_adjust_cfa_offset 160
#else
	stp	x29, x30, [sp, #-16]!
	.cfi_adjust_cfa_offset 16
	.cfi_offset x29, -16
	.cfi_offset x30, -8
#endif
	\instruction
end \name

begin bystander_of_\name
	.long	0
end bystander_of_\name

	.pushsection .rodata
1:	.asciz	"\name"
	.popsection
	.pushsection .data
	.quad	1b, \name, \signal
	.popsection
	.endm

#define SIGILL	4
#define SIGTRAP	5
#define SIGFPE	8
#define SIGSEGV	11

	.data
	.balign	8
	.globl	traps
traps:
	.text
#if defined(__x86_64__)
	trap	builtin_trap, SIGILL, "ud2"
	trap	breakpoint, SIGTRAP, "int3"
	trap	division, SIGFPE, "div %rdi"
	trap	load, SIGSEGV, "mov (%rdi), %rax"
#elif defined(__s390x__)
	trap	builtin_trap, SIGILL, "j .+2"
	trap	no_opcode, SIGILL, ".word 0"
	trap	division, SIGFPE, "dsgr %r4, %r2"
	trap	compare_and_trap, SIGFPE, "cgite %r2, 0"
	trap	load, SIGSEGV, "lg %r1, 0(%r2)"
#else
	trap	builtin_trap, SIGTRAP, "brk #1000"
	trap	no_opcode, SIGILL, "udf #0"
	trap	load, SIGSEGV, "ldr x0, [x0]"
#endif
	.data
	.quad	0

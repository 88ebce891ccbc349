/* SPDX-License-Identifier: GPL-2.0-only */
/* A context switch as coroutine libraries write it, with true CFI. See coroutines.c. */
#include "function.inc"

#if defined(__x86_64__)
begin switch_context
	.irp	saved, %rbx, %rbp, %r12, %r13, %r14, %r15
	push	\saved
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset \saved, 0
	.endr
	mov	%rsp, (%rdi)
	mov	%rsi, %rsp
	.irp	saved, %r15, %r14, %r13, %r12, %rbp, %rbx
	pop	\saved
	.cfi_adjust_cfa_offset -8
	.cfi_restore \saved
	.endr
	ret
end switch_context

begin make_context
	lea	context_entry(%rip), %rax
	mov	%rax, -8(%rdi)
	lea	-56(%rdi), %rax
	ret
end make_context

begin context_entry
	.cfi_undefined %rip
	call	coroutine
	hlt
end context_entry

#elif defined(__s390x__)
begin switch_context
	stmg	%r6, %r14, 48(%r15)
	.irp	saved, 6, 7, 8, 9, 10, 11, 12, 13, 14
	.cfi_offset \saved, 8 * \saved - 160
	.endr
	stg	%r15, 0(%r2)
	lgr	%r15, %r3
	lmg	%r6, %r14, 48(%r15)
	br	%r14
end switch_context

begin make_context
	aghi	%r2, -160
	larl	%r1, context_entry
	stg	%r1, 112(%r2)
	br	%r14
end make_context

begin context_entry
	.cfi_undefined %r14
	brasl	%r14, coroutine
	.word	0
end context_entry

#else
begin switch_context
	sub	sp, sp, #96
	.cfi_def_cfa_offset 96
	.irp	saved, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
	str	x\saved, [sp, #8 * (\saved - 19)]
	.cfi_rel_offset \saved, 8 * (\saved - 19)
	.endr
	mov	x9, sp
	str	x9, [x0]
	mov	sp, x1
	.irp	saved, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
	ldr	x\saved, [sp, #8 * (\saved - 19)]
	.cfi_restore \saved
	.endr
	add	sp, sp, #96
	.cfi_def_cfa_offset 0
	ret
end switch_context

begin make_context
	adr	x9, context_entry
	str	x9, [x0, #-8]
	sub	x0, x0, #96
	ret
end make_context

begin context_entry
	.cfi_undefined x30
	bl	coroutine
	udf	#0
end context_entry
#endif

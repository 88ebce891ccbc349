/* SPDX-License-Identifier: GPL-2.0-only */
/* The functions of machine.h for x86-64. */
#include "function.inc"

	.macro	trigger
	mov	$__NR_getsid, %eax
	syscall
	.endm

	.macro	framed_call name
	begin_without_cfi \name
	push	%rbp
	mov	%rsp, %rbp
	call	*%rdx
	pop	%rbp
	ret
	.size	\name, . - \name
	.endm

	decoy
	framed_call call_from_hole

	decoy
begin fault_at_entry
	mov	(%rdi), %rax
	ret
end fault_at_entry

begin call_with_cfa_in_register
	push	%rbx
	.cfi_adjust_cfa_offset 8
	.cfi_offset %rbx, -16
	mov	%rsp, %rbx
	.cfi_def_cfa_register %rbx
	and	$-64, %rsp
	call	*%rdx
	mov	%rbx, %rsp
	.cfi_def_cfa_register %rsp
	pop	%rbx
	.cfi_adjust_cfa_offset -8
	.cfi_restore %rbx
	ret
end call_with_cfa_in_register

begin call_with_odd_expression
	push	%rax
	.cfi_escape 0x0f, 4, 0x77, 0, 0x40, 0x22	/* rsp 16 plus */
	call	*%rdx
	pop	%rax
	.cfi_def_cfa %rsp, 8
	ret
end call_with_odd_expression

begin call_with_looping_expression
	push	%rax
	.cfi_escape 0x0f, 2 + LOOP_SIZE, 0x77, 16, LOOP
	call	*%rdx
	pop	%rax
	.cfi_def_cfa %rsp, 8
	ret
end call_with_looping_expression

begin call_with_oversized_fde
	bloat_fde
	push	%rax
	.cfi_def_cfa_offset 16
	call	*%rdx
	pop	%rax
	.cfi_def_cfa_offset 8
	ret
end call_with_oversized_fde

begin call_with_marked_frame
	sub	$0x1228, %rsp
	.cfi_def_cfa_offset 0x1230
	call	*%rdx
	add	$0x1228, %rsp
	.cfi_def_cfa_offset 8
	ret
end call_with_marked_frame

begin call_with_pushed_pointer
	lea	fault_at_entry(%rip), %rax
	push	%rax
	call	*%rdx
	pop	%rax
	ret
end call_with_pushed_pointer

begin call_with_false_cfi
	push	%rax
	.cfi_def_cfa_offset 32
	call	*%rdx
	pop	%rax
	.cfi_def_cfa_offset 8
	ret
end call_with_false_cfi

	.macro	small_frame name, callee
begin \name
	push	%rax
	.cfi_def_cfa_offset 16
	call	\callee
	pop	%rax
	.cfi_def_cfa_offset 8
	ret
end \name
	.endm

	small_frame call_false_cfi_from_small_frame, call_with_false_cfi
	small_frame call_marked_frame_from_small_frame, call_with_marked_frame

begin call_on_stack
	push	%rbp
	.cfi_def_cfa_offset 16
	.cfi_offset %rbp, -16
	mov	%rsp, %rbp
	.cfi_def_cfa_register %rbp
	mov	%rcx, %rsp
	call	*%rdx
	leave
	.cfi_def_cfa %rsp, 8
	.cfi_restore %rbp
	ret
end call_on_stack

begin trigger_with_sp
	mov	%rsp, %r8
	mov	%rdi, %rsp
	trigger
	mov	%r8, %rsp
	ret
end trigger_with_sp

begin trigger_in_cycle
	mov	%rbp, %r8
	lea	1f(%rip), %rax
	push	%rax
	lea	-8(%rsp), %rbp
	push	%rbp
	.cfi_def_cfa %rbp, 16
	.cfi_offset %rbp, -16
	trigger
	jmp	1f
	call	trigger_in_cycle
1:	add	$16, %rsp
	mov	%r8, %rbp
	.cfi_def_cfa %rsp, 8
	.cfi_restore %rbp
	ret
end trigger_in_cycle

begin trigger_in_second_epilogue
	sub	$24, %rsp
	.cfi_adjust_cfa_offset 24
	jmp	1f
	add	$24, %rsp
	.cfi_adjust_cfa_offset -24
	ret
1:	add	$24, %rsp
	.cfi_adjust_cfa_offset -24
	trigger
	ret
end trigger_in_second_epilogue

begin trigger_with_return_address_parked
	pop	%r8
	.cfi_adjust_cfa_offset -8
	.cfi_register %rip, %r8
	movq	$0, -8(%rsp)
	trigger
	push	%r8
	.cfi_adjust_cfa_offset 8
	.cfi_offset %rip, -8
	ret
end trigger_with_return_address_parked

	.balign	4096
	framed_call call_with_frame_pointer
	.globl	call_with_frame_pointer_end
call_with_frame_pointer_end:
	.balign	4096

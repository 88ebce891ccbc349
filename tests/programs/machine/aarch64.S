/* SPDX-License-Identifier: GPL-2.0-only */
/* The functions of machine.h for arm64. */
#include "function.inc"

	.macro	trigger
	mov	x8, #__NR_getsid
	svc	#0
	.endm

	.macro	push_record size
	stp	x29, x30, [sp, #-\size]!
	.cfi_def_cfa_offset \size
	.cfi_offset x29, -\size
	.cfi_offset x30, 8-\size
	.endm

	.macro	return_from size
	ldp	x29, x30, [sp], #\size
	.cfi_def_cfa sp, 0
	.cfi_restore x29
	.cfi_restore x30
	ret
	.endm

	.macro	framed_call name
	begin_without_cfi \name
	stp	x29, x30, [sp, #-16]!
	mov	x29, sp
	blr	x2
	ldp	x29, x30, [sp], #16
	ret
	.size	\name, . - \name
	.endm

	decoy
	framed_call call_from_hole

	decoy
begin fault_at_entry
	ldr	x0, [x0]
	ret
end fault_at_entry

begin call_with_cfa_in_register
	push_record 32
	str	x19, [sp, #16]
	.cfi_offset x19, -16
	mov	x19, sp
	.cfi_def_cfa_register x19
	and	sp, x19, #-64
	blr	x2
	mov	sp, x19
	.cfi_def_cfa_register sp
	ldr	x19, [sp, #16]
	.cfi_restore x19
	return_from 32
end call_with_cfa_in_register

begin call_with_odd_expression
	push_record 16
	.cfi_escape 0x0f, 4, 0x8f, 0, 0x40, 0x22	/* sp 16 plus */
	blr	x2
	return_from 16
end call_with_odd_expression

begin call_with_looping_expression
	push_record 16
	.cfi_escape 0x0f, 2 + LOOP_SIZE, 0x8f, 16, LOOP
	blr	x2
	return_from 16
end call_with_looping_expression

begin call_with_oversized_fde
	bloat_fde
	push_record 16
	blr	x2
	return_from 16
end call_with_oversized_fde

begin call_with_marked_frame
	push_record 16
	mov	x9, #0x1220
	sub	sp, sp, x9
	.cfi_def_cfa_offset 0x1230
	blr	x2
	mov	x9, #0x1220
	add	sp, sp, x9
	.cfi_def_cfa_offset 16
	return_from 16
end call_with_marked_frame

begin call_with_pushed_pointer
	push_record 16
	adr	x9, fault_at_entry
	stp	x29, x9, [sp, #-16]!
	blr	x2
	add	sp, sp, #16
	return_from 16
end call_with_pushed_pointer

begin call_with_false_cfi
	push_record 16
	.cfi_def_cfa_offset 32
	blr	x2
	return_from 16
end call_with_false_cfi

	.macro	small_frame name, callee
begin \name
	push_record 16
	bl	\callee
	return_from 16
end \name
	.endm

	small_frame call_false_cfi_from_small_frame, call_with_false_cfi
	small_frame call_marked_frame_from_small_frame, call_with_marked_frame

begin call_on_stack
	push_record 16
	mov	x29, sp
	.cfi_def_cfa_register x29
	mov	sp, x3
	blr	x2
	mov	sp, x29
	return_from 16
end call_on_stack

begin trigger_with_sp
	push_record 16
	mov	x9, sp
	mov	sp, x0
	trigger
	mov	sp, x9
	return_from 16
end trigger_with_sp

begin trigger_in_cycle
	push_record 32
	add	x29, sp, #16
	adr	x9, 1f
	stp	x29, x9, [x29]
	.cfi_def_cfa x29, 16
	.cfi_offset x29, -16
	.cfi_offset x30, -8
	trigger
	b	1f
	bl	trigger_in_cycle
1:	return_from 32
end trigger_in_cycle

begin trigger_in_second_epilogue
	sub	sp, sp, #32
	.cfi_adjust_cfa_offset 32
	b	1f
	add	sp, sp, #32
	.cfi_adjust_cfa_offset -32
	ret
1:	add	sp, sp, #32
	.cfi_adjust_cfa_offset -32
	trigger
	ret
end trigger_in_second_epilogue

begin trigger_with_return_address_parked
	mov	x9, x30
	.cfi_register x30, x9
	mov	x30, #0
	trigger
	ret	x9
end trigger_with_return_address_parked

	.balign	4096
	framed_call call_with_frame_pointer
	.globl	call_with_frame_pointer_end
call_with_frame_pointer_end:
	.balign	4096

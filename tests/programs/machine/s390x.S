/* SPDX-License-Identifier: GPL-2.0-only */
/* The functions of machine.h for s390x. A caller's 160 bytes have r14 at 112 and r15 at 120. */
#include "function.inc"

	.macro	trigger
	svc	__NR_getsid
	.endm

	.macro	save_link
	stmg	%r14, %r15, 112(%r15)
	.cfi_offset %r14, -48
	.cfi_offset %r15, -40
	.endm

	.macro	return_from size
	lmg	%r14, %r15, \size+112(%r15)
	.cfi_def_cfa %r15, 160
	.cfi_restore %r14
	.cfi_restore %r15
	br	%r14
	.endm

	.macro	framed_call name
	begin_without_cfi \name
	stmg	%r14, %r15, 112(%r15)
	lgr	%r1, %r15
	aghi	%r15, -160
	stg	%r1, 0(%r15)
	basr	%r14, %r4
	lmg	%r14, %r15, 272(%r15)
	br	%r14
	.size	\name, . - \name
	.endm

	decoy
	framed_call call_from_hole

	decoy
begin fault_at_entry
	lg	%r2, 0(%r2)
	br	%r14
end fault_at_entry

begin call_with_cfa_in_register
	stmg	%r13, %r15, 104(%r15)
	.cfi_offset %r13, -56
	.cfi_offset %r14, -48
	.cfi_offset %r15, -40
	lgr	%r13, %r15
	.cfi_def_cfa_register %r13
	aghi	%r15, -160
	nill	%r15, 0xffc0
	basr	%r14, %r4
	lmg	%r13, %r15, 104(%r13)
	.cfi_def_cfa_register %r15
	.cfi_restore %r13
	.cfi_restore %r14
	.cfi_restore %r15
	br	%r14
end call_with_cfa_in_register

begin call_with_odd_expression
	save_link
	aghi	%r15, -160
	.cfi_escape 0x0f, 5, 0x7f, 0xb0, 0x02, 0x40, 0x22	/* r15+304 16 plus */
	basr	%r14, %r4
	return_from 160
end call_with_odd_expression

begin call_with_looping_expression
	save_link
	aghi	%r15, -160
	.cfi_escape 0x0f, 3 + LOOP_SIZE, 0x7f, 0xc0, 0x02, LOOP
	basr	%r14, %r4
	return_from 160
end call_with_looping_expression

begin call_with_oversized_fde
	bloat_fde
	save_link
	aghi	%r15, -160
	.cfi_def_cfa_offset 320
	basr	%r14, %r4
	return_from 160
end call_with_oversized_fde

begin call_with_marked_frame
	save_link
	aghi	%r15, 160-0x1230
	.cfi_def_cfa_offset 0x1230
	basr	%r14, %r4
	return_from 0x1230-160
end call_with_marked_frame

begin call_with_pushed_pointer
	save_link
	aghi	%r15, -320
	.cfi_def_cfa_offset 320
	larl	%r1, fault_at_entry
	stg	%r1, 272(%r15)
	basr	%r14, %r4
	return_from 320
end call_with_pushed_pointer

begin call_with_false_cfi
	save_link
	aghi	%r15, -160
	.cfi_def_cfa_offset 480
	basr	%r14, %r4
	return_from 160
end call_with_false_cfi

	.macro	small_frame name, callee
begin \name
	save_link
	aghi	%r15, -160
	.cfi_def_cfa_offset 320
	brasl	%r14, \callee
	return_from 160
end \name
	.endm

	small_frame call_false_cfi_from_small_frame, call_with_false_cfi
	small_frame call_marked_frame_from_small_frame, call_with_marked_frame

begin call_on_stack
	stmg	%r11, %r15, 88(%r15)
	.cfi_offset %r11, -72
	.cfi_offset %r14, -48
	.cfi_offset %r15, -40
	lgr	%r11, %r15
	.cfi_def_cfa_register %r11
	aghi	%r5, -160
	lgr	%r15, %r5
	basr	%r14, %r4
	lmg	%r11, %r15, 88(%r11)
	.cfi_def_cfa_register %r15
	.cfi_restore %r11
	.cfi_restore %r14
	.cfi_restore %r15
	br	%r14
end call_on_stack

begin trigger_with_sp
	save_link
	lgr	%r3, %r15
	lgr	%r15, %r2
	trigger
	lgr	%r15, %r3
	return_from 0
end trigger_with_sp

begin trigger_in_cycle
	lgr	%r3, %r11
	lgr	%r11, %r15
	aghi	%r15, -160
	larl	%r1, 1f
	stg	%r11, 88(%r11)
	stg	%r1, 112(%r11)
	.cfi_def_cfa %r11, 160
	.cfi_offset %r11, -72
	.cfi_offset %r14, -48
	trigger
	j	1f
	brasl	%r14, trigger_in_cycle
1:	aghi	%r15, 160
	lgr	%r11, %r3
	.cfi_def_cfa %r15, 160
	.cfi_restore %r11
	.cfi_restore %r14
	br	%r14
end trigger_in_cycle

begin trigger_in_second_epilogue
	aghi	%r15, -320
	.cfi_adjust_cfa_offset 320
	j	1f
	aghi	%r15, 320
	.cfi_adjust_cfa_offset -320
	br	%r14
1:	aghi	%r15, 320
	.cfi_adjust_cfa_offset -320
	trigger
	br	%r14
end trigger_in_second_epilogue

begin trigger_with_return_address_parked
	ldgr	%f2, %r11
	.cfi_register %r11, %f2
	ldgr	%f1, %r14
	.cfi_register %r14, %f1
	lghi	%r11, 0
	lghi	%r14, 0
	trigger
	lgdr	%r11, %f2
	.cfi_restore %r11
	lgdr	%r14, %f1
	.cfi_restore %r14
	br	%r14
end trigger_with_return_address_parked

	.balign	4096
	framed_call call_with_frame_pointer
	.globl	call_with_frame_pointer_end
call_with_frame_pointer_end:
	.balign	4096

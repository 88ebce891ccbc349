/* SPDX-License-Identifier: GPL-2.0-only */
/* What the assembly files share. */
#include <asm/unistd.h>

	.section .note.GNU-stack, "", %progbits
	.text

	.macro	begin_without_cfi name
	.globl	\name
	.type	\name, %function
\name:
	.endm

	.macro	begin name
	begin_without_cfi \name
	.cfi_startproc
	.endm

	.macro	end name
	.cfi_endproc
	.size	\name, . - \name
	.endm

/* DWARF operations that count 2 down to 0 with a backward branch, and leave nothing. */
#ifdef __s390x__
#define LOOP		0x32, 0x31, 0x1c, 0x12, 0x28, 0xff, 0xfa, 0x13
#else
#define LOOP		0x32, 0x31, 0x1c, 0x12, 0x28, 0xfa, 0xff, 0x13
#endif
#define LOOP_SIZE	8

/* Fills an FDE with DW_CFA_GNU_args_size 0, which changes no rule. */
	.macro	bloat_fde
	.rept	20000
	.cfi_escape 0x2e, 0, 0x2e, 0, 0x2e, 0, 0x2e, 0, 0x2e, 0
	.endr
	.endm

/*
 * A function that is never run, and whose last row is wrong for whatever follows it. On s390x it
 * ends in the two bytes of a signal trampoline.
 */
	.macro	decoy
	.cfi_startproc
	.cfi_adjust_cfa_offset 256
	.long	0x0aad
	.cfi_endproc
	.endm

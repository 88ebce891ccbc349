/* SPDX-License-Identifier: GPL-2.0-only */
/* MEGABYTES of functions that never run, with sizes and rows like a compiler's. */
	.text
	.rept MEGABYTES * 2048
	.cfi_startproc
	.skip 8
	.cfi_adjust_cfa_offset 32
	.skip 496
	.cfi_adjust_cfa_offset -32
	.skip 8
	.cfi_endproc
	.endr
	.section .note.GNU-stack, "", %progbits

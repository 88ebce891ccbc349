// SPDX-License-Identifier: GPL-2.0-only
// A 32-bit x86 program that makes 100 system calls and exits with status 32.
    .text
    .globl _start
_start:
    mov $100, %esi
1:  mov $64, %eax // getppid
    int $0x80
    dec %esi
    jnz 1b
    mov $1, %eax // exit
    mov $32, %ebx
    int $0x80

    .section .note.GNU-stack, "", @progbits

// SPDX-License-Identifier: GPL-2.0-only
// A library whose one function has a rule that takes 100,000 bytes of table to find.

void nest(unsigned depth, void (*callback)(void));

static __attribute__((noinline)) void recurse(unsigned depth, void (*callback)(void)) {
    __asm__ volatile(".rept 50000\n.cfi_escape 0x2e, 0\n.endr"); // DW_CFA_GNU_args_size
    if (depth > 1)
        recurse(depth - 1, callback);
    else
        callback();
    __asm__ volatile("");
}

void nest(unsigned depth, void (*callback)(void)) {
    recurse(depth, callback);
}

// SPDX-License-Identifier: GPL-2.0-only
// A library in which each frame has a rule that takes 100,000 bytes of table to find. Two functions
// take turns, because a reader that stays in one function goes on from where it was.

void nest(unsigned depth, void (*callback)(void));
void nest_again(unsigned depth, void (*callback)(void));

#define COSTLY(name, next)                                                                         \
    __attribute__((noipa)) void name(unsigned depth, void (*callback)(void)) {                     \
        __asm__ volatile(".rept 50000\n.cfi_escape 0x2e, 0\n.endr"); /* DW_CFA_GNU_args_size */    \
        if (depth > 1)                                                                             \
            next(depth - 1, callback);                                                             \
        else                                                                                       \
            callback();                                                                            \
        __asm__ volatile("");                                                                      \
    }

COSTLY(nest, nest_again)
COSTLY(nest_again, nest)

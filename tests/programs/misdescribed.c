// SPDX-License-Identifier: GPL-2.0-only
// A function whose CFI is wrong for a few instructions, and one whose SFrame row a test can
// falsify. Has no C library; for single-stepping.
#include "machine/machine.h"

REAL static void do_nothing(const char *name, const struct chain *up) {
    KEEP(name);
    KEEP(up);
}

int main(void) {
    static _Alignas(256) char zeroes[256];
    // The module reads no page that is untouched.
    *(volatile char *)zeroes = 0;
    call_with_marked_frame(NULL, NULL, do_nothing);
    trigger_with_sp(zeroes);
    return 0;
}

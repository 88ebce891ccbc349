// SPDX-License-Identifier: GPL-2.0-only
// Has no C library; for single-stepping. With FALSE_CFI it calls a function whose tables both skip
// its caller. Without, it calls one whose SFrame row a test can falsify in the same way.
#include "machine/machine.h"

REAL static void do_nothing(const char *name, const struct chain *up) {
    KEEP(name);
    KEEP(up);
}

int main(void) {
#ifdef FALSE_CFI
    call_false_cfi_from_small_frame(NULL, NULL, do_nothing);
#else
    call_marked_frame_from_small_frame(NULL, NULL, do_nothing);
#endif
    return 0;
}

// SPDX-License-Identifier: GPL-2.0-only
// main calls a, a calls b, b calls c: functions to put uprobes on. Return probes falsify
// __builtin_return_address, so the tests check these frames by name.
#include "chain.h"

REAL void c(void) {
    char locals[64];
    KEEP(locals);
    TRIGGER();
}

REAL void b(void) {
    c();
    KEEP(0);
}

// A jump to b, so that two return probes share one return address.
REAL void jump_to_b(void) {
    // An emulated s390x cannot step a probed instruction that is a jump.
    KEEP(1);
    b();
}

REAL void a(void) {
    jump_to_b();
    KEEP(0);
}

int main(void) {
    a();
    return 0;
}

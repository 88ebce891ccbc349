// SPDX-License-Identifier: GPL-2.0-only
// An over-aligned local beside a variable-length array, for which GCC on x86-64 keeps the CFA in
// r10 and then in memory. Has no C library; for single-stepping.
#include "chain.h"

REAL static void leaf(void *one, void *other) {
    KEEP(one);
    KEEP(other);
}

REAL static void realigned(size_t size) {
    _Alignas(64) char aligned[64];
    char variable[size];
    leaf(aligned, variable);
}

// Its CFA rests on the frame pointer, for which realigned()'s epilogue has a stale rule.
REAL static void with_frame_pointer(size_t size) {
    char variable[size];
    realigned(size);
    KEEP(variable);
}

int main(void) {
    with_frame_pointer(100);
    return 0;
}

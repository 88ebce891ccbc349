// SPDX-License-Identifier: GPL-2.0-only
// Stops inside the vDSO, which makes the system call itself for a clock that it cannot read.
#include "chain.h"

#include <time.h>

REAL static void read_clock(const struct chain *up) {
    FRAME(up);
    const struct chain in_library = {NULL, "*", &here};
    announce("vdso", &in_library);
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
}

int main(int argc, char **argv) {
    FIRST_FRAME();
    if (argc == 1) {
        read_clock(&here);
        return 0;
    }
    // With any argument, spends its time there instead.
    KEEP(argv);
    struct timespec now;
    for (int i = 0; i < 1000000; ++i)
        clock_gettime(CLOCK_MONOTONIC, &now);
    return 0;
}

// SPDX-License-Identifier: GPL-2.0-only
// Stacks that are too large to copy. Usage: large [DEPTH]
#include "chain.h"

#include <stdlib.h>

#define WITH_LOCALS(function, size)                                                                \
    REAL static void function(const struct chain *up) {                                            \
        FRAME(up);                                                                                 \
        char locals[size];                                                                         \
        KEEP(locals);                                                                              \
        probe(#function, &here);                                                                   \
    }

WITH_LOCALS(bytes_40000, 40000)
WITH_LOCALS(kib_70, 70 << 10)
WITH_LOCALS(mib_1, 1 << 20)

REAL static void recurse(long depth, const struct chain *up) {
    FRAME(up);
    char locals[1024];
    KEEP(locals);
    if (depth > 1)
        recurse(depth - 1, &here);
    else
        probe("deep", &here);
}

int main(int argc, char **argv) {
    FIRST_FRAME();
    if (argc > 1) {
        recurse(strtol(argv[1], NULL, 10), &here);
        return 0;
    }
    bytes_40000(&here);
    kib_70(&here);
    mib_1(&here);
    return 0;
}

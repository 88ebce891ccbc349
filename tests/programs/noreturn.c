// SPDX-License-Identifier: GPL-2.0-only
// A function whose last instruction is a call, so that its return address is the next function's
// first byte. Built with no alignment and in source order.
#include "chain.h"

#include <stdint.h>
#include <stdlib.h>

#ifdef __s390x__
// GCC aligns every function to 8 bytes whatever it is told. The padding is a hole.
enum { most_padding = 6 };
#else
enum { most_padding = 0 };
#endif

REAL __attribute__((noreturn)) static void never_returns(const struct chain *up);
void follows(void);

REAL static void ends_in_call(const struct chain *up) {
    FRAME(up);
    never_returns(&here);
}

REAL void follows(void) {}

static void never_returns(const struct chain *up) {
    FRAME(up);
    require((uintptr_t)follows - (uintptr_t)here.return_address <= most_padding,
            "code after the call");
    probe("noreturn", &here);
    exit(0);
}

int main(void) {
    FIRST_FRAME();
    ends_in_call(&here);
}

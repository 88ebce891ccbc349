// SPDX-License-Identifier: GPL-2.0-only
// Calls another library twice through a lazily bound PLT entry, and once through an entry that is
// bound at once because the function's address is taken. Each linker builds a CALLER of its own.
#include "chain.h"

void bound_lazily(void);
void bound_at_once(void);

#ifdef CALLER
void CALLER(void) {
    bound_lazily();
    bound_lazily();
    KEEP(bound_at_once);
    bound_at_once();
    KEEP(0);
}
#else
void bound_lazily(void) {}
void bound_at_once(void) {}
#endif

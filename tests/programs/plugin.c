// SPDX-License-Identifier: GPL-2.0-only
// A library that calls back. Builds with another FRAME_SIZE have much the same code at the same
// offsets and other rules, so that one's tables give wrong stacks for the other.
#include "chain.h"

// A table of one function could not be out of order.
void plugin_second(void) {}

REAL void plugin_call(callback *back, const char *name, const struct chain *up) {
    FRAME(up);
    char locals[FRAME_SIZE];
    KEEP(locals);
    back(name, &here);
}

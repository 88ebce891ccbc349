// SPDX-License-Identifier: GPL-2.0-only
// Two coroutines on a hand-written switch: one on a stack below main's, and one inside main's own
// frame. Has no C library; for single-stepping.
#include "chain.h"

// In machine/switch.S. A context is a stack pointer, and a new one calls coroutine().
void switch_context(void **save, void *context);
void *make_context(void *stack_end);

enum { stack_size = 8192, contexts = 3, rounds = 3 };

static void *saved[contexts];
static int running;
static int turns;

REAL static void yield(void) {
    const int from = running;
    running = (running + 1) % contexts;
    switch_context(&saved[from], saved[running]);
    ++turns;
}

REAL static void yield_from_depth(int depth) {
    if (depth > 0)
        yield_from_depth(depth - 1);
    else
        yield();
    KEEP(0);
}

REAL void coroutine(void) {
    for (int depth = running;; ++depth)
        yield_from_depth(depth);
}

int main(void) {
    static _Alignas(16) char low[stack_size];
    _Alignas(16) char high[stack_size];
    saved[1] = make_context(low + stack_size);
    saved[2] = make_context(high + stack_size);
    for (int round = 0; round < rounds; ++round)
        yield();
    // A coroutine's first turn does not come from yield().
    return turns == contexts * rounds - 2 ? 0 : 1;
}

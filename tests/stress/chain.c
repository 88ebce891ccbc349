// SPDX-License-Identifier: GPL-2.0-only
// Call chains that know their own return addresses.
#include "workload.h"

#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { LONGEST_CHAIN = 10 };

__thread const struct link *innermost;

static inline __attribute__((always_inline)) void claim_and_call_marker(bool whole) {
    const uint32_t serial = __atomic_fetch_add(&claims->next_serial, 1, __ATOMIC_SEQ_CST);
    struct claim *claim = &claims->slots[serial % CLAIM_SLOTS];
    char name[16];

    *claim = (struct claim){
        .marker = (uint64_t)getppid, .count = 1, .whole = whole, .frames = {ANY_FRAME}};
    for (const struct link *link = innermost; link; link = link->outer) {
        CHECK(claim->count < CLAIM_FRAMES);
        claim->frames[claim->count++] = link->return_address;
    }
    CHECK(snprintf(name, sizeof name, "#%u", serial) > 0 && prctl(PR_SET_NAME, name) == 0);
    CHECK(getppid() >= 0);
}

NOINLINE void mark(void) {
    ENTER();
    claim_and_call_marker(true);
}

NOINLINE void mark_may_stop(void) {
    ENTER();
    claim_and_call_marker(false);
}

typedef void shape(unsigned depth, void (*leaf)(void));
static shape small_frame, large_frame, variable_frame, busy_frame;
static shape *const shapes[] = {small_frame, large_frame, variable_frame, busy_frame};

static inline __attribute__((always_inline)) void go_on(unsigned depth, void (*leaf)(void)) {
    if (depth)
        shapes[random_below(sizeof shapes / sizeof *shapes)](depth - 1, leaf);
    else
        leaf();
}

static NOINLINE void small_frame(unsigned depth, void (*leaf)(void)) {
    ENTER();
    go_on(depth, leaf);
}

static NOINLINE void large_frame(unsigned depth, void (*leaf)(void)) {
    volatile unsigned room[1100];
    ENTER();

    room[depth] = depth;
    go_on(depth, leaf);
    CHECK(room[depth] == depth);
}

static NOINLINE void variable_frame(unsigned depth, void (*leaf)(void)) {
    volatile unsigned room[depth * 16 + 1];
    ENTER();

    room[depth] = depth;
    go_on(depth, leaf);
    CHECK(room[depth] == depth);
}

// Keeps values in both kinds of register across the call, so that a spoiled one shows.
static NOINLINE void busy_frame(unsigned depth, void (*leaf)(void)) {
    const uint64_t whole = random_below(UINT32_MAX);
    const double fraction = (double)random_below(UINT32_MAX) / 4;
    ENTER();

    go_on(depth, leaf);
    start_thread_sequence(random_below(UINT64_MAX) + whole + (uint64_t)(fraction * 4));
}

NOINLINE void descend(void (*leaf)(void)) {
    ENTER();
    go_on(random_below(LONGEST_CHAIN), leaf);
}

static void some_chains(void) {
    for (int i = 0; i < 8; i++)
        descend(mark);
}

void chains(void) {
    in_threads(3, some_chains);
}

// SPDX-License-Identifier: GPL-2.0-only
// How a workload tells the test what its stack really is, without any unwinding.
//
// Its functions note their own return addresses. It copies them into a claim in shared memory,
// names its thread "#SERIAL" and calls getppid(). Every stack record carries the thread's name.
#pragma once

#include <stdint.h>

#define CLAIMS_PATH "/dev/shm/ustack-claims"

enum {
    CLAIM_SLOTS = 1 << 16,
    CLAIM_FRAMES = 62,
    // No shorter than getppid() on any architecture.
    MARKER_SIZE = 16,
    // In place of a return address: one frame, or any number, that the workload cannot know.
    ANY_FRAME = 1,
    ANY_FRAMES = 2,
};

struct claim {
    uint64_t marker;
    uint32_t count;
    // The walk has no excuse to stop early. Otherwise it may, but its frames must still be right.
    uint32_t whole;
    // From the marker's caller outwards.
    uint64_t frames[CLAIM_FRAMES];
};

struct claims {
    uint32_t next_serial;
    // Set by the test, to end a workload that was given no number of rounds.
    uint32_t stop;
    struct claim slots[CLAIM_SLOTS];
};

// SPDX-License-Identifier: GPL-2.0-only
// The core and its peers, each walking the calling thread's stack.
#pragma once

#include <array>
#include <cstdint>

namespace ustack::bench {

enum Unwinder { core, libunwind, libgcc, frame_pointers, unwinder_count };

struct Timings {
    std::array<double, unwinder_count> nanoseconds{};
    std::uint64_t stacks = 0;
    std::uint64_t frames = 0;
    // On which the core was incomplete, or not equal to libunwind.
    std::uint64_t wrong_stacks = 0;
};

// Adds one warm walk of the caller's stack by each unwinder.
void time_this_stack(Timings &timings, bool has_frame_pointers);

} // namespace ustack::bench

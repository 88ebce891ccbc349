// SPDX-License-Identifier: GPL-2.0-only
// This process's own clock and limits.
#pragma once

#include <chrono>
#include <sys/resource.h>

namespace ustack::process {

// In nanoseconds, by the clock of the module's records.
[[nodiscard]] inline std::uint64_t monotonic_time() {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// In nanoseconds since 1970.
[[nodiscard]] inline std::uint64_t wall_time() {
    return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

// Each process that is watched takes a descriptor. A command must have been prepared before, or it
// would inherit the limit.
inline void raise_descriptor_limit() {
    if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

} // namespace ustack::process

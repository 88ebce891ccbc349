// SPDX-License-Identifier: GPL-2.0-only
// Work whose stacks are timed, at a sample of the points where it calls malloc().
#pragma once

#include <vector>

namespace ustack::bench {

struct Workload {
    const char *name;
    // A pattern for the stock library that it needs; null for none.
    const char *library;
    void (*run)(void *library);
    // Of calls to malloc().
    long period;
};

const std::vector<Workload> &workloads();

} // namespace ustack::bench

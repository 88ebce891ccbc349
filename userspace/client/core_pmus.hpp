// SPDX-License-Identifier: GPL-2.0-only
// The PMUs of a processor's cores. A hybrid processor has one for each kind of core, and a hardware
// event counts only on the PMU that it was opened on.
#pragma once

#include "base/error.hpp"

#include <cstdint>
#include <vector>

namespace ustack::client {

struct CorePmu {
    std::string name;
    std::uint32_t type = 0;
    // First and last of each range of CPUs. Offline ones may be missing.
    std::vector<std::pair<int, int>> cpus;
};

// Ordered by name. Empty where one PMU serves every core and does not list them.
[[nodiscard]] Result<std::vector<CorePmu>>
find_core_pmus(const std::string &devices = "/sys/bus/event_source/devices");

// Those that an event must be opened on to cover `cpu`, or every CPU for -1.
[[nodiscard]] std::vector<CorePmu> pmus_covering(const std::vector<CorePmu> &all, int cpu);

} // namespace ustack::client

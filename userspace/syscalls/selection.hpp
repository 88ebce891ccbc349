// SPDX-License-Identifier: GPL-2.0-only
// Which calls to trace, as -e spells it.
#pragma once

#include "base/error.hpp"

#include <set>
#include <vector>

namespace ustack::syscalls {

struct Selection {
    std::set<std::string_view> names;
    // Also calls that have no name here: newer ones, and those of 32-bit tasks.
    bool others = false;
};

// Each expression is "[trace=][!]ITEM,...", where an item is a name, "?name" for one that this
// machine may lack, "%class" or "all". They add up, and none at all selects everything.
[[nodiscard]] Result<Selection> select_calls(const std::vector<std::string> &expressions);

} // namespace ustack::syscalls

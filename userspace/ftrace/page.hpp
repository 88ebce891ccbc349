// SPDX-License-Identifier: GPL-2.0-only
// One page of the kernel's trace ring buffer. Internal to the library.
#pragma once

#include "base/cursor.hpp"
#include "base/error.hpp"

#include <functional>

namespace ustack::ftrace {

// Visits each record with its time, and returns how many the kernel overwrote before this page.
[[nodiscard]] Result<std::uint64_t>
for_each_record(Cursor page, const std::function<Result<>(std::uint64_t, Cursor)> &visit);

} // namespace ustack::ftrace

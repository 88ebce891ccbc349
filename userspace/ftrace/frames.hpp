// SPDX-License-Identifier: GPL-2.0-only
// The lines of an ustack_stack event, back into frames. Internal to the library.
#pragma once

#include "recording/builder.hpp"

#include <optional>

namespace ustack::ftrace {

// Nothing unless `lines` are exactly `count` frames. `pid` owns any anonymous memory.
[[nodiscard]] std::optional<recording::Id> add_stack(recording::Builder &tables,
                                                     std::string_view lines, std::uint64_t count,
                                                     std::uint32_t pid);

} // namespace ustack::ftrace

// SPDX-License-Identifier: GPL-2.0-only
// Says whether the module is usable here, and shows its counters and memory.
#pragma once

#include "base/error.hpp"

namespace ustack::status {

// Prints to standard output. The error says why the module is not usable; JSON holds it too.
[[nodiscard]] Result<> show(bool json);

} // namespace ustack::status

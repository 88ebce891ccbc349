// SPDX-License-Identifier: GPL-2.0-only
// ustack replay: repeats a saved unwind and prints each step.
#pragma once

#include "base/error.hpp"

namespace ustack::replay {

struct ShowRequest {
    std::string path;
    // Empty for those that the walk had.
    std::string sources;
};

[[nodiscard]] Result<> show(const ShowRequest &request);

} // namespace ustack::replay

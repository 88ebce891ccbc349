// SPDX-License-Identifier: GPL-2.0-only
// The one place that knows which kinds of file a report can read.
#pragma once

#include "recording/profile.hpp"

#include <memory>

namespace ustack::report {

[[nodiscard]] Result<std::unique_ptr<recording::SampleSource>> open_input(const std::string &path);

} // namespace ustack::report

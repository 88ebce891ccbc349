// SPDX-License-Identifier: GPL-2.0-only
// The one place that knows which kinds of file a report can read.
#pragma once

#include "base/output.hpp"
#include "recording/profile.hpp"

#include <memory>

namespace ustack::report {

struct Input {
    std::unique_ptr<recording::SampleSource> source;
    // Of a report that is made from it.
    Readers readers;
};

[[nodiscard]] Result<Input> open_input(const std::string &path);

} // namespace ustack::report

// SPDX-License-Identifier: GPL-2.0-only
// A trace that trace-cmd saved, as a source of samples.
#pragma once

#include "recording/profile.hpp"

#include <memory>

namespace ustack::ftrace {

// Whether the open file starts as a trace.dat does.
[[nodiscard]] bool is_trace(int fd);

// Each ustack_request event becomes a sample, as does a stack whose requests are absent. A damaged
// trace opens as far as it can be read; see damage(). `name` is for messages.
[[nodiscard]] Result<std::unique_ptr<recording::SampleSource>> open_trace(int fd,
                                                                          const std::string &name);

} // namespace ustack::ftrace

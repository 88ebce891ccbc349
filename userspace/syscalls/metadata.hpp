// SPDX-License-Identifier: GPL-2.0-only
// The parameters of each system call, as the running kernel declares them in tracefs.
#pragma once

#include "base/error.hpp"

#include <optional>
#include <vector>

namespace ustack::syscalls {

// Such as "const char * filename".
using Declarations = std::vector<std::string>;

// The folder with an event for each call.
[[nodiscard]] Result<std::string> find_metadata();

// None if the kernel lacks the call.
[[nodiscard]] std::optional<Declarations> read_declarations(const std::string &folder,
                                                            std::string_view call);

// From the text of an event's format file.
[[nodiscard]] Declarations parse_declarations(std::string_view format);

} // namespace ustack::syscalls

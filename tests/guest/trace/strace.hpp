// SPDX-License-Identifier: GPL-2.0-only
// Reads the lines of `strace -v -X raw`.
#pragma once

#include "trace.hpp"

namespace ustack::test {

struct StraceCall {
    std::string name;
    // Structs are objects, and sets are arrays. Of `before => after`, the first is kept.
    Json arguments;
    // Null if the call did not return.
    Json result;
    std::string error;
};

// Throws on notation that it does not know.
StraceCall parse_strace_line(const std::string &line);

} // namespace ustack::test

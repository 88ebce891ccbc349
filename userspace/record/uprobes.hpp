// SPDX-License-Identifier: GPL-2.0-only
// Uprobes, defined in tracefs so that they are inherited across fork and exec like any tracepoint.
#pragma once

#include "base/file.hpp"

#include <vector>

namespace ustack::record {

// Removes its probes when it goes, which must be after the session that uses them.
class Uprobes {
public:
    Uprobes() = default;
    Uprobes(const Uprobes &) = delete;
    Uprobes &operator=(const Uprobes &) = delete;
    ~Uprobes();

    // `place` is a function or 0xOFFSET, and %return may follow. Gives the tracepoint's spelling.
    [[nodiscard]] Result<std::string> define(const std::string &path, std::string_view place);

private:
    Fd control_;
    std::vector<std::string> names_;
};

} // namespace ustack::record

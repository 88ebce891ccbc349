// SPDX-License-Identifier: GPL-2.0-only
// The recording's file. An earlier one is set aside as FILE.old, and only once recording has begun.
#pragma once

#include "base/file.hpp"

namespace ustack::record {

class OutputFile {
public:
    OutputFile() = default;
    OutputFile(const OutputFile &) = delete;
    OutputFile &operator=(const OutputFile &) = delete;
    // Removes a file that was never published.
    ~OutputFile();

    // Opens the file under a temporary name. Only its owner may read it: it holds kernel addresses.
    [[nodiscard]] Result<Fd> create(const std::string &path);
    // Gives the file its name. Returns where an earlier file went, or nothing.
    [[nodiscard]] Result<std::string> publish();

private:
    std::string path_;
    std::string temporary_;
};

} // namespace ustack::record

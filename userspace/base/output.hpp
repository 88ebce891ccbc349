// SPDX-License-Identifier: GPL-2.0-only
// A buffer in front of a report's or a trace's destination.
#pragma once

#include "base/file.hpp"

#include <cstdint>

namespace ustack {

// Who may read a file that we write. For `anyone`, the umask decides.
enum class Readers : std::uint8_t { owner, anyone };

class Output {
public:
    // "-" stands for standard output, and an empty path for the descriptor `otherwise`.
    [[nodiscard]] static Result<Output> open(const std::string &path, int otherwise,
                                             Readers readers = Readers::owner);

    [[nodiscard]] int fd() const { return fd_; }
    // Append here.
    [[nodiscard]] std::string &buffer() { return buffer_; }
    [[nodiscard]] Result<> flush_if_full() {
        return buffer_.size() < capacity ? Result<>{} : flush();
    }
    // After one failure, each later call drops the buffer and reports that failure.
    [[nodiscard]] Result<> flush();

private:
    static constexpr std::size_t capacity = 65536;

    Output() = default;

    Fd file_;
    int fd_ = -1;
    std::string name_;
    std::string buffer_;
    Result<> state_;
};

} // namespace ustack

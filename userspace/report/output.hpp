// SPDX-License-Identifier: GPL-2.0-only
// A buffer in front of the report's destination.
#pragma once

#include "base/file.hpp"

namespace ustack::report {

class Output {
public:
    // Borrows `fd`. `name` is for messages.
    Output(int fd, std::string name) : fd_(fd), name_(std::move(name)) {}

    // Append here.
    [[nodiscard]] std::string &buffer() { return buffer_; }

    [[nodiscard]] Result<> flush_if_full() {
        return buffer_.size() < capacity ? Result<>{} : flush();
    }

    [[nodiscard]] Result<> flush() {
        Result<> written = write_all(fd_, buffer_, name_);
        buffer_.clear();
        return written;
    }

private:
    static constexpr std::size_t capacity = 65536;

    int fd_;
    std::string name_;
    std::string buffer_;
};

} // namespace ustack::report

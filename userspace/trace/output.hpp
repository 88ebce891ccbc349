// SPDX-License-Identifier: GPL-2.0-only
// Where a trace goes.
#pragma once

#include "base/file.hpp"

namespace ustack::trace {

class Output {
public:
    // An empty path stands for the descriptor `standard`.
    [[nodiscard]] static Result<Output> open(const std::string &path, int standard);

    // Whole lines are appended to this.
    [[nodiscard]] std::string &pending() { return pending_; }
    // After a failure these drop what is pending, and flush() reports it.
    void flush_if_large() {
        if (pending_.size() >= large)
            write();
    }
    [[nodiscard]] Result<> flush();

private:
    static constexpr std::size_t large = 1U << 16;

    Output() = default;
    void write();

    Fd file_;
    int fd_ = -1;
    std::string name_;
    std::string pending_;
    Result<> state_;
};

} // namespace ustack::trace

// SPDX-License-Identifier: GPL-2.0-only
// One file on a FUSE file system whose reads can be made to stall or fail. Guests only.
#pragma once

#include "support/test.hpp"

#include <atomic>

namespace ustack::test {

class FuseFile {
public:
    enum class Mode : std::uint8_t { serve, stall, fail };

    explicit FuseFile(const std::string &contents);
    FuseFile(const FuseFile &) = delete;
    FuseFile &operator=(const FuseFile &) = delete;
    ~FuseFile();

    // Each copy has an inode of its own.
    [[nodiscard]] std::string path(unsigned copy = 0) const {
        return mount_point_ / std::to_string(copy);
    }
    // A stalled read is answered when the mode changes.
    void set_mode(Mode mode) { mode_->store(mode); }

private:
    TemporaryFolder mount_point_;
    // Shared with the server, which is a process so that it needs none of our locks.
    std::atomic<Mode> *mode_;
    int server_ = 0;
};

} // namespace ustack::test

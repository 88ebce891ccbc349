// SPDX-License-Identifier: GPL-2.0-only
// Owned descriptors, and whole-file reads and writes that name what failed.
#pragma once

#include "base/error.hpp"

#include <fcntl.h>
#include <sys/stat.h>

namespace ustack {

class Fd {
public:
    Fd() = default;
    explicit Fd(int fd) : fd_(fd) {}
    Fd(Fd &&other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    Fd &operator=(Fd &&other) noexcept {
        std::swap(fd_, other.fd_);
        return *this;
    }
    Fd(const Fd &) = delete;
    Fd &operator=(const Fd &) = delete;
    ~Fd();

    [[nodiscard]] int get() const { return fd_; }
    explicit operator bool() const { return fd_ >= 0; }

private:
    int fd_ = -1;
};

// Always close-on-exec.
[[nodiscard]] Result<Fd> open_file(const std::string &path, int flags = O_RDONLY,
                                   mode_t mode = 0666);
// For reading a path that someone else may control. Anything but a stored, regular file is refused
// without being opened, since opening a FIFO, a device or a kernel file can block or have effects.
// So is a file with more than 256 MiB of holes.
[[nodiscard]] Result<Fd> open_regular_file(const std::string &path);
// A path that leads to the descriptor's file, whatever has become of its name.
[[nodiscard]] std::string path_of(const Fd &fd);
[[nodiscard]] inline bool same_file(const struct stat &a, const struct stat &b) {
    return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}
// Reads to the end. `name` is for the error message.
[[nodiscard]] Result<std::string> read_all(int fd, std::string_view name);
[[nodiscard]] Result<> write_all(int fd, std::string_view bytes, std::string_view name);
[[nodiscard]] Result<std::string> read_file(const std::string &path);
[[nodiscard]] Result<> write_file(const std::string &path, std::string_view bytes);

} // namespace ustack

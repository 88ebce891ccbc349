// SPDX-License-Identifier: GPL-2.0-only
// Owned descriptors, and whole-file reads and writes that name what failed.
#include "base/file.hpp"

#include <array>
#include <unistd.h>

namespace ustack {

Fd::~Fd() {
    if (fd_ >= 0)
        close(fd_);
}

Result<Fd> open_file(const std::string &path, int flags, mode_t mode) {
    Fd fd(open(path.c_str(), flags | O_CLOEXEC, mode));
    if (!fd)
        return fail_errno("{}", path);
    return fd;
}

Result<std::string> read_all(int fd, std::string_view name) {
    std::string bytes;
    std::array<char, 65536> block;
    for (;;) {
        const ssize_t count = TEMP_FAILURE_RETRY(read(fd, block.data(), block.size()));
        if (count < 0)
            return fail_errno("{}", name);
        if (count == 0)
            return bytes;
        bytes.append(block.data(), static_cast<size_t>(count));
    }
}

Result<> write_all(int fd, std::string_view bytes, std::string_view name) {
    while (!bytes.empty()) {
        const ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
        if (count < 0)
            return fail_errno("{}", name);
        bytes.remove_prefix(static_cast<size_t>(count));
    }
    return {};
}

Result<std::string> read_file(const std::string &path) {
    const Fd fd = USTACK_TRY(open_file(path));
    return read_all(fd.get(), path);
}

Result<> write_file(const std::string &path, std::string_view bytes) {
    const Fd fd = USTACK_TRY(open_file(path, O_WRONLY | O_CREAT | O_TRUNC));
    return write_all(fd.get(), bytes, path);
}

} // namespace ustack

// SPDX-License-Identifier: GPL-2.0-only
// Owned descriptors, and whole-file reads and writes that name what failed.
#include "base/file.hpp"

#include <algorithm>
#include <array>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

namespace ustack {
namespace {

// Holes cost the file's owner nothing, and cost us memory and time. Linkers
// leave a few MiB between segments.
constexpr off_t max_holes = 256 << 20;

bool is_too_sparse(const Fd &fd, off_t size) {
    off_t holes = 0;
    for (off_t at = 0; size > max_holes && holes <= max_holes && at < size;) {
        const off_t hole = lseek(fd.get(), at, SEEK_HOLE);
        if (hole < at)
            break;
        const off_t data = lseek(fd.get(), hole, SEEK_DATA);
        at = data > hole ? data : size;
        holes += at - hole;
    }
    return holes > max_holes;
}

} // namespace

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

Result<Fd> open_regular_file(const std::string &path) {
    constexpr std::array kernel_file_systems{PROC_SUPER_MAGIC, SYSFS_MAGIC, TRACEFS_MAGIC,
                                             DEBUGFS_MAGIC};
    // The path is resolved once, so the file that is checked is the one that is opened.
    const Fd place = USTACK_TRY(open_file(path, O_PATH));
    struct stat status;
    struct statfs system;
    if (fstat(place.get(), &status) != 0 || fstatfs(place.get(), &system) != 0)
        return fail_errno("{}", path);
    if (!S_ISREG(status.st_mode) ||
        std::ranges::contains(kernel_file_systems, static_cast<int>(system.f_type)))
        return fail("{}: not a regular file", path);
    // Without O_NONBLOCK the holder of a lease could keep us waiting.
    Fd fd(open(path_of(place).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    if (!fd && errno == ENOENT)
        return fail("{}: cannot open it safely, since /proc is not mounted", path);
    if (!fd)
        return fail_errno("{}", path);
    if (is_too_sparse(fd, status.st_size))
        return fail("{}: refused: the file is sparse, with more than {} MiB of holes", path,
                    max_holes >> 20);
    return fd;
}

std::string path_of(const Fd &fd) {
    return text("/proc/self/fd/{}", fd.get());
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

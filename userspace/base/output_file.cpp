// SPDX-License-Identifier: GPL-2.0-only
// Lets the kernel open the path, and then puts a new file in the place of what it found.
#include "base/output_file.hpp"

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <sys/file.h>
#include <unistd.h>

namespace ustack {
namespace {

constexpr mode_t owner_only = S_IRUSR | S_IWUSR;

std::unexpected<Error> in_use(const std::string &path) {
    return fail("{}: another process is writing it; name another file with -o", path);
}

// A file system without locks is no reason to refuse.
bool try_lock(const Fd &file) {
    return flock(file.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

} // namespace

bool names_descriptor(std::string_view path) {
    return path == "/dev/stdout" || path == "/dev/stderr" || path.starts_with("/dev/fd/") ||
           path.starts_with("/proc/self/fd/");
}

OutputFile::~OutputFile() {
    if (!temporary_.empty())
        unlinkat(folder_.get(), temporary_.c_str(), 0);
    if (created_ && is_in_place())
        unlinkat(folder_.get(), name_.c_str(), 0);
}

bool OutputFile::is_in_place() const {
    struct stat now;
    return fstatat(folder_.get(), name_.c_str(), &now, AT_SYMLINK_NOFOLLOW) == 0 &&
           same_file(now, status_);
}

Result<> OutputFile::find_folder() {
    // The descriptor tells where the kernel followed a link to.
    std::error_code error;
    std::filesystem::path place = path_;
    if (std::filesystem::is_symlink(place, error))
        place = std::filesystem::read_symlink(path_of(found_), error);
    if (error)
        return fail_with_code(error.value(), text("cannot tell where {} leads", path_));
    folder_ = USTACK_TRY(
        open_file(place.has_parent_path() ? place.parent_path() : ".", O_PATH | O_DIRECTORY));
    name_ = place.filename();

    // Another writer may have set this file aside just before we got its lock.
    struct stat now;
    if (!is_in_place() || stat(path_.c_str(), &now) != 0 || !same_file(now, status_))
        return in_use(path_);
    path_ = place;
    return {};
}

Result<Fd> OutputFile::create(const std::string &path) {
    if (path.empty() || path == "-")
        return fail("-o needs a file's name: standard output belongs to the command");
    path_ = path;
    const bool existed = stat(path.c_str(), &status_) == 0;
    found_ = USTACK_TRY(open_file(path, O_WRONLY | O_CREAT | O_NOCTTY, owner_only));
    if (fstat(found_.get(), &status_) != 0)
        return fail_errno("{}", path);
    const bool is_ours = status_.st_uid == geteuid();
    if (S_ISFIFO(status_.st_mode) && !is_ours && !names_descriptor(path))
        return fail("{}: refused: the FIFO belongs to another user", path);
    if (!S_ISREG(status_.st_mode))
        return std::move(found_);
    if (!try_lock(found_))
        return in_use(path);

    // chmod would not do for any other file: someone may have it open for reading already.
    if (earlier_ == Earlier::overwritten && is_ours &&
        (status_.st_mode & (S_IRWXG | S_IRWXO)) == 0) {
        if (ftruncate(found_.get(), 0) != 0)
            return fail_errno("{}", path);
        return std::move(found_);
    }

    USTACK_TRY(find_folder());
    created_ = !existed && status_.st_size == 0;
    std::string temporary = text(".ustack-{:08x}", arc4random());
    Fd file(openat(folder_.get(), temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                   owner_only));
    if (!file)
        return fail_errno("cannot create a private file in the place of {}", path);
    temporary_ = std::move(temporary);
    if (!try_lock(file))
        return in_use(path);
    return file;
}

Result<std::string> OutputFile::publish() {
    std::string kept;
    if (temporary_.empty())
        return kept;
    const int folder = folder_.get();
    if (is_in_place()) {
        if (earlier_ == Earlier::kept && status_.st_size > 0) {
            kept = path_ + ".old";
            if (renameat(folder, name_.c_str(), folder, (name_ + ".old").c_str()) != 0)
                return fail_errno("cannot keep the earlier {} as {}", path_, kept);
        }
    } else if (faccessat(folder, name_.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0) {
        return in_use(path_);
    }
    if (renameat(folder, temporary_.c_str(), folder, name_.c_str()) != 0)
        return fail_errno("cannot create {}", path_);
    temporary_.clear();
    created_ = false;
    found_ = Fd();
    return kept;
}

} // namespace ustack

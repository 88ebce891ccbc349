// SPDX-License-Identifier: GPL-2.0-only
// Creates the recording's file.
#include "record/output_file.hpp"

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ustack::record {

OutputFile::~OutputFile() {
    if (!temporary_.empty())
        unlink(temporary_.c_str());
}

Result<Fd> OutputFile::create(const std::string &path) {
    if (path.empty() || path == "-")
        return fail("-o needs a file's name: standard output belongs to the command");
    struct stat status;
    // /dev/null or a FIFO must stay what it is.
    if (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
        return open_file(path, O_WRONLY);

    // So must a link.
    path_ = path;
    std::error_code error;
    for (int links = 0; links < MAXSYMLINKS && std::filesystem::is_symlink(path_, error); ++links)
        path_ = std::filesystem::path(path_).parent_path() / std::filesystem::read_symlink(path_);
    std::string temporary = path_ + ".XXXXXX";
    Fd file(mkostemp(temporary.data(), O_CLOEXEC));
    if (!file)
        return fail_errno("cannot create {}", path);
    temporary_ = temporary;
    return file;
}

Result<std::string> OutputFile::publish() {
    std::string kept;
    if (temporary_.empty())
        return kept;
    if (struct stat status; stat(path_.c_str(), &status) == 0 && status.st_size > 0) {
        kept = path_ + ".old";
        if (std::rename(path_.c_str(), kept.c_str()) != 0)
            return fail_errno("cannot keep the earlier {} as {}", path_, kept);
    }
    if (std::rename(temporary_.c_str(), path_.c_str()) != 0)
        return fail_errno("cannot create {}", path_);
    temporary_.clear();
    return kept;
}

} // namespace ustack::record

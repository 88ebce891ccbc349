// SPDX-License-Identifier: GPL-2.0-only
// Writes in large pieces.
#include "base/output.hpp"

#include <unistd.h>

namespace ustack {

Result<Output> Output::open(const std::string &path, int otherwise) {
    Output output;
    if (path.empty() || path == "-") {
        output.fd_ = path.empty() ? otherwise : STDOUT_FILENO;
        output.name_ = output.fd_ == STDOUT_FILENO ? "standard output" : "standard error";
    } else {
        output.file_ = USTACK_TRY(open_file(path, O_WRONLY | O_CREAT | O_TRUNC));
        output.fd_ = output.file_.get();
        output.name_ = path;
    }
    return output;
}

Result<> Output::flush() {
    if (state_)
        state_ = write_all(fd_, buffer_, name_);
    buffer_.clear();
    return state_;
}

} // namespace ustack

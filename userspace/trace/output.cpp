// SPDX-License-Identifier: GPL-2.0-only
// Writes a trace in large pieces.
#include "trace/output.hpp"

namespace ustack::trace {

Result<Output> Output::open(const std::string &path, int standard) {
    Output output;
    output.name_ = path.empty() ? "the trace" : path;
    if (!path.empty())
        output.file_ = USTACK_TRY(open_file(path, O_WRONLY | O_CREAT | O_TRUNC));
    output.fd_ = path.empty() ? standard : output.file_.get();
    return output;
}

void Output::write() {
    if (state_ && !pending_.empty())
        state_ = write_all(fd_, pending_, name_);
    pending_.clear();
}

Result<> Output::flush() {
    write();
    return state_;
}

} // namespace ustack::trace

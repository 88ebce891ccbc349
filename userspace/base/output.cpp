// SPDX-License-Identifier: GPL-2.0-only
// Writes in large pieces.
#include "base/output.hpp"

#include "base/output_file.hpp"

#include <unistd.h>

namespace ustack {
namespace {

Result<Fd> open_destination(const std::string &path, Readers readers) {
    // Whoever gave us a descriptor has chosen its readers.
    if (readers == Readers::anyone || names_descriptor(path))
        return open_file(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOCTTY);
    OutputFile output(OutputFile::Earlier::overwritten);
    Fd file = USTACK_TRY(output.create(path));
    USTACK_TRY(output.publish());
    return file;
}

} // namespace

Result<Output> Output::open(const std::string &path, int otherwise, Readers readers) {
    Output output;
    if (path.empty() || path == "-") {
        output.fd_ = path.empty() ? otherwise : STDOUT_FILENO;
        output.name_ = output.fd_ == STDOUT_FILENO ? "standard output" : "standard error";
    } else {
        output.file_ = USTACK_TRY(open_destination(path, readers));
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

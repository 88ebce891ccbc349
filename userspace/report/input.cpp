// SPDX-License-Identifier: GPL-2.0-only
// Opens a report's input.
#include "report/input.hpp"

#include "ftrace/trace.hpp"
#include "recording/reader.hpp"

namespace ustack::report {

Result<std::unique_ptr<recording::SampleSource>> open_input(const std::string &path) {
    // Without O_NONBLOCK a FIFO would keep us waiting, only to be refused.
    Result<Fd> file = open_file(path, O_RDONLY | O_NONBLOCK);
    if (!file && file.error().code == ENOENT)
        return fail("{}; make a recording with 'ustack record', or name one with -i",
                    file.error().message);
    if (!file && file.error().code == EACCES)
        return fail("{}; a recording is private to whoever made it, until chmod or chown",
                    file.error().message);
    if (!file)
        return std::unexpected(file.error());
    if (ftrace::is_trace(file->get()))
        return ftrace::open_trace(file->get(), path);
    return recording::open_recording(*std::move(file), path);
}

} // namespace ustack::report

// SPDX-License-Identifier: GPL-2.0-only
// Finds and opens a report's input.
#include "report/input.hpp"

#include "base/ranges.hpp"
#include "ftrace/trace.hpp"
#include "recording/reader.hpp"
#include "report/merged_source.hpp"

#include <algorithm>
#include <dirent.h>
#include <set>
#include <unistd.h>

namespace ustack::report {
namespace {

Result<Input> open_one(const std::string &path) {
    Result<Fd> file = open_regular_file(path);
    if (!file && file.error().code == ENOENT)
        return fail("{}; make a recording with 'ustack record', or name another",
                    file.error().message);
    if (!file && file.error().code == EACCES)
        return fail("{}; a recording is private to whoever made it, until chmod or chown",
                    file.error().message);
    if (!file)
        return std::unexpected(file.error());
    // trace-cmd makes its files world-readable, kernel addresses included. So their mode does not
    // show that the user wants the report to be public.
    if (ftrace::is_trace(file->get()))
        return Input{USTACK_TRY(ftrace::open_trace(file->get(), path)), Readers::owner};
    struct stat status;
    const bool is_public = fstat(file->get(), &status) == 0 && (status.st_mode & S_IROTH) != 0;
    return Input{USTACK_TRY(recording::open_recording(*std::move(file), path)),
                 is_public ? Readers::anyone : Readers::owner};
}

// A *.data file always counts, so that damage to its header is reported.
bool belongs_to_folder(const std::string &path) {
    if (path.ends_with(".data"))
        return true;
    if (path.ends_with(".old"))
        return false;
    const Result<Fd> file = open_regular_file(path);
    std::array<char, recording::format::magic.size()> start{};
    return file && read(file->get(), start.data(), start.size()) > 0 &&
           recording::is_recording({start.data(), start.size()});
}

Result<std::vector<std::string>> recordings_in(const std::string &folder) {
    const std::unique_ptr<DIR, decltype([](DIR *open) { closedir(open); })> listing(
        opendir(folder.c_str()));
    if (!listing)
        return fail_errno("{}", folder);
    std::vector<std::string> paths;
    while (const dirent *entry = readdir(listing.get())) {
        std::string path = folder + (folder.ends_with('/') ? "" : "/") + entry->d_name;
        if (belongs_to_folder(path))
            paths.push_back(std::move(path));
    }
    if (paths.empty())
        return fail("{}: the folder holds no recordings", folder);
    std::ranges::sort(paths);
    return paths;
}

Result<std::vector<std::string>> files_of(const std::vector<std::string> &paths) {
    std::vector<std::string> files;
    for (const std::string &path : paths) {
        struct stat status;
        const bool exists = stat(path.c_str(), &status) == 0;
        if (!exists && paths.size() > 1)
            return fail_errno("{}", path);
        if (exists && S_ISDIR(status.st_mode))
            append_range(files, USTACK_TRY(recordings_in(path)));
        else
            files.push_back(path);
    }
    // A file that has two names, or was given twice, counts once.
    std::set<std::pair<dev_t, ino_t>> seen;
    std::erase_if(files, [&](const std::string &path) {
        struct stat status;
        return stat(path.c_str(), &status) == 0 &&
               !seen.emplace(status.st_dev, status.st_ino).second;
    });
    return files;
}

} // namespace

Result<> Input::check_output(const std::string &output) const {
    struct stat to;
    if (stat(output.c_str(), &to) != 0)
        return {};
    for (const std::string &path : files) {
        if (struct stat from; stat(path.c_str(), &from) == 0 && same_file(from, to))
            return fail("{}: the report would overwrite its own input", output);
    }
    return {};
}

Result<Input> open_input(const std::vector<std::string> &paths, WallSpan span) {
    std::vector<std::string> files = USTACK_TRY(files_of(paths));
    if (files.size() == 1) {
        Input input = USTACK_TRY(open_one(files.front()));
        input.files = std::move(files);
        input.damage = [source = input.source.get()] {
            const std::string damage = source->damage();
            return std::vector(damage.empty() ? 0 : 1, damage);
        };
        return input;
    }

    auto merged = std::make_unique<MergedSource>(open_one);
    USTACK_TRY(merged->read_tables(files, span));
    Input input{.readers = merged->readers(),
                .files = std::move(files),
                .damage = [source = merged.get()] { return source->damaged_files(); }};
    input.source = std::move(merged);
    return input;
}

} // namespace ustack::report

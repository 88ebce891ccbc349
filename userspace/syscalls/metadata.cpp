// SPDX-License-Identifier: GPL-2.0-only
// Reads the formats of the sys_enter events.
#include "syscalls/metadata.hpp"

#include "base/file.hpp"
#include "syscalls/hints.hpp"

#include <unistd.h>

namespace ustack::syscalls {
namespace {

// An event is named after the kernel's function, which is not always named after the call.
std::string_view function_names(std::string_view call) {
    constexpr std::pair<std::string_view, std::string_view> renamed[] = {
        {"stat", "newstat"},
        {"fstat", "newfstat"},
        {"lstat", "newlstat"},
        {"uname", "newuname"},
        {"sendfile", "sendfile64"},
        {"umount", "oldumount"},
        {"umount2", "umount"},
        {"ipc", "s390_ipc"},
        {"fadvise64", "fadvise64 fadvise64_64"},
        {"personality", "personality s390_personality arm64_personality"},
    };
    for (const auto &[name, functions] : renamed)
        if (name == call)
            return functions;
    return call;
}

} // namespace

Result<std::string> find_metadata() {
    std::string folder = "/sys/kernel/tracing/events/syscalls";
    if (access(folder.c_str(), X_OK) == 0)
        return folder;
    if (errno == ENOENT)
        return fail("no {} (mount -t tracefs none /sys/kernel/tracing; CONFIG_FTRACE_SYSCALLS)",
                    folder);
    return fail_errno("cannot read {}", folder);
}

std::optional<Declarations> read_declarations(const std::string &folder, std::string_view call) {
    for (std::string_view names = function_names(call); !names.empty();) {
        const std::string path = folder + "/sys_enter_" + std::string(take_word(names)) + "/format";
        if (const Result<std::string> format = read_file(path))
            return parse_declarations(*format);
    }
    return std::nullopt;
}

Declarations parse_declarations(std::string_view format) {
    constexpr std::string_view prefix = "\tfield:";
    Declarations declarations;
    bool past_number = false;
    while (!format.empty() && declarations.size() < USTACK_CALL_ARGUMENTS) {
        std::string_view line = take_word(format, '\n');
        if (!line.starts_with(prefix))
            continue;
        const std::string_view field = take_word(line, ';').substr(prefix.size());
        // Newer kernels append copies of some strings.
        if (past_number && !field.starts_with("__data_loc"))
            declarations.emplace_back(field);
        past_number |= field.ends_with(" __syscall_nr");
    }
    return declarations;
}

} // namespace ustack::syscalls

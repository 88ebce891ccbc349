// SPDX-License-Identifier: GPL-2.0-only
// The files in which JIT compilers name their code: perf maps and jitdumps.
#pragma once

#include "base/file.hpp"
#include "symbols/name.hpp"

#include <sys/stat.h>

namespace ustack::symbols {

// A long-running JVM's perf map reaches about 100 MB.
constexpr std::size_t max_jit_file_size = std::size_t{1} << 30;

struct JitFile {
    Fd fd;
    std::string path;
    struct stat status{};

    // When it was last written, in nanoseconds since 1970, by a clock that lags a few ticks.
    [[nodiscard]] std::int64_t written() const;
    // Short at the end of the file.
    [[nodiscard]] Result<std::string> read(std::uint64_t start, std::size_t size) const;
};

// Opens `path` within the folder `root`, which is `prefix` in messages. Anyone can write
// to /tmp, so this takes only a regular file with no other name, that belongs to `uid`, to root or
// to the caller. Nothing else is even opened.
[[nodiscard]] Result<JitFile> open_jit_file(const Fd &root, std::string_view prefix,
                                            const std::string &path, std::uint32_t uid);

struct JitFunction {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::string name;
    Origin origin = Origin::perf_map;
    // From when it lay there, on CLOCK_MONOTONIC, if that is known.
    std::uint64_t since = 0;
};

// Stands for a name where one function replaced another, and it is not known which was running.
constexpr const char *replaced_code = "[replaced code]";

// Empty if `function` is null.
[[nodiscard]] Name name_of(const JitFunction *function, std::uint64_t address);

} // namespace ustack::symbols

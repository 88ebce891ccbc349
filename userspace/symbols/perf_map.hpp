// SPDX-License-Identifier: GPL-2.0-only
// The names that a JIT compiler lists in perf-PID.map: "START SIZE NAME", in hexadecimal.
#pragma once

#include "base/file.hpp"
#include "symbols/name.hpp"

#include <map>
#include <optional>
#include <sys/stat.h>

namespace ustack::symbols {

// A long-running JVM's reaches about 100 MB.
constexpr std::size_t max_perf_map_size = std::size_t{1} << 30;

struct PerfMapFile {
    Fd fd;
    std::string path;
    struct stat status{};

    // When it was last written, in nanoseconds since 1970, by a clock that lags a few ticks.
    [[nodiscard]] std::int64_t written() const;
    // Short at the end of the file.
    [[nodiscard]] Result<std::string> read(std::uint64_t start, std::size_t size) const;
};

// Opens /tmp/perf-PID.map within the folder `root`, which is `prefix` in messages. Anyone can write
// to /tmp, so this takes only a regular file with no other name, that belongs to `uid`, to root or
// to the caller. Nothing else is even opened.
[[nodiscard]] Result<PerfMapFile> open_perf_map(const Fd &root, std::string_view prefix,
                                                std::uint32_t pid, std::uint32_t uid);

struct JitFunction {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::string name;
};

class PerfMap {
public:
    explicit PerfMap(std::string_view lines = {}) { add(lines); }

    // `written` is a time before which the last line was not there, or 0.
    void add(std::string_view lines, std::uint64_t written = 0);

    // What lay there at `time`, or else what was listed later. It lasts until the next add().
    [[nodiscard]] const JitFunction *find(std::uint64_t address, bool exact,
                                          std::uint64_t time = UINT64_MAX) const;
    [[nodiscard]] Name name(std::uint64_t address, bool exact,
                            std::uint64_t time = UINT64_MAX) const;
    // Describes the lines that were skipped; empty if there were none.
    [[nodiscard]] std::string damage() const;

private:
    struct Piece {
        std::uint64_t end;
        std::size_t function;
    };

    bool add_line(std::string_view line);
    void place_last();
    void split_at(std::uint64_t address);

    std::vector<JitFunction> functions_;
    // Disjoint, by start. Code is recompiled in place, so later lines cut into earlier ones. The
    // last function is left out, since it is known to be newer than some samples.
    std::map<std::uint64_t, Piece> pieces_;
    std::uint64_t last_written_ = 0;
    std::size_t lines_ = 0;
    std::size_t skipped_ = 0;
    std::size_t first_skipped_ = 0;
};

} // namespace ustack::symbols

// SPDX-License-Identifier: GPL-2.0-only
// The names that a JIT compiler lists in perf-PID.map: "START SIZE NAME", in hexadecimal.
#pragma once

#include "symbols/jit_file.hpp"

#include <map>
#include <optional>

namespace ustack::symbols {

// Opens /tmp/perf-PID.map, as open_jit_file() does.
[[nodiscard]] Result<JitFile> open_perf_map(const Fd &root, std::string_view prefix,
                                            std::uint32_t pid, std::uint32_t uid);

class PerfMap {
public:
    explicit PerfMap(std::string_view lines = {}) { add(lines); }

    // All the lines were there at `written`. If `ends_file`, that is when the last one came.
    void add(std::string_view lines, std::uint64_t written = 0, bool ends_file = false);

    // What lay there at `time`, or else what was listed later. Its name is replaced_code if the
    // times do not tell. It lasts until the next add().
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

    bool add_line(std::string_view line, std::uint64_t written);
    [[nodiscard]] std::uint64_t known_since(const JitFunction &function,
                                            std::uint64_t written) const;
    void place_last();
    void split_at(std::uint64_t address);

    // `since` is 0 in one that replaced nothing.
    std::vector<JitFunction> functions_;
    // Disjoint, by start. Code is recompiled in place, so later lines cut into earlier ones. The
    // last function is left out, since it is known to be newer than some samples.
    std::map<std::uint64_t, Piece> pieces_;
    // Whether the last function's `since` is the very time of its line.
    bool last_is_dated_ = false;
    std::size_t lines_ = 0;
    std::size_t skipped_ = 0;
    std::size_t first_skipped_ = 0;
};

} // namespace ustack::symbols

// SPDX-License-Identifier: GPL-2.0-only
// The names that a JIT compiler lists in perf-PID.map: "START SIZE NAME", in hexadecimal.
#pragma once

#include "base/file.hpp"
#include "symbols/name.hpp"

#include <map>

namespace ustack::symbols {

// A long-running JVM's reaches about 100 MB.
constexpr std::size_t max_perf_map_size = std::size_t{1} << 30;

// Takes only a regular file, and no symbolic link: anyone can write to /tmp.
[[nodiscard]] Result<Fd> open_perf_map(const std::string &path);

class PerfMap {
public:
    explicit PerfMap(std::string_view contents);
    [[nodiscard]] static Result<PerfMap> read(const Fd &fd, const std::string &path);

    [[nodiscard]] Name name(std::uint64_t address, bool exact) const;
    // Describes the lines that were skipped; empty if there were none.
    [[nodiscard]] std::string damage() const;

private:
    struct Piece {
        std::uint64_t end;
        std::size_t function;
    };
    struct JitFunction {
        std::uint64_t start;
        std::string name;
    };

    bool add_line(std::string_view line);
    void split_at(std::uint64_t address);

    std::vector<JitFunction> functions_;
    // Disjoint, by start. Code is recompiled in place, so later lines cut into earlier ones.
    std::map<std::uint64_t, Piece> pieces_;
    std::size_t skipped_ = 0;
    std::size_t first_skipped_ = 0;
};

} // namespace ustack::symbols

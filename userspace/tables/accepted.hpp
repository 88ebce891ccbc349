// SPDX-License-Identifier: GPL-2.0-only
// The findings that a user has accepted, so that they do not fail verify, check or replay.
#pragma once

#include "base/address.hpp"
#include "base/error.hpp"

#include <cstdint>
#include <optional>
#include <vector>

namespace ustack::tables {

// Where a finding lies.
struct Site {
    std::string path;
    // Empty if no symbol says.
    std::string function;
    // None for a finding about a whole table.
    std::optional<ElfAddress> address;

    // The line that accepts it.
    [[nodiscard]] std::string entry() const;
};

class Accepted {
public:
    // An empty path accepts nothing.
    [[nodiscard]] static Result<Accepted> load(const std::string &path);

    [[nodiscard]] bool covers(const Site &site) const;

private:
    struct Entry {
        std::string file;
        // Empty if it is the addresses [first, last] that are meant.
        std::string function;
        std::uint64_t first = 0;
        std::uint64_t last = 0;
    };

    [[nodiscard]] static Result<Entry> parse(std::string_view line);

    std::vector<Entry> entries_;
};

} // namespace ustack::tables

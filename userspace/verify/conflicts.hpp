// SPDX-License-Identifier: GPL-2.0-only
// Says what is wrong with a file's tables at a frame, in the words of `ustack check`.
#pragma once

#include "oracle/walk.hpp"
#include "tables/accepted.hpp"

namespace ustack::verify {

// A table is damaged, or the two differ.
struct Conflict {
    tables::Site site;
    std::string cause;
    // Which released toolchain is known to write this. Empty if none is.
    std::string known;
    bool is_accepted = false;

    [[nodiscard]] bool fails() const { return known.empty() && !is_accepted; }
};

[[nodiscard]] tables::Site site_of(const oracle::Frame &frame);

class ConflictFinder {
public:
    // Null if the tables show none there. The frame's process must be standing still.
    [[nodiscard]] const Conflict *at(const oracle::Frame &frame);

private:
    // The address is absent for an .sframe that is damaged as a whole.
    using Key = std::pair<std::shared_ptr<oracle::Image>, std::optional<ElfAddress>>;
    std::map<Key, std::optional<Conflict>> found_;
};

} // namespace ustack::verify

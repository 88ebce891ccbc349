// SPDX-License-Identifier: GPL-2.0-only
// The call chains that test programs announce; see tests/programs/chain.h.
#pragma once

#include <span>
#include <string>
#include <vector>

namespace ustack::test {

struct Announcement {
    std::string name;
    int tid = 0;
    std::vector<std::string> pattern;
};

// Those among a program's lines of output, in order.
std::vector<Announcement> announced_chains(const std::string &output);

bool match_chain(std::span<const std::string> pattern, std::span<const std::string> addresses,
                 bool may_stop_early);

} // namespace ustack::test

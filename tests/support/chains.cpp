// SPDX-License-Identifier: GPL-2.0-only
// Reads announced chains, and matches stacks to them.
#include "support/chains.hpp"

#include <iterator>
#include <sstream>

namespace ustack::test {

std::vector<Announcement> announced_chains(const std::string &output) {
    std::vector<Announcement> chains;
    std::istringstream lines(output);
    for (std::string line; std::getline(lines, line);) {
        std::istringstream words(line);
        std::string keyword;
        Announcement chain;
        if (!(words >> keyword >> chain.name >> chain.tid) || keyword != "chain")
            continue;
        chain.pattern.assign(std::istream_iterator<std::string>(words), {});
        chains.push_back(std::move(chain));
    }
    return chains;
}

bool match_chain(std::span<const std::string> pattern, std::span<const std::string> addresses,
                 bool may_stop_early) {
    for (; !pattern.empty() && pattern.front() != "*";
         pattern = pattern.subspan(1), addresses = addresses.subspan(1)) {
        if (addresses.empty())
            return may_stop_early;
        if (pattern.front() != "?" && pattern.front() != addresses.front())
            return false;
    }
    if (pattern.empty())
        return addresses.empty();
    for (std::size_t skipped = 0; skipped <= addresses.size(); ++skipped) {
        if (match_chain(pattern.subspan(1), addresses.subspan(skipped), may_stop_early))
            return true;
    }
    return false;
}

} // namespace ustack::test

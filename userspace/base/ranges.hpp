// SPDX-License-Identifier: GPL-2.0-only
// What GCC 14's standard library lacks for ranges.
#pragma once

#include <ranges>

namespace ustack {

// As the containers' own append_range().
template <typename Container, std::ranges::common_range Range>
void append_range(Container &container, const Range &range) {
    container.insert(container.end(), std::ranges::begin(range), std::ranges::end(range));
}

} // namespace ustack

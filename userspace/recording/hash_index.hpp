// SPDX-License-Identifier: GPL-2.0-only
// Finds an item's position in a table that the caller keeps, at 8 bytes a slot and with no
// allocation for each item.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace ustack::recording {

[[nodiscard]] constexpr std::uint64_t hash_of(auto... parts) {
    std::uint64_t hash = 0;
    ((hash = (hash ^ (hash >> 29) ^ static_cast<std::uint64_t>(parts)) * 0x9e3779b97f4a7c15), ...);
    return hash;
}

class HashIndex {
public:
    // The position that `matches`, or else `next`, which is entered: the caller then adds its item.
    std::uint32_t find_or_add(std::uint64_t full_hash, std::size_t next, auto &&matches) {
        const auto hash = static_cast<std::uint32_t>(full_hash >> 32);
        for (std::uint32_t at = hash;; ++at) {
            Slot &slot = slots_[at & mask_];
            if (slot.position == unused) {
                slot = {hash, static_cast<std::uint32_t>(next)};
                if (++used_ > mask_ / 4 * 3)
                    grow();
                return static_cast<std::uint32_t>(next);
            }
            if (slot.hash == hash && matches(slot.position))
                return slot.position;
        }
    }

    // The position of `item` in `items`, to which it is added if it is new.
    template <typename Item>
    std::uint32_t intern(std::vector<Item> &items, const Item &item, std::uint64_t hash) {
        const std::uint32_t position =
            find_or_add(hash, items.size(), [&](std::uint32_t at) { return items[at] == item; });
        if (position == items.size())
            items.push_back(item);
        return position;
    }

private:
    static constexpr std::uint32_t unused = ~0U;

    struct Slot {
        std::uint32_t hash = 0;
        std::uint32_t position = unused;
    };

    [[gnu::noinline]] void grow() {
        mask_ = 2 * mask_ + 1;
        for (const Slot &slot : std::exchange(slots_, std::vector<Slot>(std::size_t{mask_} + 1))) {
            if (slot.position == unused)
                continue;
            std::uint32_t at = slot.hash;
            while (slots_[at & mask_].position != unused)
                ++at;
            slots_[at & mask_] = slot;
        }
    }

    std::uint32_t mask_ = 255;
    std::uint32_t used_ = 0;
    std::vector<Slot> slots_ = std::vector<Slot>(std::size_t{mask_} + 1);
};

} // namespace ustack::recording

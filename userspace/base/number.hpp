// SPDX-License-Identifier: GPL-2.0-only
// Numbers that fill a whole string.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace ustack {

[[nodiscard]] inline std::optional<std::uint64_t> parse_number(std::string_view digits, int base) {
    std::uint64_t value = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
    return error == std::errc{} && end == digits.end() ? std::optional(value) : std::nullopt;
}

// With or without 0x.
[[nodiscard]] inline std::optional<std::uint64_t> parse_hex(std::string_view typed) {
    return parse_number(typed.substr(typed.starts_with("0x") || typed.starts_with("0X") ? 2 : 0),
                        16);
}

} // namespace ustack

// SPDX-License-Identifier: GPL-2.0-only
// Untrusted bytes as text, and the two streams that text goes to.
#include "base/text.hpp"

#include <algorithm>
#include <cstdio>
#include <fmt/format.h>
#include <ranges>

namespace ustack {

std::string printable(std::string_view bytes) {
    const auto plain = [](char c) { return c >= ' ' && c <= '~' && c != '\\'; };
    if (std::ranges::all_of(bytes, plain))
        return std::string(bytes);

    // The debug format also quotes its result and escapes quotes; we want neither.
    std::string result;
    for (const auto part : std::views::split(bytes, '"')) {
        const std::string quoted = fmt::format("{:?}", std::string_view(part));
        result.append(quoted, 1);
    }
    result.pop_back();
    return result;
}

std::string to_hex(std::span<const std::uint8_t> bytes) {
    std::string result;
    for (const std::uint8_t byte : bytes)
        result += text("{:02x}", byte);
    return result;
}

void write_output(std::string_view bytes) {
    (void)std::fwrite(bytes.data(), 1, bytes.size(), stdout);
}

void complain(std::string_view message) {
    (void)std::fputs(text("ustack: {}\n", printable(message)).c_str(), stderr);
}

} // namespace ustack

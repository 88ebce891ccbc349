// SPDX-License-Identifier: GPL-2.0-only
// Untrusted bytes as text, and the two streams that text goes to.
#pragma once

#include "base/error.hpp"

#include <cstdint>
#include <span>

namespace ustack {

// Safe on a terminal and valid UTF-8. Control characters, backslashes and
// stray bytes become escapes, as in \n, \\, \x1b and \xff.
[[nodiscard]] std::string printable(std::string_view bytes);

// Two lower-case digits a byte, as build IDs are written.
[[nodiscard]] std::string to_hex(std::span<const std::uint8_t> bytes);

void write_output(std::string_view bytes);

// To standard output, buffered. main() reports a failed write.
template <typename... Args>
void print(std::format_string<const Args &...> pattern, const Args &...args) {
    write_output(text(pattern, args...));
}

// "ustack: MESSAGE" on standard error. Takes raw text, and makes it printable.
void complain(std::string_view message);

} // namespace ustack

// SPDX-License-Identifier: GPL-2.0-only
// Numbers and JSON strings.
#include "base/append.hpp"

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

namespace ustack {

void append_decimal(std::string &out, std::uint64_t value) {
    char digits[20];
    out.append(digits, std::to_chars(digits, std::end(digits), value).ptr - digits);
}

void append_hex(std::string &out, std::uint64_t value) {
    char digits[16];
    out.append(digits, std::to_chars(digits, std::end(digits), value, 16).ptr - digits);
}

void append_json_string(std::string &out, std::string_view bytes) {
    const auto plain = [](char c) { return c >= ' ' && c <= '~' && c != '\\' && c != '"'; };
    if (std::ranges::all_of(bytes, plain))
        ((out += '"') += bytes) += '"';
    else
        out += nlohmann::json(bytes).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

} // namespace ustack

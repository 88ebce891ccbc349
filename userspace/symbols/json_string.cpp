// SPDX-License-Identifier: GPL-2.0-only
// JSON strings. Apart, because the library's header is slow to compile.
#include "symbols/frame_text.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace ustack::symbols {

void append_json_string(std::string &out, std::string_view bytes) {
    const auto plain = [](char c) { return c >= ' ' && c <= '~' && c != '\\' && c != '"'; };
    if (std::ranges::all_of(bytes, plain))
        ((out += '"') += bytes) += '"';
    else
        out += nlohmann::json(bytes).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

} // namespace ustack::symbols

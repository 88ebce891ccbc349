// SPDX-License-Identifier: GPL-2.0-only
// Building long outputs in place. These skip std::format: reports and traces call them for every
// sample and call.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ustack {

void append_decimal(std::string &out, std::uint64_t value);
// Without "0x".
void append_hex(std::string &out, std::uint64_t value);
// Quoted, and all ASCII. Bytes that are not UTF-8 become U+FFFD.
void append_json_string(std::string &out, std::string_view bytes);

} // namespace ustack

// SPDX-License-Identifier: GPL-2.0-only
// C++ and Rust names as their authors wrote them.
#pragma once

#include "symbols/name.hpp"

namespace ustack::symbols {

// A few hundred mangled bytes can stand for gigabytes. Past this, a name stays mangled.
constexpr std::size_t max_demangled_size = 16384;

// Sets the function's symbol and linkage name. A suffix such as "@plt" is kept.
void set_symbol(Function &function, std::string_view linkage_name);

} // namespace ustack::symbols

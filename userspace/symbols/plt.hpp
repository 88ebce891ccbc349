// SPDX-License-Identifier: GPL-2.0-only
// Names for PLT stubs, which no symbol table lists.
#pragma once

#include "symbols/symbol_table.hpp"

#include <deque>

namespace ustack::symbols {

[[nodiscard]] bool is_plt(const elf::Section &section);

// "puts@plt" for each stub of one section, and the section's name for the code that stubs share.
// `names` keeps the strings.
[[nodiscard]] SymbolTable read_plt(const elf::File &file, const elf::Section &plt,
                                   std::deque<std::string> &names);

} // namespace ustack::symbols

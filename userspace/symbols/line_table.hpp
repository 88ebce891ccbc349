// SPDX-License-Identifier: GPL-2.0-only
// One unit's line table. Internal to the library.
//
// libdw merges the rows of all sequences by address. That mixes discarded and folded functions
// with the code that really lies there, so this keeps each sequence apart.
#pragma once

#include "symbols/dwarf_file.hpp"
#include "symbols/symbol_table.hpp"

namespace ustack::symbols {

class LineTable {
public:
    struct Row {
        std::uint64_t address = 0;
        // An index into the unit's files.
        std::uint32_t file = 1;
        std::uint32_t line = 1;
    };

    LineTable() = default;
    // `from` stands at the table's header. Sequences before any damage are kept.
    LineTable(Cursor from, const elf::File &file);

    // Of folded functions, linkers keep the first, so the first sequence at an address counts.
    [[nodiscard]] const Row *find(std::uint64_t address) const;
    [[nodiscard]] bool is_folded(std::uint64_t address) const;

private:
    std::vector<std::vector<Row>> sequences_;
    // An entry's rank is the position of its sequence.
    SymbolTable index_;
};

} // namespace ustack::symbols

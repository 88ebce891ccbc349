// SPDX-License-Identifier: GPL-2.0-only
// Runs a line number program of DWARF 2 to 5 (section 6.2).
#include "symbols/line_table.hpp"

#include <algorithm>
#include <dwarf.h>

namespace ustack::symbols {
namespace {

struct LineProgram {
    Cursor opcodes;
    std::uint64_t instruction_size = 0;
    std::int8_t line_base = 0;
    std::uint64_t line_range = 0;
    // For each standard opcode, from 1 on.
    std::string_view operand_counts;

    [[nodiscard]] std::uint64_t first_special() const { return operand_counts.size() + 1; }
    [[nodiscard]] std::uint64_t advance_of(std::uint64_t special) const {
        return (special - first_special()) / line_range * instruction_size;
    }
};

std::optional<LineProgram> read_line_program(Cursor from) {
    const std::uint64_t length = from.number(4);
    const bool wide = length == DWARF3_LENGTH_64_BIT;
    Cursor table = from.over(wide ? from.counted(8) : from.bytes(length));
    const std::uint64_t version = table.number(2);
    table.skip(version >= 5 ? 2 : 0); // the sizes of addresses and segment selectors
    Cursor header = table.over(table.counted(wide ? 8 : 4));

    LineProgram program{.opcodes = table, .instruction_size = header.number(1)};
    header.skip(version >= 4 ? 2 : 1); // operations per instruction, and default_is_stmt
    program.line_base = static_cast<std::int8_t>(header.number(1));
    program.line_range = header.number(1);
    program.operand_counts = header.bytes(header.number(1) - 1);
    if (!header.ok() || version < 2 || version > 5 || program.line_range == 0)
        return std::nullopt;
    return program;
}

enum class Emits : std::uint8_t { nothing, row, end_of_sequence };

Emits run_opcode(LineProgram &program, LineTable::Row &row) {
    Cursor &in = program.opcodes;
    const std::uint64_t opcode = in.number(1);
    if (opcode >= program.first_special()) {
        row.address += program.advance_of(opcode);
        row.line += program.line_base + (opcode - program.first_special()) % program.line_range;
        return Emits::row;
    }
    switch (opcode) {
    case 0: {
        Cursor extended = in.over(in.bytes(in.uleb128()));
        const std::uint64_t kind = extended.number(1);
        if (kind == DW_LNE_set_address)
            row.address = extended.number(extended.rest().size());
        return kind == DW_LNE_end_sequence ? Emits::end_of_sequence : Emits::nothing;
    }
    case DW_LNS_copy:
        return Emits::row;
    case DW_LNS_advance_pc:
        row.address += in.uleb128() * program.instruction_size;
        break;
    case DW_LNS_advance_line:
        row.line += static_cast<std::uint32_t>(in.sleb128());
        break;
    case DW_LNS_set_file:
        row.file = static_cast<std::uint32_t>(in.uleb128());
        break;
    case DW_LNS_const_add_pc:
        row.address += program.advance_of(UINT8_MAX);
        break;
    case DW_LNS_fixed_advance_pc:
        row.address += in.number(2);
        break;
    default:
        for (auto left = static_cast<std::uint8_t>(program.operand_counts[opcode - 1]); left > 0;
             --left)
            in.uleb128();
    }
    return Emits::nothing;
}

} // namespace

LineTable::LineTable(Cursor from, const elf::File &file) {
    std::vector<SymbolTable::Entry> entries;
    std::vector<Row> rows;
    Row row;
    for (auto program = read_line_program(from); program && !program->opcodes.rest().empty();) {
        const Emits emits = run_opcode(*program, row);
        if (emits == Emits::row)
            rows.push_back(row);
        if (emits != Emits::end_of_sequence)
            continue;
        if (!rows.empty() && is_live(file, {rows.front().address, row.address})) {
            entries.push_back({.start = rows.front().address,
                               .end = row.address,
                               .rank = static_cast<std::uint32_t>(sequences_.size())});
            std::ranges::stable_sort(sequences_.emplace_back(rows), {}, &Row::address);
        }
        rows.clear();
        row = {};
    }
    index_ = SymbolTable(std::move(entries));
}

const LineTable::Row *LineTable::find(std::uint64_t address) const {
    const SymbolTable::Entry *entry = index_.find(address);
    if (entry == nullptr)
        return nullptr;
    return &*std::prev(
        std::ranges::upper_bound(sequences_[entry->rank], address, {}, &Row::address));
}

bool LineTable::is_folded(std::uint64_t address) const {
    const SymbolTable::Entry *first = index_.find(address);
    return index_.find(address, [&](const SymbolTable::Entry &entry) { return &entry != first; }) !=
           nullptr;
}

} // namespace ustack::symbols

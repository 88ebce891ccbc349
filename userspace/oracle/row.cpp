// SPDX-License-Identifier: GPL-2.0-only
// Asks libdw for the row at one address, and steers round its traps.
#include "oracle/row.hpp"

#include <dwarf.h>

#include <algorithm>
#include <memory>

namespace ustack::oracle {
namespace {

using Kind = Location::Kind;

struct Free {
    void operator()(void *pointer) const { std::free(pointer); }
};

std::optional<Location> find_location(Dwarf_Frame *frame, unsigned number) {
    Dwarf_Op scratch[3];
    Dwarf_Op *operations = nullptr;
    std::size_t count = 0;
    if (dwarf_frame_register(frame, static_cast<int>(number), scratch, &operations, &count) != 0)
        return std::nullopt;
    if (count == 0)
        return Location{operations ? Kind::undefined : Kind::unchanged};

    Location location{Kind::in_memory, {operations, operations + count}};
    if (location.expression.back().atom == DW_OP_stack_value) {
        location.expression.pop_back();
        location.kind = Kind::computed;
    } else if (location.expression.back().atom == DW_OP_regx) {
        location.kind = Kind::computed;
    }
    return location;
}

// libdw's error numbers are private, and its messages are not translated unless we ask.
bool last_error_is_a_hole() {
    return std::string_view(dwarf_errmsg(-1)) == "no matching address range";
}

bool has_atoms(std::span<const Dwarf_Op> expression, std::initializer_list<unsigned> atoms) {
    return std::ranges::equal(expression, atoms, {}, &Dwarf_Op::atom);
}

// SP+8, plus 8 from some byte of each 16 on.
bool is_plt_expression(std::span<const Dwarf_Op> cfa) {
    constexpr std::size_t threshold = 4;
    return cfa.size() > threshold &&
           has_atoms(cfa.first(threshold), {DW_OP_breg7, DW_OP_breg16, DW_OP_lit15, DW_OP_and}) &&
           has_atoms(cfa.subspan(threshold + 1), {DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus});
}

bool is_known(std::optional<std::uint64_t> number, RegisterSet known) {
    return number && *number < register_count && known[*number];
}

// Only the lazy resolver has its return address, without FP, above a CFA that rests on SP.
bool is_resolver(const Row &row) {
    const Expression &ra = row.ra.expression;
    return row.cfa.size() == 1 && register_of(row.cfa[0]) == machine.sp &&
           row.ra.kind == Kind::in_memory &&
           has_atoms(ra, {DW_OP_call_frame_cfa, DW_OP_plus_uconst}) &&
           ra[1].number == sizeof(std::uint64_t) &&
           !std::ranges::contains(row.saved, machine.fp, &std::pair<unsigned, Location>::first);
}

std::string describe(const Location &location) {
    switch (location.kind) {
    case Kind::undefined:
        return "undefined";
    case Kind::unchanged:
        return "unchanged";
    case Kind::in_memory:
        return text("[{}]", oracle::describe(location.expression));
    case Kind::computed:
        return oracle::describe(location.expression);
    }
    std::unreachable();
}

} // namespace

std::expected<Row, End> find_row(Dwarf_CFI *cfi, std::uint64_t address) {
    constexpr std::unexpected damaged(End::bad_table);
    Dwarf_Frame *frame = nullptr;
    if (dwarf_cfi_addrframe(cfi, address, &frame) != 0)
        return last_error_is_a_hole() ? std::unexpected(End::no_rule) : damaged;
    const std::unique_ptr<Dwarf_Frame, Free> owner(frame);

    Row row;
    const int ra_column = dwarf_frame_info(frame, nullptr, nullptr, &row.is_signal_frame);
    Dwarf_Op *operations = nullptr;
    std::size_t count = 0;
    if (ra_column < 0 || dwarf_frame_cfa(frame, &operations, &count) != 0 || count == 0)
        return damaged;
    row.cfa.assign(operations, operations + count);
    row.ra_column = ra_column;

    auto ra = find_location(frame, row.ra_column);
    if (!ra)
        return damaged;
    row.ra = std::move(*ra);
    // libdw calls a scratch register undefined when the tables do not mention it.
    if (row.ra_column != machine.ra && row.ra.kind == Kind::undefined)
        row.ra.kind = Kind::unchanged;

    const unsigned real_registers = machine.has_link_register ? register_count : machine.ra;
    for (unsigned number = 0; number < real_registers; ++number) {
        auto location = find_location(frame, number);
        if (!location || (location->expression.empty() &&
                          !(number == machine.fp && location->kind == Kind::undefined)))
            continue;
        // On s390x a rule for the stack pointer only restates the CFA.
        if (number != machine.sp)
            row.saved.emplace_back(number, std::move(*location));
        else if (machine.cfa_bias == 0 &&
                 !(location->kind == Kind::computed &&
                   has_atoms(location->expression, {DW_OP_call_frame_cfa})))
            row.sp = std::move(location);
    }
    if (is_resolver(row))
        row.shortfall = machine.uncounted_plt_push;
    return row;
}

Row row_of(const CodeState &state) {
    constexpr std::int64_t word = sizeof(std::uint64_t);
    const auto slot = [](std::int64_t offset) {
        return Location{
            Kind::in_memory,
            {{DW_OP_call_frame_cfa}, {DW_OP_plus_uconst, static_cast<Dwarf_Word>(offset)}}};
    };
    const std::uint64_t at_entry = machine.has_link_register ? machine.cfa_bias : word;
    const std::int64_t ra_slot = machine.has_link_register ? state.ra_slot : -word;
    Row row{.cfa = {{DW_OP_bregx, machine.sp, at_entry + state.depth}},
            .ra_column = machine.ra,
            .ra = ra_slot != 0 ? slot(ra_slot) : Location{Kind::unchanged}};
    if (state.fp_slot != 0)
        row.saved.emplace_back(machine.fp, slot(state.fp_slot));
    return row;
}

bool is_supported_cfa(const Expression &cfa, RegisterSet known) {
    const auto rest = std::span(cfa).subspan(1);
    // OpenSSL's *(rsp + 8 + 8 * r9) + 8.
    if (has_atoms(cfa, {DW_OP_breg7, DW_OP_breg9, DW_OP_lit8, DW_OP_mul, DW_OP_plus, DW_OP_deref,
                        DW_OP_plus_uconst}))
        return is_known(register_of(rest.front()), known);
    return is_known(register_of(cfa.front()), known) &&
           (rest.empty() || has_atoms(rest, {DW_OP_deref}) ||
            has_atoms(rest, {DW_OP_deref, DW_OP_plus_uconst}) || is_plt_expression(cfa));
}

bool is_supported(const Location &location, unsigned number, RegisterSet known) {
    const Expression &expression = location.expression;
    switch (location.kind) {
    case Kind::undefined:
        return true;
    case Kind::unchanged:
        return is_known(number, known);
    case Kind::computed:
        return has_atoms(expression, {DW_OP_regx}) && is_known(expression[0].number, known);
    case Kind::in_memory:
        if (has_atoms(expression, {DW_OP_call_frame_cfa}) ||
            has_atoms(expression, {DW_OP_call_frame_cfa, DW_OP_plus_uconst}))
            return true;
        const auto base = register_of(expression.back());
        return expression.size() <= 2 && (base == machine.sp || base == machine.fp) &&
               is_known(base, known);
    }
    std::unreachable();
}

std::string describe(const Row &row) {
    std::string words = text("cfa={} ra={}", describe(row.cfa), describe(row.ra));
    if (row.sp)
        words += text(" sp={}", describe(*row.sp));
    for (const auto &[number, location] : row.saved) {
        if (number == machine.fp)
            words += text(" fp={}", describe(location));
        else if (machine.extra_tracked[number])
            words += text(" r{}={}", number, describe(location));
    }
    return words;
}

} // namespace ustack::oracle

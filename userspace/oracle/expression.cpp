// SPDX-License-Identifier: GPL-2.0-only
// A stack machine for the operations that call frame information uses. It has no branches.
#include "oracle/expression.hpp"

#include <dwarf.h>

namespace ustack::oracle {
namespace {

constexpr std::uint64_t word_bits = 64;

std::int64_t offset_of(const Dwarf_Op &operation) {
    return static_cast<std::int64_t>(operation.atom == DW_OP_bregx  ? operation.number2
                                     : operation.atom == DW_OP_regx ? 0
                                                                    : operation.number);
}

std::optional<std::uint64_t> constant_of(const Dwarf_Op &operation) {
    if (operation.atom >= DW_OP_lit0 && operation.atom <= DW_OP_lit31)
        return operation.atom - DW_OP_lit0;
    if (operation.atom >= DW_OP_const1u && operation.atom <= DW_OP_consts)
        return operation.number;
    return std::nullopt;
}

std::optional<std::uint64_t> combine(unsigned atom, std::uint64_t left, std::uint64_t right) {
    const auto order = static_cast<std::int64_t>(left) <=> static_cast<std::int64_t>(right);
    switch (atom) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_and:
        return left & right;
    case DW_OP_or:
        return left | right;
    case DW_OP_xor:
        return left ^ right;
    case DW_OP_shl:
        return right < word_bits ? left << right : 0;
    case DW_OP_shr:
        return right < word_bits ? left >> right : 0;
    case DW_OP_ge:
        return std::is_gteq(order);
    case DW_OP_gt:
        return std::is_gt(order);
    case DW_OP_le:
        return std::is_lteq(order);
    case DW_OP_lt:
        return std::is_lt(order);
    case DW_OP_eq:
        return std::is_eq(order);
    case DW_OP_ne:
        return std::is_neq(order);
    default:
        return std::nullopt;
    }
}

std::optional<std::uint64_t> value_of(std::uint64_t number, const Registers &registers) {
    if (number == machine.ra && !machine.has_link_register)
        return registers.pc;
    return number < register_count ? registers.values[number] : std::nullopt;
}

} // namespace

std::optional<std::uint64_t> register_of(const Dwarf_Op &operation) {
    if (operation.atom >= DW_OP_breg0 && operation.atom <= DW_OP_breg31)
        return operation.atom - DW_OP_breg0;
    if (operation.atom == DW_OP_bregx || operation.atom == DW_OP_regx)
        return operation.number;
    return std::nullopt;
}

Value evaluate(std::span<const Dwarf_Op> expression, const Registers &registers, Memory &memory,
               std::optional<std::uint64_t> cfa) {
    constexpr std::unexpected unsupported(End::unsupported_rule);
    constexpr std::size_t max_operands = 16;
    std::uint64_t stack[max_operands];
    std::size_t size = 0;
    for (const Dwarf_Op &operation : expression) {
        std::optional<std::uint64_t> result;
        if (const auto number = register_of(operation)) {
            if (const auto base = value_of(*number, registers))
                result = *base + offset_of(operation);
        } else if (const auto constant = constant_of(operation)) {
            result = constant;
        } else if (operation.atom == DW_OP_call_frame_cfa) {
            result = cfa;
        } else if (size == 0) {
            return unsupported;
        } else if (operation.atom == DW_OP_drop) {
            --size;
            continue;
        } else if (operation.atom == DW_OP_dup) {
            result = stack[size - 1];
        } else if (operation.atom == DW_OP_plus_uconst) {
            result = stack[--size] + operation.number;
        } else if (operation.atom == DW_OP_deref) {
            result = memory.load(stack[--size]);
            if (!result)
                return std::unexpected(End::unreadable_stack);
        } else if (size >= 2) {
            size -= 2;
            result = combine(operation.atom, stack[size], stack[size + 1]);
        }
        if (!result || size == max_operands)
            return unsupported;
        stack[size++] = *result;
    }
    if (size == 0)
        return unsupported;
    return stack[size - 1];
}

std::string describe(std::span<const Dwarf_Op> expression) {
    // libdw starts a register's expression with the CFA, wanted or not.
    if (expression.size() > 1 && expression[0].atom == DW_OP_call_frame_cfa &&
        register_of(expression[1]))
        expression = expression.subspan(1);

    std::string words;
    for (const Dwarf_Op &operation : expression) {
        const auto number = register_of(operation);
        if (operation.atom == DW_OP_plus_uconst)
            words += text("{:+}", offset_of(operation));
        else if (operation.atom == DW_OP_deref)
            words = text("[{}]", words);
        else if (!words.empty())
            return text("an expression of {} operations", expression.size());
        else if (operation.atom == DW_OP_call_frame_cfa)
            words = "cfa";
        else if (!number)
            return "an expression";
        else if (*number == machine.sp || *number == machine.fp)
            words = text("{}{:+}", *number == machine.sp ? "sp" : "fp", offset_of(operation));
        else
            words = text("r{}{:+}", *number, offset_of(operation));
    }
    return words;
}

} // namespace ustack::oracle

// SPDX-License-Identifier: GPL-2.0-only
// A stack machine for the operations that call frame information uses.
#include "oracle/expression.hpp"

#include <dwarf.h>

#include <algorithm>

namespace ustack::oracle {
namespace {

constexpr std::uint64_t word_bits = 64;
// Far more than the module's budget, so that the oracle can see past a frame that exhausts that.
constexpr unsigned max_operations = 4096;
// The longest expression that a compiler or OpenSSL writes has 9.
constexpr std::size_t max_promised_operations = 12;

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
    case DW_OP_div:
        if (right == 0 || right == UINT64_MAX)
            return right == 0 ? std::nullopt : std::optional(-left);
        return static_cast<std::int64_t>(left) / static_cast<std::int64_t>(right);
    case DW_OP_mod:
        return right == 0 ? std::nullopt : std::optional(left % right);
    case DW_OP_shra:
        return static_cast<std::int64_t>(left) >> std::min(right, word_bits - 1);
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

bool is_pc(std::uint64_t number) {
    return number == machine.ra && !machine.has_link_register;
}

std::optional<std::uint64_t> constant_register(std::uint64_t number) {
    return machine.constant_register ? machine.constant_register(number) : std::nullopt;
}

bool is_branch(const Dwarf_Op &operation) {
    return operation.atom == DW_OP_skip || operation.atom == DW_OP_bra;
}

class Evaluator {
public:
    Evaluator(const Registers &registers, Memory &memory, std::optional<std::uint64_t> cfa)
        : registers_(registers), memory_(memory), cfa_(cfa) {}

    Value run(std::span<const Dwarf_Op> expression) {
        constexpr std::uint64_t branch_size = 3;
        auto next = expression.begin();
        for (unsigned done = 0; next != expression.end() && !error_; ++done) {
            const Dwarf_Op &operation = *next++;
            if (done == max_operations) {
                error_ = End::unsupported_rule;
            } else if (!is_branch(operation)) {
                apply(operation);
            } else if (operation.atom == DW_OP_skip || pop() != 0) {
                const std::uint64_t target =
                    operation.offset + branch_size + static_cast<std::int16_t>(operation.number);
                next = std::ranges::find(expression, target, &Dwarf_Op::offset);
                if (next == expression.end() && static_cast<std::int16_t>(operation.number) < 0)
                    error_ = End::unsupported_rule;
            }
        }
        const std::uint64_t result = pop();
        return error_ ? Value(std::unexpected(*error_)) : result;
    }

private:
    void push(std::optional<std::uint64_t> value, End otherwise = End::unsupported_rule) {
        if (!value && !error_)
            error_ = otherwise;
        stack_.push_back(value.value_or(0));
    }

    std::optional<std::uint64_t> peek(std::uint64_t depth) const {
        if (depth >= stack_.size())
            return std::nullopt;
        return stack_[stack_.size() - 1 - depth];
    }

    std::uint64_t pop() {
        if (stack_.empty())
            push(std::nullopt);
        const std::uint64_t top = stack_.back();
        stack_.pop_back();
        return top;
    }

    std::optional<std::uint64_t> value_of(std::uint64_t number) const {
        if (is_pc(number))
            return registers_.pc;
        return number < register_count ? registers_.values[number] : constant_register(number);
    }

    std::optional<std::uint64_t> load(std::uint64_t address, std::uint64_t size) {
        switch (size) {
        case 1:
            return memory_.load<std::uint8_t>(address);
        case 2:
            return memory_.load<std::uint16_t>(address);
        case 4:
            return memory_.load<std::uint32_t>(address);
        default:
            return memory_.load(address);
        }
    }

    // Moves the top entry below the `count` - 1 that follow it.
    void sink(std::ptrdiff_t count) {
        if (std::ssize(stack_) < count)
            push(std::nullopt);
        else
            std::rotate(stack_.end() - count, stack_.end() - 1, stack_.end());
    }

    void apply(const Dwarf_Op &operation) {
        if (const auto number = register_of(operation)) {
            push(value_of(*number).transform(
                [&](std::uint64_t base) { return base + offset_of(operation); }));
        } else if (const auto constant = constant_of(operation)) {
            push(constant);
        } else if (!rearrange(operation)) {
            const std::uint64_t top = pop();
            compute(operation, top);
        }
    }

    bool rearrange(const Dwarf_Op &operation) {
        switch (operation.atom) {
        case DW_OP_call_frame_cfa:
            push(cfa_);
            return true;
        case DW_OP_dup:
        case DW_OP_over:
            push(peek(operation.atom == DW_OP_over ? 1 : 0));
            return true;
        case DW_OP_pick:
            push(peek(operation.number));
            return true;
        case DW_OP_swap:
        case DW_OP_rot:
            sink(operation.atom == DW_OP_rot ? 3 : 2);
            return true;
        default:
            return operation.atom == DW_OP_nop;
        }
    }

    void compute(const Dwarf_Op &operation, std::uint64_t top) {
        switch (operation.atom) {
        case DW_OP_drop:
            break;
        case DW_OP_plus_uconst:
            push(top + operation.number);
            break;
        case DW_OP_neg:
            push(-top);
            break;
        case DW_OP_not:
            push(~top);
            break;
        case DW_OP_abs:
            push(static_cast<std::int64_t>(top) < 0 ? -top : top);
            break;
        case DW_OP_deref:
        case DW_OP_deref_size:
            push(load(top, operation.atom == DW_OP_deref ? sizeof top : operation.number),
                 End::unreadable_stack);
            break;
        default:
            push(combine(operation.atom, pop(), top));
        }
    }

    const Registers &registers_;
    Memory &memory_;
    std::optional<std::uint64_t> cfa_;
    std::vector<std::uint64_t> stack_;
    // The first thing that went wrong.
    std::optional<End> error_;
};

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
    return Evaluator(registers, memory, cfa).run(expression);
}

bool is_supported(std::span<const Dwarf_Op> expression, RegisterSet known) {
    return expression.size() <= max_promised_operations &&
           std::ranges::all_of(expression, [&](const Dwarf_Op &operation) {
               if (is_branch(operation))
                   return static_cast<std::int16_t>(operation.number) >= 0;
               const auto number = register_of(operation);
               return !number || is_pc(*number) ||
                      (*number < register_count ? known[*number]
                                                : constant_register(*number).has_value());
           });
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

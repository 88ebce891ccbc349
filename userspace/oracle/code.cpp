// SPDX-License-Identifier: GPL-2.0-only
// Recognises signal trampolines, and the start of a context by asking our own C library for one.
#include "oracle/code.hpp"

namespace ustack::oracle {
namespace {

const Trampoline *match_trampoline(Memory &memory, std::uint64_t address, bool exact,
                                   bool in_vdso) {
    for (const Trampoline &trampoline : machine.trampolines) {
        // Two bytes behind the PC may be the end of any longer instruction.
        const bool may_be_inside = exact && (trampoline.code.size() > 2 || in_vdso);
        for (const unsigned into :
             may_be_inside ? trampoline.boundaries : trampoline.boundaries.first(1)) {
            if (memory.holds(address - into, trampoline.code))
                return &trampoline;
        }
    }
    return nullptr;
}

std::string_view own_context_start() {
    // No reference to another function, which each link would resolve differently, comes so early.
    constexpr std::size_t position_independent_bytes = 10;
    std::array<std::uint64_t, 512> stack{};
    ucontext_t context{};
    getcontext(&context);
    context.uc_stack = {.ss_sp = stack.data(), .ss_size = sizeof stack};
    makecontext(&context, +[] {}, 0);
    return {reinterpret_cast<const char *>(outermost_code(context)), position_independent_bytes};
}

std::optional<unsigned> find_context_start(Memory &memory, std::uint64_t address) {
    // The longest, x86-64's, has 26.
    constexpr unsigned max_size = 28;
    static const std::string_view start = own_context_start();
    for (unsigned into = 0; into <= max_size; ++into) {
        if (memory.holds(address - into, start))
            return into;
    }
    return std::nullopt;
}

} // namespace

CodeFacts read_code_facts(Memory &memory, std::uint64_t address, bool exact, bool in_vdso) {
    return {.is_readable = memory.load<char>(address - 1) || memory.load<char>(address),
            .follows_call = call_before(memory, address).has_value(),
            .trampoline = match_trampoline(memory, address, exact, in_vdso),
            .into_context_start = find_context_start(memory, address)};
}

} // namespace ustack::oracle

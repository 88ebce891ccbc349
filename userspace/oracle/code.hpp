// SPDX-License-Identifier: GPL-2.0-only
// What the instructions around an address say about a frame there.
#pragma once

#include "oracle/machine.hpp"

namespace ustack::oracle {

struct CodeFacts {
    bool is_readable = false;
    bool follows_call = false;
    // The signal trampoline that the address is in, or null.
    const Trampoline *trampoline = nullptr;
    // How far it lies into the code that makecontext() makes a context's outermost frame.
    std::optional<unsigned> into_context_start;
};

[[nodiscard]] CodeFacts read_code_facts(Memory &memory, std::uint64_t address, bool exact,
                                        bool in_vdso);

} // namespace ustack::oracle

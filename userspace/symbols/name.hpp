// SPDX-License-Identifier: GPL-2.0-only
// What naming a frame yields. All of its strings are untrusted bytes.
#pragma once

#include "symbols/origin.hpp"

#include <string>
#include <vector>

namespace ustack::symbols {

// Empty and 0 where unknown.
struct SourceLine {
    std::string file;
    std::uint32_t line = 0;
};

struct Function {
    // Demangled. Empty if unknown.
    std::string symbol;
    // As the symbol table spells it; empty if that is the same.
    std::string linkage_name;
    // The line of this function that was running, or that holds the inlined call.
    SourceLine source;
};

struct Name : Function {
    Origin origin = Origin::none;
    // From the symbol's start to the frame's own address.
    std::uint64_t offset = 0;
    // What was inlined at this address, innermost first.
    std::vector<Function> inlined;

    explicit operator bool() const { return origin != Origin::none; }
};

} // namespace ustack::symbols

// SPDX-License-Identifier: GPL-2.0-only
// Source lines and inlined calls, from DWARF.
#pragma once

#include "symbols/finder.hpp"
#include "symbols/name.hpp"

namespace ustack::symbols {

[[nodiscard]] bool has_dwarf(const elf::File &file);

// The function that DWARF has at an address. The names are empty if unknown.
struct Subprogram {
    std::string_view name;
    std::string_view linkage_name;
    // Whether the linker folded another function of its unit into it.
    bool folded = false;

    // Whether a symbol stands for this function, or for a part or a clone of it.
    [[nodiscard]] bool is(std::string_view symbol) const;
};

class SourceLines {
public:
    // `file` holds the DWARF of `object`. `finder` locates the parts that dwz or -gsplit-dwarf
    // moved to other files. It and `file` must outlive this.
    SourceLines(const elf::File &file, const Object &object, Finder &finder);
    ~SourceLines();

    // Fills in the name's source line and inlined functions, as far as they are known. Returns the
    // function that they belong to.
    Subprogram describe(ElfAddress address, Name &name);

private:
    class State;
    std::unique_ptr<State> state_;
};

} // namespace ustack::symbols

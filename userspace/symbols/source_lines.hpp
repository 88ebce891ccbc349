// SPDX-License-Identifier: GPL-2.0-only
// Source lines and inlined calls, from DWARF.
#pragma once

#include "symbols/finder.hpp"
#include "symbols/name.hpp"

namespace ustack::symbols {

[[nodiscard]] bool has_dwarf(const elf::File &file);

class SourceLines {
public:
    // `file` must outlive this. `finder` locates the part that dwz moved to a shared file.
    SourceLines(const elf::File &file, Finder &finder);
    ~SourceLines();

    // Fills in the name's source line and inlined functions, as far as they are known.
    void describe(ElfAddress address, Name &name);

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace ustack::symbols

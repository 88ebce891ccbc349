// SPDX-License-Identifier: GPL-2.0-only
// Names the code of one object. Each source of names is read when it is first needed.
#pragma once

#include "symbols/finder.hpp"
#include "symbols/name.hpp"

namespace ustack::symbols {

class ObjectSymbols {
public:
    // `finder` must outlive this. `binary` is the object's file, if the caller has it open.
    ObjectSymbols(Finder &finder, Object object, std::optional<elf::File> binary = std::nullopt);
    // For a file that the user named.
    [[nodiscard]] static Result<ObjectSymbols> open(Finder &finder, const std::string &path);
    ObjectSymbols(ObjectSymbols &&) noexcept;
    ~ObjectSymbols();

    [[nodiscard]] const Object &object() const;

    // Unless `exact`, `offset` is a return address.
    [[nodiscard]] Name name(FileOffset offset, bool exact);
    [[nodiscard]] Name name(ElfAddress address);
    // The start of the function around an offset, by the unwind tables.
    [[nodiscard]] std::optional<FileOffset> function_start(FileOffset offset, bool exact);

    // Where the functions of this name begin, in ascending order. A C++ name may be mangled or
    // not, and without its parameters it stands for all overloads.
    [[nodiscard]] Result<std::vector<FileOffset>> find_function(std::string_view wanted);

    // The files that have been read for names so far.
    [[nodiscard]] std::vector<std::string> files() const;

private:
    class State;
    std::unique_ptr<State> state_;
};

} // namespace ustack::symbols

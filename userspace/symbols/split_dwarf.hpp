// SPDX-License-Identifier: GPL-2.0-only
// The units that -gsplit-dwarf moves to .dwo files, and that dwp packs. Internal to the library.
//
// libdw can join a unit to its skeleton only by opening whatever lies at a path that the binary
// names, be it a FIFO or a device. So we open the files, and look their addresses up here.
#pragma once

#include "symbols/dwarf_file.hpp"
#include "symbols/finder.hpp"

#include <map>

namespace ustack::symbols {

class SplitUnit {
public:
    SplitUnit(const DwarfFile &binary, Dwarf_Die skeleton, const DwarfFile &part, Dwarf_Die die);

    [[nodiscard]] Dwarf_Die die() const { return die_; }
    // The code of one of this unit's entries.
    [[nodiscard]] std::vector<AddressRange> ranges_of(Dwarf_Die &entry) const;

private:
    [[nodiscard]] std::uint64_t address_at(std::uint64_t index) const;
    [[nodiscard]] std::vector<AddressRange> read_ranges(Cursor list) const;
    [[nodiscard]] std::vector<AddressRange> read_range_list(Cursor list) const;

    Dwarf_Die die_;
    Dwarf_Half version_ = 0;
    std::uint8_t address_size_ = 0;
    std::uint8_t offset_size_ = 0;
    Dwarf_Addr base_address_ = 0;
    Cursor entries_;
    // These start at this unit's share of their sections.
    Cursor addresses_;
    Cursor ranges_;
};

class SplitDwarf {
public:
    // `paths` are those that the binary goes by. `binary` and `finder` must outlive this.
    SplitDwarf(const DwarfFile &binary, std::vector<std::string> paths, Finder &finder)
        : binary_(binary), paths_(std::move(paths)), finder_(finder) {}

    // Warns if there is none. The result lasts as long as this.
    [[nodiscard]] std::optional<SplitUnit> unit_for(Dwarf_Die &skeleton);

private:
    struct Part {
        std::optional<elf::File> file;
        std::optional<DwarfFile> dwarf;
        // By their ID, which the skeleton repeats.
        std::map<std::uint64_t, Dwarf_Die> units;
    };

    [[nodiscard]] std::vector<std::string> places_of(const std::string &name,
                                                     const char *compiled_in) const;
    [[nodiscard]] const Part &part_at(const std::string &path);

    const DwarfFile &binary_;
    std::vector<std::string> paths_;
    Finder &finder_;
    std::map<std::string, Part> parts_;
};

} // namespace ustack::symbols

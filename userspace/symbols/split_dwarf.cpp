// SPDX-License-Identifier: GPL-2.0-only
// Finds split units, and reads their ranges, in DWARF 5 and in GNU's extension of DWARF 4.
#include "symbols/split_dwarf.hpp"

#include <dwarf.h>
#include <filesystem>

namespace ustack::symbols {
namespace {

bool is_address_index(unsigned form) {
    return form == DW_FORM_addrx || form == DW_FORM_GNU_addr_index ||
           (form >= DW_FORM_addrx1 && form <= DW_FORM_addrx4);
}

} // namespace

SplitUnit::SplitUnit(const DwarfFile &binary, Dwarf_Die skeleton, const DwarfFile &part,
                     Dwarf_Die die)
    : die_(die), entries_(part.section(".debug_info.dwo")),
      addresses_(binary.section(".debug_addr")), ranges_(binary.section(".debug_ranges")) {
    dwarf_cu_info(die.cu, &version_, nullptr, nullptr, nullptr, nullptr, &address_size_,
                  &offset_size_);
    dwarf_lowpc(&skeleton, &base_address_);
    addresses_.skip(
        number_of(skeleton, version_ >= 5 ? DW_AT_addr_base : DW_AT_GNU_addr_base).value_or(0));
    if (version_ < 5) {
        ranges_.skip(number_of(skeleton, DW_AT_GNU_ranges_base).value_or(0));
        return;
    }
    Dwarf_Off share = 0;
    dwarf_cu_dwp_section_info(die.cu, DW_SECT_RNGLISTS, &share, nullptr);
    ranges_ = part.section(".debug_rnglists.dwo").skip(share);
}

std::uint64_t SplitUnit::address_at(std::uint64_t index) const {
    return Cursor(addresses_).skip(index * address_size_).number(address_size_);
}

// A list in .debug_ranges.
std::vector<AddressRange> SplitUnit::read_ranges(Cursor list) const {
    const std::uint64_t selects_base = address_size_ == 4 ? UINT32_MAX : UINT64_MAX;
    std::vector<AddressRange> ranges;
    for (std::uint64_t base = base_address_;;) {
        const AddressRange pair{list.number(address_size_), list.number(address_size_)};
        if (pair.start == 0 && pair.end == 0)
            return ranges;
        if (pair.start == selects_base)
            base = pair.end;
        else
            ranges.push_back({base + pair.start, base + pair.end});
    }
}

// A list in .debug_rnglists.dwo, which has no relocations and so no plain addresses.
std::vector<AddressRange> SplitUnit::read_range_list(Cursor list) const {
    std::vector<AddressRange> ranges;
    for (std::uint64_t base = base_address_;;) {
        const std::uint64_t kind = list.number(1);
        const std::uint64_t first = list.uleb128();
        if (kind == DW_RLE_base_addressx)
            base = address_at(first);
        else if (kind == DW_RLE_startx_endx)
            ranges.push_back({address_at(first), address_at(list.uleb128())});
        else if (kind == DW_RLE_startx_length)
            ranges.push_back({address_at(first), address_at(first) + list.uleb128()});
        else if (kind == DW_RLE_offset_pair)
            ranges.push_back({base + first, base + list.uleb128()});
        else
            return ranges;
    }
}

std::vector<AddressRange> SplitUnit::ranges_of(Dwarf_Die &entry) const {
    Dwarf_Attribute low, high;
    if (dwarf_attr(&entry, DW_AT_low_pc, &low) && dwarf_attr(&entry, DW_AT_high_pc, &high)) {
        const std::optional<Dwarf_Word> index = number_of(entry, DW_AT_low_pc);
        const std::optional<Dwarf_Word> limit = number_of(entry, DW_AT_high_pc);
        if (!is_address_index(low.form) || !index || !limit)
            return {};
        const std::uint64_t start = address_at(*index);
        return {{start, is_address_index(high.form) ? address_at(*limit) : start + *limit}};
    }

    Dwarf_Attribute ranges;
    if (!dwarf_attr(&entry, DW_AT_ranges, &ranges))
        return {};
    // libdw would look for the list in the wrong file, so the value is read as it is stored.
    Cursor value = entries_;
    value.skip(reinterpret_cast<const char *>(ranges.valp) - entries_.rest().data());
    Cursor list = ranges_;
    if (ranges.form == DW_FORM_rnglistx) {
        // Offsets follow the table's header, and count from there.
        list.skip(offset_size_ == 8 ? 20 : 12);
        list.skip(Cursor(list).skip(value.uleb128() * offset_size_).number(offset_size_));
    } else {
        list.skip(value.number(offset_size_));
    }
    return version_ >= 5 ? read_range_list(list) : read_ranges(list);
}

std::vector<std::string> SplitDwarf::places_of(const std::string &name,
                                               const char *compiled_in) const {
    using Path = std::filesystem::path;
    const Options &options = finder_.options();
    std::vector<std::string> places;
    std::vector<std::string> folders = options.debug_dirs;
    for (const std::string &path : paths_) {
        places.push_back(path + ".dwp");
        for (const std::string &folder : options.debug_dirs)
            places.push_back(Path(folder) / Path(path + ".dwp").filename());
        folders.push_back(Path(path).parent_path());
    }
    const Path as_compiled = Path(compiled_in ? compiled_in : "") / name;
    if (as_compiled.is_absolute())
        places.push_back(options.symfs + as_compiled.string());
    for (const std::string &folder : folders) {
        places.push_back(folder / Path(name).relative_path());
        places.push_back(folder / Path(name).filename());
    }
    return places;
}

const SplitDwarf::Part &SplitDwarf::part_at(const std::string &path) {
    const auto [entry, is_new] = parts_.try_emplace(path);
    Part &part = entry->second;
    if (is_new)
        part.file = finder_.open(path, "");
    if (!is_new || !part.file)
        return part;
    Result<DwarfFile> dwarf = DwarfFile::open_part(*part.file);
    if (!dwarf) {
        finder_.warn(text("{}: refused: {}", path, dwarf.error().message));
        return part;
    }
    part.dwarf = std::move(*dwarf);
    std::uint8_t type = 0;
    Dwarf_Die die;
    for (Dwarf_CU *unit = nullptr;
         dwarf_get_units(part.dwarf->handle(), unit, &unit, nullptr, &type, &die, nullptr) == 0;) {
        std::uint64_t id = 0;
        if (type == DW_UT_split_compile &&
            dwarf_cu_info(unit, nullptr, nullptr, nullptr, nullptr, &id, nullptr, nullptr) == 0)
            part.units.emplace(id, die);
    }
    return part;
}

std::optional<SplitUnit> SplitDwarf::unit_for(Dwarf_Die &skeleton) {
    std::uint64_t id = 0;
    dwarf_cu_info(skeleton.cu, nullptr, nullptr, nullptr, nullptr, &id, nullptr, nullptr);
    const char *name = string_of(skeleton, DW_AT_dwo_name);
    if (name == nullptr)
        name = string_of(skeleton, DW_AT_GNU_dwo_name);
    if (name == nullptr)
        return std::nullopt;
    for (const std::string &path : places_of(name, string_of(skeleton, DW_AT_comp_dir))) {
        const Part &part = part_at(path);
        if (const auto found = part.units.find(id); part.dwarf && found != part.units.end())
            return SplitUnit(binary_, skeleton, *part.dwarf, found->second);
    }
    finder_.warn(text("{}: no source lines for some code: found no {} or .dwp file of this build",
                      paths_.front(), name));
    return std::nullopt;
}

} // namespace ustack::symbols

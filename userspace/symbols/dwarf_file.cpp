// SPDX-License-Identifier: GPL-2.0-only
// Opens DWARF within limits, and reads attributes.
#include "symbols/dwarf_file.hpp"

#include <algorithm>
#include <gelf.h>

namespace ustack::symbols {
namespace {

// libdw unpacks all sections at once. Real DWARF shrinks about fivefold; zstd packs zeroes 30,000
// times.
constexpr std::uint64_t max_unpacked_size = 256 << 20;
constexpr std::uint64_t max_packing_ratio = 100;

bool unpacks_too_far(const elf::File &file) {
    std::uint64_t room = std::max(max_unpacked_size, max_packing_ratio * file.bytes().size());
    for (const elf::Section &section : file.sections()) {
        Elf_Scn *packed = elf_getscn(file.handle(), section.index);
        std::uint64_t size = 0;
        if (GElf_Chdr header;
            (section.flags & SHF_COMPRESSED) != 0 && gelf_getchdr(packed, &header)) {
            size = header.ch_size;
        } else if (section.name.starts_with(".z")) {
            // "ZLIB", and then the size.
            const elf::Bytes bytes = file.contents(section);
            size = Cursor({reinterpret_cast<const char *>(bytes.data()), bytes.size()}, true)
                       .skip(4)
                       .number(8);
        }
        if (size > room)
            return true;
        room -= size;
    }
    return false;
}

} // namespace

Result<DwarfFile> DwarfFile::open(const elf::File &file) {
    if (unpacks_too_far(file))
        return fail("its DWARF unpacks to more than {} MiB and {} times the file's size",
                    max_unpacked_size >> 20, max_packing_ratio);
    DwarfFile opened;
    opened.file_ = &file;
    opened.dwarf_.reset(dwarf_begin_elf(file.handle(), DWARF_C_READ, nullptr));
    if (!opened.dwarf_)
        return fail("{}", dwarf_errmsg(-1));
    return opened;
}

Result<DwarfFile> DwarfFile::open_part(const elf::File &file) {
    if (std::ranges::any_of(file.sections(), [](const elf::Section &section) {
            return section.name.contains("gnu_debugaltlink");
        }))
        return fail("it refers to yet another file");
    return open(file);
}

// libdw has decompressed the section in place.
Cursor DwarfFile::section(std::string_view name) const {
    const elf::Section *found = file_->section(name);
    if (found == nullptr)
        found = file_->section(std::string(".z").append(name.substr(1)));
    const Elf_Data *data =
        found ? elf_getdata(elf_getscn(file_->handle(), found->index), nullptr) : nullptr;
    std::string_view bytes;
    if (data != nullptr && data->d_buf != nullptr)
        bytes = {static_cast<const char *>(data->d_buf), data->d_size};
    return {bytes, file_->big_endian()};
}

const char *string_of(Dwarf_Die &die, unsigned attribute) {
    Dwarf_Attribute value;
    return dwarf_formstring(dwarf_attr_integrate(&die, attribute, &value));
}

std::optional<Dwarf_Word> number_of(Dwarf_Die &die, unsigned attribute) {
    Dwarf_Attribute value;
    Dwarf_Word number = 0;
    if (dwarf_formudata(dwarf_attr(&die, attribute, &value), &number) != 0)
        return std::nullopt;
    return number;
}

bool is_live(const elf::File &file, AddressRange range) {
    return range.start != 0 && range.start < range.end &&
           std::ranges::any_of(
               file.sections(),
               [&](const elf::Section &section) {
                   return (section.flags & SHF_EXECINSTR) != 0 &&
                          section.contains(ElfAddress{range.start});
               });
}

} // namespace ustack::symbols

// SPDX-License-Identifier: GPL-2.0-only
// Opens a linked file, and looks into its tables.
#include "tables/binary.hpp"

#include "base/append.hpp"
#include "tables/rule_text.hpp"

namespace ustack::tables {

std::string_view section_name(Format format) {
    return format == Format::sframe ? ".sframe" : ".eh_frame";
}

Result<Binary> Binary::open(const std::string &path) {
    elf::File file = USTACK_TRY(elf::File::open(path));
    if (file.type() != ET_EXEC && file.type() != ET_DYN)
        return std::unexpected(
            Error{text("{}: not a program or shared library; link it first", path), ENOEXEC});
    if (file.is_debug_file())
        return std::unexpected(
            Error{text("{}: a debug file, which holds no unwind tables", path), ENOEXEC});
    if (file.truncated())
        return fail("{}: truncated: its headers point past the end of the file", path);
    Tables::Parsed tables = Tables::parse(file.bytes());
    if (!tables && tables.error() == USTACK_FAULT_FOREIGN)
        return std::unexpected(
            Error{text("{}: not a 64-bit file for x86-64, s390x or arm64", path), ENOEXEC});
    if (!tables)
        return fail("{}: {}", path, describe(tables.error()));
    return Binary{std::move(file), *std::move(tables)};
}

bool Binary::has(Format format) const {
    return ustack_elf_tables(&tables->elf(), format == Format::sframe
                                                 ? USTACK_TABLES_SFRAME
                                                 : USTACK_TABLES_EH_FRAME) != USTACK_TABLES_NONE;
}

std::string Binary::absence(Format format) const {
    const elf::Section *section = file.section(section_name(format));
    if (format == Format::sframe && section != nullptr && section->type != SHT_NOBITS)
        return "no usable .sframe section: the linker did not merge it into a PT_GNU_SFRAME "
               "segment; link with GNU ld or mold";
    return text("no {}", section_name(format));
}

const ustack_span &Binary::lookup(Format format, std::uint64_t address) const {
    return *(format == Format::sframe ? ustack_sframe_lookup : ustack_eh_lookup)(&tables->reader(),
                                                                                 address);
}

std::string_view Binary::section_at(std::uint64_t address) const {
    for (const elf::Section &section : file.sections()) {
        if ((section.flags & SHF_EXECINSTR) != 0 && section.contains(ElfAddress{address}))
            return section.name;
    }
    return "";
}

std::string json_string(std::string_view bytes) {
    std::string quoted;
    append_json_string(quoted, bytes);
    return bytes.empty() ? "null" : quoted;
}

} // namespace ustack::tables
